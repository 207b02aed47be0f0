"""Each way to install gives a working .pth file and a working command, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.jobs import REPOSITORY, Jobs, tree


def run(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def uv():
    return needs.program("uv", os.path.dirname(sys.executable))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the sources as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(REPOSITORY / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(REPOSITORY / name, folder)
    git = [needs.program("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "-m", "Sources"]:
        run(*git, *command)
    return folder


def install(uv, folder, *what):
    run(uv, "venv", "--quiet", "--python", sys.executable, folder / "venv")
    run(uv, "pip", "install", "--quiet", "--python", folder / "venv", *what)
    return Jobs(folder, folder / "venv/bin/python")


def assert_traces_without_touching_the_path(jobs):
    source = "import os, sys; print(os.environ.get('PYTHONPATH'), sys.modules.get('sitecustomize'), sys.path)"
    assert jobs.run(source).stdout == jobs.run(source, JOBTRACE=None).stdout
    assert tree(jobs.trace()) == "job.py"


def assert_runs_the_demo(jobs):
    jobs.command("jobtrace", "demo", JOBTRACE=None)
    demo = jobs.journals.read(jobs.journals.resolve("last"))
    assert (demo.status, len(demo) > 10) == ("ok", True)


def test_the_wheel(uv, repository, tmp_path):
    # By way of the source distribution, as a release is built.
    run(uv, "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path / "dist", repository)
    jobs = install(uv, tmp_path, *tmp_path.glob("dist/*.whl"))
    assert_traces_without_touching_the_path(jobs)
    assert_runs_the_demo(jobs)


def test_a_git_url(uv, repository, tmp_path):
    jobs = install(uv, tmp_path, f"git+file://{repository}")
    assert_traces_without_touching_the_path(jobs)
    assert_runs_the_demo(jobs)


def test_an_editable_install_which_follows_changes_to_the_source(uv, repository, tmp_path):
    sources = shutil.copytree(repository, tmp_path / "sources")
    jobs = install(uv, tmp_path, "--no-deps", "--editable", sources)
    assert_traces_without_touching_the_path(jobs)
    with open(sources / "src/jobtrace/startup_names.py", "a") as file:
        file.write("print('changed')\n")
    # Once from the source, and once from the bytecode that this wrote.
    assert [jobs.run("pass").stdout for _ in range(2)] == ["changed\n"] * 2
    for text in "integration", "changed integration":
        with open(sources / "src/jobtrace/integrations/db/sqlite.py", "a") as file:
            file.write(f"print({text!r})\n")
        assert [jobs.run("import sqlite3").stdout.splitlines()[-1] for _ in range(2)] == [text] * 2
