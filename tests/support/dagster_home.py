"""A Dagster instance's folder, with its storage in a real PostgreSQL, and its servers."""

import contextlib
import json
import os
import signal
import socket
import subprocess

from tests.support import needs
from tests.support.jobs import Jobs


def write_home(folder, postgres=None, **settings):
    """Returns the folder, for DAGSTER_HOME. JSON is YAML too."""
    folder.mkdir(parents=True, exist_ok=True)
    storage = {"storage": {"postgres": {"postgres_url": postgres.url}}} if postgres else {}
    (folder / "dagster.yaml").write_text(json.dumps({"telemetry": {"enabled": False}, **storage, **settings}))
    return folder


def dagster_jobs(folder, postgres, python=None, **settings):
    """`Jobs` whose programs use a new instance."""
    jobs = Jobs(folder, python) if python else Jobs(folder)
    jobs.database = postgres.new_database()
    jobs.environ["DAGSTER_HOME"] = str(write_home(jobs.folder / "home", jobs.database, **settings))
    return jobs


@contextlib.contextmanager
def _server(jobs, name, *argv, **env):
    with open(jobs.folder / f"{name}.log", "w") as log:
        options = {"cwd": jobs.folder, "env": jobs.env(**env), "stdout": log, "stderr": log}
        server = subprocess.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        yield server
    finally:
        # The group is the server's own, and holds any run that is still going.
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextlib.contextmanager
def serving(jobs, module, *options, daemon=True, **env):
    """A code server for `module` and a daemon, with a workspace.yaml that leads to the first."""
    port = needs.free_port()
    location = {"grpc_server": {"host": "127.0.0.1", "port": port, "location_name": "main"}}
    jobs.write("workspace.yaml", json.dumps({"load_from": [location]}))

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with contextlib.ExitStack() as stack:
        command = ("dagster", "api", "grpc", "-h", "127.0.0.1", "-p", port, "-m", module, *options)
        servers = [stack.enter_context(_server(jobs, "code-server", *command, **env))]
        needs.wait_until(is_listening, "the code server", 120)
        if daemon:
            command = ("dagster-daemon", "run", "-w", "workspace.yaml")
            servers.append(stack.enter_context(_server(jobs, "daemon", *command, **env)))
            # Two processes that both find no tables would race to make them.
            made = "SELECT count(*) FROM pg_tables WHERE tablename = 'job_ticks'"
            needs.wait_until(lambda: jobs.database.sql(made) == "1", "the daemon", 120)
        yield servers
