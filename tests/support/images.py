"""Container images made on the spot, because the test cluster can reach no registry."""

import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.jobs import OFFLINE, REPOSITORY

SANDBOX_IMAGE = "localhost/sandbox:1"
PYTHON_IMAGE = "localhost/python:1"
# The Python image is only a frame. With these mounted in, it runs the tests' own interpreter and packages.
PYTHON_FOLDERS = sorted({"/usr", sys.base_prefix, sys.prefix, str(REPOSITORY)})


def _tar(files):
    """`files` maps a path to its bytes, to the target of a link, or to None for a folder that anyone may write."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in files.items():
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.mode = 0o755
            if content is None:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            elif isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
            else:
                entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content) if entry.size else None)
    return archive.getvalue()


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


class Image:
    def __init__(self, files, **config):
        self.layer = _tar(files)
        architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
        rootfs = {"type": "layers", "diff_ids": [digest(self.layer)]}
        description = {"os": "linux", "architecture": architecture, "config": config, "rootfs": rootfs}
        self.config = json.dumps(description).encode()

    def archive(self, name):
        """What `docker save` would write."""
        manifest = [{"RepoTags": [name], "Config": "config.json", "Layers": ["layer.tar"]}]
        files = {"manifest.json": json.dumps(manifest).encode(), "config.json": self.config, "layer.tar": self.layer}
        return _tar(files)


def sandbox_image():
    """A pod's sandbox gets no mounts, so this holds `sleep` and the libraries that it loads."""
    sleep = shutil.which("sleep")
    libraries = re.findall(r"/\S+", subprocess.run(["ldd", sleep], capture_output=True, text=True).stdout)
    return Image({path: Path(path).read_bytes() for path in (sleep, *libraries)}, Entrypoint=[sleep, "infinity"])


def python_image(name="python"):
    """Images with different names have different digests, so that a node has to pull each."""
    files = {name: f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}
    files |= {"tmp": None, "etc/passwd": b"root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"}
    environ = {**OFFLINE, "PATH": f"{os.path.dirname(sys.executable)}:/usr/bin"}
    return Image(
        files, Cmd=["python"], Labels={"name": name}, Env=[f"{name}={value}" for name, value in environ.items()]
    )
