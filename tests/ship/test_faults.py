"""Whatever becomes of the collector or the shipper, the job is unharmed and no span is lost or sent in two versions."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from jobtrace.core import names
from jobtrace.ship.probe import check_endpoint
from tests.support import needs
from tests.support.needs import wait_until
from tests.support.otlp import Receiver, Reply, assert_same, shipper_pids, stop_shippers

JOB = """
    import sys, jobtrace
    for number in range(int(sys.argv[1])):
        with jobtrace.span(f"part {number}"):
            pass
    print("result")
    sys.exit(3)
"""
LIVE_JOB = """
    import sys, jobtrace
    with jobtrace.span("outer"):
        for number in range(2500):
            with jobtrace.span(f"part {number}"):
                pass
        sys.stdin.read()
"""
BOTH = pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])


def run(jobs, receiver, spans=10, **changes):
    """The job's lines on stderr."""
    result = jobs.run(JOB, spans, code=3, **{**receiver.environ, **changes})
    assert result.stdout == "result\n"
    return result.stderr.splitlines()


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining, Reply())


def assert_each_sent_once(receiver, trace):
    receiver.wait_for(trace)
    assert len([span for span in receiver.spans if span.role != names.MARKER]) == len(trace)


@BOTH
def test_a_collector_that_is_down_gets_the_run_when_it_comes_back(jobs, protocol):
    receiver = Receiver(protocol, needs.free_port())
    (line,) = run(jobs, receiver)
    assert f"{receiver.endpoint} can't be reached" in line
    assert "jobtrace ship" in line
    with receiver:
        assert_each_sent_once(receiver, jobs.trace())


def test_a_collector_that_hangs_holds_the_job_only_for_the_flush_timeout(jobs):
    with Receiver(reply=Reply(hang=True)) as receiver:
        (line,) = run(jobs, receiver, JOBTRACE_FLUSH_TIMEOUT=0.3, OTEL_EXPORTER_OTLP_TIMEOUT=600_000)
        assert "sending took more than 0.3 s" in line
        wait_until(lambda: receiver.requests, "a request")
        stop_shippers(jobs)
        receiver.reply = Reply()
        jobs.cli("ship", **receiver.environ)
        assert_each_sent_once(receiver, jobs.trace())


@BOTH
def test_brief_trouble_is_ridden_out_before_the_job_exits(jobs, protocol):
    with Receiver(protocol, reply=in_turn(Reply(hang=True), Reply(429), Reply(503))) as receiver:
        assert run(jobs, receiver, OTEL_EXPORTER_OTLP_TIMEOUT=1500) == []
        assert_same(receiver.trace(), jobs.trace())
        receiver.assert_one_content_per_id()


def test_retry_after_is_obeyed_without_keeping_the_job_waiting(jobs):
    moments = []

    def reply(request):
        moments.append(time.monotonic())
        return Reply(429, {"Retry-After": 2}) if len(moments) == 1 else Reply()

    with Receiver(reply=reply) as receiver:
        lines = run(jobs, receiver)
        assert_each_sent_once(receiver, jobs.trace())
    assert moments[1] - moments[0] >= 2
    assert all("answered 429" in line for line in lines)


@BOTH
def test_refused_spans_are_not_retried_until_the_user_asks(jobs, protocol):
    with Receiver(protocol, reply=Reply(400)) as receiver:
        (line,) = run(jobs, receiver)
        assert ("INVALID_ARGUMENT" if protocol == "grpc" else "400 Bad Request") in line
        offered = [span.span_id for request in receiver.requests for span in request.spans]
        assert len(offered) == len(set(offered))
        receiver.reply = Reply()
        jobs.cli("ship", **receiver.environ)
        assert_each_sent_once(receiver, jobs.trace())


def test_only_the_refused_batch_is_sent_again(jobs):
    with Receiver(reply=in_turn(Reply(), Reply(400))) as receiver:
        jobs.run(JOB, 2500, code=3)
        assert "so 1000 did not arrive" in jobs.cli("ship", code=1, **receiver.environ).stderr
        assert jobs.cli("ship", **receiver.environ).stdout == "Sent 1000 spans.\n"
        assert_each_sent_once(receiver, jobs.trace())


@BOTH
def test_a_batch_that_is_too_large_is_split_down_to_the_span_at_fault(jobs, protocol):
    def reply(request):
        return Reply(413 if len(request.spans) > 20 or any(span.name == "part 7" for span in request.spans) else 200)

    with Receiver(protocol, reply=reply) as receiver:
        assert len(run(jobs, receiver, spans=100)) == 1
    assert {span.name for span in jobs.trace().spans} - {span.name for span in receiver.spans} == {"part 7"}
    assert len({span.span_id for span in receiver.spans}) == len(receiver.spans)


@BOTH
def test_a_partial_success_is_told_and_not_retried(jobs, protocol):
    with Receiver(protocol, reply=in_turn(Reply(rejected=1))) as receiver:
        (line,) = run(jobs, receiver)
        assert "dropped some spans (over the quota)" in line and "--again" in line
        assert jobs.cli("ship", **receiver.environ).stdout == "Sent 0 spans.\n"
    assert len([span for span in receiver.spans if span.role != names.MARKER]) == len(jobs.trace()) - 1


def test_a_shipper_killed_mid_batch_is_replaced_and_resumes(jobs):
    with (
        Receiver(reply=in_turn(Reply(), Reply(hang=True))) as receiver,
        jobs.start(LIVE_JOB, **receiver.environ) as job,
    ):
        wait_until(lambda: len(receiver.requests) == 2, "the second batch")
        stop_shippers(jobs)
        assert job.communicate() == ("", "")
        assert_each_sent_once(receiver, jobs.trace())


def test_two_shippers_at_once_agree_on_a_killed_jobs_spans(jobs):
    def reply(request):
        # Neither goes on until both have read the journal's start.
        wait_until(lambda: len(receiver.requests) >= 2, "the other shipper")
        return Reply()

    with Receiver(reply=reply) as receiver, jobs.start(LIVE_JOB, **receiver.environ) as job:
        wait_until(lambda: b"part 2499" in jobs.written_bytes(), "the job's spans")
        job.kill()
        job.wait()
        jobs.cli("ship", **receiver.environ)
        wait_until(lambda: not list(jobs.journals.path.glob("outbox/*/*.jsonl")), "the shipper")
        receiver.wait_for(jobs.trace())
    assert len(receiver.spans) > len(jobs.trace())


def test_a_sigterm_to_every_process_still_delivers_the_jobs_end(jobs, receiver):
    with jobs.start("import sys; sys.stdin.read()", **receiver.environ) as job:
        (shipper,) = wait_until(lambda: shipper_pids(jobs), "the shipper")
        os.kill(shipper, signal.SIGTERM)
        job.terminate()
    wait_until(lambda: any(span.flag(names.UNFINISHED) for span in receiver.spans), "the job's end")
    receiver.wait_for(jobs.trace())


def test_a_shipper_with_no_job_left_gives_up_and_the_next_one_takes_over(jobs):
    receiver = Receiver(port=needs.free_port())
    run(jobs, receiver)
    stop_shippers(jobs)
    (outbox,) = jobs.journals.path.glob("outbox/*")
    impatient = "from jobtrace.ship import daemon, shipper; shipper._GIVE_UP_S = 0.3; daemon.main()"
    jobs.command(jobs.python, "-c", impatient, outbox, **receiver.environ, JOBTRACE="0", timeout=50)
    with receiver:
        assert run(jobs, receiver) == []
        for trace in jobs.traces():
            receiver.wait_for(trace)
    assert len(receiver.traces()) == 2


@pytest.mark.parametrize("planted", ["is a link", "belongs to another user"])
def test_an_outbox_that_is_not_the_jobs_own_is_left_alone(jobs, receiver, planted):
    run(jobs, receiver)
    stop_shippers(jobs)
    (outbox,) = jobs.journals.path.glob("outbox/*")
    if planted == "is a link":
        outbox.symlink_to(outbox.rename(jobs.folder / "elsewhere"))
    else:
        needs.root("to give a folder away")
        os.chown(outbox, 65534, 65534)
    before = os.listdir(outbox)
    (line,) = run(jobs, receiver)
    assert f"its outbox {planted}" in line
    assert os.listdir(outbox) == before


def test_the_shipper_holds_none_of_the_jobs_pipes(jobs):
    reader, writer = os.pipe()
    environ = jobs.env(**Receiver(port=needs.free_port()).environ)
    subprocess.run([jobs.python, "-c", "pass"], env=environ, pass_fds=[writer], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    os.set_blocking(reader, False)
    assert shipper_pids(jobs)
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_the_shipper_hears_signals_that_its_launcher_had_blocked(jobs, receiver):
    source = """
        import os, signal, sys, jobtrace

        # As if there were no /bin/sh, since some shells clear the mask themselves.
        os.access = lambda *_: False
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with jobtrace.run("blocked"):
            sys.stdin.read()
    """
    with jobs.start(source, JOBTRACE_SERVICE=1, **receiver.environ) as job:
        [pid] = wait_until(lambda: shipper_pids(jobs), "the shipper")
        status = Path(f"/proc/{pid}/status").read_text()
        job.communicate()
    assert "SigBlk:\t0000000000000000" in status


def test_a_deleted_folder_ends_the_shipper(jobs, receiver):
    with jobs.start("import sys; sys.stdin.read(); print('result')", **receiver.environ) as job:
        (shipper,) = wait_until(lambda: shipper_pids(jobs), "the shipper")
        subprocess.run(["rm", "-rf", jobs.journals.path])
        wait_until(lambda: not is_running(shipper), "the shipper's end")
        assert job.communicate()[0] == "result\n"


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize(
    ("reply", "changes", "expected"),
    [
        (Reply(), {}, "answers"),
        (Reply(401), {}, "401 Unauthorized check the credentials in OTEL_EXPORTER_OTLP_HEADERS"),
        (Reply(302, {"Location": "/login"}), {}, "answered 302"),
        (Reply(200, {"Content-Type": "text/html"}), {}, "a web page"),
        (Reply(), {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "{}/wrong?key=s3cret"}, "/wrong answered 404"),
        (Reply(), {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "gRPC on 4317"),
        (Reply(), {"OTEL_EXPORTER_OTLP_PROTOCOL": "smoke"}, "must be http/protobuf or grpc"),
        (Reply(), {"OTEL_EXPORTER_OTLP_ENDPOINT": "127.0.0.1"}, "isn't a URL that starts with http://"),
        (Reply(), {"OTEL_EXPORTER_OTLP_CERTIFICATE": "/none.pem"}, "can't read /none.pem"),
        (Reply(), {"OTEL_EXPORTER_OTLP_HEADERS": "key=s3cret%0Ax"}, "can't be sent these headers"),
    ],
)
def test_the_probe_names_the_fault(receiver, monkeypatch, reply, changes, expected):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    assert check_endpoint() is None
    receiver.reply = reply
    for name, value in {**receiver.environ, **changes}.items():
        monkeypatch.setenv(name, value.format(receiver.endpoint))
    check = check_endpoint()
    assert check.ok == (expected == "answers")
    assert expected in f"{check.summary} {check.advice}"
    assert "s3cret" not in repr(check)


@BOTH
def test_retry_info_in_the_status_details_is_obeyed_and_named(jobs, protocol):
    moments = []

    def reply(request):
        moments.append(time.monotonic())
        return Reply(429, retry_s=3) if len(moments) == 1 else Reply()

    with Receiver(protocol, reply=reply) as receiver:
        (line,) = run(jobs, receiver)
        assert_each_sent_once(receiver, jobs.trace())
    assert moments[1] - moments[0] >= 3 and "asked us to wait 3 s" in line


@BOTH
def test_a_span_that_always_fails_is_set_aside_and_the_root_arrives(jobs, protocol):
    def reply(request):
        return Reply(500 if any(span.name == "part 7" for span in request.spans) else 200)

    with Receiver(protocol, reply=reply) as receiver:
        (line,) = run(jobs, receiver, 300)
        missing = set(jobs.trace().by_id) - {span.span_id for span in receiver.spans}
        assert [jobs.trace().by_id[span_id].name for span_id in missing] == ["part 7"]
        assert ("INTERNAL" if protocol == "grpc" else "500") in line
        receiver.reply = Reply()
        jobs.cli("ship", **receiver.environ)
        assert_each_sent_once(receiver, jobs.trace())


@BOTH
def test_batches_shrink_until_a_slow_collector_answers_in_time(jobs, protocol):
    jobs.run(JOB, 600, code=3)
    with Receiver(protocol, reply=lambda request: Reply(delay_s=5 * (len(request.spans) > 100))) as receiver:
        jobs.cli("ship", **receiver.environ, OTEL_EXPORTER_OTLP_TIMEOUT=1)
        receiver.wait_for(jobs.trace())
        receiver.reply = Reply(hang=True)
        complaint = jobs.cli("ship", "--again", **receiver.environ, OTEL_EXPORTER_OTLP_TIMEOUT=0.2, code=1).stderr
    assert "is slow" in complaint and "can't be reached" not in complaint


def test_no_request_is_larger_than_a_mebibyte(jobs):
    source = """
        import jobtrace
        for number in range(400):
            with jobtrace.span(f"part {number}", **{f"text{n}": "word " * 390 for n in range(10)}):
                pass
    """
    with Receiver() as receiver:
        jobs.run(source, **receiver.environ)
        assert_each_sent_once(receiver, jobs.trace())
    assert max(len(request.body) for request in receiver.requests) <= 1 << 20 < len(receiver.received_bytes())


def test_the_sdks_credential_provider_is_used(jobs):
    jobs.write("site/signer-1.dist-info/METADATA", "Name: signer\nVersion: 1")
    jobs.write(
        "site/signer-1.dist-info/entry_points.txt", "[opentelemetry_otlp_credential_provider]\nsigner = signer:new"
    )
    jobs.write("site/signer.py", "import requests\ndef new(): s = requests.Session(); s.auth = ('a', 'b'); return s")
    provider = {
        "OTEL_PYTHON_EXPORTER_OTLP_HTTP_TRACES_CREDENTIAL_PROVIDER": "signer",
        "PYTHONPATH": jobs.folder / "site",
    }
    with Receiver() as receiver:
        assert run(jobs, receiver, **provider) == []
    assert {request.headers["authorization"] for request in receiver.requests} == {"Basic YTpi"}


def test_a_job_that_stops_waiting_says_that_the_collector_is_slow(jobs):
    # The job gives up after the first time-out and before the last attempt.
    with Receiver(reply=Reply(hang=True)) as receiver:
        (line,) = run(jobs, receiver, OTEL_EXPORTER_OTLP_TIMEOUT=1.5, JOBTRACE_FLUSH_TIMEOUT=5.5)
    assert "is slow" in line


def test_a_refused_verdict_is_left_for_annotate(jobs):
    with Receiver() as receiver:
        receiver.verdict_reply = Reply(400)
        assert run(jobs, receiver) == []
        wait_until(lambda: receiver.verdicts, "the first verdict")
        receiver.verdict_reply = Reply()
        assert run(jobs, receiver) == []
        wait_until(lambda: len(receiver.verdicts) == 2, "the second verdict")
        jobs.cli("annotate", "last~1", **receiver.environ)
    assert receiver.verdicts[2:] == receiver.verdicts[:1]


def test_another_backend_gets_the_verdict_too(jobs):
    jobs.run(JOB, 1, code=3)
    with Receiver() as first, Receiver() as second:
        jobs.cli("annotate", **first.environ)
        jobs.cli("ship", "--again", **second.environ)
    assert len(first.verdicts) == 1 and second.verdicts == first.verdicts


def test_a_slow_teardown_is_sent_after_the_job_and_counts_in_its_verdict(jobs):
    source = """
        import time
        class Heap:
            def __del__(self, sleep=time.sleep): sleep(1.5)
        heap = Heap()
        time.sleep(0.6)
    """
    with Receiver() as receiver:
        jobs.run(source, **receiver.environ)
        [verdict] = wait_until(lambda: receiver.verdicts, "the verdict")
        trace = jobs.trace()
        assert names.TEARDOWN in [span.name for span in receiver.spans]
        receiver.wait_for(trace)
    assert verdict.text("jobtrace.verdict.cause") == "slow_exit"
    assert verdict.number("jobtrace.verdict.wall_s") == pytest.approx(trace.wall_s, abs=0.001)
