"""Tells a repeated sleep or wait that sets a thread's own pace from one that polls for other work."""

from bisect import bisect_right
from collections import defaultdict

from jobtrace.analysis.graph.intervals import Coverage, merged
from jobtrace.analysis.graph.relations import is_fold, submitted_at
from jobtrace.analysis.graph.samples import density, has_timed_out
from jobtrace.core import names
from jobtrace.core.model import Span

_SAME_LOOP_NS = 500_000_000
_TOGETHER_NS = 150_000_000
_POLLS_TO_NOTICE = 4
_FEW = 4
_OFTEN, _MOSTLY, _NOT_ALL_THE_TIME = 0.2, 0.5, 0.95
_FOR_ITEMS = ("queue", "pool", "future", "pipe")
# What a loop over a pool's results waits in.
_NEXT_RESULT = ("_result_or_cancel", "result_iterator", "as_completed", "IMapIterator.next")
# Wakings for each piece of work that was started. Any may count double, for the GIL or a busy CPU.
_ONCE_EACH = (0.7, 2.0)


def sleeps(samples: list[Span], concurrent: list[Span]) -> set[str]:
    """The ids of the sleeps that quicker work wouldn't shorten."""
    by_line = defaultdict(list)
    for sample in samples if concurrent else ():
        if _is_a_threads_sleep(sample):
            by_line[_line(sample)].append(sample)
    work = [span for span in concurrent if not span.flag(names.BACKGROUND)] if by_line else []
    busy = Coverage(merged((span.start, span.end) for span in work))
    found: set[str] = set()
    for same in by_line.values():
        for start, reach in merged((sleep.start, sleep.end + _SAME_LOOP_NS) for sleep in same):
            loop, end = [sleep for sleep in same if start <= sleep.start < reach], reach - _SAME_LOOP_NS
            wakings = max(1.0, sum(sleep.number(names.STALL_WAITS) for sleep in loop))
            # A poll ends soon after what it waits for.
            lag = max(_SAME_LOOP_NS, (end - start) * max(_POLLS_TO_NOTICE / wakings, 0.2))
            if not busy.between(end - int(lag), end) or _starts_work_each_time(work, start, end, wakings):
                found.update(sleep.span_id for sleep in loop)
    return found


def waits_for_strangers(samples: list[Span], concurrent: list[Span]) -> set[str]:
    """The ids of the waits on a local socket at a line where they went on after the last child had gone."""
    local = [sample for sample in samples if names.MAY_BE_A_CHILDS in sample.attributes]
    ends = [span.end for span in concurrent if span.role == names.SPAWN] if local else []
    late = [each for each in samples if ends and each.text(names.STALL) == names.STALL_SOCKET]
    lines = {_line(each) for each in late if each.end > max(ends) + _TOGETHER_NS}
    return {sample.span_id for sample in local if not ends or _line(sample) in lines}


def _line(sample: Span) -> tuple[str, float]:
    return sample.text(names.CODE_FILE), sample.number(names.CODE_LINE)


def back_offs(samples: list[Span], own: list[Span]) -> set[str]:
    """The ids of the sleeps between a thread's calls that a server refused. They are for that server."""
    refused = sorted(span.end for span in own if span.error is not None and span.number(names.HTTP_STATUS) >= 400)
    return {
        sleep.span_id
        for sleep in (filter(_is_a_threads_sleep, samples) if len(refused) >= _FEW else ())
        if _FEW * (bisect_right(refused, sleep.end) - bisect_right(refused, sleep.start))
        >= max(_FEW, sleep.number(names.STALL_WAITS))
    }


def waits_that_ran_out(samples: list[Span], concurrent: list[Span]) -> set[str]:
    """The ids of single waits that their time-out ended, which are as good as sleeps. No work ended when they did."""
    waits = (
        [each for each in samples if has_timed_out(each) and each.number(names.STALL_WAITS) < 2] if concurrent else []
    )
    ends = sorted(span.end for span in concurrent if names.CPU_S in span.attributes) if waits else []
    return {
        wait.span_id
        for wait in waits
        if bisect_right(ends, wait.end - _SAME_LOOP_NS) == bisect_right(ends, wait.end + _SAME_LOOP_NS)
    }


def kept_at_any_pace(samples: list[Span], concurrent: list[Span]) -> set[str]:
    """The ids of further sleeps that are a part of each item's work, though other work sets the pace for now."""
    waits = [sample for sample in samples if sample.text(names.AWAITED) in _FOR_ITEMS]
    waiting = Coverage(merged((wait.start, wait.end) for wait in waits))
    tasks = [span for span in concurrent if span.role == names.TASK and not is_fold(span)]
    submitted = sorted(map(submitted_at, tasks))
    loops = list({_function(w): w for w in waits[::-1] if w.text(names.CODE_CALL).endswith(_NEXT_RESULT)}.values())
    found = set()
    for sleep in filter(_is_a_threads_sleep, samples):
        # A thread that blocks for each item has no need to poll for it.
        takes_turns = density(sleep) < _NOT_ALL_THE_TIME and waiting.share(sleep.start, sleep.end) > _OFTEN
        takes_turns = takes_turns or any(_is_in_the_loop_of(sleep, wait, tasks) for wait in loops)
        started = bisect_right(submitted, sleep.end) - bisect_right(submitted, sleep.start)
        if takes_turns or (started >= _FEW and sleep.number(names.STALL_WAITS) <= _ONCE_EACH[1] * started):
            found.add(sleep.span_id)
    return found


def _function(sample: Span) -> tuple[str, str]:
    return sample.text(names.CODE_FILE), sample.text(names.CODE_FUNCTION)


def _is_in_the_loop_of(sleep: Span, wait: Span, tasks: list[Span]) -> bool:
    """A loop over results lasts as long as their tasks do, though every later look may have missed its waits."""
    if _function(sleep) != _function(wait) or sleep.number(names.CODE_LINE) < wait.number(names.CODE_LINE):
        return False
    middle = (sleep.start + sleep.end) // 2
    return wait.start < middle and any(submitted_at(task) < wait.end and task.end > middle for task in tasks)


def _is_a_threads_sleep(sample: Span) -> bool:
    return sample.text(names.STALL) == names.STALL_SLEEP and sample.text(names.CODE_CALL) != "asyncio.sleep"


def _starts_work_each_time(work: list[Span], start: int, end: int, wakings: float) -> bool:
    """As a loop does that spaces out its requests. What was submitted beforehand, or had to queue, doesn't count."""
    started, backlog = 0.0, []
    for span in work if wakings >= _FEW else ():
        if span.number(names.QUEUED_S) * 1e9 > 2 * (end - start) / wakings:
            backlog.append((span.start, span.end))
        elif span.role in (names.TASK, names.SPAWN, names.THREAD) and span.start < end:
            submitted = (span.end if names.COUNT in span.attributes else span.start) - span.number(names.QUEUED_S) * 1e9
            started += span.number(names.COUNT, 1) * (submitted > start + (end - start) / wakings / 2)
    # While a pool has a backlog, its workers set the pace, whatever else was started.
    has_backlog = Coverage(merged(backlog)).share(start, end) > _MOSTLY
    return not has_backlog and _ONCE_EACH[0] * started <= wakings <= _ONCE_EACH[1] * started
