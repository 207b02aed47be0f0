"""A job that is installed in site-packages, beside its libraries, still has lines of its own."""

import zipapp
import zipfile

import pytest

from jobtrace.analysis.explain import explain
from tests.support import envs, needs
from tests.support.jobs import REPOSITORY

SCRIPT = "import re, sys\nfrom {}.cli import main\nif __name__ == '__main__': sys.exit(main())"


@pytest.fixture
def installed(jobs):
    jobs.write("site-packages/client.py", "import time\ndef get(): time.sleep(1.2)")
    for package in ("nightly", "uvicorn"):
        jobs.write(f"site-packages/{package}/__init__.py", "")
        jobs.write(f"site-packages/{package}/__main__.py", "from .cli import main; main()")
        jobs.write(f"site-packages/{package}/cli.py", "import client\ndef main():\n    client.get()")
        jobs.write(f"bin/run-{package}", SCRIPT.format(package))
    jobs.write("launch.py", SCRIPT.format("nightly"))
    return jobs


def place_of_the_wait(jobs, *argv):
    jobs.command(jobs.python, *argv, PYTHONPATH=jobs.folder / "site-packages")
    return next(each.subject for each in explain(jobs.trace()).findings if each.cause == "blocked_call")


@pytest.mark.parametrize("argv", [["bin/run-nightly"], ["-m", "nightly"]], ids=["console script", "python -m"])
def test_the_package_that_was_started_is_the_jobs(installed, argv):
    assert place_of_the_wait(installed, *argv) == "nightly/cli.py:3"


def test_a_library_that_was_installed_beside_the_job_is_still_one(jobs):
    jobs.write("client/__init__.py", "import time\ndef get(): time.sleep(1.2)")
    jobs.write("client-1.0.dist-info/INSTALLER", "pip")
    jobs.write("steps/__init__.py", "import client\ndef load(): client.get()")
    assert place_of_the_wait(jobs, jobs.write("main.py", "import steps; steps.load()")) == "__init__.py:2"
    assert "in client.get" in explain(jobs.trace()).findings[0].evidence


def test_a_folder_whose_name_only_ends_like_site_packages_is_the_jobs(installed):
    job = installed.write("data-packages/job.py", "import client\nclient.get()")
    assert place_of_the_wait(installed, job) == "job.py:2"


def test_a_librarys_scripts_claim_no_folder_above_it(jobs):
    jobs.write("app/python_dotenv-1.0.dist-info/RECORD", "../../bin/dotenv,,\ndotenv/__init__.py,,")
    jobs.write("common/helpers.py", "import time\ndef get(): time.sleep(1.2)")
    main = "import sys; sys.path.append(sys.path[0] + '/../common')\nimport helpers; helpers.get()"
    assert place_of_the_wait(jobs, jobs.write("app/main.py", main)) == "helpers.py:2"


def test_the_jobs_package_may_be_installed_beside_it_by_another_name(jobs):
    jobs.write("my_etl-1.0.dist-info/RECORD", "pipeline/__init__.py,,")
    jobs.write("my_etl-1.0.dist-info/direct_url.json", '{"dir_info": {}, "url": "file:///app"}')
    jobs.write("pipeline/__init__.py", "import time\ndef get(): time.sleep(1.2)")
    assert place_of_the_wait(jobs, jobs.write("main.py", "import pipeline; pipeline.get()")).endswith("__init__.py:2")


def test_a_known_system_is_not(installed):
    assert place_of_the_wait(installed, "bin/run-uvicorn") == "run-uvicorn:3"


@pytest.mark.parametrize(
    ("origin", "installer", "place"),
    [
        ("dir_info", "pip", "nightly/cli.py:3"),
        ("dir_info", "conda", "launch.py:3"),
        ("archive_info", "uv", "launch.py:3"),
    ],
)
def test_so_is_one_that_was_installed_from_a_folder(installed, origin, installer, place):
    installed.write(
        "site-packages/nightly-1.0.dist-info/direct_url.json", f'{{"{origin}": {{}}, "url": "file:///app"}}'
    )
    installed.write("site-packages/nightly-1.0.dist-info/INSTALLER", installer)
    assert place_of_the_wait(installed, "launch.py") == place


@pytest.mark.parametrize(("file", "installed_as"), [("client/__init__.py", "python_client"), ("client.py", "client")])
def test_a_library_beside_the_job_may_have_another_name_or_be_one_file(jobs, file, installed_as):
    jobs.write(file, "import time\ndef get(): time.sleep(1.2)")
    jobs.write(f"{installed_as}-1.0.dist-info/RECORD", f"../../bin/main.py,,\n{file},sha256=abc,40\n")
    assert place_of_the_wait(jobs, jobs.write("main.py", "import client\nclient.get()")) == "main.py:2"


def test_a_library_in_a_zipapp_is_one_too(jobs):
    jobs.write("app/client/__init__.py", "import time\ndef get(): time.sleep(1.2)")
    jobs.write("app/client-1.0.dist-info/INSTALLER", "pip")
    jobs.write("app/steps.py", "import client\ndef load(): client.get()")
    zipapp.create_archive(jobs.folder / "app", jobs.folder / "app.pyz", main="steps:load")
    assert place_of_the_wait(jobs, "app.pyz") == "steps.py:2"


def wheel_of(folder, name, files):
    path = folder / f"{name}-1-py3-none-any.whl"
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files = files | {f"{name}-1.dist-info/{file}": text for file, text in about.items()}
    files[f"{name}-1.dist-info/RECORD"] = "".join(f"{file},,\n" for file in files)
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)
    return path


@pytest.mark.parametrize("packer", ["pex", "shiv"])
def test_the_package_that_a_packer_starts_is_the_jobs(jobs, packer):
    needs.heavy("a packed job")
    tools = envs.python_with("packers", "pex", "shiv", "pip", install=()).parent
    client = wheel_of(jobs.folder, "client", {"client.py": "import time\ndef get(): time.sleep(1.2)"})
    steps = {"nightly/__init__.py": "", "nightly/cli.py": "import jobtrace, client\ndef main():\n    client.get()"}
    jobs.environ.update(PEX_ROOT=str(jobs.folder / "pex"), SHIV_ROOT=str(jobs.folder / "shiv"))
    wheels = client, wheel_of(jobs.folder, "nightly", steps)
    jobs.command(tools / packer, "--no-index", *wheels, "-e", "nightly.cli:main", "-o", "packed", JOBTRACE=None)
    if packer == "pex":
        # It leaves a virtual environment for the interpreter beneath, so jobtrace has to come with it.
        jobs.python, jobs.environ["PEX_EXTRA_SYS_PATH"] = str(tools / "python"), str(REPOSITORY / "src")
    assert place_of_the_wait(jobs, "packed").endswith("cli.py:3")
    assert "in client.get" in explain(jobs.trace()).findings[0].evidence
