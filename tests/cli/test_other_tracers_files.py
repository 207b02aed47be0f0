"""Zipkin's and Jaeger's files, as tracers other than jobtrace fill them."""

import json

import pytest

from jobtrace.core import names
from jobtrace.core.model import JobtraceError
from jobtrace.store.files import read_file

START = 1_740_823_200_000_000
SECOND = 1_000_000
ROOT = {"traceId": "a", "id": "1", "name": "job", "timestamp": START, "duration": 5 * SECOND}
CALL = {**ROOT, "id": "2", "parentId": "1", "name": "call", "kind": "CLIENT", "duration": 4 * SECOND}


def read(tmp_path, document):
    (tmp_path / "trace.json").write_text(json.dumps(document))
    return read_file(tmp_path / "trace.json")


def parents(trace):
    return {span.name: parent.name for span in trace.spans if (parent := trace.parent(span))}


def test_the_parts_of_a_zipkin_span_are_merged(tmp_path):
    trace = read(tmp_path, [{"traceId": "a", "id": "2", "tags": {"error": "late"}}, ROOT, CALL])
    [call] = trace.children(trace.root)
    assert (call.name, call.seconds, call.error) == ("call", 4, "late")


def test_a_servers_work_goes_under_its_half_of_a_shared_span(tmp_path):
    server = {**CALL, "name": "serve", "kind": "SERVER", "shared": True, "localEndpoint": {"serviceName": "api"}}
    work = {**CALL, "id": "3", "parentId": "2", "name": "work", "localEndpoint": {"serviceName": "api"}}
    assert parents(read(tmp_path, [work, server, CALL, ROOT])) == {"call": "job", "serve": "call", "work": "serve"}


def test_a_zipkin_root_with_no_duration_is_running(tmp_path):
    trace = read(tmp_path, [{key: value for key, value in ROOT.items() if key != "duration"}, CALL])
    assert (trace.status, trace.wall_s) == ("running", 4)


def test_a_zipkin_span_with_no_time_starts_with_its_parent(tmp_path):
    trace = read(tmp_path, [ROOT, {key: value for key, value in CALL.items() if key != "timestamp"}])
    assert [(span.start, span.seconds) for span in trace.children(trace.root)] == [(trace.root.start, 4)]


def test_another_tracers_trace_that_lacks_its_root_may_have_failed(tmp_path):
    assert read(tmp_path, [CALL, {**CALL, "id": "3"}]).status == "unknown"


def test_a_failure_in_zipkins_first_version(tmp_path):
    assert read(tmp_path, [{**ROOT, "binaryAnnotations": [{"key": "error", "value": "500"}]}]).status == "error"


@pytest.mark.parametrize("tags", [{"sql.query": "select 1"}, {"db.type": "sql"}])
def test_older_marks_of_a_query(tmp_path, tags):
    trace = read(tmp_path, [ROOT, {**CALL, "tags": tags}])
    assert trace.children(trace.root)[0].text(names.DB_SYSTEM)


@pytest.mark.parametrize(
    "tie", [{"references": [{"refType": "FOLLOWS_FROM", "traceID": "a", "spanID": "1"}]}, {"parentSpanID": "1"}]
)
def test_jaegers_other_ways_to_name_a_parent(tmp_path, tie):
    root = {"traceID": "a", "spanID": "1", "operationName": "job", "startTime": START, "duration": SECOND}
    spans = [root, {**root, "spanID": "2", "operationName": "task", **tie}]
    assert parents(read(tmp_path, {"data": [{"spans": spans}]})) == {"task": "job"}


def test_an_otlp_time_of_zero_is_one_that_was_never_set(tmp_path):
    def with_times(start, end):
        span = {"traceId": "a", "spanId": "1", "startTimeUnixNano": start, "endTimeUnixNano": end}
        root = {**span, "spanId": "2", "startTimeUnixNano": START * 1000, "endTimeUnixNano": START * 1000}
        return read(tmp_path, {"resourceSpans": [{"scopeSpans": [{"spans": [root, span]}]}]})

    assert with_times(START * 1000, "0").status == "running"
    with pytest.raises(JobtraceError, match="no start time"):
        with_times("0", START * 1000)
