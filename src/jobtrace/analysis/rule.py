"""What a rule is, and the order in which the rules run."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from jobtrace.analysis.ledger.analysed_run import AnalysedRun
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding
from jobtrace.core import registry
from jobtrace.core.model import JobtraceError

# In `before` or `after`: every other rule that finds something.
ALL_OTHERS = "*"


@dataclass(frozen=True)
class Rule:
    """Rules read measurements, not the names of a job's spans, and must bear any attribute being absent or odd."""

    # The cause that it finds, or the system that it speaks for.
    name: str
    # Picks entries with `run.entries(...)` and returns `run.finding(...)`, which takes them. It is called however few
    # the seconds are, because `diff` needs both sides. `subject` names the largest part.
    find: Callable[[AnalysedRun], Finding | None] | None = None
    # The ledger's categories that `find` may take seconds from.
    claims: tuple[str, ...] = ()
    # The more specific cause goes first and takes the seconds.
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    # Which statement, server or line an entry belongs to, so that `diff` can match the parts of two runs.
    part_of: Callable[[Entry], str] | None = None
    # Whether the cause also makes the same work take more CPU time, or wait more for a CPU. Only `diff` can see that.
    costs_cpu: bool = False
    # Puts any rule's finding in one system's terms. It leaves the seconds alone.
    advise: Callable[[AnalysedRun, Finding], None] | None = None
    # What a reader should know that is no finding. It runs after every `find`.
    notes: Callable[[AnalysedRun], Iterable[str]] | None = None
    # Facts, as text by label, for `diff` to list where two runs differ.
    environment: Callable[[AnalysedRun], Mapping[str, str]] | None = None


@cache
def every_rule() -> dict[str, Rule]:
    """By name, in the order in which they run."""
    found = pkgutil.walk_packages([str(Path(__file__).with_name("rules"))], "jobtrace.analysis.rules.")
    modules = [each.name for each in found if not each.ispkg]
    modules += [manifest.module(module) for manifest in registry.manifests() for module in manifest.rules]
    rules: list[Rule] = []
    for module in modules:
        try:
            rules += _checked(module, rules)
        except (Exception, SystemExit) as error:
            registry.problems.append(f"The rules in {module} can't be loaded ({type(error).__name__}).")
    return in_order(rules)


def _checked(module: str, earlier: list[Rule]) -> list[Rule]:
    """The module's rule, if it has one. A plug-in's must also fit into the order."""
    rule = getattr(importlib.import_module(module), "RULE", None)
    if rule is not None and not isinstance(rule, Rule):
        raise TypeError(f"{module}.RULE must be a Rule")
    if rule is not None and not module.startswith("jobtrace."):
        in_order([*earlier, rule])
    return [] if rule is None else [rule]


def in_order(rules: list[Rule]) -> dict[str, Rule]:
    by_name = {rule.name: rule for rule in sorted(rules, key=lambda rule: rule.name)}
    finders = [name for name, rule in by_name.items() if rule.find]
    last = {name for name, rule in by_name.items() if ALL_OTHERS in rule.after}
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(by_name, ()))
    for name, rule in by_name.items():
        earlier = [other for other in finders if other not in last] if name in last else rule.after
        sorter.add(name, *(earlier if rule.find else [*finders, *rule.after]))
        for later in [other for other in finders if other != name] if ALL_OTHERS in rule.before else rule.before:
            sorter.add(later, name)
    try:
        return {name: by_name[name] for name in sorter.static_order() if name in by_name}
    except CycleError as error:
        raise JobtraceError(f"these rules each ask to run after the next: {', '.join(error.args[1])}") from error
