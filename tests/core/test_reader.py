"""The journal reader, and the parser of TRACEPARENT."""

import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtrace.analysis.explain import explain
from jobtrace.core import names
from jobtrace.core.model import JobtraceError
from jobtrace.store.files import read_file
from jobtrace.store.folder import JournalFolder
from jobtrace.store.journal import MAX_LINE_BYTES, JournalReader
from tests.support.jobs import assert_whole, lines, named, one, tree
from tests.support.readable import FIRST_RELEASE, check_journal, check_traceparent

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
[TOP] = FIRST_RELEASE.glob("*/root-*.jsonl")
HEADER, *RECORDS = TOP.read_bytes().splitlines(keepends=True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("reader") / "journal.jsonl"


@pytest.fixture
def copied(jobs):
    shutil.copytree(FIRST_RELEASE, jobs.journals.path)
    return jobs.journals.path / TOP.relative_to(FIRST_RELEASE)


def test_the_first_releases_journals_are_read_for_ever():
    """Never change these files: a new format gets a folder of its own beside them."""
    folder = JournalFolder(FIRST_RELEASE)
    trace = folder.read(folder.resolve("nightly-7"))
    assert_whole(trace)
    assert tree(trace, hide=lambda span: span.name == "row" or span.category == names.IMPORTS) == lines("""
        job.py
          interpreter start-up
          load «é»
          validate !
          job.py !
            job.py !
              interpreter start-up
          job.py
            job.py
              interpreter start-up
          task sleep
          queued abs
          task abs
          scheduled
          exit
    """)
    rows = [(span.number(names.COUNT, 1), span.flag(names.UNFINISHED)) for span in named(trace, "row")]
    assert rows == [(1, False)] * 20 + [(5, False)] + [(1, False)] * 20 + [(9, False), (1, True)]
    load = one(trace, "load «é»")
    assert (load.attributes["rows"], load.events[0].name, load.links[0].span_id) == (3, "retry", "cd" * 8)
    assert one(trace, "validate").error == "KeyError at /app/job.py:24"
    assert (trace.wall_s, trace.status, trace.root.text(names.HOST_NAME)) == (0.426236512, "error", "example")


def test_a_journal_cut_at_any_byte_gives_every_span_that_ended_before_the_cut(path):
    data = TOP.read_bytes()
    everything = check_journal(path, data)
    reader = JournalReader(path)
    end_offsets = [reader.offset for _ in reader.read()]
    for length in range(len(data)):
        path.write_bytes(data[:length])
        reader = JournalReader(path)
        assert list(reader.read()) == everything[: sum(offset <= length for offset in end_offsets)]
        assert not reader.damaged_lines
        reader.leftovers(ended=True)


STOPS_RECORDING = """
    import jobtrace, time
    time.sleep(0.3)
    with jobtrace.span("last heard of"):
        time.sleep(0.3)
    time.sleep(1)
"""


@pytest.mark.parametrize("is_seen_to_close", [True, False])
def test_the_time_after_a_journal_stops_is_unrecorded_and_the_exit_code_is_the_parents(jobs, is_seen_to_close):
    ending = "" if is_seen_to_close else "    import ctypes; ctypes.CDLL(None)._exit(0)"
    jobs.cli("run", "--", jobs.python, jobs.write("job.py", STOPS_RECORDING + ending))
    [journal] = [path for path in jobs.journals.path.glob("*/*.jsonl") if not path.name.startswith("root")]
    data = journal.read_bytes()
    journal.write_bytes(data[: data.index(b"\n", data.index(b'"last heard of"')) + 9])
    exported = jobs.write("run.jsonl", jobs.cli("export").stdout)
    for trace in (*jobs.traces(), read_file(exported)):
        answer = explain(trace)
        assert (answer.status, answer.findings, one(trace, "last heard of").seconds) == ("ok", [], 0)
        assert answer.ledger[names.UNEXPLAINED] > 1.3 > 0.2 > answer.ledger[names.EXIT]
        assert "of job.py went unrecorded" in answer.notes[0] and "GIL" not in str(answer.notes)


def test_native_code_that_gives_up_after_a_long_silence_leaves_its_span_unfinished(jobs):
    source = """
        import ctypes, jobtrace, time
        with jobtrace.span("solve"):
            time.sleep(0.4)
            ctypes.PyDLL(None).sleep(2)
            ctypes.PyDLL(None).exit(3)
    """
    jobs.cli("run", "--", jobs.python, jobs.write("job.py", source), code=3)
    solve = one(jobs.trace(), "solve")
    assert solve.flag(names.UNFINISHED) and solve.seconds > 2.3


def test_a_growing_journal_gives_the_same_spans(path):
    data = TOP.read_bytes()
    everything = check_journal(path, data)
    reader, spans = JournalReader(path), []
    for length in range(0, len(data) + 37, 37):
        path.write_bytes(data[:length] + bytes(500))
        spans += reader.read()
    assert spans == everything


def test_a_writer_that_fills_its_reserved_room_during_a_read(path):
    data = TOP.read_bytes()
    everything = check_journal(path, data)
    path.write_bytes((HEADER + b"".join(RECORDS[:3])).ljust(1_000_000, b"\0"))
    reading = JournalReader(path).read()
    first = next(reading)
    padding = b'["padding"]\n' * 20_000
    path.write_bytes(HEADER + b"".join([*RECORDS[:-1], padding, RECORDS[-1]]))
    assert [first, *reading] == everything


def test_damaged_lines_are_skipped_and_counted_and_unknown_records_ignored(jobs, copied):
    spans = len(jobs.trace())
    junk = [b"\xff\xfe\n", b'["end","nobody"]\n', b"[" * 100_000 + b"\n", b'["from the future",1]\n']
    copied.write_bytes(HEADER + b"".join(junk + RECORDS))
    [trace] = jobs.traces()
    assert (len(trace), trace.notes) == (spans, [f"{copied} is damaged: 3 of its lines were skipped"])


def test_a_line_beyond_the_limit_is_skipped_and_the_rest_read(path):
    everything = check_journal(path, TOP.read_bytes())
    too_long = RECORDS[0].replace(b"job.py", b"x" * MAX_LINE_BYTES, 1)
    path.write_bytes(HEADER + RECORDS[0] + too_long + b"".join(RECORDS[1:]))
    reader = JournalReader(path)
    assert (list(reader.read()), reader.damaged_lines > 0) == (everything, True)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"not a journal\n", "its first line isn't a jobtrace journal's header"),
        (b"x" * (MAX_LINE_BYTES + 1), "its first line isn't a jobtrace journal's header"),
        (HEADER.replace(b'"jobtrace":1', b'"jobtrace":2'), "has journal format 2; upgrade jobtrace"),
    ],
    ids=["foreign", "endless", "newer"],
)
def test_a_file_that_is_no_journal_of_ours(jobs, content, complaint):
    jobs.write(f"journals/{'a' * 32}/root-1.jsonl", "").write_bytes(content)
    with pytest.raises(JobtraceError, match=complaint):
        jobs.traces()
    [line] = jobs.cli("show", "last", code=1).stderr.splitlines()
    assert complaint in line


def test_planted_pipes_do_not_hang_the_reader(jobs, copied):
    for file in [*copied.parent.glob("*.dead"), *copied.parent.glob("*.slots"), copied.with_name("pipe.jsonl")]:
        file.unlink(missing_ok=True)
        os.mkfifo(file)
    assert named(jobs.trace(), "validate")


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
IDS = st.sampled_from([json.loads(record)[1] for record in RECORDS])


@seeded
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 11), ANY_JSON | IDS), max_size=6), st.integers(1, 20))
def test_any_value_in_any_field(path, changes, cut):
    records = [json.loads(record) for record in RECORDS[:-cut]]
    for row, column, value in changes:
        record = records[row % len(records)]
        record[column % len(record)] = value
    check_journal(path, HEADER + "".join(json.dumps(record) + "\n" for record in records).encode())


@pytest.mark.parametrize(
    "value",
    [1e300, -1, 10**400, float("nan"), float("inf"), "text", None, [[]], {"a": 1}],
    ids=lambda value: str(value)[:6],
)
def test_any_value_in_the_attributes_that_the_reader_looks_at(path, value):
    for key in names.QUEUED_S, names.ROLE, names.CATEGORY, names.DAEMON, names.BACKGROUND, names.COUNT:
        records = [json.loads(record) for record in RECORDS]
        for record in records:
            if record[0] == "start":
                record[6][key] = value
        for kept in records, [record for record in records if record[0] == "start"]:
            check_journal(path, HEADER + "".join(json.dumps(record) + "\n" for record in kept).encode())


@seeded
@given(st.lists(st.tuples(st.integers(0, 99_999), st.integers(0, 50), st.binary(max_size=4)), max_size=6))
def test_any_bytes_anywhere(path, changes):
    data = bytearray(TOP.read_bytes())
    for position, length, replacement in changes:
        position %= len(data)
        data[position : position + length] = replacement
    check_journal(path, data)


def field(length):
    return st.sampled_from(["0" * length, "f" * length, "aB" * (length // 2)]) | st.text("0a-g _٣", max_size=length)


@seeded
@given(st.tuples(field(2), field(32), field(16), field(2)), st.sampled_from(["", "-", "-more", " ", "\n", "x"]))
def test_traceparent_agrees_with_the_w3c_grammar(fields, ending):
    check_traceparent("-".join(fields) + ending)


@pytest.mark.parametrize("piece", ["-", "0", " ", "00-"])
def test_a_huge_traceparent(piece):
    for start in "", f"00-{'ab' * 16}-{'cd' * 8}-01", f"01-{'ab' * 16}-{'cd' * 8}-01":
        check_traceparent(start + piece * 1_000_000)
