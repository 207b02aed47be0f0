"""A run through K8sRunLauncher and k8s_job_executor, on a real cluster."""

import shutil

from jobtrace.analysis.explain import explain
from jobtrace.core import ids, names
from tests.dagster_.helpers import below, dependencies, read, steps_of
from tests.support import images, needs
from tests.support.dagster_home import dagster_jobs, serving, write_home
from tests.support.jobs import assert_whole, named, one, tree

DEFINITIONS = """
    import dagster as dg
    from dagster_k8s import k8s_job_executor

    @dg.op
    def first():
        return 1

    @dg.op
    def second(number):
        return number + 1

    @dg.job(executor_def=k8s_job_executor)
    def in_pods():
        second(first())
"""


def launcher(cluster, namespace, jobs):
    spec = cluster.pod_spec(share=jobs.folder)
    # The launcher's config goes to the pods too, so the same kubeconfig has to work in both places.
    cluster.let_in(int(cluster.url.rpartition(":")[2]))
    certificate = shutil.copy(cluster.certificate, jobs.folder)
    kubeconfig = jobs.write("kubeconfig", cluster.kubeconfig.read_text().replace(str(cluster.certificate), certificate))
    container = spec["containers"][0]
    config = {
        "service_account_name": "default",
        "instance_config_map": "unused",
        "dagster_home": jobs.environ["DAGSTER_HOME"],
        "job_image": images.PYTHON_IMAGE,
        "image_pull_policy": "Never",
        "job_namespace": namespace,
        "load_incluster_config": False,
        "kubeconfig_file": str(kubeconfig),
        "run_k8s_config": {
            "container_config": {"volume_mounts": container["volumeMounts"], "working_dir": str(jobs.folder)},
            "pod_spec_config": {"volumes": spec["volumes"], "host_network": True, "dns_policy": "Default"},
        },
    }
    return {"module": "dagster_k8s", "class": "K8sRunLauncher", "config": config}


def test_the_launch_the_run_workers_pod_and_each_steps_pod_are_one_trace(cluster, postgres, tmp_path):
    needs.heavy("Dagster on Kubernetes")
    namespace = cluster.namespace(pods_are_admins=True)
    cluster.let_in(postgres.port)
    jobs = dagster_jobs(tmp_path, postgres)
    at_once = {"module": "dagster.core.run_coordinator", "class": "DefaultRunCoordinator"}
    write_home(
        jobs.folder / "home", jobs.database, run_launcher=launcher(cluster, namespace, jobs), run_coordinator=at_once
    )
    jobs.write("definitions.py", DEFINITIONS)
    with serving(jobs, "definitions", daemon=False):
        jobs.command("dagster", "job", "launch", "-w", "workspace.yaml", "-j", "in_pods")

    def pods_have_ended():
        pods = cluster.call("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]
        return pods and all(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in pods)

    cluster.wait_until(pods_have_ended, "the run's pods")
    run_id, status = jobs.database.sql("SELECT run_id, status FROM runs").split("|")
    assert status == "SUCCESS", cluster.logs(namespace)

    trace = read(jobs, run_id)
    [command] = [other for other in jobs.traces() if other.trace_id != trace.trace_id]
    assert_whole(trace)
    assert trace.trace_id == ids.trace_id_of_run(run_id)
    assert [link.trace_id for link in trace.root.links] == [command.trace_id]
    assert (trace.root.name, trace.root.error) == ("dagster run in_pods", None)
    assert one(trace, "launch").parent_id == trace.root.span_id
    assert dependencies(trace) == {"first": [], "second": ["first"]}
    pods = {one(trace, "run worker").text(names.POD_NAME)}
    for key, step in steps_of(trace).items():
        inside = below(trace, step)
        assert step.error is None
        assert one(trace, f"execute {key}") in inside, tree(trace)
        assert {"scheduling", "starting", "step worker"} <= {span.name for span in inside}, tree(trace)
        pods.add(one(trace, f"execute {key}").text(names.POD_NAME))
    assert len(pods) == 3
    explanation = explain(trace)
    looked = named(trace, "until the executor looked")
    assert looked
    assert all(span.span_id in explanation.critical_path for span in looked)
    finding = next(
        found for found in explanation.findings + explanation.minor_findings if found.cause == "process_startup"
    )
    assert "multiprocess_executor" in finding.advice
