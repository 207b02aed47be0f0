"""Command lines and exception messages leave no secrets behind."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtrace.record.redaction.commands import is_server
from jobtrace.record.redaction.programs import describe, describe_shell, piped
from tests.support.readable import SECRET, check_command, check_words


@pytest.mark.parametrize(
    ("command", "name", "recorded"),
    [
        ("/usr/bin/curl -H 'Authorization: X' https://u:X@h/", "curl", "/usr/bin/curl -H ? ?"),
        ("mysql -uroot -pX --host=X db", "mysql", "mysql -u? -p? --host=? ?"),
        ("tool --password -X -p --abc -- --def", "tool", "tool --password ? -p ? -- ?"),
        ("git clone X", "git clone", "git clone ?"),
        ("python3 -u -W ignore etl/load.py --day X", "load.py", "python3 etl/load.py --day ?"),
        ("python -Im pip install X", "pip install", "python -m pip install ?"),
        ("python -cX", "python -c", "python -c ?"),
        ("bash nightly.sh X", "nightly.sh", "bash nightly.sh ?"),
        ("sh -c 'PGPASSWORD=X exec psql -c \"X\" | X'", "psql", "sh -c psql -c ?"),
        ("sh -c 'A=\"X X\" psql'", "sh", "sh -c ?"),
        ("sh -c 'cd /srv && ./load --all'", "load", "sh -c ./load --all"),
        ("'python job.py --url=https://u:X@h/db'", "job.py", "python job.py --url=?"),
        ("python 'job.py --token X'", "job.py", "python job.py"),
        ("python3.13t -m 'tool --token X'", "tool", "python3.13t -m tool"),
        ("python postgres://u:X@h/db", "postgres", "python postgres"),
        ("python TOKEN=X job.py", "TOKEN", "python TOKEN ?"),
        ("python-vault X", "python-vault", "python-vault ?"),
        ("sh -c 'export TOKEN=X; load'", "load", "sh -c load"),
        ("env TOKEN=X run", "env", "env ? ?"),
    ],
)
def test_what_is_kept(command, name, recorded):
    found, words = describe(shlex.split(command))
    assert (found, " ".join(words)) == (name, recorded)


def test_planted_secrets_reach_no_byte_on_disk(jobs):
    jobs.run(
        """
        import concurrent.futures, functools, jobtrace, os, subprocess, sys, threading
        secret = sys.argv[2]

        def fail(*args):
            raise ValueError(secret)

        subprocess.run(["true", secret, f"--token={secret}", f"-p{secret}", f"postgres://u:{secret}@h/db"])
        subprocess.run(f"PASSWORD={secret} true '{secret}' {secret}", shell=True)
        subprocess.run([sys.executable, "-c", f"raise ValueError('{secret}')"], env={"KEY": secret})
        subprocess.run([sys.executable, f"missing.py --token {secret}"])
        os.system(f"echo {secret}")
        threading.Thread(target=functools.partial(fail, secret), name=secret).start()
        concurrent.futures.ProcessPoolExecutor(1).submit(fail, secret).exception()
        try:
            subprocess.run(f"missing --key {secret}")
        except OSError:
            url = f"https://u:{secret}@h/?k={secret}"
            with jobtrace.span(f"get {url}", password=secret, url=url) as span:
                span.set("api_key", secret)
                sys.exit(secret)
        """,
        "--password",
        SECRET,
        code=1,
        SOME_VARIABLE=SECRET,
    )
    assert len(jobs.trace()) > 10
    assert SECRET.encode() not in jobs.written_bytes()


seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


@seeded
@given(st.data())
def test_an_argument_never_leaks(data):
    check_command(lambda options: data.draw(st.sampled_from(options)))


@seeded
@given(st.lists(st.text(max_size=8) | st.sampled_from(["sh", "python", "-c", "-m", "", "cd", ";", "--"]), max_size=8))
def test_any_words_give_a_description(argv):
    check_words(argv)


@pytest.mark.parametrize("piece", ["sh -c ", "a=b ", "-", "python ", ";", "--a", "exec ", "x/"])
def test_the_description_of_a_huge_command_is_small(piece):
    command = piece * 200_000
    for argv in ["sh", "-c", command], command.split(), [command], ["python", command], ["python", "-m", command]:
        check_words(argv)


def test_a_code_servers_health_check_is_no_run():
    assert is_server(["python", "/env/bin/dagster", "api", "grpc-health-check", "-p", "4000"])


def test_a_script_of_several_lines_is_named_after_its_first_program_and_no_continued_value():
    assert describe_shell("\nset -o pipefail\ngzip -dc calls.gz")[0] == "gzip"
    assert describe_shell("TOKEN=abc\\\nhunter curl x") == ("curl", ["curl", "?"])


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("zcat logs/*.gz | /bin/grep -c x > out 2>&1", ["zcat", "grep"]),
        ("cat a | TOKEN=hunter2 curl -d @- x | wc", ["cat", "curl", "wc"]),
        ("cat a | mysql -p'x | hunter2 y' | wc", ["cat", "mysql", "?"]),
        ('echo "a | hunter2" | wc', ["echo", "?"]),
        ("cat a | mysql -pa|hunter2", ["cat", "mysql"]),
        ("login ${KEY:-a | hunter2 }", ["login", "?"]),
        ("cat <<E\na | hunter2\nE", ["cat", "?"]),
        ("make; cat a | wc", []),
        ("cat a", []),
    ],
)
def test_a_pipe_is_described_by_its_programs_and_no_quoted_word(command, programs):
    assert piped(["/bin/sh", "-c", command]) == programs
