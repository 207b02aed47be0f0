"""One program per Dagster release makes several runs with execute_in_process, and the tests share its traces."""

import json

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import ids, names
from tests.dagster_.helpers import below, dependencies, outline, python_of, read, steps_of, tags_of
from tests.support.dagster_home import dagster_jobs
from tests.support.jobs import Jobs, assert_whole, lines, named, one

PROGRAM = """
    import json, os, sys, time
    import dagster as dg, sqlalchemy

    @dg.resource
    def warehouse():
        engine = sqlalchemy.create_engine(os.environ["DATABASE"])
        yield engine
        time.sleep(0.02)

    @dg.op(out=dg.DynamicOut())
    def split():
        for key in "ab":
            yield dg.DynamicOutput(key, mapping_key=key)

    @dg.op(required_resource_keys={"warehouse"})
    def work(context, part):
        with context.resources.warehouse.connect() as connection:
            connection.execute(sqlalchemy.text("SELECT count(*) FROM pg_class"))
        return part

    @dg.op(retry_policy=dg.RetryPolicy(max_retries=1, delay=0.7))
    def merge(context, parts):
        if context.retry_number == 0:
            raise KeyError("hunter2")
        return "".join(parts)

    @dg.job(resource_defs={"warehouse": warehouse})
    def fan_out():
        merge(split().map(work).collect())

    @dg.asset
    def raw(context):
        for number in range(60):
            context.log.info(f"row {number} hunter2")
        return 1

    @dg.asset
    def clean(raw):
        raise ValueError("hunter2")

    @dg.op
    def inner_op(): pass

    @dg.job
    def inner():
        inner_op()

    @dg.op
    def outer_op():
        runs["inner"] = inner.execute_in_process(instance=instance).run_id

    @dg.job
    def outer():
        outer_op()

    @dg.asset_sensor(asset_key=raw.key, job=inner)
    def when_raw_changes(context, event):
        return dg.RunRequest(tags={"own": "tag"})

    runs = {}
    with dg.DagsterInstance.get() as instance:
        result = fan_out.execute_in_process(instance=instance)
        runs["fan_out"], runs["output"] = result.run_id, result.output_for_node("merge")
        runs["assets"] = dg.materialize([raw, clean], instance=instance, raise_on_error=False).run_id
        runs["outer"] = outer.execute_in_process(instance=instance).run_id
        [request] = when_raw_changes.evaluate_tick(dg.build_sensor_context(instance=instance)).run_requests
        runs["requested"] = request.tags
    try:
        dg.materialize([raw, clean])
    except ValueError as error:
        runs["raised"] = str(error)

    import dagster._cli, dagster._grpc.server, dagster._core.executor.step_delegating
    from jobtrace.record import patching
    print(json.dumps({**runs, "missing": patching.missing_hooks}))
"""


@pytest.fixture(scope="module", params=["newest", "a year older"])
def ran(request, tmp_path_factory, postgres):
    jobs = dagster_jobs(tmp_path_factory.mktemp("in-process"), postgres, python_of(request.param))
    return jobs, json.loads(jobs.run(PROGRAM, DATABASE=jobs.database.url).stdout)


def test_results_and_errors_are_those_of_an_untraced_run_and_no_hook_is_missing(ran):
    _, runs = ran
    assert (runs["output"], runs["raised"], runs["missing"]) == ("ab", "hunter2", [])


def test_the_first_run_takes_the_programs_trace_with_a_span_for_each_attempt(ran):
    jobs, runs = ran
    trace = read(jobs, runs["fan_out"])
    assert_whole(trace)
    assert trace.root.name == "job.py"
    assert outline(trace, one(trace, "dagster run fan_out")) == lines("""
        dagster run fan_out
          resource io_manager
          resource warehouse
          step split
            compute
            store output result
            store output result
          step work[a]
            load input part
            compute
            store output result
          step work[b]
            load input part
            compute
            store output result
          step merge !
            load input parts
            load input parts
            compute !
          retry delay
          step merge
            load input parts
            load input parts
            compute
            store output result
    """)
    assert one(trace, "close resource warehouse").seconds >= 0.02
    assert steps_of(trace)["merge"].error == "KeyError"
    assert dependencies(trace) == {
        "split": [],
        "work[a]": ["split"],
        "work[b]": ["split"],
        "merge": ["work[a]", "work[b]"],
        "merge#2": ["merge", "work[a]", "work[b]"],
    }


def test_a_retrys_delay_is_named_as_such(ran):
    jobs, runs = ran
    explanation = explain(read(jobs, runs["fan_out"]))
    retries = next(found for found in explanation.findings + explanation.minor_findings if found.cause == "retries")
    assert retries.subject == "retry delay"
    assert "RetryPolicy" in retries.advice


def test_later_and_nested_runs_have_traces_of_their_own_linked_to_their_origin(ran):
    jobs, runs = ran
    program, outer, inner = (read(jobs, runs[name]) for name in ("fan_out", "outer", "inner"))
    assert len(jobs.traces()) == 5
    assert (outer.name, list(steps_of(outer)), list(steps_of(inner))) == ("outer", ["outer_op"], ["inner_op"])
    assert outer.trace_id == ids.trace_id_of_run(runs["outer"])
    assert [link.span_id for link in outer.root.links] == [program.root.span_id]
    assert [outer.by_id[link.span_id].name for link in inner.root.links] == ["compute"]


def test_an_asset_sensors_request_names_the_run_that_made_the_asset(ran):
    jobs, runs = ran
    root = read(jobs, runs["assets"]).root
    assert runs["requested"]["jobtrace/origin"] == f"00-{root.trace_id}-{root.span_id}-01"
    assert runs["requested"]["own"] == "tag"


def test_each_run_is_tagged_with_its_trace(ran):
    jobs, runs = ran
    for name in ("fan_out", "assets", "outer", "inner"):
        assert tags_of(jobs, runs[name])["jobtrace/trace_id"] == read(jobs, runs[name]).trace_id


def test_a_failed_asset_fails_the_run_and_no_message_is_kept(ran):
    jobs, runs = ran
    trace = read(jobs, runs["assets"])
    clean = steps_of(trace)["clean"]
    assert (trace.status, clean.error, clean.attributes["jobtrace.dagster.assets"]) == (
        "error",
        "ValueError",
        ["clean"],
    )
    assert b"hunter2" not in jobs.written_bytes()


def test_dagsters_queries_are_told_from_the_users_on_one_database(ran):
    jobs, runs = ran
    trace = read(jobs, runs["fan_out"])
    calls = [span for span in trace.spans if span.category in (names.DB, names.DB_CONNECT)]
    in_ops = {span.span_id for key in ("work[a]", "work[b]") for span in below(trace, steps_of(trace)[key])}
    users = [span for span in calls if names.DB_OWNER not in span.attributes]
    assert sum("pg_class" in span.text(names.DB_QUERY_TEXT) for span in users) == 2
    assert {trace.parent(span).name for span in users if span.span_id in in_ops} == {"compute"}
    assert all(span.span_id in in_ops for span in users)
    assert {span.text(names.DB_OWNER) for span in calls if "event_logs" in span.name} == {"dagster"}
    assert {"INSERT event_logs", "NOTIFY", "SELECT runs", "UPDATE runs"} <= {span.name for span in calls}


def test_an_op_that_logs_a_lot_has_its_writes_counted_but_not_all_drawn(ran):
    jobs, runs = ran
    trace = read(jobs, runs["assets"])
    inside = below(trace, next(span for span in named(trace, "compute")))
    assert sum(span.name == "event log write" for span in inside) == 20
    assert sum(span.number(names.COUNT, 1) for span in inside if span.name == "INSERT event_logs") == 60


def test_a_missing_hook_costs_only_its_spans_and_doctor_names_it(tmp_path):
    # Doctor imports every library that it finds, and this environment has few.
    jobs = Jobs(tmp_path, python_of("a year older"))
    # As in a release that has renamed the function.
    jobs.write(
        "renamed/sitecustomize.py",
        """
        from importlib.machinery import SourceFileLoader

        def get_code(loader, name, original=SourceFileLoader.get_code):
            if name != "dagster._core.execution.plan.execute_step":
                return original(loader, name)
            return compile(loader.get_source(name).replace(" _store_output(", " _keep_output("), loader.path, "exec")

        SourceFileLoader.get_code = get_code
        """,
    )
    program = """
        import dagster as dg

        @dg.asset
        def answer():
            return 42

        print(dg.materialize([answer]).output_for_node("answer"))
    """
    path = jobs.folder / "renamed"
    assert jobs.run(program, PYTHONPATH=path).stdout == "42\n"
    trace = jobs.trace()
    assert outline(trace, steps_of(trace)["answer"]) == "step answer\n  compute"
    report = jobs.cli("doctor", code=None, PYTHONPATH=path, COLUMNS=300).stdout
    assert "dagster._core.execution.plan.execute_step._store_output" in report
