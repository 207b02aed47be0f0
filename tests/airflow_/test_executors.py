"""Tasks that run elsewhere: on a Celery worker, with Airflow's own tracing on, and in the pods of a real cluster."""

import contextlib
import json
import os
import shutil
import subprocess

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.airflow_ import dags
from tests.airflow_.helpers import below, dependencies, names_below, tries_of
from tests.support import needs
from tests.support.jobs import assert_whole, named, one, tree
from tests.support.otlp import Receiver, stop_shippers


@contextlib.contextmanager
def broker(folder):
    port = needs.free_port()
    argv = [needs.program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.kill()


def test_a_run_on_celery_is_one_trace_with_airflows_own_spans(airflow):
    before = set(airflow.journals.trace_ids())
    with contextlib.ExitStack() as stack:
        url, receiver = stack.enter_context(broker(airflow.folder)), stack.enter_context(Receiver("grpc"))
        stack.callback(stop_shippers, airflow)
        env = {
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__BROKER_URL": url,
            "AIRFLOW__CELERY__RESULT_BACKEND": url,
            "AIRFLOW__CELERY__OPERATION_TIMEOUT": 60,
            "AIRFLOW__TRACES__OTEL_ON": True,
            **receiver.environ,
        }
        stack.enter_context(airflow.serving("scheduler", **env))
        stack.enter_context(airflow.serving("celery", "worker", "-c", "1", "--without-mingle", **env))
        # Whoever creates a run decides whether Airflow samples it.
        airflow.command("airflow", "dags", "trigger", "on_celery", "-r", "celery", JOBTRACE=None, **env)
        assert airflow.finish("on_celery", "celery") == "success", airflow.log("celery")[-3000:]
        trace = airflow.read("celery")
        wanted = {"dag_run.on_celery", "dag run on_celery", "worker.second", "execute second"}
        airflow.wait_until(lambda: wanted <= {span.name for span in list(receiver.spans)}, "the spans")
        shipped = receiver.trace()
        receiver.assert_one_content_per_id()
    assert_whole(trace)
    assert set(airflow.journals.trace_ids()) - before == {trace.trace_id}
    assert dependencies(trace) == {"first": [], "second": ["first"]}
    for task, step in tries_of(trace).items():
        assert [span.name for span in trace.children(step)] == ["scheduled", "queued", "supervisor"]
        assert f"execute {task}" in names_below(trace, step)
    assert shipped.root.name == "dag_run.on_celery", tree(shipped)
    assert one(shipped, "dag run on_celery").parent_id == shipped.root.span_id
    assert one(shipped, "execute first") in below(shipped, one(shipped, "worker.first"))
    assert explain(trace).ledger[names.UNEXPLAINED] < 0.05 * trace.wall_s


def write_pod(airflow, name, namespace, spec):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "task", "namespace": namespace}, "spec": spec}
    return airflow.write(name, json.dumps(pod))


def test_the_executors_pod_and_the_operators_pod_nest_in_their_tasks(airflow, cluster):
    namespace, before = cluster.namespace(), set(airflow.journals.trace_ids())
    cluster.let_in(airflow.port)
    kubeconfig = shutil.copy(cluster.kubeconfig, airflow.folder / "kubeconfig")
    executors = {"AIRFLOW__CORE__EXECUTOR": "LocalExecutor,KubernetesExecutor"}
    in_pod = {**airflow.settings, **executors, "PATH": f"{os.path.dirname(airflow.python)}:/usr/bin"}
    template = cluster.pod_spec(share=airflow.folder, env=in_pod, name="base")
    # It outlasts the second to which a pod's stamps are cut.
    program = airflow.write("in_pod.py", "import time; time.sleep(1.2)")
    own = cluster.pod_spec("python", program, share=airflow.folder, name="base")
    write_pod(airflow, "operator-pod.json", namespace, own)
    options = {
        "IN_CLUSTER": False,
        "CONFIG_FILE": kubeconfig,
        "NAMESPACE": namespace,
        "POD_TEMPLATE_FILE": write_pod(airflow, "executor-pod.json", namespace, template),
    }
    env = {f"AIRFLOW__KUBERNETES_EXECUTOR__{name}": value for name, value in options.items()}
    airflow.add_dags({"in_pods.py": dags.IN_PODS}, **executors)
    with airflow.serving("scheduler", **env, **executors):
        airflow.trigger("in_pods", "pods")
        assert airflow.finish("in_pods", "pods") == "success", cluster.logs(namespace)[-3000:]
        trace = airflow.read("pods")
    assert_whole(trace)
    assert set(airflow.journals.trace_ids()) - before == {trace.trace_id}
    assert (trace.status, dependencies(trace)) == ("ok", {"first": [], "second": ["first"]})
    first = tries_of(trace)["first"]
    assert {"scheduling", "starting", "task container first", "execute first"} <= names_below(trace, first), tree(trace)
    assert {"scheduling", "in_pod.py"} <= names_below(trace, one(trace, "execute second")), tree(trace)
    pods = {span.text(names.POD_NAME) for span in (one(trace, "execute first"), *named(trace, "in_pod.py"))}
    assert len(pods) == 2 and all(pods)
    assert explain(trace).ledger[names.UNEXPLAINED] < 0.05 * trace.wall_s
