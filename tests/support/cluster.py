"""A real Kubernetes cluster in a private network. Any number of them can run at once.

The `api_server` fixture is only etcd and the API server: objects are stored, and nothing acts on them. The `cluster`
fixture adds the controllers, the scheduler and a node. Give each test its own `cluster.namespace()`.

    jobs.run(program, KUBECONFIG=cluster.kubeconfig)      # a program on the machine that calls the API
    cluster.let_in(postgres.port)                         # pods now reach it at the same 127.0.0.1 address
    cluster.pod_spec("python", "job.py", share=jobs.folder)

In a pod, `python` is this environment's, and `load_incluster_config()` works.
"""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import urllib3

from tests.support import images, needs, node
from tests.support.network import PrivateNetwork

_SERVICE_ADDRESS = "10.99.1.1"
_API_PORT = 443
_CONTROLLER_PORT = 10257
_PATIENCE_S = 240
# Besides the two that any Job needs. The rest of the forty would only slow the start.
_CONTROLLERS = "ttl-after-finished,garbagecollector,podgc,namespace,serviceaccount,deployment,replicaset,nodelifecycle"


class Cluster:
    def __init__(self, cleanup):
        for program in ("etcd", "kube-apiserver", "kubectl", "openssl", "setpriv"):
            needs.program(program)
        self._cleanup = cleanup
        self.network = cleanup.enter_context(contextlib.closing(PrivateNetwork()))
        self.folder = Path(tempfile.mkdtemp(prefix="jobtrace-cluster-"))
        cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._servers = {}
        self._token = os.urandom(16).hex()
        self.certificate = self.folder / "certs" / "apiserver.crt"
        self.url = f"https://127.0.0.1:{self.network.reach(_API_PORT)}"
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig", self._token)
        self._kubeconfig_inside = self.write_kubeconfig(self.folder / "inside", self._token, "https://127.0.0.1")
        self._http = urllib3.PoolManager(ca_certs=str(self.certificate), retries=False, timeout=60, maxsize=8)

    def write_kubeconfig(self, path, token, url=None):
        server = {"server": url or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def _start(self, name, *command, folder=None):
        environ = {"PATH": os.environ["PATH"] + ":/usr/sbin"}
        with open(self.folder / f"{name}.log", "ab") as log:
            options = {"env": environ, "cwd": folder or self.folder, "stdout": log, "stderr": log}
            # Even if the tests are killed, no server stays behind.
            argv = ["setpriv", "--pdeathsig=KILL", *command]
            self._servers[name] = self.network.inside(subprocess.Popen, argv, stdin=subprocess.DEVNULL, **options)
        self._cleanup.callback(self.stop, name)

    def stop(self, name):
        server = self._servers.pop(name, None)
        if server is not None:
            server.kill()
            server.wait()

    def wait_until(self, condition, what):
        """Like needs.wait_until, but a server that has died is reported at once, with the end of its log."""

        def check():
            for name, server in self._servers.items():
                assert server.poll() is None, f"{name} ended:\n{(self.folder / f'{name}.log').read_text()[-3000:]}"
            return condition()

        return needs.wait_until(check, what, _PATIENCE_S)

    def start_storage(self):
        self.network.ip(f"address add {_SERVICE_ADDRESS}/32 dev lo")
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "accounts.key"], check=True, capture_output=True)
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        # The default is to wait a whole second for other members before leading.
        self._start("etcd", "etcd", "--data-dir=etcd", "--heartbeat-interval=20", "--election-timeout=200")

    def start_api_server(self, *flags):
        self._start(
            "api-server",
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            # Pods find it at its Service's own address and port, with no proxy.
            f"--secure-port={_API_PORT}",
            f"--service-cluster-ip-range={_SERVICE_ADDRESS.removesuffix('1')}0/24",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            # With the etcd 3.4 of conda-forge, it makes watches that name no resource version time out.
            "--feature-gates=WatchList=false",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            *flags,
        )
        self.wait_until(lambda: self.certificate.exists() and self._answers("/readyz"), "the API server")

    def start_controllers(self, qps=500, burst=1000, controllers=_CONTROLLERS):
        """Start the controller manager, or start it again with another rate limit."""
        self.stop("controllers")
        self.controller_qps = qps
        self._start(
            "controllers",
            "kube-controller-manager",
            f"--kubeconfig={self._kubeconfig_inside}",
            f"--kube-api-qps={qps}",
            f"--kube-api-burst={burst}",
            "--leader-elect=false",
            "--bind-address=127.0.0.1",
            "--cert-dir=controller-certs",
            "--authorization-always-allow-paths=/healthz,/metrics",
            "--flex-volume-plugin-dir=volume-plugins",
            "--service-account-private-key-file=accounts.key",
            f"--root-ca-file={self.certificate}",
            f"--controllers=job,root-ca-cert-publisher,{controllers}".rstrip(","),
        )
        # A Job is the proof that the controller which matters is at work.
        spec = {"suspend": True, "template": {"spec": self.pod_spec("true")}}
        path = f"/apis/batch/v1/namespaces/{self.namespace()}/jobs"
        self.call("POST", path, {"metadata": {"name": "probe"}, "spec": spec})
        self.wait_until(lambda: self.call("GET", f"{path}/probe")["status"], "the Job controller")
        self.call("DELETE", f"{path}/probe")

    def controller_metrics(self):
        """The URL of the controller manager's metrics, and the certificate to trust there."""
        port = self.network.reach(_CONTROLLER_PORT)
        return f"https://127.0.0.1:{port}/metrics", self.folder / "controller-certs" / "kube-controller-manager.crt"

    def start_scheduler(self):
        flags = ("--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
        self._start("scheduler", "kube-scheduler", f"--kubeconfig={self._kubeconfig_inside}", *flags)

    def start_node(self):
        # The kubelet refuses an address on the loopback device.
        self.network.ip("link add node type bridge")
        self.network.ip(f"address add {node.ADDRESS}/32 dev node")
        self.network.ip("link set node up")
        command = self._cleanup.enter_context(node.prepared(self.folder / "node", self._kubeconfig_inside))
        self._start("node", *command, folder=self.folder / "node")

    def wait_for_node(self):
        def takes_pods():
            return any(not item["spec"].get("taints") for item in self.call("GET", "/api/v1/nodes")["items"])

        self.wait_until(takes_pods, "the node")

    def _answers(self, path):
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return self.request("GET", path).status == 200
        return False

    def request(self, method, path, body=None, **options):
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        return self._http.request(method, self.url + path, body=body and json.dumps(body), headers=headers, **options)

    def call(self, method, path, body=None):
        """One request as the administrator, which must succeed."""
        reply = self.request(method, path, body)
        assert reply.status < 300, reply.data
        return json.loads(reply.data)

    def kubectl(self, *args, input=None):
        argv = ["kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/cache", *map(str, args)]
        result = subprocess.run(argv, input=input, capture_output=True, text=True, timeout=_PATIENCE_S)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def namespace(self, pods_are_admins=False):
        """The name of a new namespace. With `pods_are_admins`, its pods may do anything in it."""
        name = "test-" + os.urandom(4).hex()
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        # A controller may be running, and may have got there first.
        self.request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        if pods_are_admins:
            binding = {
                "metadata": {"name": "pods-are-admins"},
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": name}],
            }
            self.call("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{name}/rolebindings", binding)
        return name

    def let_in(self, port):
        """Let pods reach a server that listens on the machine's loopback, at the same address."""
        self.network.let_in(port)

    def pod_spec(self, *command, share=None, env=None, **container):
        """A pod that can run here. `share` is its working folder: writable, and at the same path as outside."""
        folders = [*images.PYTHON_FOLDERS, *([str(share)] if share else [])]
        mounts = [
            {"name": f"host-{number}", "mountPath": folder, "readOnly": folder != str(share)}
            for number, folder in enumerate(folders)
        ]
        main = {
            "name": "main",
            "image": images.PYTHON_IMAGE,
            "imagePullPolicy": "Never",
            "command": list(map(str, command)),
            "workingDir": str(share or "/"),
            "env": [{"name": name, "value": str(value)} for name, value in (env or {}).items()],
            "volumeMounts": mounts,
        }
        return {
            "restartPolicy": "Never",
            "hostNetwork": True,
            "dnsPolicy": "Default",
            "terminationGracePeriodSeconds": 1,
            "containers": [{**main, **container}],
            "volumes": [{"name": mount["name"], "hostPath": {"path": mount["mountPath"]}} for mount in mounts],
        }

    def logs(self, namespace):
        """What the namespace's containers have printed. The API server has no way to the kubelet to ask."""
        files = sorted((self.folder / "node" / "logs").glob(f"{namespace}_*/*/*.log"))
        return "\n".join(line.split(" ", 3)[-1] for file in files for line in file.read_text().splitlines())


@contextlib.contextmanager
def run_api_server():
    with contextlib.ExitStack() as cleanup:
        cluster = Cluster(cleanup)
        cluster.start_storage()
        cluster.start_api_server()
        yield cluster


def complete(cluster):
    """Add what runs pods to an API server."""
    cluster.start_node()
    cluster.start_scheduler()
    cluster.start_controllers()
    cluster.wait_for_node()
    return cluster
