"""Workers import their environment through a slow filesystem, then from the local disk. Prints what that saved.

Usage: python replay.py [WORKERS]. It needs Linux, FUSE (Debian: fuse3 and libfuse2) and `pip install fusepy`.
"""

import compileall
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODULES = 12
MILLISECONDS = 4


def build_environment(folder, modules=MODULES):
    package = folder / "toolkit"
    package.mkdir(parents=True)
    for number in range(modules):
        (package / f"part{number}.py").write_text(f"def scale(x):\n    return x * {number}\n")
    (package / "__init__.py").write_text("".join(f"from . import part{number}\n" for number in range(modules)))
    compileall.compile_dir(folder, quiet=1)


@contextlib.contextmanager
def served_slowly(folder, mount_point, milliseconds=MILLISECONDS):
    mount_point.mkdir()
    argv = [sys.executable, HERE / "slow_filesystem.py", folder, mount_point, str(milliseconds)]
    with subprocess.Popen(argv, env={**os.environ, "JOBTRACE": "0"}) as server:
        try:
            while not os.path.ismount(mount_point):
                if server.poll() is not None:
                    sys.exit("the slow filesystem could not be mounted")
                time.sleep(0.05)
            yield mount_point
        finally:
            # It unmounts as it leaves.
            server.terminate()


def jobtrace(*args):
    subprocess.run([sys.executable, "-m", "jobtrace", *args], check=True)


def run_workers(run_id, folder, count):
    environ = {**os.environ, "JOBTRACE": "1", "JOBTRACE_RUN_ID": run_id}
    subprocess.run([sys.executable, HERE / "workers.py", folder, count], env=environ, check=True)


def main():
    count = sys.argv[1] if len(sys.argv) > 1 else "9"
    shared, baked = (f"{name}-{int(time.time())}" for name in ("shared", "baked"))
    with tempfile.TemporaryDirectory() as scratch:
        local = Path(scratch, "local")
        build_environment(local)
        with served_slowly(local, Path(scratch, "shared")) as mount_point:
            run_workers(shared, mount_point, count)
        run_workers(baked, local, count)
    jobtrace("explain", shared)
    jobtrace("diff", shared, baked)


if __name__ == "__main__":
    main()
