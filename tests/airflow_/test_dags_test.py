"""`airflow dags test` and `dag.test()`."""

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from tests.airflow_.helpers import ORDERS, below, dependencies, tries_of
from tests.support import conformance
from tests.support.jobs import assert_whole, one

PROGRAM = """
    import logging
    from airflow.dag_processing.dagbag import DagBag

    logging.disable()
    run = DagBag("dags/witness.py").dags["witness"].test()
    print(run.state, sorted((ti.task_id, ti.state) for ti in run.get_task_instances()))
    print(open("witnessed").read())
"""


def test_the_command_is_one_trace_named_after_the_dag(airflow, tmp_path):
    folder = {"JOBTRACE_DIR": tmp_path}
    airflow.command("airflow", "dags", "test", "orders", **folder)
    run_id = airflow.database.sql("SELECT run_id FROM dag_run WHERE dag_id = 'orders' AND triggered_by = 'TEST'")
    journals = type(airflow.journals)(tmp_path)
    assert journals.trace_ids() == [journals.resolve(run_id)]
    trace = journals.read(journals.resolve(f"orders/{run_id}"))
    assert_whole(trace)
    assert (trace.name, trace.status) == ("orders", "ok")
    assert dependencies(trace) == ORDERS
    assert below(trace, tries_of(trace)["load#2"], "retry delay")[0].seconds > 1
    queries = [span for span in trace.spans if span.category == names.DB]
    users = [span for span in queries if span.text(names.DB_OWNER) != "airflow"]
    assert len(queries) > 20 and [trace.parent(span) for span in users] == [one(trace, "execute extract")]
    threads = [span for step in tries_of(trace).values() for span in trace.children(step) if span.role == names.THREAD]
    assert threads and all(thread.flag(names.BACKGROUND) for thread in threads)
    assert explain(trace).ledger[names.UNEXPLAINED] < 0.05 * trace.wall_s


def test_a_failed_run_has_the_commands_exit_code(airflow, tmp_path):
    airflow.command("airflow", "dags", "test", "witness", code=1, JOBTRACE_DIR=tmp_path)
    journals = type(airflow.journals)(tmp_path)
    trace = journals.read(journals.resolve("last"))
    assert_whole(trace)
    assert (trace.status, trace.root.number(names.EXIT_CODE)) == ("error", 1)


def test_conformance(airflow, tmp_path):
    modules = conformance.manifest("airflow").tested[0].modules
    # Strict mode would leave jobtrace's frames in the traceback.
    env = {"JOBTRACE_DIR": tmp_path, "_JOBTRACE_STRICT": None, "AIRFLOW__LOGGING__LOGGING_LEVEL": "CRITICAL"}
    conformance.check(airflow, modules, PROGRAM, **env)
    assert "ValueError(42)" in (airflow.folder / "witnessed").read_text()
