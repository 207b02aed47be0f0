"""Repeats that differ, by an id in their name or by the thread that ran them, still ship in bounded size."""

import pytest

from jobtrace.core import names
from jobtrace.store import folding
from tests.support.jobs import assert_whole

JOB = """
    import jobtrace, sqlite3, sys, time, uuid
    from concurrent.futures import ThreadPoolExecutor
    database = sqlite3.connect(":memory:", check_same_thread=False)
    NAMES = {
        "number": lambda number: f"customer {number}",
        "uuid": lambda number: f"order-{uuid.uuid4()}",
        "word": lambda number: "file " + str(number).translate(str.maketrans("0123456789", "ghijklmnop")),
    }

    def one(number):
        with jobtrace.span(NAMES[sys.argv[2]](number)):
            database.execute("SELECT ?" if number != 2900 else "SELECT nothing, ?", (number,))

    def tolerant(number):
        try:
            one(number)
        except sqlite3.Error:
            pass

    if sys.argv[1] == "loop":
        list(map(tolerant, range(3000)))
    else:
        batch = 3000 if sys.argv[1] == "one pool" else 3
        for first in range(0, 3000, batch):
            with ThreadPoolExecutor(1) as pool:
                list(pool.map(tolerant, range(first, first + batch)))
"""


def totals(trace, is_wanted):
    spans = [span for span in trace.spans if is_wanted(span) and span.role != names.SAMPLE]
    seconds = sum(span.number(names.TOTAL_S, span.seconds) for span in spans)
    return sum(span.number(names.COUNT, 1) for span in spans), pytest.approx(seconds, rel=1e-6)


@pytest.mark.parametrize(
    ("way", "naming", "folded_name"),
    [
        ("one pool", "number", "customer *"),
        ("one pool", "word", "other calls"),
        ("loop", "uuid", "order-*"),
        ("a pool for each batch", "number", "customer *"),
    ],
)
def test_they_fold_with_exact_totals_and_the_failed_one_stays_whole(jobs, monkeypatch, way, naming, folded_name):
    # A smaller crowd keeps the job short.
    monkeypatch.setattr(folding, "_CROWDED_SPANS", 400, raising=False)
    monkeypatch.setattr(folding, "_KINDS_IN_A_CROWD", 20, raising=False)
    jobs.run(JOB, way, naming)
    recorded = jobs.trace()
    shipped = jobs.journals.read_as_shipped(recorded.trace_id)
    assert_whole(shipped)
    assert len(shipped) < len(recorded) / 4
    assert folded_name in {span.name for span in shipped.spans}
    for is_wanted in (
        lambda span: span.name == "SELECT",
        lambda span: span.name.startswith(("customer ", "order-", "file ", "other calls")),
    ):
        assert totals(shipped, is_wanted) == totals(recorded, is_wanted)
        assert totals(shipped, is_wanted)[0] == 3000
    [failed] = [span for span in shipped.spans if span.name == "SELECT" and span.error]
    assert shipped.parent(failed).name == recorded.by_id[failed.parent_id].name
