"""Twenty real Jobs, with the controller's rate limit low and then high."""

import threading
import time

import pytest

from tests.support import names, needs
from tests.support.fake_kubelet import changes
from tests.support.jobs import Jobs
from tests.support.k8s_jobs import has_ended, job, jobs_path, submitter

COUNT = 20


class PlainWatch:
    """Notes by this machine's clock when each Job and its Pod appear and end. It reads no stamps."""

    def __init__(self, cluster, namespace):
        self.seen = {}
        for kind, path in (("job", jobs_path(namespace)), ("pod", f"/api/v1/namespaces/{namespace}/pods")):
            threading.Thread(target=self._follow, args=(kind, changes(cluster, path)), daemon=True).start()

    def _follow(self, kind, objects):
        for each in objects:
            name = each["metadata"]["labels"]["job-name"]
            self.seen.setdefault((name, kind, "made"), time.monotonic())
            if has_ended(each) or each["status"].get("phase") == "Succeeded":
                self.seen.setdefault((name, kind, "ended"), time.monotonic())

    def lag(self, name):
        to_pod = self.seen[name, "pod", "made"] - self.seen[name, "job", "made"]
        return to_pod + self.seen[name, "job", "ended"] - self.seen[name, "pod", "ended"]


@pytest.fixture
def run_at(cluster, tmp_path):
    jobs = Jobs(tmp_path)
    command = submitter(jobs, [job(f"j{number}", cluster.pod_spec("true")) for number in range(COUNT)])

    def run(**limits):
        cluster.start_controllers(**limits)
        namespace, (url, certificate) = cluster.namespace(), cluster.controller_metrics()
        plain = PlainWatch(cluster, namespace)
        environ = {"KUBECONFIG": cluster.kubeconfig, "JOBTRACE_METRICS_CA": certificate}
        jobs.cli("run", "--metrics", url, "--", *command, namespace, **environ)
        return jobs, jobs.json("explain", "last"), plain

    yield run
    if cluster.controller_qps != 500:
        cluster.start_controllers()


def test_the_rate_limit_is_found_measured_and_seen_to_go(run_at):
    needs.heavy("a controller that is restarted with other limits")
    jobs, slow, plain = run_at(qps=5, burst=5, controllers="")
    first = slow["findings"][0]
    assert first["cause"] == "controller_lag"
    trace = jobs.journals.read(slow["trace_id"])
    last = trace.parent(trace.by_id[first["span_ids"][0]]).text(names.JOB_NAME)
    print(f"controller_lag {first['seconds']:.1f} s; a plain watch saw {plain.lag(last):.1f} s\n{first['evidence']}")
    assert first["seconds"] == pytest.approx(plain.lag(last), abs=2)
    assert first["details"]["jobs"] == COUNT
    assert first["details"]["rate_limiter_wait_s"] > first["seconds"]
    assert "--kube-api-qps" in first["advice"]

    _, quick, _ = run_at(qps=500, burst=1000)
    assert "controller_lag" not in [finding["cause"] for finding in quick["findings"]]
    difference = jobs.json("diff", quick["trace_id"], slow["trace_id"])["findings"][0]
    assert difference["cause"] == "controller_lag"
    assert difference["seconds"] > 0
