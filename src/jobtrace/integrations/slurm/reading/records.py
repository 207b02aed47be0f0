"""Reads what `sacct` and `scontrol show job` print."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from itertools import pairwise, product

from jobtrace.core.model import JobtraceError
from jobtrace.integrations.slurm import timeline
from jobtrace.integrations.slurm.timeline import SECOND, Attempt

# SubmitLine is last because it can hold the separator. Only its --dependency is kept.
SACCT_FIELDS = (
    "JobID,JobIDRaw,State,ExitCode,Submit,Eligible,Start,End,Elapsed,Suspended,"
    "Reason,Partition,NodeList,JobName,SubmitLine"
)
_UNKNOWN = ("", "unknown", "none", "n/a", "(null)", "none assigned")
_LABEL = re.compile(r"(\d+(?:_(?:\d+|\[[\d,%:.-]+\]?))?(?:\+\d+)?)(?:\.(\S+))?", re.ASCII)
_SCONTROL_NAMES = {
    "jobidraw": "JobId",
    "jobname": "JobName",
    "state": "JobState",
    "exitcode": "ExitCode",
    "submit": "SubmitTime",
    "eligible": "EligibleTime",
    "start": "StartTime",
    "end": "EndTime",
    "reason": "Reason",
    "partition": "Partition",
    "nodelist": "NodeList",
    "lastschedeval": "LastSchedEval",
    "restarts": "Restarts",
    "dependency": "Dependency",
    "elapsed": "RunTime",
    "timelimit": "TimeLimit",
    "suspendtime": "SuspendTime",
    "secspresuspend": "SecsPreSuspend",
}
_UNFINISHED = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED", "COMPLETING", "SIGNALING", "STAGE_OUT")
_HELD = ("REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT")
_FINISHED = ("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "REQUEUED")
_STATES = (*_FINISHED, "BOOT_FAIL", "DEADLINE", "RESIZING", "REVOKED", *_UNFINISHED, *_HELD)
# scontrol puts why a job ended where it had put why it waited.
_ENDINGS = ("NonZeroExitCode", "TimeLimit", "OutOfMemory", "RaisedSignal", "JobLaunchFailure", "NodeDown", "Prolog")
# A smaller gap may come from rounding, or from two machines' clocks.
_SHORTEST_SUSPENSION = 10 * SECOND

Row = dict[str, str]


class Record(Attempt):
    """An attempt, with what is known only from outside it."""

    def __init__(self, raw_id: str, label: str, name: str) -> None:
        super().__init__(raw_id, label, name)
        self.state = ""
        self.end = 0
        # The latest moment that the record speaks of, and how long the job had been suspended by then.
        self.last_stamp = self.suspended = 0
        # Negative for death by a signal.
        self.exit_code: int | None = None
        self.steps: list[Record] = []

    @property
    def has_ended(self) -> bool:
        return bool(self.end)

    @property
    def progress(self) -> tuple[bool, int]:
        return self.has_ended, self.last_stamp


class Reader:
    """`zone` is that of stamps which name none; None means this machine's."""

    def __init__(self, source: str, zone: tzinfo | None = None) -> None:
        self._source = source
        self._zone = zone
        self.met_local_times = False

    def read(self, text: str) -> list[Record]:
        is_scontrol = re.search(r"^[ \t]*JobId=", text, re.MULTILINE)
        return self.read_rows(self._scontrol_rows(text) if is_scontrol else self._sacct_rows(text))

    def read_rows(self, rows: Iterable[tuple[str, Row]]) -> list[Record]:
        records: dict[tuple[str, int], Record] = {}
        latest: dict[str, Record] = {}
        attempts: Counter[str] = Counter()
        for place, row in rows:
            match = _LABEL.fullmatch(_uncut(row, latest))
            if match is None:
                hint = ": sacct cut it short, so ask for JobID%30" if row["jobid"].endswith("+") else ""
                raise JobtraceError(f"{place}: {row['jobid'][:40]!r} isn't a Slurm job id{hint}")
            label, step = match.groups()
            record = self._record(row, label, place)
            if step is None:
                if not record.submit:
                    raise JobtraceError(f"{place}: job {label} has no submit time")
                while (same := records.get((label, record.submit))) and _is_later_attempt(record, same):
                    record.submit = same.end
                # A file that was appended to has several sights of one job.
                if same is None or (not same.has_ended and record.progress > same.progress):
                    records[label, record.submit] = record
                latest[label] = records[label, record.submit]
            elif label in latest and step not in (known.raw_id for known in latest[label].steps):
                record.raw_id = step
                latest[label].steps.append(record)
        if not records:
            raise JobtraceError(f"{self._source} lists no jobs")
        ordered = sorted(records.values(), key=lambda record: record.submit)
        for record in ordered:
            record.restarts = max(record.restarts, attempts[record.label])
            attempts[record.label] += 1
        return ordered

    def _scontrol_rows(self, text: str) -> Iterator[tuple[str, Row]]:
        for record in re.split(r"^[ \t]*(?=JobId=)", text, flags=re.MULTILINE)[1:]:
            fields = timeline.scontrol_fields(record)
            row = {ours: fields[theirs] for ours, theirs in _SCONTROL_NAMES.items() if theirs in fields}
            task = fields.get("ArrayTaskId", "")
            task = task if task.isdecimal() else f"[{task}]"
            row["jobid"] = f"{fields['ArrayJobId']}_{task}" if "ArrayJobId" in fields else row["jobidraw"]
            yield f"{self._source}, job {row['jobid'][:40]}", row

    def _sacct_rows(self, text: str) -> Iterator[tuple[str, Row]]:
        lines = text.splitlines()
        tops = [index for index, line in enumerate(lines) if _is_header(line)]
        if not tops:
            raise JobtraceError(
                f"{self._source} is neither `scontrol show job` output nor `sacct` output with a header and the"
                f" columns JobID, Submit, Start and End. Save it with: sacct -P -D -o {SACCT_FIELDS} -j JOBID"
            )
        # Outputs that were appended to one file may each have other columns.
        for top, end in pairwise([*tops, len(lines)]):
            yield from self._table(lines, top, end)

    def _table(self, lines: list[str], top: int, end: int) -> Iterator[tuple[str, Row]]:
        ruler = lines[top + 1] if top + 1 < end else ""
        is_aligned = "-" in ruler and not ruler.strip("- ")
        columns = [slice(*found.span()) for found in re.finditer(r"-+", ruler)] if is_aligned else []
        separator = max("|,;\t", key=lines[top].count)
        header = [cell.lower() for cell in _cells(lines[top], separator, columns)]
        for number, line in enumerate(lines[top + 1 + is_aligned : end], top + 2 + is_aligned):
            cells = _cells(line, separator, columns)
            is_continuation = "submitline" in header and not _LABEL.fullmatch("".join(cells[:1])) and cells[:1] != []
            if not any(cells) or (is_continuation and len(cells) < len(header)):
                continue
            row = _fit(header, cells, separator)
            if row is None:
                raise JobtraceError(
                    f"{self._source}, line {number}: {len(cells)} columns under a header of {len(header)}"
                )
            row.setdefault("jobid", row.get("jobidraw", ""))
            yield f"{self._source}, line {number}", row

    def _record(self, row: Row, label: str, place: str) -> Record:
        def known(key: str) -> str:
            return "" if row.get(key, "").lower() in _UNKNOWN else row[key]

        record = Record(known("jobidraw") or label, label, row.get("jobname", ""))
        record.partition, record.nodes, record.reason = known("partition"), known("nodelist"), known("reason")
        record.restarts = int(known("restarts")) if re.fullmatch(r"[0-9]{1,6}", known("restarts")) else 0
        record.depends_on = timeline.dependency_ids(known("dependency")) or timeline.dependencies_in(
            known("submitline").split()
        )
        # sacct cuts a long state short with a "+", and adds who cancelled a job.
        state = known("state").upper().partition(" ")[0]
        record.state = next((full for full in _STATES if state.endswith("+") and full.startswith(state[:-1])), state)
        keys = ("submit", "eligible", "lastschedeval", "start", "suspendtime", "end")
        ran, limit = _length(known("elapsed") or known("elapsedraw")), _length(known("timelimit"))
        stamps = self._stamps([known(key) for key in keys], ran or 0, place)
        record.submit, record.eligible, record.allocated, record.start, toggled, record.end = stamps
        last_considered = record.allocated
        # scontrol shows when an unfinished job is expected to start and end, and gives a cancelled one a start.
        ends_at_limit = ran is not None and limit == record.end - record.start and ran < record.end - record.start
        if record.state in (*_UNFINISHED, *_HELD) or (ends_at_limit and not record.state):
            record.end = 0
        elif "end" not in row and record.state:
            if not record.start or ran is None:
                raise JobtraceError(f"{place}: job {label} is {record.state[:20]}, but the record gives no end")
            record.end = record.start + ran + (_length(known("suspended")) or 0)
        if "eligible" not in row:
            record.eligible = record.submit
        if record.state == "CONFIGURING":
            # Its start is when it was given its nodes, which are still being made ready.
            last_considered = max(last_considered, record.start)
        if record.state in ("PENDING", "CONFIGURING", *_HELD) or ("nodelist" in row and not record.nodes):
            record.start = 0
        if record.start and record.reason in _ENDINGS:
            record.reason = ""
        if record.state == "PENDING" or not record.nodes:
            record.allocated = 0
        if record.end and record.end < max(record.start, record.submit):
            raise JobtraceError(f"{place}: job {label} ends before it starts")
        if record.end and (code := re.fullmatch(r"([0-9]{1,3}):([0-9]{1,3})", known("exitcode"))):
            record.exit_code = int(code[1]) or -int(code[2])
        # Not the eligible time, which may lie ahead, as with --begin.
        record.last_stamp = record.end or max(record.submit, last_considered, record.start)
        if record.start:
            _note_suspension(record, toggled, ran, row)
        return record

    def _stamps(self, texts: list[str], ran: int, place: str) -> list[int]:
        """When clocks go back, an hour of local times comes twice. Take the briefest reading that fits the record."""

        def awkwardness(stamps: tuple[int, ...]) -> tuple[int, bool, int]:
            *_, start, _, end = stamps
            known = [stamp for stamp in stamps if stamp] or [0]
            is_too_brief = bool(start and end) and end - start < ran - _SHORTEST_SUSPENSION
            return sum(later < earlier for earlier, later in pairwise(known)), is_too_brief, max(known) - min(known)

        return list(min(product(*(self._readings(text, place) for text in texts)), key=awkwardness))

    def _readings(self, text: str, place: str) -> list[int]:
        if not text:
            return [0]
        if re.fullmatch(r"[0-9]{9,10}", text) and int(text) < 1 << 33:
            return [int(text) * SECOND]
        try:
            # Python 3.10 reads only the offsets that it writes itself.
            moment = datetime.fromisoformat(re.sub(r"([+-]\d\d)(\d\d)$", r"\1:\2", re.sub(r"[Zz]$", "+00:00", text)))
            self.met_local_times |= moment.tzinfo is None
            readings = {moment.replace(tzinfo=moment.tzinfo or self._zone, fold=fold).timestamp() for fold in (0, 1)}
            if ":" in text and all(0 < reading < 1 << 33 for reading in readings):
                return sorted(int(reading) * SECOND for reading in readings)
        except (ValueError, OverflowError, OSError):
            pass
        raise JobtraceError(
            f"{place}: {text[:40]!r} isn't a time such as 2025-01-31T12:00:00."
            " Save the output with SLURM_TIME_FORMAT=%s, and with columns that are wide enough"
        )


def _note_suspension(record: Record, toggled: int, ran: int | None, row: Row) -> None:
    """sacct gives the time suspended. scontrol gives when the job was last suspended or resumed: `toggled`."""
    paused = _length(row.get("suspended", ""))
    if ran is not None and not record.end:
        before = _length(row.get("secspresuspend", "")) or 0
        until = toggled + ran - before if toggled else record.start + ran + (paused or 0)
        record.last_stamp = max(record.last_stamp, until)
    whole = record.last_stamp - record.start
    # The time that a job has run leaves out its suspension, which so shows even where the record doesn't name it.
    is_implied = "suspendtime" not in row and ran and whole - ran > _SHORTEST_SUSPENSION
    if paused is None and ran is not None and (toggled or is_implied):
        paused = whole - ran
    record.suspended = min(whole, paused or 0)


def _length(text: str) -> int | None:
    """In nanoseconds, from seconds or from [DAYS-][HOURS:]MINUTES:SECONDS."""
    match = re.fullmatch(r"(?:(?:([0-9]{1,4})-)?(?:([0-9]{1,4}):)?([0-9]{1,2}):)?([0-9]{1,9})(?:\.[0-9]*)?", text)
    if match is None:
        return None
    days, hours, minutes, seconds = map(int, match.groups("0"))
    return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * SECOND


def _is_later_attempt(record: Record, earlier: Record) -> bool:
    """Whether a requeued job kept its first submit time."""
    is_over = earlier.end > earlier.submit and earlier.end != record.end
    return is_over and (record.start or record.end or earlier.end) >= earlier.end


def _uncut(row: Row, jobs: dict[str, Record]) -> str:
    """sacct's aligned output cuts an id to 12 characters, which loses the steps of a long one. They come in order."""
    label = row["jobid"].removesuffix("+").partition(".")[0]
    if not row["jobid"].endswith("+") or label not in jobs:
        return row["jobid"]
    if row.get("jobname") in ("batch", "extern"):
        return f"{label}.{row['jobname']}"
    return f"{label}.{sum(step.raw_id.isdecimal() for step in jobs[label].steps)}"


def _is_header(line: str) -> bool:
    found = set(re.findall(r"[a-z]+", line.lower()))
    has_end = "end" in found or ("state" in found and bool(found & {"elapsed", "elapsedraw"}))
    return {"submit", "start"} <= found and has_end and bool(found & {"jobid", "jobidraw"}) and "sacct" not in found


def _cells(line: str, separator: str, columns: list[slice]) -> list[str]:
    if columns:
        return [line[column].strip() for column in columns]
    # sacct quotes nothing. Any other separator is a spreadsheet's, which does.
    is_plain = separator == "|" and not line.startswith('"')
    try:
        cells = (
            line.split("|") if is_plain else next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        )
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _fit(header: list[str], cells: list[str], separator: str) -> Row | None:
    """A name or a command line may hold the separator."""
    while len(cells) > len(header) and not cells[-1] and header[-1] != "submitline":
        cells = cells[:-1]
    extra = len(cells) - len(header)
    # `sacct -p` ends every line with the separator.
    free_text = "submitline" if "submitline" in header[-2:] else "jobname"
    if extra > 0 and free_text in header:
        at = header.index(free_text)
        cells = [*cells[:at], separator.join(cells[at : at + extra + 1]), *cells[at + extra + 1 :]]
    if len(cells) == len(header) - 1 and not header[-1]:
        cells = [*cells, ""]
    return dict(zip(header, cells, strict=True)) if len(cells) == len(header) else None
