"""Jobs for the test cluster, and a program that submits them as a user's would."""

import json

from tests.support.fake_kubelet import stamp

SUBMITTER = """
    import json, sys
    from kubernetes import client, config, watch

    config.load_kube_config()
    namespace, manifests, batch = sys.argv[1], json.load(open("manifests.json")), client.BatchV1Api()
    for manifest in manifests:
        batch.create_namespaced_job(namespace, manifest)
    waiting = {manifest["metadata"]["name"] for manifest in manifests}
    for event in watch.Watch().stream(batch.list_namespaced_job, namespace):
        job = event["object"]
        ended = any(condition.type in ("Complete", "Failed") for condition in job.status.conditions or ())
        if ended and job.metadata.name in waiting:
            waiting.remove(job.metadata.name)
            if "--delete" in sys.argv:
                batch.delete_namespaced_job(job.metadata.name, namespace, propagation_policy="Background")
        if not waiting:
            break
"""


def job(name, pod_spec, **spec):
    spec = {"backoffLimit": 0, "template": {"spec": pod_spec}, **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def jobs_path(namespace):
    return f"/apis/batch/v1/namespaces/{namespace}/jobs"


def submitter(jobs, manifests):
    """The command that creates the Jobs and waits for them. It takes the namespace, and then perhaps --delete."""
    jobs.write("manifests.json", json.dumps(manifests))
    return [jobs.python, jobs.write("submit.py", SUBMITTER)]


def has_ended(job):
    return any(condition["type"] in ("Complete", "Failed") for condition in job["status"].get("conditions", ()))


def complete(server, namespace, name):
    """Play the controller."""
    done = [
        {"type": kind, "status": "True", "lastTransitionTime": stamp()} for kind in ("SuccessCriteriaMet", "Complete")
    ]
    status = {"startTime": stamp(), "completionTime": stamp(), "conditions": done}
    server.call("PATCH", f"{jobs_path(namespace)}/{name}/status", {"status": status})


def wait_for_jobs(cluster, namespace, count):
    def all_ended():
        return sum(map(has_ended, cluster.call("GET", jobs_path(namespace))["items"])) >= count

    cluster.wait_until(all_ended, f"{count} Jobs to end")


def account(cluster, folder, namespace, **verbs_by_resource):
    """The kubeconfig file of a new account that may do just this."""
    rules = [
        {"apiGroups": ["", "batch"], "resources": [resource], "verbs": verbs.split()}
        for resource, verbs in verbs_by_resource.items()
    ]
    roles, named = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}", {"metadata": {"name": "limited"}}
    binding = {
        "roleRef": {"kind": "Role", "name": "limited"},
        "subjects": [{"kind": "ServiceAccount", "name": "limited", "namespace": namespace}],
    }
    cluster.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", named)
    cluster.call("POST", f"{roles}/roles", {**named, "rules": rules})
    cluster.call("POST", f"{roles}/rolebindings", {**named, **binding})
    token = cluster.kubectl("create", "token", "limited", "--namespace", namespace).strip()
    return cluster.write_kubeconfig(folder / "limited.kubeconfig", token)
