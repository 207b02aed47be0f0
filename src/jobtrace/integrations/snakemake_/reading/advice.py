"""Names the rule that a finding's seconds were spent in, and says Snakemake's own waits in its terms."""

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, costliest, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule, every_rule
from jobtrace.analysis.rules.concurrency.tasks import note_failed_tries
from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.snakemake_ import names

# Using this much of the machine, more jobs at once would only share the same CPUs.
_SATURATED_SHARE = 0.7


def _is_job(span: Span) -> bool:
    return names.RULE in span.attributes


def _by_rule(run: AnalysedRun, entries: list[Entry]) -> list[tuple[str, float]]:
    jobs = {entry: job for entry in entries if (job := run.enclosing(entry.within, _is_job)) is not None}
    return ranked(jobs, lambda entry: jobs[entry].name)


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(names.ORCHESTRATOR, where=lambda entry: entry.span.text(names.STAGE) == names.NOTICE)
    if not entries:
        return None
    evidence = (
        f"Snakemake slept for {fmt.duration(total(entries))} between status checks after the cluster's jobs had ended."
    )
    advice = (
        "Have it ask more often, if the cluster allows that: --seconds-between-status-checks or, with the Slurm"
        " plug-in, --slurm-init-seconds-before-status-checks. Or put short rules in one group, or under localrules."
    )
    return run.finding(
        "status_polling", entries, "status checks", evidence, [Remedy("ask_sooner", advice, total(entries))]
    )


def advise(run: AnalysedRun, finding: Finding) -> None:
    if names.SNAKEMAKE not in run.systems:
        return
    entries, rule = run.taken[finding.cause], every_rule().get(finding.cause)
    if finding.cause == "batch_queue" and finding.details["system"] == names.SNAKEMAKE:
        finding.reword("capacity", _more_room(run, finding.details["reason"], costliest(entries).span))
    if finding.cause == "slow_imports" and total(e for e in entries if _is_users(run, e)) < total(entries) / 2:
        advice = "Snakemake imports these itself, and again for each `run:` or cluster job. Keep its environment small"
        finding.reword("import_later", f"{advice}, on a local disk, and with compiled .pyc files.")
    if finding.details.get("system") == names.SNAKEMAKE:
        finding.reword("batch_tasks", "Give each job many items, as one rule that loops over its inputs does")
    if not (rules := _by_rule(run, entries)):
        return
    finding.evidence += f" By rule: {fmt.ranking(rules)}."
    note_failed_tries(run, finding, names.SNAKEMAKE)
    if rule is not None and (part_of := rule.part_of) is not None:
        largest = ranked(entries, part_of)[0][0]
        entries = [entry for entry in entries if part_of(entry) == largest]
    for name, seconds in _by_rule(run, entries)[:1]:
        if seconds > total(entries) / 2 and name not in finding.subject and finding.cause != RULE.name:
            finding.subject += f" in {name}"
    if finding.cause == "process_startup" and any(map(_starts_snakemake_again, run.with_role(names.SPAWN))):
        advice = (
            "Each `run:` job starts Snakemake again and reads the Snakefile. Use `script:` or `shell:` in its place"
        )
        finding.reword("reuse", advice)


def _is_users(run: AnalysedRun, entry: Entry) -> bool:
    """Whether an import was made by the Snakefile or a job, and not by Snakemake's own start."""
    top = run.enclosing(entry.span, lambda span: span.category != names.IMPORTS)
    return top is not None and not (top.role == names.PROCESS and top.name == names.SNAKEMAKE)


def _starts_snakemake_again(spawn: Span) -> bool:
    """The local executor does so by `cd FOLDER && python -m snakemake`."""
    return spawn.name == "snakemake" and spawn.text(names.START_METHOD) == "subprocess"


def _more_room(run: AnalysedRun, option: str, wait: Span) -> str:
    if option == "--cores":
        cpus = min(wait.number(names.CPU_COUNT, 1), wait.number(names.CPU_LIMIT, 1e9))
        tasks = {task.span_id: task for task in run.with_role(names.TASK)}
        ran = [spawn for spawn in run.with_role(names.SPAWN) if spawn.parent_id in tasks]
        elapsed = max((spawn.end for spawn in ran), default=0) - min((spawn.start for spawn in ran), default=0)
        if ran and sum(spawn.number(names.CHILD_CPU_S) for spawn in ran) >= _SATURATED_SHARE * cpus * elapsed / 1e9:
            return f"The jobs kept all {fmt.count(cpus, 'CPU')} busy, so use a larger machine or a cluster."
        return "Jobs were ready, but their threads didn't fit. Raise --cores, or lower the rules' `threads`."
    if option:
        return f"Jobs were ready, but {option} left no room for them. Raise it, if what it protects can take the load."
    return "Jobs were ready, but Snakemake held them back. See --max-jobs-per-timespan and the rules' resources."


RULE = Rule("status_polling", find, claims=(names.ORCHESTRATOR,), advise=advise)
