"""What a traced program's Jobs and Pods look like once the API server has them."""

import json

import pytest

from jobtrace.integrations.k8s import inject
from jobtrace.integrations.k8s.pod import DEFAULT_PREFIX
from jobtrace.record.settings import Settings
from tests.support.jobs import Jobs, one
from tests.support.k8s_clients import VERSIONS, python_with_client
from tests.support.k8s_jobs import jobs_path

TRACEPARENT = "00-" + "a" * 32 + "-" + "b" * 16 + "-01"

EVERY_WAY = """
    import copy, json, sys
    import jobtrace
    from kubernetes import client, config, dynamic, utils

    config.load_kube_config()
    namespace, api = sys.argv[1], client.ApiClient()
    batch, core = client.BatchV1Api(api), client.CoreV1Api(api)
    pod = {"restartPolicy": "Never", "schedulerName": "none", "containers": [{"name": "main", "image": "x"}]}
    template = {"metadata": {"labels": {"app": "x"}}, "spec": pod}

    def job(name):
        metadata, spec = {"name": name, "namespace": namespace}, {"suspend": True, "template": template}
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}

    container = client.V1Container(name="main", image="x")
    spec = client.V1PodSpec(restart_policy="Never", containers=[container])
    model = client.V1Job(
        metadata=client.V1ObjectMeta(name="model"),
        spec=client.V1JobSpec(suspend=True, template=client.V1PodTemplateSpec(spec=spec)),
    )
    before = copy.deepcopy((template, model))
    with jobtrace.span("submit"):
        batch.create_namespaced_job(namespace, model)
        batch.create_namespaced_job(namespace, job("dict"))
        batch.create_namespaced_job(namespace, job("async"), async_req=True).get()
        batch.create_namespaced_job(namespace, job("dry"), dry_run="All")
        dynamic.DynamicClient(api).resources.get(api_version="batch/v1", kind="Job").create(job("dynamic"))
        json.dump(job("yaml"), open("job.yaml", "w"))
        utils.create_from_yaml(api, "job.yaml")
        core.create_namespaced_pod(namespace, {"metadata": {"name": "bare"}, "spec": pod})

        cron = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}
        batch.create_namespaced_cron_job(namespace, {"metadata": {"name": "cron"}, "spec": cron})
        server = {**template, "spec": {"containers": pod["containers"]}}
        deployment = {"replicas": 0, "selector": {"matchLabels": {"app": "x"}}, "template": server}
        client.AppsV1Api(api).create_namespaced_deployment(namespace, {"metadata": {"name": "d"}, "spec": deployment})
    assert (template, model) == before
    try:
        batch.create_namespaced_job(namespace, job("Not A Name"))
    except client.ApiException as error:
        print(error.status)
"""


def variables(container):
    return {variable["name"]: variable.get("value") for variable in container.get("env", ())}


@pytest.mark.parametrize("version", VERSIONS)
def test_every_way_to_create_a_job_passes_the_context_and_nothing_long_lived_gets_it(version, tmp_path, api_server):
    jobs, namespace = Jobs(tmp_path, python_with_client(version)), api_server.namespace()
    result = jobs.run(EVERY_WAY, namespace, KUBECONFIG=api_server.kubeconfig, TMPDIR=tmp_path)
    assert (result.stdout, result.stderr) == ("422\n", "")
    trace = jobs.trace()
    submit = one(trace, "submit")
    made = {job["metadata"]["name"]: job for job in api_server.call("GET", jobs_path(namespace))["items"]}
    templates = {name: job["spec"]["template"] for name, job in made.items()}
    templates["bare"] = api_server.call("GET", f"/api/v1/namespaces/{namespace}/pods/bare")
    assert templates.keys() == {"model", "dict", "async", "dynamic", "yaml", "bare"}
    for name, template in templates.items():
        found = variables(template["spec"]["containers"][0])
        assert found["JOBTRACE"] == "1"
        assert "PYTHONPATH" not in found
        top = one(trace, "pod bare" if name == "bare" else f"job {name}")
        assert found["TRACEPARENT"] == f"00-{trace.trace_id}-{top.parent_id}-01"
        assert submit in trace.ancestors(top)
    assert made["dict"]["metadata"]["labels"]["app"] == "x", "the template's labels must still reach the Job"
    for path in (f"/apis/apps/v1/namespaces/{namespace}/deployments", jobs_path(namespace).replace("jobs", "cronjobs")):
        assert trace.trace_id not in json.dumps(api_server.call("GET", path))
    api_server.call("DELETE", f"/api/v1/namespaces/{namespace}")


def test_the_switch_leaves_objects_alone(jobs, api_server):
    namespace = api_server.namespace()
    jobs.run(EVERY_WAY, namespace, KUBECONFIG=api_server.kubeconfig, TMPDIR=jobs.folder, JOBTRACE_K8S="off")
    assert "jobtrace" not in json.dumps(api_server.call("GET", jobs_path(namespace))).lower()
    assert one(jobs.trace(), "k8s create pods")
    api_server.call("DELETE", f"/api/v1/namespaces/{namespace}")


def with_context(pod, context=None, **environ):
    settings = Settings({"JOBTRACE_DIR": "/shared/journals", **environ})
    return inject.with_context(pod, False, context or {"TRACEPARENT": TRACEPARENT}, False, "label", settings)


def given_to(container, context=None, **environ):
    return variables(with_context({"spec": {"containers": [container]}}, context, **environ)["spec"]["containers"][0])


def test_the_users_own_values_win():
    own = {"JOBTRACE": "0", "TRACEPARENT": "theirs", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://theirs"}
    container = {"env": [{"name": name, "value": value} for name, value in own.items()]}
    found = given_to(container, OTEL_EXPORTER_OTLP_ENDPOINT="http://ours:4318")
    assert {name: value for name, value in found.items() if not name.startswith("_")} == own
    assert "TRACEPARENT" not in given_to({"env": [{"name": "JOBTRACE_RUN_ID", "value": "theirs"}]})


def test_settings_are_only_offered_to_a_container_that_may_have_its_own_in_a_config_map():
    found = given_to({"envFrom": [{"configMapRef": {"name": "x"}}]}, OTEL_EXPORTER_OTLP_ENDPOINT="http://ours")
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" not in found
    assert found[DEFAULT_PREFIX + "OTEL_EXPORTER_OTLP_ENDPOINT"] == "http://ours"


@pytest.mark.parametrize(
    "endpoint",
    [
        "http://localhost:4318",
        "LOCALHOST.:4317",
        "http://otel.localhost",
        "http://127.0.0.2",
        "http://127.1",
        "http://0.0.0.0:4318",
        "http://[::1]:4318",
        "http://[::ffff:127.0.0.1]",
        "unix:///run/otel.sock",
        "https://user:hunter2@collector",
        "https://collector/?key=hunter2",
        "http://[",
    ],
)
def test_an_endpoint_that_is_local_or_holds_credentials_stays_behind(endpoint):
    found = given_to({}, OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, OTEL_TRACES_EXPORTER="otlp")
    assert not [name for name in found if name.startswith("OTEL_")]


def test_any_other_endpoint_goes_along_without_the_credentials():
    shared = {"OTEL_EXPORTER_OTLP_ENDPOINT": "collector.jobtrace:4317", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    found = given_to({}, **shared, OTEL_EXPORTER_OTLP_HEADERS="key=hunter2", OTEL_EXPORTER_OTLP_CLIENT_KEY="/key")
    assert {name: value for name, value in found.items() if name.startswith("OTEL_")} == shared


@pytest.mark.parametrize(
    ("exporters", "zipkin_host", "expected"),
    [("zipkin", "jaeger", "zipkin"), ("otlp,zipkin,console", "localhost", "otlp"), ("console", "jaeger", None)],
)
def test_only_exporters_that_can_work_in_the_pod_go_along(exporters, zipkin_host, expected):
    endpoints = {"otlp": "http://collector:4318", "zipkin": f"http://{zipkin_host}:9411/api/v2/spans"}
    environ = {f"OTEL_EXPORTER_{name.upper()}_ENDPOINT": endpoint for name, endpoint in endpoints.items()}
    found = given_to({}, **environ, OTEL_TRACES_EXPORTER=exporters)
    shared = [value for name, value in found.items() if name.startswith("OTEL_")]
    assert shared == ([endpoints[expected], expected] if expected else [])


@pytest.mark.parametrize(
    ("mount", "expected"),
    [
        ({"mountPath": "/shared"}, "/shared/journals"),
        ({"mountPath": "/shared", "readOnly": True}, None),
        ({"mountPath": "/share"}, None),
    ],
)
def test_the_journal_folder_goes_along_only_if_the_pod_mounts_it(mount, expected):
    assert given_to({"volumeMounts": [mount]}).get("JOBTRACE_DIR") == expected


def test_the_kubelet_is_kept_from_expanding_a_value():
    assert given_to({}, {"TRACEPARENT": TRACEPARENT, "BAGGAGE": "a=$(PASSWORD)"})["BAGGAGE"] == "a=$$(PASSWORD)"


def test_a_manifest_that_is_read_back_and_submitted_again_gets_the_new_context():
    once = with_context({"spec": {"containers": [{"env": [{"name": "MINE", "value": "1"}]}]}})
    later = TRACEPARENT.replace("a", "c")
    twice = with_context(once, {"TRACEPARENT": later})
    assert TRACEPARENT not in json.dumps(twice)
    assert len(twice["spec"]["containers"][0]["env"]) == len(once["spec"]["containers"][0]["env"])
    assert variables(twice["spec"]["containers"][0])["TRACEPARENT"] == later


@pytest.mark.parametrize(
    "body",
    [None, "text", {}, {"spec": None}, {"spec": {"containers": [1]}}, {"spec": {"containers": [{"env": {"A": "b"}}]}}],
)
def test_what_is_no_manifest_is_left_alone(body):
    assert not inject.is_manifest(body, is_job=False)
