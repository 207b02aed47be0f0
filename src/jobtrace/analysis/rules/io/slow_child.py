"""Commands that the run waited for, down to the stage of a script or a pipe, and that jobtrace can't see into."""

from dataclasses import replace
from itertools import pairwise

from jobtrace.analysis.graph.pools import usable_cores
from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, spans_of, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import REPORTED_SECONDS, Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places, surroundings
from jobtrace.core import formatting as fmt
from jobtrace.core import names, stage_names
from jobtrace.core.model import Span
from jobtrace.core.stages import command_name, is_stage

_MANY_RUNS, _MANY_WAITS, _MOST_ADVISED = 10, 5, 2
_SEVERAL_RUNS, _IN_A_ROW_SHARE = 3, 0.7
_ROUNDING_S = 0.01
_NOTABLE_BYTES = 10 << 20
_ADVICE_BY_WAIT = {
    stage_names.TIMER: (
        "{} is mostly asleep on a timer. Shorten it, or wait for the event that it stands in for. If it comes between"
        " attempts, mend what fails."
    ),
    stage_names.DISK: (
        "{} is mostly waiting for a disk or a mount. Have it move less data, commit or sync once and not for each row,"
        " or use quicker storage."
    ),
    stage_names.SOCKET: "{} is mostly waiting on a socket. Look at its server, or do other work while it runs.",
    stage_names.PIPE: "{} is mostly waiting on a pipe. Look at what feeds it, or at what reads its output.",
    stage_names.LOCK: "{} is mostly waiting for a lock on a file. Have its holder let go sooner, or lock less.",
}
_FEWER_CALLS = "Give {} all its inputs in one call, or run the calls side by side."
_SIDE_BY_SIDE = (
    "Run the calls of {} side by side, as `xargs -P` and `make -j` do, or give it all its inputs in one call."
)
_SHELLS_OWN_LOOP = "The shell itself is computing in {}. Give its loop to one program, such as awk."
_ONE_CALL = "Give {} all its inputs in one call, or less to do in each."
_SLEEP_LESS = (
    "The script mostly sleeps between its commands. If it polls, quicken what it waits for, or else sleep less."
)
_READ_OUTPUT = (
    "Read the command's output while it runs, as communicate() does, or send what isn't read to a file or to DEVNULL."
)
_DETACH_OUTPUT = "If the job needn't wait for {}, send its output elsewhere, as with `>/dev/null 2>&1 &`."


def part_of(entry: Entry) -> str:
    return command_name(entry.span)


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.COMPUTE, where=lambda entry: entry.span.role == names.SPAWN)
    entries += run.entries(
        names.BLOCKED,
        where=lambda entry: entry.span.role == names.SPAWN or names.EXECUTABLE_NAME in entry.span.attributes,
    )
    if not entries:
        return None
    commands = ranked(entries, part_of)
    subject, evidence, advice = _described(run, commands[0][0], entries)
    computing = [entry for entry in entries if entry.category == names.COMPUTE and part_of(entry) == commands[0][0]]
    locale, remedies = surroundings.locale_of_a_command(run, computing, subject)
    evidence, remedies = evidence + locale, [*remedies, Remedy("quicken_command", advice)]
    if _ran_in_turn(run, [entry for entry in entries if part_of(entry) == commands[0][0]]) and "by side" not in advice:
        evidence += " They ran one at a time."
        remedies.append(Remedy("side_by_side", "Unless each needs the last one's result, run them side by side."))
    if others := [each for each in commands[1:] if each[1] >= commands[0][1] / 50]:
        evidence += f" Other commands: {fmt.ranking(others)}."
    for command, seconds in others[:_MOST_ADVISED]:
        if seconds >= max(REPORTED_SECONDS, commands[0][1] / 3):
            other_advice = _described(run, command, entries)[2]
            remedies += [Remedy("other_command", other_advice)] * (other_advice != advice and command in other_advice)
    if total(starting := _starting(run, entries)) > total(entries) / 10:
        evidence += f" The job computed for {fmt.duration(total(starting))} to start them."
        entries += starting
    return run.finding("slow_child", entries, subject, evidence, remedies)


def _ran_in_turn(run: AnalysedRun, own: list[Entry]) -> bool:
    """Whether the job ran one command several times in a row, with CPUs to spare."""
    spawns = sorted((span for span in spans_of(own) if span.role == names.SPAWN), key=lambda span: span.start)
    if len(spawns) < _SEVERAL_RUNS or any(is_stage(span) or span.error is not None for span in spawns):
        return False
    in_pool = run.enclosing(spawns[0], lambda span: span.role == names.TASK)
    is_close = sum(span.seconds for span in spawns) * 1e9 > _IN_A_ROW_SHARE * (spawns[-1].end - spawns[0].start)
    is_in_turn = is_close and all(earlier.end <= later.start for earlier, later in pairwise(spawns))
    return is_in_turn and in_pool is None and not _fills_the_cpus(run, spawns[0])


def _starting(run: AnalysedRun, commands: list[Entry]) -> list[Entry]:
    """What `subprocess` itself computes at the lines that run many commands. It goes when they go."""
    spawns = spans_of(commands)
    lines = set(map(places.calling_line, spawns))
    computing = places.computing(run, names.STALL_COMPUTE) if len(spawns) >= _MANY_RUNS else []
    own = [each for each in computing if each.span.text(names.CODE_CALL).startswith(("subprocess.", "os.popen"))]
    return [entry for entry in own if places.label_of(entry.span) in lines]


def _described(run: AnalysedRun, command: str, entries: list[Entry]) -> tuple[str, str, str]:
    """One command's subject, evidence and advice."""
    own = [entry for entry in entries if part_of(entry) == command]
    worst = _whole_stage(run, costliest(own).span)
    subject = command
    if held_up := _held_up_by_output(run, worst, entries):
        subject, evidence, advice = held_up
    elif stage_names.BRIEF in worst.attributes:
        evidence, advice = _of_brief_commands(worst, total(own))
    else:
        # Where its stages weren't seen, any of a pipe's programs may have taken the time.
        subject = fmt.shorten(" | ".join(fmt.texts(worst, names.PIPE_OF))) or command
        if command == "fork":
            subject = _replaced_by(run, worst) or command
        evidence, advice = _of_command(run, subject, worst, own)
    spawns = [(run.enclosing(entry.span, lambda span: names.CODE_CALLERS in span.attributes), entry) for entry in own]
    started = [replace(entry, span=spawn) for spawn, entry in spawns if spawn is not None and spawn.role == names.SPAWN]
    return subject, evidence + _in_the_script(run, own) + places.made_from(started, "It is run"), advice


def _replaced_by(run: AnalysedRun, spawn: Span) -> str:
    return min({child.text(names.REPLACED_BY) for child in run.trace.children(spawn)} - {""}, default="")


def _in_the_script(run: AnalysedRun, own: list[Entry]) -> str:
    """A sentence, or nothing."""
    lines = ranked(own, lambda entry: _whole_stage(run, entry.span).text(stage_names.SCRIPT_LINE))
    if not lines[0][0]:
        return ""
    share = f", for {fmt.duration(lines[0][1])}" if lines[0][1] < 0.95 * total(own) else ""
    return f" The script's command ends at {fmt.shorten(lines[0][0])}{share}."


def _whole_stage(run: AnalysedRun, span: Span) -> Span:
    """For a period in which a stage limited its pipe, that stage."""
    name, parent = span.text(stage_names.TURN_OF), run.trace.parent(span)
    beside = run.trace.children(parent) if name and parent is not None else []
    alike = [each for each in beside if each.name == name and each.start <= span.start < each.end]
    # A pipe may run one program twice. A stage was the limit for as long as all its periods together.
    spare = {each.span_id: each.number(stage_names.LIMITING_S) - span.seconds for each in alike}
    return min(alike, key=lambda each: (spare[each.span_id] < -_ROUNDING_S, abs(spare[each.span_id])), default=span)


def _held_up_by_output(run: AnalysedRun, worst: Span, entries: list[Entry]) -> tuple[str, str, str] | None:
    """The subject, evidence and advice, if the pipe from a command to its parent explains most of the wait for it."""

    def command_of(span: Span) -> Span | None:
        return run.enclosing(span, lambda each: each.role == names.SPAWN and not is_stage(each))

    command = command_of(worst)
    if command is None or not {stage_names.UNREAD_S, stage_names.HELD_OPEN_BY} & command.attributes.keys():
        return None
    waited = total(entry for entry in entries if command_of(entry.span) is command)
    since = command.number(stage_names.UNREAD_SINCE_S)
    unread = command.number(stage_names.UNREAD_S) + (max(0.0, command.seconds - since) if since else 0.0)
    evidence = f"The run waited {fmt.duration(waited)} for {command.name}"
    # The parent may have had other work while the pipe was full, so only what the rest can't account for counts.
    if command.seconds - unread < waited / 2:
        evidence += f", which stood still for {fmt.duration(unread)} because the job didn't read its output."
        return f"unread output of {command.name}", f"{evidence} The pipe between them was full.", _READ_OUTPUT
    holder, ended_by = command.text(stage_names.HELD_OPEN_BY), command.number(stage_names.ENDED_BY_S)
    if holder and ended_by < waited / 2:
        evidence += f". That command ended within {fmt.duration(ended_by)}, but left {holder} running with its output"
        evidence += " open, and the job read until that closed."
        return f"{holder}, left running", evidence, _DETACH_OUTPUT.format(holder)
    return None


def _of_brief_commands(worst: Span, seconds: float) -> tuple[str, str]:
    evidence = f"The run waited {fmt.duration(seconds)} for {worst.name}, each too short for a span of its own."
    if glimpsed := fmt.texts(worst, stage_names.BRIEF):
        evidence += f" Seen most: {', '.join(glimpsed)}."
    return evidence, _SLEEP_LESS if glimpsed[:1] == ["sleep"] else _FEWER_CALLS.format("each program")


def _of_command(run: AnalysedRun, command: str, worst: Span, own: list[Entry]) -> tuple[str, str]:
    seconds, cpu = total(own), total(entry for entry in own if entry.category == names.COMPUTE)
    stages = [_whole_stage(run, span) for span in spans_of(own)]
    # A shell may have the name of the program that it ran.
    runs = len({stage.span_id for stage in stages} - {stage.parent_id for stage in stages})
    is_measured = any(names.CHILD_CPU_S in entry.span.attributes for entry in own)
    evidence = f"The run waited {fmt.duration(seconds)} for {fmt.count(runs, 'run')} of {command}"
    if is_stage(worst) and (parent := run.trace.parent(worst)) is not None and not _is_named_after(parent, worst):
        others = {each.name for each in map(run.trace.parent, stages) if each is not None} - {parent.name, command}
        evidence += f" in {parent.name}" + " and elsewhere" * bool(others)
    evidence += f", which was on the CPU for {fmt.percent(cpu, seconds)} of that." if is_measured else "."
    if (pipeline := fmt.texts(worst, stage_names.PIPELINE)) and worst.number(stage_names.LIMITING_S):
        evidence += f" It limited the pipe {fmt.shorten(' | '.join(pipeline))}."
    if (program := _replaced_by(run, worst)) not in ("", command):
        evidence += f" It had replaced itself with {(command := program)}."
    evidence += _sizes(worst, "It" if runs == 1 else "One run")
    # A brief run gets few looks, and its like may have shown more.
    alike = [worst, *(stage for stage in stages if stage.seconds > worst.seconds / 2)]
    peer, waits_on = (
        next(filter(None, (stage.text(key) for stage in alike)), "") for key in (stage_names.PEER, stage_names.WAITS_ON)
    )
    evidence += f" It had a connection to {peer}." if peer else ""
    if runs >= _MANY_WAITS and waits_on == stage_names.SOCKET and is_stage(worst):
        advice = _SIDE_BY_SIDE
    elif runs >= _MANY_RUNS and waits_on != stage_names.TIMER:
        task = run.enclosing(worst, lambda span: span.role == names.TASK)
        is_side_by_side = task is not None and task.number(names.POOL_WORKERS) > 1
        advice = _ONE_CALL if is_side_by_side or _fills_the_cpus(run, worst) else _FEWER_CALLS
    elif not is_measured:
        advice = "Time {} by itself to see whether it computes or waits, or do other work while it runs."
    elif cpu > seconds / 2 and _is_a_shell_alone(run, worst):
        advice = _SHELLS_OWN_LOOP
    elif cpu > seconds / 2 and _fills_the_cpus(run, worst):
        advice = "{} is computing, and the job's CPUs are full: look for a cheaper option, or give it less to do."
    elif cpu > seconds / 2:
        advice = "{} is computing: look for a cheaper option, give it less to do or more threads, or work beside it."
    else:
        unknown = "{} is mostly waiting, on a network, a disk or a timer. `strace -f -T` on it shows which."
        advice = _ADVICE_BY_WAIT.get(waits_on, unknown)
    return evidence, advice.format(command)


def _is_a_shell_alone(run: AnalysedRun, span: Span) -> bool:
    """Only a shell that was followed has its memory noted, and its programs as stages."""
    is_a_shell = span.text(names.EXECUTABLE_NAME) in stage_names.SHELLS or span.name.endswith(".sh")
    ran_others = any(not child.flag(names.YIELDS) for child in run.trace.children(span))
    is_own_text = "-c" not in fmt.texts(span, names.COMMAND_ARGS)[1:2]
    return is_a_shell and is_own_text and stage_names.PEAK_MEMORY in span.attributes and not ran_others


def _fills_the_cpus(run: AnalysedRun, span: Span) -> bool:
    spawns = [each for each in (span, *run.trace.ancestors(span)) if names.CHILD_CPU_S in each.attributes]
    return names.CPU_COUNT in span.resource and any(
        each.number(names.CHILD_CPU_S) > 0.8 * usable_cores(span) * each.seconds for each in spawns
    )


def _is_named_after(parent: Span, stage: Span) -> bool:
    """A shell's command line is named after its first program, which says nothing of where a stage is."""
    return parent.name == stage.name or "-c" in fmt.texts(parent, names.COMMAND_ARGS)[1:2]


def _sizes(span: Span, who: str) -> str:
    keys = {"read": stage_names.READ_BYTES, "wrote": stage_names.WRITTEN_BYTES, "held": stage_names.PEAK_MEMORY}
    parts = [f"{verb} {fmt.size(span.number(key))}" for verb, key in keys.items() if span.number(key) >= _NOTABLE_BYTES]
    return f" {who} {' and '.join(parts)}." if parts else ""


RULE = Rule("slow_child", find, claims=(names.COMPUTE, names.BLOCKED), after=("upstream_wait",), part_of=part_of)
