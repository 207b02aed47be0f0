import io
import re

import pytest
from rich.cells import cell_len

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.explain import explain
from jobtrace.core import names
from jobtrace.render import findings, outline, phrases, waterfall
from jobtrace.render.palette import COLOURS
from jobtrace.render.screen import Screen
from tests.support import traces
from tests.support.jobs import lines


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def plain_surroundings(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setattr("locale.nl_langinfo", lambda _: "UTF-8")


def drawn(trace, stream=None, choose=outline.most_telling):
    stream = stream or io.StringIO()
    waterfall.print_waterfall(Screen(stream), trace, choose(trace))
    return stream.getvalue().strip("\n")


def everything(trace, stream):
    screen = Screen(stream)
    waterfall.print_title(screen, trace)
    findings.print_explanation(screen, explain(trace))
    findings.print_comparison(screen, diff(traces.Sketch(seconds=1).trace(), trace))
    return drawn(trace, stream)


def test_bars_are_to_scale_and_repeats_share_a_row(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    sketch = traces.Sketch("job")
    step = sketch.add(sketch.root, "load", 0, 5)
    sketch.add(step, "COPY", 1, 2.25, category=names.DB)
    for second in range(6, 10):
        sketch.add(sketch.root, "GET", second, second + 0.5, category=names.NETWORK)
    sketch.add(sketch.root, "ten letter", 9.5, 10)
    assert drawn(sketch.trace()).splitlines()[:6] == lines("""
                              0           10.0 s
        job            10.0 s ──────────────────
        │ load         5.00 s ─────────
        │ │ COPY       1.25 s   ━━
        │ GET ×4       2.00 s            ╸╺╸╺╸━
        │ ten letter   500 ms                  ─
    """).splitlines()  # fmt: skip  # noqa: RUF001


def test_a_span_without_a_category_is_named_for_what_its_thread_did():
    sketch = traces.Sketch()
    sketch.add(sketch.root, "fit", 0, 4, {names.CPU_S: 3.5, names.CPU_WAIT_S: 0.1})
    sketch.add(sketch.root, "score", 4, 8, {names.CPU_S: 1, names.CPU_WAIT_S: 3})
    sketch.add(sketch.root, "idle", 8, 10, {names.CPU_S: 0.1})
    assert re.search(
        r"fit +4.00 s compute .*\n.*score +4.00 s cpu_wait .*\n.*idle +2.00 s +[─╶]", drawn(sketch.trace())
    )


def test_a_sampled_wait_has_a_row_only_if_no_traced_work_accounts_for_it():
    sketch = traces.Sketch()
    sampled = {names.ROLE: names.SAMPLE, names.STALL: names.STALL_WAIT}
    sketch.add(sketch.root, "child.py", 0, 8)
    sketch.add(sketch.root, "wait at job.py:1", 0.1, 8, sampled, names.BLOCKED)
    sketch.add(sketch.root, "wait at job.py:2", 8, 10, sampled, names.BLOCKED)
    assert re.findall(r"wait at \S+", drawn(sketch.trace())) == ["wait at job.py:2"]


@pytest.mark.parametrize(
    ("stall", "beside", "attributes", "has_row"),
    [
        (names.STALL_COMPUTE, (0, 9), {names.THREAD_ID: 2}, True),
        (names.STALL_COMPUTE, (0, 9), {names.THREAD_ID: 1}, False),
        (names.STALL_COMPUTE, (0, 9), {names.THREAD_ID: 1, names.ROLE: names.POOL_QUEUE}, True),
        (names.STALL_COMPUTE, (0, 9), {names.COUNT: 100, names.TOTAL_S: 3}, True),
        (names.STALL_WAIT, (0, 9), {names.ROLE: names.THREAD, names.DAEMON: True}, True),
        (names.STALL_WAIT, (4, 5), {names.THREAD_ID: 2}, True),
        (names.STALL_WAIT, (0, 9), {names.THREAD_ID: 2}, False),
    ],
)
def test_a_large_sample_has_a_row_unless_other_rows_account_for_its_time(stall, beside, attributes, has_row):
    sketch = traces.Sketch()
    category = names.BLOCKED if stall == names.STALL_WAIT else None
    sketch.add(sketch.root, "seen", 0, 9, {names.ROLE: names.SAMPLE, names.STALL: stall, names.THREAD_ID: 1}, category)
    sketch.add(sketch.root, "beside", *beside, attributes)
    assert bool(re.search(f"seen +~9.00 s {category or names.COMPUTE}", drawn(sketch.trace()))) == has_row


def test_doubtful_spans_are_shown_as_such():
    text = drawn(traces.troubled())
    rows = ("pod pending +~2.00 s", "SELECT orders .5,000 +1.50 s db +╍", "parse failed", "upload unfinished")
    for pattern in (*rows, "train running .*▶", r"\(missing span\) placeholder", "stamps with 1 s resolution"):
        assert re.search(pattern, text), f"{pattern} in\n{text}"


@pytest.mark.parametrize("shape", [traces.wide, traces.deep])
def test_ten_thousand_spans_fit_a_page_and_the_rest_are_counted(shape):
    trace = shape(10_000)
    text = drawn(trace)
    assert len(text.splitlines()) < 2 * outline.MAX_ROWS + 10
    assert f"{len(trace) - outline.MAX_ROWS:,} minor spans left out" in text


def test_a_small_failure_is_never_left_out():
    trace = traces.wide(10_000)
    next(span for span in trace.spans if span.name == "call 93.5").error = "Timeout"
    assert "call 93.5 failed" in drawn(trace)


def test_every_span_can_have_a_row():
    assert drawn(traces.wide(300), choose=outline.every_span).count("call ") == 297


@pytest.mark.parametrize("width", [32, 45, 60, 80, 90, 200])
def test_no_line_is_wider_than_the_terminal(monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    trace = traces.troubled()
    for span in trace.spans:
        span.name += " 注文を読み込む" * 20
    assert max(map(cell_len, everything(trace, io.StringIO()).splitlines())) <= width


def test_escape_sequences_and_markup_stay_text():
    sketch = traces.Sketch("[bold]a[/] :smile:")
    sketch.add(sketch.root, "\x1b[2J\x07\u202e\udc80\nb", 0, 9, category=names.DB)
    text = everything(sketch.trace(), io.StringIO())
    assert "[bold]a[/] :smile:" in text and r"\x1b[2J\x07\u202e\udc80 b" in text
    assert text.replace("\n", "").isprintable()


def test_colour_is_for_terminals_that_allow_it(monkeypatch):
    trace = traces.troubled()
    assert "38;" in drawn(trace, Terminal())
    assert "\x1b" not in drawn(trace)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "38;" not in drawn(trace, Terminal())


def test_an_ascii_locale_gets_ascii(monkeypatch):
    monkeypatch.setattr("locale.nl_langinfo", lambda _: "ANSI_X3.4-1968")
    trace = traces.troubled()
    trace.root.name = "größe"
    text = everything(trace, io.StringIO())
    assert text.isascii() and "gr??e" in text and "| SELECT orders x5,000" in text and "====" in text


def test_a_run_of_no_length_is_drawn():
    assert "nightly" in everything(traces.Sketch(seconds=0).trace(), io.StringIO())


def test_nonsense_figures_are_drawn():
    sketch = traces.Sketch()
    figures = dict.fromkeys((names.COUNT, names.TOTAL_S, names.CPU_S, names.RESOLUTION_S), "nan")
    sketch.add(sketch.root, "backwards", 5, 3, figures)
    sketch.add(sketch.root, "negative", 12, 11, dict.fromkeys(figures, -1))
    text = everything(sketch.trace(), io.StringIO())
    assert "backwards" in text and "negative" in text and "nan" not in text


def test_durations_keep_about_three_digits():
    seconds = [0, 1e-6, 0.0042, 0.0999, 0.9996, 9.996, 99.96, 3599.6, -2]
    expected = ["0 s", "<0.1 ms", "4.2 ms", "100 ms", "1.00 s", "10.0 s", "1m 40s", "1h 00m", "-2.00 s"]
    assert list(map(phrases.duration, seconds)) == expected


def test_every_category_has_its_own_colour_and_a_meaning():
    assert set(COLOURS) == set(phrases.MEANINGS) == set(names.CATEGORIES)
    assert len(set(COLOURS.values())) == len(COLOURS)
