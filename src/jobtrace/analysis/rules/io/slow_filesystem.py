"""Waits for a filesystem during start-up and imports, and for data on a network or FUSE mount."""

from typing import Any

from jobtrace.analysis.ledger.analysed_run import AnalysedRun, ranked, total
from jobtrace.analysis.ledger.entries import Entry
from jobtrace.analysis.results import Finding, Remedy
from jobtrace.analysis.rule import Rule
from jobtrace.analysis.rules import places, surroundings
from jobtrace.analysis.rules.io.cold_starts import ColdStarts, Mount, Worker, quiet_and_crowded
from jobtrace.analysis.rules.io.file_waits import FileWaits, is_on_a_server
from jobtrace.analysis.rules.startup.slow_imports import by_package
from jobtrace.core import formatting as fmt
from jobtrace.core import names
from jobtrace.core.model import Span

_MIN_WORKERS = 3
_STRAGGLER = 2.0
_GROWTH = 1.5


def find(run: AnalysedRun) -> Finding | None:
    starts = ColdStarts(run)
    entries = [
        run.split(entry, entry.seconds * loss.seconds / loss.out_of)
        for entry in run.entries(names.IMPORTS, names.STARTUP)
        if (loss := starts.losses.get(entry.span.span_id)) is not None and loss.seconds > 0
    ]
    waits = list(filter(is_on_a_server, places.stalls(run, names.STALL_DISK, names.STALL_FAULT)))
    if total(waits) > total(entries):
        data = FileWaits(run, waits)
        local = Remedy("local_files", "Or work on a local disk, and copy the files there and back in one go.")
        subject = f"{data.mount} at {data.line}"
        temporary, remedies = surroundings.temporary_folder(surroundings.process_behind(run, waits), data.span)
        evidence, remedies = data.evidence + temporary, [*remedies, data.remedy] if remedies else [data.remedy, local]
        return run.finding("slow_filesystem", data.entries + entries, subject, evidence, remedies, **data.details)
    return _at_start(run, starts, entries, waits) if entries else None


def _at_start(run: AnalysedRun, starts: ColdStarts, entries: list[Entry], data: list[Entry]) -> Finding:
    mounts = ranked(entries, lambda entry: starts.losses[entry.span.span_id].mount.point)
    mount = starts.mounts[mounts[0][0]]
    seconds = fmt.duration(total(entries))
    rest = total(run.entries(names.IMPORTS, names.STARTUP, where=lambda entry: entry.span.span_id in starts.losses))
    details: dict[str, Any] = {"mounts": dict(mounts), "filesystem_type": mount.type}
    evidence = f"Start-up and imports waited {seconds} for files, against {fmt.duration(rest - total(entries))}"
    evidence += f" of work: {fmt.ranking(by_package(entries))}."
    if mount.operations:
        evidence += f" An operation on {_name(mount)} took {fmt.duration(mount.seconds_per_operation)} on average."
    if len(mounts) > 1:
        evidence += f" Other mounts: {fmt.ranking(mounts[1:])}."
    evidence += _nfs([span for span in starts.spans if span.text(names.FS_MOUNT) == mount.point], details)
    evidence += _across_workers(starts.workers, details)
    if data:
        evidence += f" The job's data waited too: {fmt.ranking(ranked(data, places.line_of))}."
    if mount.type.startswith(names.SHARED_FILESYSTEMS):
        advice = (
            "Bake the environment into the image, or copy it to each node's local disk as one archive:"
            " that saves {saving}."
        )
    else:
        advice = "The files weren't in the cache. A faster disk, or a node that has run this before, saves {saving}."
    remedies = [Remedy("local_files", advice, total(entries))]
    if mount.type.startswith(names.SHARED_FILESYSTEMS):
        (idle, shortening), is_all = surroundings.idle_search_path(run, entries, mount.point)
        evidence, remedies = evidence + idle, shortening if is_all else remedies + shortening
    if details.get("grows_with_workers"):
        remedies.append(Remedy("stagger", "Until then, start fewer workers at once."))
    return run.finding("slow_filesystem", entries + data, _name(mount), evidence, remedies, **details)


def _name(mount: Mount) -> str:
    return f"{mount.point} ({mount.type})"


def _nfs(spans: list[Span], details: dict[str, Any]) -> str:
    requests = sum(span.number(names.NFS_REQUESTS) for span in spans)
    if requests <= 0:
        return ""
    trip = sum(span.number(names.NFS_REQUESTS) * span.number(names.NFS_ROUND_TRIP_S) for span in spans) / requests
    resent = sum(span.number(names.NFS_RETRANSMISSIONS) for span in spans)
    details["nfs_round_trip_s"] = trip
    text = f" The NFS client saw round trips of {fmt.duration(trip)}"
    return f"{text}, and sent {fmt.percent(resent, requests)} of its requests again." if resent else f"{text}."


def _across_workers(workers: list[Worker], details: dict[str, Any]) -> str:
    """`workers` has the quickest first."""
    if len(workers) < _MIN_WORKERS:
        return ""
    least, usual, most = (workers[index].lost_s for index in (0, len(workers) // 2, -1))
    stragglers = [worker for worker in reversed(workers) if worker.lost_s > _STRAGGLER * usual > 0]
    hosts = list(dict.fromkeys(worker.process.text(names.HOST_NAME) for worker in stragglers))
    details.update(workers=len(workers), median_s=usual, max_s=most, straggler_hosts=hosts[:20])
    text = (
        f" Each of {len(workers):,} workers lost from {fmt.duration(least)} to {fmt.duration(most)},"
        f" {fmt.duration(usual)} at the median."
    )
    if stragglers:
        more = f" and {len(hosts) - 3} more" if len(hosts) > 3 else ""
        text += f" {len(stragglers):,} lost over twice that, on {', '.join(hosts[:3])}{more}."
    if compared := quiet_and_crowded(workers):
        (few, quiet_s), (many, crowded_s) = compared
        details["grows_with_workers"] = grows = crowded_s > _GROWTH * quiet_s
        text += (
            f" It {'grows' if grows else 'hardly changes'} with the number starting at once:"
            f" {fmt.duration(quiet_s)} with {few:,.0f}, {fmt.duration(crowded_s)} with {many:,.0f}."
        )
    return text


def environment(run: AnalysedRun) -> dict[str, str]:
    shared = {
        f"{span.text(names.FS_MOUNT)} ({span.text(names.FS_TYPE)})"
        for span in run.trace.spans
        if names.FS_MOUNT in span.attributes
        and span.role != names.SAMPLE
        and span.text(names.FS_TYPE).startswith(names.SHARED_FILESYSTEMS)
    }
    return {"shared filesystems that imports waited for": ", ".join(sorted(shared)[:5])} if shared else {}


_CLAIMS = (names.IMPORTS, names.STARTUP, names.BLOCKED, names.COMPUTE)
RULE = Rule("slow_filesystem", find, claims=_CLAIMS, environment=environment)
