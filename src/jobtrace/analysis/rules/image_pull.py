"""Containers that waited for their image."""

from jobtrace import conventions as names
from jobtrace.analysis import words
from jobtrace.analysis.case import Case, ranked, spans_of, total
from jobtrace.analysis.results import Finding

ORDER = 41


def find(case: Case) -> Finding | None:
    # Between stamps that are rounded to a second, one second may be no time at all.
    entries = case.entries(
        names.IMAGE_PULL, where=lambda entry: entry.span.seconds > entry.span.number(names.RESOLUTION_S)
    )
    if not entries:
        return None
    costs = ranked(entries, lambda entry: entry.span.text(names.IMAGE) or entry.span.name)
    pulls = spans_of(entries)
    evidence = (
        f"The run waited {words.duration(total(entries))} for {words.count(len(pulls), 'image pull')}:"
        f" {words.ranking(costs)}."
    )
    failure = next(filter(None, (pull.text(names.WAIT_REASON) for pull in pulls)), "")
    if failure:
        evidence += f" No container started: {words.shorten(failure)}."
        advice = "Check the image's name, the pod's imagePullSecrets, and that the node can reach the registry."
    else:
        advice = (
            "Make the image smaller, keep it in a registry in the cluster's region, and have nodes pull it before it is"
            " needed, with a DaemonSet or in the node image. With a fixed tag, use imagePullPolicy: IfNotPresent."
        )
    return case.finding("image_pull", entries, costs[0][0], evidence, advice, pulls=len(pulls))


def environment(case: Case) -> dict[str, str]:
    images = sorted({phase.text(names.IMAGE) for phase in case.with_role(names.PHASE)} - {""})
    return {"container images": words.shorten(", ".join(images), 300)} if images else {}
