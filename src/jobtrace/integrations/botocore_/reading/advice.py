"""Puts findings in the terms of boto3 and s3fs, whose own settings decide how their calls are made."""

from jobtrace.analysis.kit import AnalysedRun, Finding, Remedy, Rule, names
from jobtrace.analysis.ledger.analysed_run import costliest
from jobtrace.analysis.rules import places
from jobtrace.core.network_names import RPC_METHOD, RPC_SYSTEM

_TRANSFERS = tuple(f"{verb}_file{suffix}" for verb in ("download", "upload") for suffix in ("", "obj"))
_MORE_PARTS = "Pass the transfer a TransferConfig with use_threads=True and a larger max_concurrency"
_WAITER = "Give the waiter a shorter Delay in its WaiterConfig"
_FEWER_BY_METHOD = {
    "DeleteObject": "Delete up to 1,000 objects in each call, with delete_objects.",
    "HeadObject": "If the objects were listed, take their sizes from the listing. Or use fewer, larger objects.",
    "ListObjectsV2": "List the whole prefix once, with no delimiter, as s3fs's find does.",
}


def advise(run: AnalysedRun, finding: Finding) -> None:
    entries = run.taken[finding.cause]
    if finding.cause not in ("pool_queue", "remote_round_trips", "retries") or not entries:
        return
    span = costliest(entries).span
    asking = places.costliest_origin(entries) or places.asking_for(run, span) or span
    library, _, function = asking.text(names.CODE_CALL).partition(".")
    is_a_transfer = library == "boto3" and function.endswith(_TRANSFERS)
    are_small = any(remedy.id == "batch" for remedy in finding.remedies)
    if library == "botocore" and function == "Waiter.wait":
        finding.reword("poll_sooner", _WAITER)
    elif is_a_transfer and finding.cause == "pool_queue":
        finding.evidence += f" That is the pool of the transfer at {places.describe(asking)}."
        finding.reword("more_workers", _MORE_PARTS)
    elif is_a_transfer and not are_small:
        finding.reword("side_by_side", f"{_MORE_PARTS}, or transfer several objects side by side")
    elif are_small and span.text(RPC_SYSTEM) == "aws-api" and (text := _FEWER_BY_METHOD.get(span.text(RPC_METHOD))):
        finding.remedies = [Remedy("batch", text), *(each for each in finding.remedies if each.id != "batch")]


RULE = Rule("botocore", advise=advise)
