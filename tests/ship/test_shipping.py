"""A job's spans reach a healthy collector."""

import json
import subprocess

import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.core import names
from jobtrace.store.files import parse
from tests.support import needs
from tests.support.jobs import one
from tests.support.otlp import Receiver, assert_same, shipper_pids

FAMILY = """
    import multiprocessing, subprocess, sys, time, jobtrace
    from concurrent.futures import ProcessPoolExecutor

    with jobtrace.span("Load é", rows=10, ratio=0.5, dry=False, tags=["a", "b"]):
        subprocess.run([sys.executable, "-c", "import os; os.kill(os.getpid(), 9)"])
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        list(pool.map(time.sleep, [0.02, 0.02]))
    for _ in range(100):
        with jobtrace.span("repeat"):
            pass
"""
WAITS = "import sys; print(flush=True); sys.stdin.read()"


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_the_whole_run_has_arrived_when_the_job_exits(jobs, protocol):
    with Receiver(protocol) as receiver:
        settings = {"OTEL_EXPORTER_OTLP_HEADERS": "x-key=s3cret%20key", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
        result = jobs.run(FAMILY, **receiver.environ, **settings)
        assert (result.stdout, result.stderr) == ("", "")
        assert_same(receiver.trace(), jobs.trace())
    assert len({span.span_id for span in receiver.spans}) == len(receiver.spans)
    assert {request.headers["x-key"] for request in receiver.requests} == {"s3cret key"}
    assert protocol == "grpc" or receiver.requests[0].headers["content-encoding"] == "gzip"
    assert b"s3cret" not in jobs.written_bytes()


def test_every_request_goes_through_the_proxy_that_the_environment_names(jobs):
    with Receiver() as collector, Receiver() as proxy:
        program = "import jobtrace\nwith jobtrace.span('first'): pass\njobtrace.flush()"
        jobs.run(program, **collector.environ, http_proxy=proxy.endpoint, no_proxy=None, NO_PROXY=None)
        assert_same(proxy.trace(), jobs.trace())
    assert len(proxy.requests) > 1
    assert not collector.requests


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_mutual_tls(jobs, protocol):
    tls = jobs.folder / "certificate.pem", jobs.folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    arguments = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", tls[0], "-keyout", tls[1]]
    subprocess.run([needs.program("openssl"), *arguments], check=True, capture_output=True)
    jobs.run("pass")
    with Receiver(protocol, tls=tls) as receiver:
        assert "OTEL_EXPORTER_OTLP_CERTIFICATE" in jobs.cli("ship", code=1, **receiver.environ).stderr
        files = {"CERTIFICATE": tls[0], "CLIENT_CERTIFICATE": tls[0], "CLIENT_KEY": tls[1]}
        jobs.cli("ship", **receiver.environ, **{f"OTEL_EXPORTER_OTLP_{name}": path for name, path in files.items()})
        assert_same(receiver.trace(), jobs.trace())


def test_a_lasting_run_is_findable_before_it_ends_and_the_shipper_leaves_after_it(jobs, receiver):
    with jobs.start(WAITS, **receiver.environ) as job:
        needs.wait_until(lambda: any(span.name == names.RUN_STARTED for span in receiver.spans), "the marker")
        early = receiver.trace()
        assert (early.status, early.name) == ("running", jobs.trace().name)
        assert early.root.span_id not in {span.span_id for span in receiver.spans}
        comparison = diff(jobs.trace(), early)
        assert not comparison.changes and "A backend has only the spans that have ended" in " ".join(comparison.notes)
        job.communicate()
    receiver.wait_for(jobs.trace())
    assert receiver.trace().status == "ok"
    needs.wait_until(lambda: not list(jobs.journals.path.glob("outbox/*")), "the shipper to leave")


def test_a_killed_jobs_open_spans_are_sent_as_unfinished(jobs, receiver):
    with jobs.start(f"import jobtrace\nwith jobtrace.span('stuck'): {WAITS}", **receiver.environ) as job:
        job.stdout.readline()
        job.kill()
    needs.wait_until(lambda: any(span.flag(names.ROOT) for span in receiver.spans), "the root")
    receiver.wait_for(jobs.trace())
    assert one(receiver.trace(), "stuck").flag(names.UNFINISHED)


def test_jobtrace_run_ships_the_run_and_prints_its_link(jobs, receiver):
    script = jobs.write("job.py", FAMILY)
    result = jobs.cli(
        "run", "--", jobs.python, script, **receiver.environ, JOBTRACE_GRAFANA_URL="http://localhost:3000"
    )
    assert f"http://localhost:3000/d/jobtrace-run?var-trace_id={jobs.trace().trace_id}" in result.stderr
    assert_same(receiver.trace(), jobs.trace())


def test_jobs_with_other_credentials_have_other_shippers(jobs, receiver):
    for tenant in ("a", "b"):
        jobs.run("pass", **receiver.environ, OTEL_EXPORTER_OTLP_HEADERS=f"tenant={tenant}", OTEL_SERVICE_NAME=tenant)
    seen = {
        (sent.headers["tenant"], span.text(names.SERVICE_NAME)) for sent in receiver.requests for span in sent.spans
    }
    assert seen == {("a", "a"), ("b", "b")}


@pytest.mark.parametrize("off", [{"OTEL_TRACES_EXPORTER": "none"}, {"OTEL_SDK_DISABLED": "true"}])
def test_nothing_is_sent_when_switched_off(jobs, receiver, off):
    assert jobs.run("pass", **receiver.environ, **off).stderr == ""
    assert not (jobs.journals.path / "outbox").exists()
    assert not shipper_pids(jobs)


def test_what_the_programs_own_provider_sends_is_skipped(jobs, receiver):
    jobs.run("import jobtrace\nwith jobtrace.span('theirs', **{'jobtrace.exported': True}): pass")
    jobs.cli("ship", **receiver.environ)
    assert {span.name for span in jobs.trace().spans} - {span.name for span in receiver.spans} == {"theirs"}


def test_ship_sends_each_span_once_unless_asked_again(jobs, receiver):
    jobs.run(FAMILY)
    count = len(jobs.trace())
    assert jobs.cli("ship", **receiver.environ).stdout == f"Sent {count} spans.\n"
    assert jobs.cli("ship", "last", **receiver.environ).stdout == "Sent 0 spans.\n"
    assert jobs.cli("ship", "last", "--again", **receiver.environ).stdout == f"Sent {count} spans.\n"
    receiver.wait_for(jobs.trace())


def test_ship_and_history_take_the_path_of_a_folder_of_journals(jobs, receiver):
    jobs.run(FAMILY)
    elsewhere = {"JOBTRACE_DIR": jobs.folder / "empty"}
    assert [run["job"] for run in jobs.json("history", "./journals", **elsewhere)] == ["job.py"]
    jobs.cli("ship", "./journals", **elsewhere, **receiver.environ)
    receiver.wait_for(jobs.trace())


def test_ship_says_when_there_is_no_endpoint(jobs):
    assert "set OTEL_EXPORTER_OTLP_ENDPOINT" in jobs.cli("ship", code=1).stderr


def test_close_sends_the_root_of_a_shared_run_id_once(jobs, receiver):
    jobs.run("pass", JOBTRACE_RUN_ID="nightly")
    jobs.run("raise SystemError", JOBTRACE_RUN_ID="nightly", code=1)
    for _ in range(2):
        jobs.cli("ship", "nightly", "--close", **receiver.environ)
    assert [span.name for span in receiver.spans if not span.parent_id] == ["nightly"]
    receiver.wait_for(jobs.trace())
    assert receiver.trace().status == "error"


def test_export_prints_what_the_shipper_sends(jobs, receiver):
    jobs.run(FAMILY, **receiver.environ)
    printed = jobs.cli("export", "last").stdout
    trace = jobs.trace()
    assert {span.span_id: span for span in parse(printed, "export")[trace.trace_id]} == trace.by_id
    self_times = {
        span["spanId"]: pair["value"]["doubleValue"]
        for line in printed.splitlines()
        for group in json.loads(line)["resourceSpans"]
        for span in group["scopeSpans"][0]["spans"]
        for pair in span["attributes"]
        if pair["key"] == names.SELF_S
    }
    sent = {span.span_id: span.number(names.SELF_S) for span in receiver.spans if names.SELF_S in span.attributes}
    assert sent
    assert self_times == sent
