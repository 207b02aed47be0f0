"""Trace files as other tools write them, and a backend's replies, good and bad."""

import base64
import gzip
import itertools
import json
import re
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from google.protobuf import json_format
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from jobtrace.cli.reading import list_runs, load
from jobtrace.core import ids
from jobtrace.core.model import JobtraceError
from jobtrace.ship.sdk_spans import to_sdk
from jobtrace.store import client, text
from jobtrace.store.files import read_file
from tests.support import needs
from tests.support.otlp import assert_same

# A trace that was sent to Tempo 3.0.2, and what its API replied.
RECORDED = json.loads((Path(__file__).parent / "data/tempo-replies.json").read_text())
REPLIES = {reply["get"]: reply for reply in RECORDED["replies"]}
CLEAN = json.dumps(RECORDED["sent_as_otlp_json"], indent=1)
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


def read(tmp_path, content):
    path = tmp_path / "trace.json"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_file(path)


@pytest.fixture
def clean(tmp_path):
    return read(tmp_path, CLEAN)


def test_every_part_of_a_span_is_read(clean):
    query, load_step = clean.children(clean.root)
    assert (clean.trace_id, clean.name, clean.wall_s) == (TRACE_ID, "nightly", 12)
    assert clean.root.attributes == {"process.pid": 41, "process.exit.code": 1}
    assert (query.kind, query.error, query.start) == (3, "canceled", 1798196167738167766)
    assert (query.attributes["example.ratio"], query.resource) == (0.25, {"service.name": "nightly"})
    assert query.events[0].attributes == {"exception.type": "QueryCanceled"}
    assert load_step.links[0].span_id == query.span_id


def as_lines(trace, **options):
    """One request a line, by protobuf's own JSON encoder: base64 ids."""
    requests = [encode_spans(to_sdk([span])) for span in trace.spans]
    return "\n".join(json.dumps(json_format.MessageToDict(request, **options)) for request in requests)


FORMS = {
    "gzip": lambda trace: gzip.compress(CLEAN.encode()),
    "BOM and CRLF": lambda trace: "\ufeff" + as_lines(trace).replace("\n", "\r\n\r\n"),
    "UTF-16": lambda trace: CLEAN.encode("utf-16"),
    "enums by name": as_lines,
    "enums by number": lambda trace: as_lines(trace, use_integers_for_enums=True),
    "snake_case": lambda trace: as_lines(trace, preserving_proto_field_name=True),
    "URL-safe base64": lambda trace: as_lines(trace).replace("S/kv", "S_kv").replace('=="', '"').replace('="', '"'),
    "upper-case hex": lambda trace: re.sub(r'"[0-9a-f]{16,32}"', lambda match: match[0].upper(), CLEAN),
    "no leading zeros": lambda trace: CLEAN.replace('"00f0', '"f0'),
    "zeros for no parent": lambda trace: CLEAN.replace('"parentSpanId": ""', f'"parentSpanId": "{"0" * 16}"'),
    "numbers unquoted": lambda trace: re.sub(r'"(\d+)"', r"\1", CLEAN),
    "enums with a point": lambda trace: re.sub(r'("kind": \d|"code": \d)', r"\1.0", CLEAN),
    "before scopes": lambda trace: CLEAN.replace("scopeSpans", "instrumentationLibrarySpans"),
    "an array": lambda trace: f"[{CLEAN}]",
    "repeats, and other signals": lambda trace: f'{CLEAN}\n{{"resourceLogs": []}}\n{{}}\n{CLEAN}',
    "Tempo v1": lambda trace: json.dumps(REPLIES[f"/api/traces/{TRACE_ID}"]["body"]),
    "Tempo v2": lambda trace: json.dumps(REPLIES[f"/api/v2/traces/{TRACE_ID}"]["body"]),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_give_the_same_trace(tmp_path, clean, form):
    assert_same(read(tmp_path, FORMS[form](clean)), clean)


def test_jaegers_download_of_another_tracers_spans(tmp_path):
    def span(number, references, tags):
        tags = [{"key": key, "type": kind, "value": value} for key, kind, value in tags]
        references = [{"refType": kind, "traceID": "abc", "spanID": target} for kind, target in references]
        times = {"startTime": 1_000_000 * number, "duration": 500_000}
        names = {"traceID": "abc", "spanID": str(number), "operationName": f"step {number}", "processID": "p1"}
        return {**names, **times, "references": references, "tags": tags, "logs": None}

    failed = [("error", "bool", True), ("otel.status_description", "string", "boom"), ("span.kind", "string", "client")]
    spans = [span(1, [], []), span(2, [("FOLLOWS_FROM", "9"), ("CHILD_OF", "1")], [*failed, ("rows", "int64", 7)])]
    document = {"data": [{"traceID": "abc", "spans": spans, "processes": {"p1": {"serviceName": "etl", "tags": []}}}]}
    trace = read(tmp_path, json.dumps(document))
    (child,) = trace.children(trace.root)
    assert (trace.trace_id, trace.wall_s, child.resource) == ("abc".zfill(32), 1.5, {"service.name": "etl"})
    assert (child.error, child.kind, child.attributes) == ("boom", 3, {"rows": 7})
    assert [link.span_id for link in child.links] == ["9".zfill(16)]


def test_a_span_with_the_id_that_a_common_root_would_get(tmp_path):
    taken = ids.derived_span_id(TRACE_ID, "common root")
    two_roots = CLEAN.replace('"parentSpanId": "00f067aa0ba902b7"', '"parentSpanId": ""', 1)
    trace = read(tmp_path, two_roots.replace("00f067aa0ba902b8", taken))
    assert len(trace) == len(list(itertools.islice(trace.walk(), 100))) == 4


def test_a_file_of_several_traces_says_which_it_gives(tmp_path, clean):
    trace = read(tmp_path, CLEAN + as_lines(clean).splitlines()[0].replace("S/kv", "AAAA"))
    assert_same(trace, clean)
    assert "holds 2 traces" in trace.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN[:-20], "isn't valid JSON"),
        ("<!DOCTYPE html><title>Sign in</title>", "is an HTML page"),
        ('{"kind": "Pod"}', "is neither OTLP JSON"),
        ('{"resourceSpans": []}', "holds no spans"),
        ('{"resourceSpans": 7}', "is damaged"),
        ('{"jobtrace": 1}', "one process's journal"),
        (CLEAN.replace("00f067aa0ba902b9", "not an id"), "has 'not an id' as its span id"),
        (CLEAN.replace("1798196166738167766", "1e999999999"), "has '1e999999999' as its start time"),
        (CLEAN.replace('"startTimeUnixNano"', '"began"'), "has no start time"),
        (CLEAN.replace("0.25", '"n/a"'), "has 'n/a' as its numeric attribute"),
        (gzip.compress(CLEAN.encode())[:-30], "damaged gzip"),
        (gzip.compress(b" " * 20_000), "larger than the limit"),
        ("[" * 9000, "nested too deeply" if sys.version_info < (3, 14) else "isn't valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 50 else "",
)
def test_a_bad_file_gets_its_cause_named(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(text, "MAX_BYTES", 10_000)
    with pytest.raises(JobtraceError, match=re.escape(message)):
        read(tmp_path, content)


@contextmanager
def serving(answer):
    """`answer` takes the request, and returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def as_tempo(request):
    path = request.path.removeprefix("/tempo")
    if path.startswith("/api/search"):
        nothing = {"status": 200, "body": {}}
        reply = nothing if "run.id" in path else REPLIES["/api/search?q=%7Bresource.service.name%3D%22nightly%22%7D"]
    else:
        reply = REPLIES.get(path, REPLIES[f"/api/v2/traces/{'1' * 32}"])
    return reply["status"], {"Content-Type": "application/json"}, json.dumps(reply["body"])


def test_tempos_recorded_replies(clean):
    with serving(as_tempo) as url:
        for run in (TRACE_ID.upper(), TRACE_ID[:6], "last"):
            assert_same(load(run, url), clean)
        assert [(run.name, run.wall_s) for run in list_runs(url.removeprefix("http://"), 5)] == [("nightly", 12)]
        with pytest.raises(JobtraceError, match="has no trace or run named"):
            load("1" * 32, url)


def test_login_and_tenant_are_sent(clean, monkeypatch):
    seen = set()

    def answer(request):
        seen.add((request.headers["Authorization"], request.headers["X-Scope-OrgID"]))
        return as_tempo(request)

    with serving(answer) as url:
        load(TRACE_ID, url.replace("//", "//user:pass@") + "/tempo/")
        monkeypatch.setenv("JOBTRACE_QUERY_HEADERS", "authorization=Bearer%20a=b, X-Scope-OrgID=team")
        load(TRACE_ID, url)
    assert seen == {("Basic " + base64.b64encode(b"user:pass").decode(), None), ("Bearer a=b", "team")}


HTML = {"Content-Type": "text/html"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {}, "no org id"), "refused the login (401 Unauthorized); set JOBTRACE_QUERY_HEADERS"),
        ((302, {"Location": "/login?token=s3cret"}, ""), "redirects to /login;"),
        ((502, HTML, "<h1>Bad Gateway</h1>"), "answered 502 Bad Gateway: an HTML error page"),
        ((200, HTML, "<title>Sign in</title>"), "answers with an HTML page"),
        ((404, HTML, "<h1>Not Found</h1>"), "answers with an HTML page"),
        ((500, {}, "too many\nrequests"), "answered 500 Internal Server Error: too many requests"),
        ((200, {}, '{"trace": {"resou'), "isn't valid JSON"),
        ((200, {"Content-Length": str(1 << 40)}, ""), "larger than the limit"),
        ((200, {}, " " * 200_000), "larger than the limit"),
    ],
)
def test_a_bad_reply_gets_its_cause_named(monkeypatch, reply, message):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 100_000)
    with serving(lambda request: reply) as url:
        for read_from in (lambda url: load(TRACE_ID, url), lambda url: list_runs(url, 5)):
            with pytest.raises(JobtraceError, match=re.escape(message)) as caught:
                read_from(url.replace("//", "//user:s3cret@"))
            assert "s3cret" not in str(caught.value)


def test_a_backend_that_is_down_gives_one_line(jobs):
    url = f"http://127.0.0.1:{needs.free_port()}"
    result = jobs.cli("export", "last", "--from", url, code=1)
    assert result.stderr == f"jobtrace: {url} can't be reached (Connection refused)\n"


def test_zipkin_json(jobs):
    shared = {"traceId": "aa", "localEndpoint": {"serviceName": "nightly"}}
    root = {**shared, "id": "1", "name": "nightly", "timestamp": 1741053600_000000, "duration": 5_000000}
    query = {**root, "id": "2", "parentId": "1", "kind": "CLIENT", "name": "select", "duration": 4_000000}
    query["tags"] = {"db.system": "postgresql", "error": "timeout"}
    for document in [root, query], [[query, root]]:
        explained = jobs.json("explain", jobs.write("zipkin.json", json.dumps(document)))
        assert (explained["name"], explained["wall_s"], explained["ledger"]["db"]) == ("nightly", 5, 4)
