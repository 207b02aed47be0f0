import sys

from tests.support import names, needs
from tests.support.envs import python_with
from tests.support.jobs import is_incidental, tree


def python_of(release):
    if release == "newest":
        return sys.executable
    needs.heavy("an older Dagster")
    return python_with("dagster-1.12", "dagster==1.12.6", "dagster-postgres==0.28.6", "sqlalchemy<2.1")


def _is_detail(span):
    if span.category in (names.DB, names.DB_CONNECT, names.K8S_API) or span.role in (names.THREAD, names.PROCESS):
        return True
    # The standard library's platform module runs `file` and `uname`.
    incidental = ("event log write", "create run", "hooks", "waiting for a slot", "file", "uname")
    return is_incidental(span) or span.name in incidental or span.name.startswith("close resource")


def outline(trace, top=None):
    """The tree without what comes and goes with the machine's speed, such as the later stretches of a compute."""

    def hide(span):
        if span.name != "compute":
            return _is_detail(span)
        return span is not next(other for other in trace.children(trace.parent(span)) if other.name == "compute")

    return tree(trace, top, hide)


def steps_of(trace):
    """By step key, with "#2" added for a second attempt."""
    found = {}
    for span in trace.spans:
        if span.role == names.STEP:
            attempt = span.attributes[names.DAGSTER_ATTEMPT]
            found[span.text(names.DAGSTER_STEP) + (f"#{attempt}" if attempt > 1 else "")] = span
    return found


def dependencies(trace):
    steps = steps_of(trace)
    keys = {span.span_id: key for key, span in steps.items()}
    return {key: sorted(keys[link.span_id] for link in span.links) for key, span in steps.items()}


def below(trace, top):
    return [span for span, _ in trace.walk(top)]


def read(jobs, run):
    return jobs.journals.read(jobs.journals.resolve(run))


def tags_of(jobs, run_id):
    rows = jobs.database.sql(f"SELECT key, value FROM run_tags WHERE run_id = '{run_id}'")
    return dict(row.split("|", 1) for row in rows.splitlines())
