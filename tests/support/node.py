"""A real kubelet and containerd, kept away from the machine's own settings. node.sh builds the walls."""

import contextlib
import json
import os
import shutil
from pathlib import Path

from tests.support import images, needs

NAME = "test-node"
ADDRESS = "10.99.0.1"
_CGROUPS = Path("/sys/fs/cgroup")

_CONTAINERD = """
version = 2
root = "{folder}/containerd"
disabled_plugins = [
    "io.containerd.internal.v1.opt",
    "io.containerd.snapshotter.v1.aufs",
    "io.containerd.snapshotter.v1.btrfs",
    "io.containerd.snapshotter.v1.devmapper",
    "io.containerd.snapshotter.v1.zfs",
]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox}"
disable_apparmor = true
restrict_oom_score_adj = true
cni.conf_dir = "{folder}/cni"
"""


def _write_configuration(folder):
    (folder / "containerd.toml").write_text(_CONTAINERD.format(folder=folder, sandbox=images.SANDBOX_IMAGE))
    # Pods use the node's network, but the node is not ready until it has some pod network.
    (folder / "cni").mkdir()
    network = {"cniVersion": "0.4.0", "name": "none", "plugins": [{"type": "loopback"}]}
    (folder / "cni" / "none.conflist").write_text(json.dumps(network))
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": ADDRESS,
        "cgroupDriver": "cgroupfs",
        "podLogsDir": str(folder / "logs"),
        "volumePluginDir": str(folder / "volume-plugins"),
        "resolvConf": "",
        # Change nothing on the machine.
        "makeIPTablesUtilChains": False,
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        # Put up with whatever state it is in.
        "failSwapOn": False,
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    (folder / "kubelet.json").write_text(json.dumps(kubelet))
    (folder / "sandbox.tar").write_bytes(images.sandbox_image().archive(images.SANDBOX_IMAGE))
    (folder / "python.tar").write_bytes(images.python_image().archive(images.PYTHON_IMAGE))


def _own_cgroups():
    """The caller's cgroup in each hierarchy: the one of cgroup v2, or those of v1."""
    paths = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if (_CGROUPS / "cgroup.controllers").exists():
        own = Path(f"{_CGROUPS}{paths['']}")
        if not {"cpu", "memory", "pids"} <= set((own / "cgroup.subtree_control").read_text().split()):
            needs.missing("this cgroup doesn't delegate its cpu, memory and pids controllers")
        return {"unified": own}
    mounted = {name: _CGROUPS / (name.removeprefix("name=") or "unified") for name in paths}
    return {name: Path(f"{folder}{paths[name]}") for name, folder in mounted.items() if folder.exists()}


def _remove_cgroup(top):
    for folder, _, _ in os.walk(top, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    return not top.exists()


@contextlib.contextmanager
def prepared(folder, kubeconfig):
    """Gives the command that runs a node from `folder`. End that process before leaving."""
    for program in ("containerd", "ctr", "runc", "kubelet"):
        needs.program(program)
    folder.mkdir()
    shutil.copy(kubeconfig, folder / "kubeconfig")
    _write_configuration(folder)
    parents = _own_cgroups()
    with contextlib.ExitStack() as cleanup:
        command = []
        for hierarchy, parent in parents.items():
            cgroup = parent / folder.parent.name
            cgroup.mkdir()
            cleanup.callback(needs.wait_until, lambda cgroup=cgroup: _remove_cgroup(cgroup), "the node to end")
            if hierarchy == "cpuset":
                for name in ("cpuset.cpus", "cpuset.mems"):
                    (cgroup / name).write_text((parent / name).read_text())
            command += ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs"]
        command += ["unshare", "--mount", "--propagation=private", "--cgroup", "--uts", "--ipc"]
        # When process 1 of a pid namespace is killed, the kernel ends every container with it.
        command += ["--pid", "--fork", "--kill-child", "--mount-proc"]
        yield [*command, Path(__file__).with_suffix(".sh"), NAME, ADDRESS, *filter(None, parents)]
