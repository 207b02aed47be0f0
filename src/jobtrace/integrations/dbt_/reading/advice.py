"""Names the model behind a finding, gives advice in dbt's terms, and finds time lost to parsing the project."""

import re

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, duration, names, total
from jobtrace.analysis.step_advice import name_steps, steps_behind
from jobtrace.integrations.dbt_.names import DBT, FULL_PARSE, MATERIALIZED, PARSE

# dbt-duckdb runs a Python model as a temporary file, which begins with the model's own lines.
_TEMPORARY_FILE = re.compile(r"\btmp\w{8}\.py\b")


def find(run: AnalysedRun) -> Finding | None:
    entries = run.entries(
        names.STARTUP, where=lambda entry: entry.span.name == PARSE and entry.span.text(names.SYSTEM) == DBT
    )
    if not entries:
        return None
    in_full = total(entry for entry in entries if entry.span.flag(FULL_PARSE))
    evidence = f"dbt took {duration(total(entries))} to parse the project"
    if in_full:
        evidence += ", and had no earlier parse that it could use."
        advice = (
            "Keep target/partial_parse.msgpack from run to run, with the same --vars, profile and dbt version, and"
            " without --no-partial-parse"
        )
        remedy = Remedy("partial_parse", advice, in_full)
    else:
        evidence += "."
        remedy = Remedy("parse_profile", "`dbt parse` writes where that time goes to target/perf_info.json.")
    return run.finding("slow_parse", entries, "dbt project", evidence, [remedy])


def advise(run: AnalysedRun, finding: Finding) -> None:
    steps = steps_behind(run, finding, DBT)
    if not steps:
        return
    name = name_steps(finding, steps, "dbt")
    # The frames of a compiled Jinja template have no file, and their lines aren't the model's.
    if name and "<template>" in finding.subject:
        finding.subject = name
    if name and (copy := _TEMPORARY_FILE.search(finding.subject)):
        file = f"{name.partition(' ')[2]}.py"
        finding.subject, finding.evidence = (
            text.replace(copy[0], file) for text in (finding.subject, finding.evidence)
        )
    threads = max(step.number(names.POOL_WORKERS) for step in steps.values())
    if finding.cause in ("batch_queue", "serial_tasks"):
        advice = f"Raise dbt's --threads, or threads in profiles.yml, from {threads:.0f}, if the database has room."
        finding.reword("capacity", advice)
        finding.reword("run_side_by_side", advice)
    is_table = any(step.name == name and step.text(MATERIALIZED) == "table" for step in steps.values())
    if finding.cause == "db_slow_query" and is_table:
        advice = f"dbt builds {name} anew on every run. If its old rows stay the same, make it incremental."
        finding.remedies.append(Remedy("incremental", advice))


RULE = Rule("slow_parse", find, claims=(names.STARTUP,), before=("process_startup", "slow_imports"), advise=advise)
