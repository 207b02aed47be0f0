"""Recorded runs, with what `explain` and `diff` said of them. Keys may be added, and nothing else may change unnoticed.

After a change that is meant, run this file as a module to write the expected outputs anew, and read their diff.
"""

import json
import sys
from pathlib import Path

import pytest

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from jobtrace.analysis.graph.critical_path import critical_path
from jobtrace.analysis.graph.run_graph import Graph
from jobtrace.store.files import read_file

RUNS = sorted(Path(__file__).with_name("golden").glob("*.otlp.json"))


def outputs(run):
    earlier = RUNS[max(0, RUNS.index(run) - 1)]
    a, b = read_file(str(earlier)), read_file(str(run))
    return json.loads(json.dumps({"explain": explain(b).as_json(), "diff": diff(a, b).as_json()}))


def expected_of(run):
    return run.with_name(run.name.replace(".otlp", ".expected"))


def assert_holds(expected, found, where=""):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(value, found[key], key)
    elif isinstance(expected, list):
        assert len(found) == len(expected), (where, found)
        if where in ("changes", "notes"):
            expected, found = sorted(expected, key=str), sorted(found, key=str)
        for pair in zip(expected, found, strict=True):
            assert_holds(*pair, where)
    else:
        assert found == (pytest.approx(expected, abs=2e-6) if isinstance(expected, float) else expected), where


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name.partition(".")[0])
def test_outputs_are_as_recorded(request, run):
    if sys.version_info >= (3, 12) and run.name.startswith(("34-", "35-", "42-")):
        request.applymarker(pytest.mark.xfail(reason="sum() rounds otherwise than on 3.11, which moves a last digit"))
    assert_holds(json.loads(expected_of(run).read_text()), outputs(run))


def test_walking_a_graph_leaves_it_as_it_was():
    for run in RUNS:
        graph = Graph(read_file(str(run)))
        first, second = ([(each.visits, each.outside, each.on_path) for each in critical_path(graph)] for _ in "12")
        assert first == second, run.name


if __name__ == "__main__":
    for run in RUNS:
        expected_of(run).write_text(json.dumps(outputs(run), indent=1) + "\n")
