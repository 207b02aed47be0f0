from collections import Counter

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.support.envs import python_with
from tests.support.jobs import Jobs, assert_whole, lines, named, one, tree
from tests.support.needs import wait_until
from tests.support.otlp import Receiver

NESTED = """
        import asyncio, sqlite3, subprocess, jobtrace
        from opentelemetry import baggage, context, trace
        tracer = trace.get_tracer("program")

        @tracer.start_as_current_span("task")
        async def task():
            await asyncio.sleep(0)
            subprocess.run(["true"])

        with tracer.start_as_current_span("outer", attributes={"rows": 3}) as outer:
            with jobtrace.span("ours"):
                context.attach(baggage.set_baggage("only", "baggage"))
                with tracer.start_as_current_span("inner") as inner:
                    inner.update_name("renamed")
                    inner.set_attribute("late", True)
                    inner.add_event("halfway", {"done": 0.5})
                    sqlite3.connect(":memory:")
                tracer.start_span("chosen parent", trace.set_span_in_context(inner)).end()
            asyncio.run(task())
            try:
                with tracer.start_as_current_span("failing"):
                    raise KeyError(1)
            except KeyError:
                pass
        print(f"{outer.get_span_context().trace_id:032x} {outer.get_span_context().span_id:016x}")
"""
PROVIDER = """
        import os
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider, export
        provider = TracerProvider()
        processor = getattr(export, os.environ.get("PROCESSOR", "BatchSpanProcessor"))
        provider.add_span_processor(processor(OTLPSpanExporter(os.environ["OWN_ENDPOINT"] + "/v1/traces")))
        trace.set_tracer_provider(provider)
        assert trace.get_tracer_provider() is provider
"""
PROGRAM_SPANS = {"outer", "renamed", "chosen parent", "task", "failing"}


def check_nested(trace, output):
    outer = one(trace, "outer")
    assert tree(trace, outer) == lines("""
        outer
          ours
            renamed
              connect :memory:
              chosen parent
          task
            true
          failing !
    """)
    assert output.split() == [trace.trace_id, outer.span_id]
    assert outer.parent_id == trace.root.span_id
    assert (outer.attributes["rows"], outer.text(names.SCOPE)) == (3, "program")
    assert one(trace, "renamed").flag("late")
    assert [(event.name, event.attributes) for event in one(trace, "renamed").events] == [("halfway", {"done": 0.5})]
    assert one(trace, "failing").error == "KeyError"


def each_once(receiver, trace):
    """Wait for the whole run, and check that no span came twice."""
    wait_until(lambda: trace.by_id.keys() <= {span.span_id for span in receiver.spans}, "the run's spans")
    assert max(Counter(span.span_id for span in receiver.spans).values()) == 1
    assert_whole(receiver.trace())
    return receiver.trace()


def test_without_a_provider_spans_nest_both_ways(jobs):
    result = jobs.run(NESTED)
    assert result.stderr == ""
    check_nested(jobs.trace(), result.stdout)


AN_SDK = """
    import sys, time, urllib.request
    from opentelemetry import propagate, trace

    def ask(url):
        tracer, attributes, headers = trace.get_tracer("sdk"), {"http.request.method": "GET"}, {}
        with tracer.start_as_current_span("sdk.ask", kind=trace.SpanKind.CLIENT, attributes=attributes):
            propagate.inject(headers)
            while url:
                try:
                    url = urllib.request.urlopen(url).close()
                except OSError:
                    time.sleep(0.35)
        return headers
"""


def test_an_sdks_own_span_adds_no_header_and_leaves_its_attempts_to_be_seen(jobs, web):
    assert jobs.run(AN_SDK + f"    print(ask('{web}/sdk?fail=2&status=429'), ask(None))").stdout == "{} {}\n"
    trace = jobs.trace()
    retried, unseen = named(trace, "sdk.ask")
    attempts = [span.number(names.HTTP_STATUS) for span in trace.children(retried) if span.category == names.NETWORK]
    assert (attempts, retried.category, unseen.category) == ([429, 429, 200], "", names.NETWORK)
    assert explain(trace).findings[0].cause == "retries"


def test_a_header_that_the_program_passes_on_itself_is_kept(jobs):
    given = f"00-{'a' * 32}-{'b' * 16}-01"
    attach = f"from opentelemetry import context; context.attach(propagate.extract({{'traceparent': '{given}'}}))"
    assert given in jobs.run(f"{AN_SDK}    {attach}\n    print(ask(None))", TRACEPARENT=given).stdout


def test_an_sdks_many_calls_ship_as_sums(jobs, web):
    jobs.run(AN_SDK + f"    for _ in range(400): ask('{web}/page')")
    shipped = named(jobs.journals.read_as_shipped(jobs.trace().trace_id), "sdk.ask")
    assert len(shipped) < 200 and sum(span.number(names.COUNT, 1) for span in shipped) == 400


@pytest.mark.parametrize("processor", ["BatchSpanProcessor", "SimpleSpanProcessor"])
def test_a_provider_with_the_same_endpoint_sends_its_own_spans(jobs, processor):
    with Receiver() as receiver:
        result = jobs.run(PROVIDER + NESTED, OWN_ENDPOINT=receiver.endpoint, PROCESSOR=processor, **receiver.environ)
        trace = jobs.trace()
        received = each_once(receiver, trace)
    assert result.stderr == ""
    check_nested(trace, result.stdout)
    assert {span.name for span in trace.spans if span.flag(names.EXPORTED)} == PROGRAM_SPANS
    assert tree(received, one(received, "outer")) == tree(trace, one(trace, "outer"))
    assert not [span for span in trace.spans if span.category == names.NETWORK]


def test_a_provider_with_another_endpoint_stays_its_own(jobs):
    with Receiver() as ours, Receiver() as theirs:
        jobs.run(PROVIDER + NESTED, OWN_ENDPOINT=theirs.endpoint, **ours.environ)
        each_once(ours, jobs.trace())
    assert sorted(span.name for span in theirs.spans) == sorted(PROGRAM_SPANS)


def test_spans_that_the_provider_would_lose_still_arrive(jobs):
    program = """
        tracer = trace.get_tracer("program")
        with tracer.start_as_current_span("left open"):
            tracer.start_span("in the batch").end()
            os._exit(0)
    """
    with Receiver() as receiver:
        jobs.run(PROVIDER + program, OWN_ENDPOINT=receiver.endpoint, **receiver.environ)
        received = each_once(receiver, jobs.trace())
    assert tree(received, one(received, "left open")) == "left open !\n  in the batch"


def test_the_programs_sampler_and_other_traces_are_respected(jobs):
    result = jobs.run("""
        from opentelemetry import propagate
        from opentelemetry.sdk.trace import TracerProvider, sampling
        never = TracerProvider(sampling.ParentBased(sampling.ALWAYS_OFF)).get_tracer("program")
        with never.start_as_current_span("unsampled"), never.start_as_current_span("its child") as span:
            print(span.is_recording())
        caller = propagate.extract({"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"})
        with never.start_as_current_span("request", caller), never.start_as_current_span("its child") as span:
            print(span.is_recording(), f"{span.get_span_context().trace_id:x}")
    """)
    assert result.stdout.split() == ["False", "True", "a" * 32]
    assert not [span.name for span in jobs.trace().spans if names.SCOPE in span.attributes]


def test_a_provider_can_be_set_late_and_repeats_fold_until_then(jobs):
    result = jobs.run("""
        from opentelemetry import trace
        tracer = trace.get_tracer("program")
        for _ in range(200):
            with tracer.start_as_current_span("early"):
                pass
        from opentelemetry.sdk.trace import TracerProvider
        trace.set_tracer_provider(TracerProvider())
        with tracer.start_as_current_span("late") as span:
            print(type(span).__module__)
    """)
    assert (result.stdout, result.stderr) == ("opentelemetry.sdk.trace\n", "")
    trace = jobs.trace()
    assert len(named(trace, "early")) < 40
    assert sum(span.number(names.COUNT, 1) for span in named(trace, "early")) == 200
    assert one(trace, "late").parent_id == trace.root.span_id


def test_the_programs_own_psycopg2_instrumentation_is_only_added_to(jobs, postgres):
    jobs.run(
        """
        import io, sys, psycopg2, psycopg2.extras
        from opentelemetry.instrumentation.psycopg2 import Psycopg2Instrumentor
        Psycopg2Instrumentor().instrument(skip_dep_check=True)
        connection = psycopg2.connect(sys.argv[1])
        cursor = connection.cursor()
        cursor.execute("CREATE TEMP TABLE t (a int)")
        psycopg2.extras.execute_values(cursor, "INSERT INTO t VALUES %s", [(1,)])
        cursor.copy_to(io.StringIO(), "t")
        connection.cursor(cursor_factory=psycopg2.extras.DictCursor).execute("DELETE FROM t")
        connection.commit()
        for n in range(100):
            cursor.execute(f"SELECT {n}")
        """,
        postgres.url,
    )
    trace = jobs.trace()
    calls = [span for span, _ in trace.walk() if span.text(names.DB_SYSTEM)]
    assert [(span.name, span.category, names.SCOPE in span.attributes) for span in calls[:6]] == [
        ("connect postgres", names.DB_CONNECT, False),
        ("CREATE TABLE t", names.DB, True),
        ("INSERT t", names.DB, True),
        ("COPY t", names.DB, False),
        ("DELETE t", names.DB, False),
        ("COMMIT", names.DB, False),
    ]
    assert len(calls) < 50
    assert sum(span.number(names.COUNT, 1) for span in calls[6:]) == 100


def test_alongside_opentelemetry_instrument(tmp_path, postgres, web):
    covered = ("httpx", "psycopg", "requests", "sqlalchemy", "sqlite3", "urllib", "urllib3")
    stock = [f"opentelemetry-instrumentation-{name}" for name in covered]
    libraries = ("httpx", "psycopg[binary]", "psycopg2-binary", "sqlalchemy<2.1", "opentelemetry-distro")
    jobs = Jobs(tmp_path, python_with("opentelemetry-instrument", *libraries, *stock))
    program = f"""
        import httpx, jobtrace, psycopg, psycopg2, requests, sqlalchemy, sqlite3, urllib.request, urllib3
        engines = [sqlalchemy.create_engine(url).connect() for url in ("sqlite://", "{postgres.url}")]
        with jobtrace.span("work"):
            psycopg2.connect("{postgres.url}").cursor().execute("SELECT 1 FROM pg_am")
            psycopg.connect("{postgres.url}").execute("SELECT 1 FROM pg_class")
            engines[0].exec_driver_sql("SELECT 1 FROM sqlite_master")
            engines[1].exec_driver_sql("SELECT 1 FROM pg_type")
            sqlite3.connect(":memory:").cursor().execute("SELECT 1 FROM sqlite_temp_master")
            requests.get("{web}/page")
            urllib.request.urlopen("{web}/page").read()
            urllib3.request("GET", "{web}/page")
            httpx.post("{web}/page")
    """
    with Receiver() as receiver:
        settings = {**receiver.environ, "OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "none"}
        result = jobs.command("opentelemetry-instrument", "python", jobs.write("job.py", program), **settings)
        trace = jobs.trace()
        work = one(trace, "work")
        calls = [span for span, _ in trace.walk(work) if span.category in (names.DB, names.NETWORK)]
        each_once(receiver, trace)
    assert result.stderr == ""
    assert [span.name for span in calls] == [
        *(f"SELECT {table}" for table in ("pg_am", "pg_class", "sqlite_master", "pg_type", "sqlite_temp_master")),
        *["GET 127.0.0.1"] * 3,
        "POST 127.0.0.1",
    ]
    assert all(span.flag(names.EXPORTED) for span in calls)
