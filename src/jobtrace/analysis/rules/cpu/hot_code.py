"""The job's own computing, by line. Whether it could take less is for its author to say, so no saving is promised."""

import math
import sys

from jobtrace.analysis.graph.pools import usable_cores
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import ALL_OTHERS, Rule
from jobtrace.analysis.rules import places, surroundings
from jobtrace.analysis.rules.cpu import debug_aids, processors, unplaced
from jobtrace.analysis.rules.cpu.call_advice import advice_for, advice_inside
from jobtrace.analysis.rules.cpu.gpu_bound import busy_share, feeding
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_OPERATORS = {
    names.OPERATOR_IN: "a test with `in`",
    names.OPERATOR_SLICE: "a slice",
    names.OPERATOR_DELETE: "a `del`",
    names.SPINNING: "a loop that only waits for a variable to change",
}
_CIRCUMSTANCES = {names.RECURSION: " The function calls itself.", names.FOR_DEBUG: " It is for a debug message."}
_IN_PYTHON = (
    "Make it run less often or do less: compute once or cache what doesn't change, group or index the data once"
    " in place of going through it for each item, and give whole arrays to a library rather than one item at a time."
)
_IN_NATIVE_CODE = (
    "Call it less often or on less data: move it out of the loop or cache its result, give it everything at once, and"
    " check that its arguments, such as a type or a level, don't choose a slow way."
)
_IN_THE_KERNEL = (
    "The kernel's time goes on system calls and fresh memory: read and write in large, buffered blocks, and reuse large"
    " arrays."
)
_NO_CALLBACKS = (
    "A Python function that is called for each item takes the GIL and converts each value: use the library's own"
    " expressions, or a function of whole columns."
)
_MOSTLY_KERNEL = 0.4
_HARDLY_WAITING = 0.25
_MOSTLY_UNPLACED, _MOSTLY_BRIEF = 4, 2
_FEW_LOOKS = 2
_MUCH_MEMORY = 1 << 30


def _function(entry: Entry) -> str:
    return f"{entry.span.text(names.CODE_FILE)} {entry.span.text(names.CODE_FUNCTION)}"


def _native_share(span: Span) -> float:
    if span.text(names.STALL) == names.STALL_NATIVE:
        return 1.0
    seconds = span.number(names.TOTAL_S) - span.number(names.GC_S)
    return min(1.0, span.number(names.NATIVE_S) / seconds) if seconds > 0 else 0.0


def cpus_used(span: Span) -> float:
    return span.number(names.CPUS_USED) or span.number(names.NATIVE_S) / (span.number(names.TOTAL_S) or 1)


def _callbacks(span: Span) -> list[str]:
    is_often = span.number(names.CALLED_BACK_S) > span.number(names.TOTAL_S) / 5
    return fmt.texts(span, names.STALL_OTHERS) if is_often else []


def _inside(span: Span) -> list[str]:
    return list(filter(None, span.text(names.CODE_INSIDE).split(" > ")))


def _where_inside(span: Span) -> str:
    """A sentence or two, or nothing."""
    functions = [name for name in _inside(span) if name not in _CIRCUMSTANCES]
    text = f" Inside that call, most of the time is in {', under '.join(functions[::-1])}." if functions else ""
    if second := span.text(names.CODE_SECOND_CALL):
        text += f" Part of that line's time is in {second}."
    return text + "".join(_CIRCUMSTANCES.get(name, "") for name in _inside(span))


def _particular_advice(span: Span, call: str, is_native: bool, rest: list[Entry], least_s: float) -> list[Remedy]:
    """For the hottest line, and then for one other that matters."""
    earlier = advice_for(names.OPERATOR_IN) if span.number(names.CODE_EARLIER_LINE) else ""
    first = advice_inside(_inside(span)) or advice_for(call, _inside(span))
    second = advice_for(other) if (other := span.text(names.CODE_SECOND_CALL)) else ""
    second = f"For {other}: {second[0].lower()}{second[1:]}" if second not in ("", first) else ""
    texts = list(dict.fromkeys(filter(None, [first, earlier, second])))
    remedies = [Remedy("other_call", text) for text in texts]
    if call != names.SPINNING:
        general = _IN_NATIVE_CODE if is_native and call not in _OPERATORS else _IN_PYTHON
        is_sure = bool(texts) and not texts[0].startswith("If ")
        remedies.append(Remedy("compute_less", "Otherwise, make that line run less often." if is_sure else general))
    for entry in sorted(rest, key=lambda entry: -entry.seconds):
        text = advice_for(entry.span.text(names.CODE_CALL)) if entry.seconds > least_s else ""
        if text and text not in texts:
            return [*remedies, Remedy("other_line", f"At {fmt.place(entry.span)}: {text[0].lower()}{text[1:]}")]
    return remedies


def _particular(remedies: list[Remedy]) -> int:
    """How many come before the general advice."""
    return sum(remedy.id in ("no_debug_aids", "buffer_output", "other_call") for remedy in remedies)


def _may_use_threads(span: Span, call: str) -> bool:
    """Nothing in the standard library heeds the variables that set a number of threads."""
    return call not in _OPERATORS and call.partition(".")[0].lstrip("_") not in sys.stdlib_module_names


def _is_one_process(run: AnalysedRun) -> bool:
    """A launcher's workers outlive the run, so their tasks have no span of a process above them."""
    work = [span for role in (names.PROCESS, names.STEP, names.TASK) for span in run.with_role(role)]
    return len(run.with_role(names.PROCESS)) == 1 == len({span.number(names.PID) for span in work})


def _beside_its_like(run: AnalysedRun, process: Span) -> str:
    """The end of a sentence, or nothing. One worker's share would read as if the other CPUs stood idle."""
    middle = (process.start + process.end) // 2
    alike = [each for each in run.with_role(names.PROCESS) if each.name == process.name and each is not process]
    others = sum(each.start <= middle < each.end for each in alike)
    return f", beside {others:,} more of its kind" if others else ""


def _has_the_cpus_to_itself(run: AnalysedRun) -> bool:
    """CPUs that the job didn't use stood idle only if it didn't have to wait for one."""
    waited, computed = (total(run.ledger_entries(category)) for category in (names.CPU_WAIT, names.COMPUTE))
    return _is_one_process(run) and waited < _HARDLY_WAITING * computed


def _is_only_glimpsed(costliest_function: list[Entry], computed_s: float) -> bool:
    """A look stands for all the time since the last, so with evenly spread work it makes any line seem hot."""
    lines = {id(entry.span): entry.span for entry in costliest_function}.values()
    looks = sum(line.number(names.LOOKS, math.inf) for line in lines)
    return looks <= _FEW_LOOKS and total(costliest_function) < computed_s / 3 and max(map(_native_share, lines)) < 1 / 2


def find(run: AnalysedRun) -> Finding | None:
    entries = places.computing(run, names.STALL_COMPUTE, names.STALL_NATIVE)
    brief, long = unplaced.in_brief_work(run), unplaced.in_long_operations(run)
    if total(waits := unplaced.waits_for_unrecorded_threads(run)) > total(entries + brief + long):
        return unplaced.of_unrecorded_threads(run, waits, entries + brief + long)
    if total(brief + long) > _MOSTLY_UNPLACED * total(entries) or total(brief) > _MOSTLY_BRIEF * total(entries):
        return unplaced.finding(run, brief, long, entries)
    if not entries:
        return None
    function, function_s = ranked(entries, _function)[0]
    if _is_only_glimpsed([entry for entry in entries if _function(entry) == function], total(entries)):
        return unplaced.spread_evenly(run, entries, brief + long + waits)
    span, own = places.worst_line(entries)
    if total(own) < function_s / 3:
        # A loop spreads its time over its lines, and can cost more than any one line elsewhere.
        span, own = places.worst_line([entry for entry in entries if _function(entry) == function])
    seconds, call = total(own), span.text(names.CODE_CALL)
    is_native = sum(entry.seconds * _native_share(entry.span) for entry in own) > seconds / 2
    evidence = (
        f"The job computed for {fmt.duration(total(entries + brief + long + waits))}, {fmt.duration(seconds)} of it at"
    )
    if places.is_at_release(own):
        evidence += f" or near {places.describe(span)}. Its threads could be seen only where they let go of the GIL,"
        evidence += " so the time may be in any of the code that they repeat."
        call, is_native = "", False
    else:
        evidence += f" {places.describe(span)}, in {_OPERATORS.get(call, 'native code' if is_native else 'Python')}."
        evidence += _where_inside(span)
    if earlier := span.number(names.CODE_EARLIER_LINE):
        evidence += f" That may include the test with `in` at {fmt.place(span).rpartition(':')[0]}:{earlier:.0f}."
    evidence += places.callers(span)
    if (asking := places.waiting_for(run, costliest(own))) is not None:
        evidence += f" That is a worker of the call at {places.describe(asking)}."
    if callbacks := _callbacks(span):
        evidence += f" The library's threads call the job's own Python code, in {', '.join(callbacks)}."
    rest = [entry for entry in entries if places.line_of(entry) != places.line_of(own[0])]
    labels = {places.line_of(entry): places.describe(entry.span) for entry in sorted(rest, key=lambda e: e.seconds)}
    lines = [(labels[line], cost) for line, cost in ranked(rest, places.line_of) if cost >= seconds / 10]
    if lines:
        evidence += f" Next: {'; '.join(f'{label} ({fmt.duration(cost)})' for label, cost in lines[:3])}."
    evidence += f" {unplaced.of_brief_work(brief)}" if brief else ""
    evidence += f" For {fmt.duration(total(long))} of it, no line was seen." if long else ""
    process = run.process_of(own[0].within) or span
    # The clocks are read a moment apart, which can give a little more than the machine has.
    used, allowed = min(cpus_used(span), span.number(names.CPU_COUNT, math.inf)), usable_cores(span)
    if used and names.CPU_COUNT in span.resource:
        cpus = fmt.count(allowed, "CPU") if allowed >= 1 else f"{allowed:g} CPU"
        evidence += f" Its process used {used:.1f} of {cpus}{_beside_its_like(run, process)}."
    with_aids, remedies = debug_aids.of(process)
    unbuffered, buffering = surroundings.unbuffered_output(process, call, _inside(span))
    evidence, remedies = evidence + with_aids + unbuffered, remedies + buffering
    remedies += [Remedy("other_call", _NO_CALLBACKS)] * bool(callbacks)
    remedies += _particular_advice(span, call, is_native, rest, seconds / 4)
    cpu_s, kernel_s = process.number(names.PROCESS_CPU_S), process.number(names.KERNEL_S)
    if kernel_s > _MOSTLY_KERNEL * cpu_s > 0:
        evidence += f" {fmt.percent(min(kernel_s, cpu_s), cpu_s)} of its CPU time was in the kernel."
        if (peak := process.number(names.PEAK_MEMORY)) > _MUCH_MEMORY:
            evidence += f" Its memory grew to {fmt.size(peak)}."
        remedies.insert(_particular(remedies), Remedy("fewer_system_calls", _IN_THE_KERNEL))
    if (gpu := busy_share(own)) is not None:
        evidence += f" Meanwhile its GPU was {fmt.percent(gpu, 1)} busy."
        if gpu < names.GPU_SATURATED:
            remedies.insert(_particular(remedies), feeding(span))
    elif 0 < used <= allowed - 0.9 and _has_the_cpus_to_itself(run) and call != names.SPINNING:
        remedies += processors.more_threads(process) if is_native and _may_use_threads(span, call) else []
        remedies.append(Remedy("use_more_cpus", "If the work is needed, spread it over processes: CPUs stood idle."))
    details = {"line_s": seconds, "call": call, "is_native": is_native, "cpus_used": used, "cpus_allowed": allowed}
    subject = places.with_function(asking or span)
    return run.finding("hot_code", entries + brief + long + waits, subject, evidence, remedies, **details)


RULE = Rule(
    "hot_code",
    find,
    claims=(names.COMPUTE, names.BLOCKED),
    after=(ALL_OTHERS,),
    before=("blocked_call",),
    part_of=places.line_of,
    environment=debug_aids.environment,
)
