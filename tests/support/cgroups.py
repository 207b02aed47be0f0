"""Real CPU and memory limits, in new cgroups beneath the caller's own."""

import contextlib
import os
import time
from pathlib import Path

from tests.support import needs


def _own(controller):
    """The caller's cgroup folder for a controller, and whether it is cgroup v1."""
    paths = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        paths.update(dict.fromkeys(controllers.split(","), path))
    if controller in paths:
        return Path(f"/sys/fs/cgroup/{controller}{paths[controller]}"), True
    own = Path(f"/sys/fs/cgroup{paths['']}")
    if controller not in (own / "cgroup.subtree_control").read_text().split():
        needs.missing(f"this cgroup doesn't delegate its {controller} controller")
    return own, False


@contextlib.contextmanager
def _limited(controller, v1_files, v2_files):
    needs.root("to make a cgroup")
    own, v1 = _own(controller)
    folder = own / f"jobtrace-test-{os.urandom(4).hex()}"
    try:
        folder.mkdir()
    except OSError as error:
        needs.missing(f"can't make a cgroup: {error}")
    try:
        for name, value in (v1_files if v1 else v2_files).items():
            (folder / name).write_text(str(value))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(folder / "cgroup.procs")]
    finally:
        for _ in range(600):
            with contextlib.suppress(OSError):
                folder.rmdir()
                break
            time.sleep(0.05)


def cpu_limit(cores):
    """Gives the words to put before a command so that it runs under the limit."""
    quota = int(cores * 100_000)
    return _limited("cpu", {"cpu.cfs_quota_us": quota}, {"cpu.max": f"{quota} 100000"})


def memory_limit(mebibytes):
    return _limited("memory", {"memory.limit_in_bytes": mebibytes << 20}, {"memory.max": mebibytes << 20})
