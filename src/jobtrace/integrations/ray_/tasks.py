"""A span for each try of a task or an actor's method. Arguments and results are never read."""

import json
import sys
from collections import UserString
from collections.abc import Callable, Generator
from contextlib import ExitStack
from contextvars import ContextVar
from functools import update_wrapper
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import Any, NamedTuple

from jobtrace.core import ids, names
from jobtrace.instrument import Arguments, Keywords, OpenSpan, argument, current_span, guarded, now
from jobtrace.instrument.cluster_tasks import ClusterTask, handling_arguments, note_argument_bytes, own_work
from jobtrace.instrument.internals import hide_own_frames
from jobtrace.instrument.joined_runs import header_of, joined, number_in, read_header, stamp_in

RAY = "ray"
HEADER = "jobtrace"
_MAX_NEEDS = 32
_WORTH_A_SPAN_NS = 5_000_000


class _Coming(NamedTuple):
    """What Ray has learnt of the task that it is about to run."""

    header: object = None
    loading_ns: int = 0
    size: int = 0


_UNKNOWN = _Coming()
# Unlike a thread's own variable, it goes along when Ray hands the call to an actor's event loop.
_coming = ContextVar("jobtrace.ray.coming", default=_UNKNOWN)


class Start(OpenSpan):
    """The call of ray.init()."""


class Submission(OpenSpan):
    # The cluster's, when the driver connected.
    cpus = 0

    def __init__(self, *call: object) -> None:
        super().__init__("submit tasks", handling_arguments(RAY), key="submit tasks")


def add_header(wrapped: Callable[..., Any], instance: None, args: Arguments, kwargs: Keywords) -> Any:
    flat, span = wrapped(*args, **kwargs), current_span()
    return (flat and isinstance(span, Submission) and _with_header(flat, span)) or flat


@guarded
def _with_header(flat: list[Any], span: Submission) -> list[Any]:
    """Ray sends each argument after its name. The header rides on a stand-in for the first name, which is equal to it
    and of a standard class. So a worker without jobtrace calls the function as it would have.
    """
    refs = [each for each in flat if type(each) is sys.modules["ray"].ObjectRef]
    needs = " ".join([ref.task_id().hex() for ref in refs[-_MAX_NEEDS:] if not _was_put(ref)])
    name: Any = UserString("")
    vars(name).update(data=flat[0], jobtrace={**(header_of(span.parent) or {}), "needs": needs, "cpus": str(span.cpus)})
    # A keyword must be a real string, and a dictionary keeps the first of two equal keys.
    return [flat[0], None, name, *flat[1:]] if isinstance(flat[0], str) else [name, *flat[1:]]


def _was_put(ref: Any) -> bool:
    """Such an object has the id of the task that made it, and an index far past those of any results."""
    return int.from_bytes(ref.binary()[-4:], "little") > 1_000_000


def take_header(wrapped: Callable[..., Any], instance: None, args: Arguments, kwargs: Keywords) -> Any:
    first_names = argument(args, kwargs, 0, "flattened_args")[:3:2]
    header = next((vars(name).get(HEADER) for name in first_names if type(name) is UserString), None)
    _coming.set(_coming.get()._replace(header=header))
    return wrapped(*args, **kwargs)


def deserialize_objects(wrapped: Callable[..., Any], worker: Any, args: Arguments, kwargs: Keywords) -> Any:
    start, is_in_a_run = now(), current_span() is not None
    with own_work("load objects", RAY, names.ORCHESTRATOR):
        objects = wrapped(*args, **kwargs)
    # A task's arguments are loaded before its run is known.
    if not is_in_a_run:
        _coming.set(_Coming(None, now() - start, _size(argument(args, kwargs, 0, "serialized_objects")) or 0))
    return objects


@guarded
def _size(serialized: list[Any]) -> int:
    return sum(len(data) for data, *_ in serialized if data is not None)


def with_span(wrapped: Callable[..., Any], manager: Any, args: Arguments, kwargs: Keywords) -> Any:
    info = wrapped(*args, **kwargs)
    _coming.set(_UNKNOWN)
    return _traced(info, argument(args, kwargs, 1, "function_descriptor")) or info


@guarded
def _traced(info: Any, descriptor: Any) -> Any:
    function, actor = info.function, descriptor.class_name
    own = getattr(function, "method", function)
    # In an actor with an event loop, Ray resumes generators in turns, and each time in another context.
    takes_turns = sys.modules["ray"].get_runtime_context().worker.core_worker.current_actor_is_asyncio()
    if (
        isasyncgenfunction(own)
        or (takes_turns and isgeneratorfunction(own))
        or descriptor.function_name.startswith("__ray_")
    ):
        return None
    name = f"{actor}.{descriptor.function_name}" if actor else descriptor.function_name
    name = name.rpartition("<locals>.")[2]

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            with ExitStack() as stack:
                _begin(stack, name, bool(actor))
                return function(*args, **kwargs)
        except BaseException as error:
            hide_own_frames(error)
            raise

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        try:
            with ExitStack() as stack:
                _begin(stack, name, bool(actor))
                return await function(*args, **kwargs)
        except BaseException as error:
            hide_own_frames(error)
            raise

    def generated(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        try:
            with ExitStack() as stack:
                _begin(stack, name, bool(actor))
                return (yield from function(*args, **kwargs))
        except BaseException as error:
            hide_own_frames(error)
            raise

    # The work of those two comes after their call.
    stand_in = awaited if iscoroutinefunction(own) else generated if isgeneratorfunction(own) else call
    return info._replace(function=update_wrapper(stand_in, function))


@guarded
def _begin(stack: ExitStack, name: str, is_method: bool) -> None:
    given, loading, size = _coming.get()
    _coming.set(_UNKNOWN)
    context = sys.modules["ray"].get_runtime_context()
    core = context.worker.core_worker
    header = read_header(given)
    # Other jobs can call an actor that has a name.
    if given is None and not (is_method and context.get_actor_name()):
        header = read_header(json.loads(core.get_job_config().metadata.get(HEADER) or "null"))
    if not header or (parent := stack.enter_context(joined(header, folds=True))) is None:
        return
    task_id, retries, moment = core.get_current_task_id().hex(), core.get_current_task_attempt_number(), now()

    def span_id(task: str, retry: int = 0) -> str:
        return ids.derived_span_id(parent.journal.trace_id, "", "ray task", f"{task} {retry}")

    needs = [span_id(task_id, retries - 1)] if retries else list(map(span_id, header.get("needs", "").split()))
    # When a task's inputs were made isn't known here.
    ready = stamp_in(header, "sent", moment) if given and not needs else 0
    cpus = 0 if is_method else context.get_assigned_resources().get("CPU", 0)
    workers = int(number_in(header, "cpus") / cpus) if cpus else 0
    pool = f"{RAY} actors" if is_method else RAY
    task = ClusterTask(name, pool, workers, ready, span_id(task_id, retries), needs, retries + 1)
    note_argument_bytes(task, size)
    # Without a span of its own, the loading would pass for the task's work.
    is_worth_a_span = loading >= _WORTH_A_SPAN_NS
    stack.enter_context(task.begin(parent, moment - loading * is_worth_a_span))
    if is_worth_a_span:
        OpenSpan("load arguments", handling_arguments(RAY)).begin(task, task.start).end(moment)
