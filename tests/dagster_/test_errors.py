"""What Dagster stores and raises when the user's code fails, traced and untraced."""

import sys

import pytest

from tests.support.jobs import named

PROGRAM = """
    import traceback
    import dagster as dg

    def fail_in(place):
        if place == failing:
            raise ValueError(place)

    @dg.resource
    def warehouse():
        fail_in("resource")
        yield
        fail_in("close resource")

    class Store(dg.IOManager):
        def handle_output(self, context, value):
            fail_in("store output")

        def load_input(self, context):
            fail_in("load input")

    @dg.success_hook
    def tell(context):
        fail_in("hook")

    @dg.op(required_resource_keys={"warehouse"}, retry_policy=dg.RetryPolicy(max_retries=1))
    def first():
        fail_in("compute")

    @dg.op
    async def second(value):
        fail_in("async compute")

    @dg.job(resource_defs={"warehouse": warehouse, "io_manager": Store()}, hooks={tell})
    def fragile():
        second(first())

    for failing in ("resource", "compute", "store output", "hook", "load input", "async compute", "close resource"):
        with dg.DagsterInstance.ephemeral() as instance:
            try:
                fragile.execute_in_process(instance=instance)
            except Exception:
                print(traceback.format_exc())
            for entry in instance.all_logs(instance.get_runs()[0].run_id):
                data = entry.dagster_event and entry.dagster_event.event_specific_data
                print(getattr(data, "error", None) or "", end="")
"""


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 keeps a wrapper's frame in a traceback")
def test_errors_read_as_in_an_untraced_run(jobs):
    untraced = jobs.run(PROGRAM, JOBTRACE=None).stdout
    assert jobs.run(PROGRAM, _JOBTRACE_STRICT=None).stdout == untraced
    for place in ("resource", "compute", "store output", "hook", "load input", "async compute", "close resource"):
        assert f"ValueError: {place}\n" in untraced
    assert sum(len(named(trace, "dagster run fragile")) for trace in jobs.traces()) >= 6
