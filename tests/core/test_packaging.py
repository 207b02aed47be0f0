"""Each way to install gives a working .pth file and a working command, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.envs import python_with
from tests.support.jobs import REPOSITORY, Jobs, tree
from tests.support.otlp import Receiver, stop_shippers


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
    shutil.copytree(REPOSITORY / "packaging", folder / "packaging")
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
    needs.heavy("installing from git")
    jobs = install(uv, tmp_path, f"git+file://{repository}")
    assert_traces_without_touching_the_path(jobs)
    assert_runs_the_demo(jobs)


def test_an_editable_install_which_follows_changes_to_the_source(uv, repository, tmp_path):
    sources = shutil.copytree(repository, tmp_path / "sources")
    jobs = install(uv, tmp_path, "--no-deps", "--editable", sources)
    assert_traces_without_touching_the_path(jobs)
    with open(sources / "src/jobtrace/core/startup_names.py", "a") as file:
        file.write("print('changed')\n")
    # Once from the source, and once from the bytecode that this wrote.
    assert [jobs.run("pass").stdout for _ in range(2)] == ["changed\n"] * 2
    for text in "integration", "changed integration":
        with open(sources / "src/jobtrace/integrations/sqlite/hooks.py", "a") as file:
            file.write(f"print({text!r})\n")
        assert [jobs.run("import sqlite3").stdout.splitlines()[-1] for _ in range(2)] == [text] * 2


def test_an_install_into_a_folder_starts_at_the_import(uv, repository, tmp_path):
    run(uv, "pip", "install", "--quiet", "-p", sys.executable, "--no-deps", "--target", tmp_path / "site", repository)
    run(uv, "venv", "--quiet", "--python", sys.executable, tmp_path / "venv")
    jobs = Jobs(tmp_path, tmp_path / "venv/bin/python")
    source = "import jobtrace, sqlite3\nwith jobtrace.span('load'): sqlite3.connect(':memory:')"
    assert jobs.run(source, PYTHONPATH=tmp_path / "site", JOBTRACE=None).stderr == "" and not jobs.traces()
    assert jobs.run(source, PYTHONPATH=tmp_path / "site").stderr == ""
    assert tree(jobs.trace()) == "job.py\n  load\n    connect :memory:"


@pytest.fixture(scope="module")
def slim_wheel(uv, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(uv, "build", "--quiet", "--python", sys.executable, "--out-dir", folder, repository / "packaging/slim")
    return next(folder.glob("jobtrace_slim-*.whl"))


def installed(uv, python):
    return set(run(uv, "pip", "freeze", "--quiet", "--python", python).splitlines())


def test_the_slim_wheel_records_and_names_what_a_command_lacks(uv, slim_wheel, tmp_path):
    jobs = install(uv, tmp_path, "--compile-bytecode", slim_wheel)
    assert {line.split()[0].partition("=")[0] for line in installed(uv, jobs.python)} == {"jobtrace-slim", "wrapt"}
    assert sum(path.stat().st_size for path in (tmp_path / "venv/lib").rglob("*")) < 10e6
    assert_traces_without_touching_the_path(jobs)
    lacking = "jobtrace: this needs the package {0}, which isn't installed: pip install {0}\n"
    assert jobs.cli("explain", code=1).stderr == lacking.format("click")
    run(uv, "pip", "install", "--quiet", "--python", jobs.python, "click")
    assert jobs.json("explain")["status"] == "ok"
    for command in "show", "report", "doctor", "ship", "import k8s", "k8s watch", "ls --from http://127.0.0.1:9":
        (line,) = jobs.cli(*command.split(), code=1).stderr.splitlines()
        assert line.startswith("jobtrace: this needs the package"), command
    (line,) = jobs.run(
        "pass", OTEL_EXPORTER_OTLP_ENDPOINT="http://127.0.0.1:9", JOBTRACE_FLUSH_TIMEOUT=60
    ).stderr.splitlines()
    assert "this needs the package" in line
    run(uv, "pip", "install", "--quiet", "--python", jobs.python, "rich")
    assert jobs.cli("demo", code=1).stderr == lacking.format("jinja2")


@pytest.mark.parametrize("sdk", ["opentelemetry-sdk==1.27.0", "opentelemetry-sdk"])
def test_the_slim_wheel_ships_through_the_sdk_that_is_there(uv, slim_wheel, tmp_path, sdk):
    if "==" in sdk and sys.version_info >= (3, 14):
        pytest.skip("that SDK's protobuf doesn't load on this Python")
    jobs = install(uv, tmp_path, f"{slim_wheel}[otlp]", sdk)
    with Receiver() as receiver:
        assert jobs.run("import json", **receiver.environ).stderr == ""
        receiver.wait_for(jobs.trace())
    stop_shippers(jobs)


def test_the_slim_wheel_changes_no_package_beside_airflow(uv, slim_wheel, tmp_path):
    needs.heavy("Airflow")
    python = python_with("airflow-alone", "apache-airflow>=3", install=())
    before = installed(uv, python)
    run(uv, "pip", "install", "--quiet", "--python", python, f"{slim_wheel}[otlp]")
    try:
        after = installed(uv, python)
        jobs = Jobs(tmp_path, python)
        with Receiver() as receiver:
            jobs.command("airflow", "version", AIRFLOW_HOME=tmp_path, **receiver.environ)
            receiver.wait_for(jobs.trace())
        stop_shippers(jobs)
    finally:
        run(uv, "pip", "uninstall", "--quiet", "--python", python, "jobtrace-slim")
    assert before <= after and {line.split()[0].partition("=")[0] for line in after - before} <= {
        "jobtrace-slim",
        "wrapt",
    }
