"""Stands in for kubelets where there are too many pods to run: marks each of a namespace's pods as done at once."""

import contextlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import urllib3


def stamp():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def changes(cluster, path):
    """The objects of a watch that lasts as long as the API server."""
    with contextlib.suppress(urllib3.exceptions.HTTPError):
        for line in cluster.request("GET", f"{path}?watch=true", preload_content=False, timeout=None):
            yield json.loads(line)["object"]


def start(cluster, namespace):
    """Register a node, and end every pod that is bound to it. The cluster must have no other, nor watch nodes."""
    node = {"metadata": {"name": "fake"}, "status": {"allocatable": {"pods": "100000", "cpu": "1000", "memory": "1Ti"}}}
    cluster.call("POST", "/api/v1/nodes", node)
    cluster.call("PATCH", "/api/v1/nodes/fake", {"spec": {"taints": None}})
    pods = f"/api/v1/namespaces/{namespace}/pods"

    def finish(pod):
        ended = {"terminated": {"exitCode": 0, "startedAt": stamp(), "finishedAt": stamp()}}
        reports = [
            {"name": each["name"], "image": each["image"], "imageID": "", "ready": False, "state": ended}
            for each in pod["spec"]["containers"]
        ]
        status = {"phase": "Succeeded", "containerStatuses": reports}
        cluster.request("PATCH", f"{pods}/{pod['metadata']['name']}/status", {"status": status})

    def serve():
        with ThreadPoolExecutor(4) as pool:
            for pod in changes(cluster, pods):
                if pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                    pool.submit(finish, pod)

    threading.Thread(target=serve, daemon=True).start()
