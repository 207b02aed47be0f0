"""Reads the replies of Airflow's REST API, in any order. A run's conf, notes and rendered fields are never read."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from jobtrace.core.fields import stamp
from jobtrace.core.model import JobtraceError, Span
from jobtrace.integrations.airflow_ import names, timeline
from jobtrace.integrations.airflow_.places import place_of_run
from jobtrace.integrations.airflow_.reading.reconcile import missing_phases
from jobtrace.store.text import read_json_documents

_FINISHED = ("success", "failed", "skipped", "upstream_failed", "removed")


class Replies:
    def __init__(self) -> None:
        self._runs: dict[tuple[str, str], timeline.DagRun] = {}
        self._tries: dict[tuple[str, str], dict[tuple[str, int, int], timeline.Try]] = defaultdict(dict)
        self._tasks: dict[str, timeline.Task] = defaultdict(timeline.Task)
        # The most task instances that any reply said there are, and where it came from.
        self._promised = 0, ""

    def add_file(self, path: Path) -> None:
        for reply in read_json_documents(path):
            self.add(reply, str(path))

    def add(self, reply: Any, source: str) -> None:
        try:
            self._add(reply)
            if "task_instances" in reply:
                self._promised = max(self._promised, (int(reply.get("total_entries") or 0), source))
        except (JobtraceError, LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
            raise JobtraceError(f"{source} isn't Airflow's reply for a DAG run, task instances or tasks") from None

    def _add(self, reply: Any) -> None:
        key = next((key for key in ("task_instances", "dag_runs", "tasks") if key in reply), "")
        if isinstance(reply, list) or key:
            for item in reply if isinstance(reply, list) else reply[key]:
                self._add(item)
        elif "downstream_task_ids" in reply:
            for task_id in reply["downstream_task_ids"] or ():
                self._tasks[task_id].upstream.add(str(reply["task_id"]))
            if reply.get("depends_on_past"):
                self._tasks[str(reply["task_id"])].attributes[names.HELD_FOR] = names.FOR_PAST
        elif "task_id" in reply:
            each = timeline.Try(
                str(reply["task_id"]),
                int(reply.get("map_index", -1)),
                int(reply["try_number"]),
                str(reply["state"] or ""),
                stamp(reply, "scheduled_when"),
                stamp(reply, "queued_when"),
                stamp(reply, "start_date"),
                stamp(reply, "end_date"),
                *(str(reply.get(field) or "") for field in ("pool", "queue", "operator")),
            )
            self._tries[_run_of(reply)][each.task_id, each.map_index, each.number] = each
        else:
            queued, started, ended = (stamp(reply, field) for field in ("queued_at", "start_date", "end_date"))
            run = _run_of(reply)
            self._runs[run] = timeline.DagRun(run[1], str(reply["state"]), queued, started, ended)

    def runs(self) -> list[tuple[str, str]]:
        if not self._tries:
            raise JobtraceError("there are no task instances here; give the reply of .../dagRuns/RUN_ID/taskInstances")
        (promised, source), count = self._promised, sum(map(len, self._tries.values()))
        if count < promised:
            raise JobtraceError(
                f"{source} is one page of {promised} task instances, and only {count} are here;"
                " give the other pages too, from ?offset=N"
            )
        return sorted(self._tries)

    def retried(self, dag_id: str, run_id: str) -> list[tuple[str, int]]:
        return sorted(
            {(task_id, index) for task_id, index, number in self._tries.get((dag_id, run_id), ()) if number > 1}
        )

    def spans(self, dag_id: str, run_id: str) -> list[Span]:
        tries = list(self._tries[dag_id, run_id].values())
        run = self._runs.get((dag_id, run_id)) or _implied_run(run_id, tries)
        if run.state not in _FINISHED or not run.ended:
            raise JobtraceError(f"run {run_id} of {dag_id} hasn't finished; import it once it has")
        place = place_of_run(dag_id, run_id)
        steps = list(timeline.steps(place, run, tries, self._tasks))
        return [*timeline.root(place, run, {}), *steps, *(span for step in steps for span in missing_phases(step, []))]


def _implied_run(run_id: str, tries: list[timeline.Try]) -> timeline.DagRun:
    latest = {(each.task_id, each.map_index): each.state for each in sorted(tries, key=lambda each: each.number)}
    state = "failed" if "failed" in latest.values() else "success"
    stamps = [stamp for each in tries for stamp in (each.scheduled, each.queued, each.started, each.ended) if stamp]
    is_finished = stamps and all(each in _FINISHED for each in latest.values())
    return timeline.DagRun(run_id, state if is_finished else "running", 0, min(stamps or [0]), max(stamps or [0]))


def _run_of(reply: Any) -> tuple[str, str]:
    return str(reply["dag_id"]), str(reply["dag_run_id"])
