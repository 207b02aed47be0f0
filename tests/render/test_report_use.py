"""The report as a person uses it. Each test starts from a fresh, unscrolled page."""

import pytest
from playwright.sync_api import expect

from jobtrace.analysis.compare.diff import diff
from jobtrace.analysis.compare.history import judge
from jobtrace.core import names
from jobtrace.render import phrases
from jobtrace.render.report import report_of_comparison, report_of_history
from tests.analysis.test_history import summary
from tests.render.test_report import HOSTILE, each_browser, in_chromium, rows, selected, show
from tests.support import traces
from tests.support.browser import new_page
from tests.support.jobs import Jobs

__all__ = ["each_browser", "show"]

LAPTOP, PHONE = {"width": 1280, "height": 700}, {"width": 390, "height": 800}
SOURCE = """
    import concurrent.futures, jobtrace, sqlite3, time
    def fetch_rate(seconds):
        time.sleep(seconds)
    def crunch():
        while time.thread_time() < 1: sum(range(5000))
    with jobtrace.span("crunching"):
        crunch()
    with jobtrace.span("fetching"), concurrent.futures.ThreadPoolExecutor(1) as pool:
        list(pool.map(fetch_rate, [0.3] * 5))
    with jobtrace.span("resting", **{f"note_{number}": number for number in range(40)}):
        time.sleep(1)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    jobs = Jobs(tmp_path_factory.mktemp("report"))
    jobs.run(SOURCE)
    return jobs.trace()


@pytest.fixture
def page(show, run):
    page = show(run)
    page.set_viewport_size(LAPTOP)
    return page


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def test_each_hit_comes_into_view_by_key_and_by_button(page):
    search(page, "fetch_rate")
    steps = [
        lambda: page.keyboard.press("Enter"),
        page.get_by_label("Next match").click,
        lambda: page.keyboard.press("n"),
    ]
    for number, step in enumerate(steps, 2):
        step()
        expect(page.get_by_role("status")).to_contain_text(f"{number} of")
        expect(selected(page)).to_be_in_viewport()
    page.get_by_label("Previous match").click()
    expect(page.get_by_role("status")).to_contain_text("3 of")


def test_a_hit_unfolds(page):
    search(page, "fetching")
    page.keyboard.press("ArrowDown")
    expect(rows(page)).to_have_text(["job.py", "fetching"])
    page.keyboard.press("ArrowRight")
    expect(rows(page).filter(has_text="task fetch_rate").first).to_be_visible()


def test_the_place_that_a_finding_prints_is_found(page):
    finding = page.locator(".finding", has_text="hot_code")
    expect(finding.get_by_role("heading")).to_have_text("The job's own computing")
    search(page, finding.locator(".subject").inner_text())
    expect(selected(page)).to_have_text("computing")
    expect(page.locator('.row[aria-selected="true"] .time')).to_contain_text("~")


def test_the_count_agrees_with_the_critical_path_filter(page):
    page.get_by_role("searchbox").fill("task fetch_rate")
    expect(page.get_by_role("status")).to_have_text("5 spans found")
    page.get_by_role("button", name="Critical path").click()
    expect(page.get_by_role("status")).not_to_have_text("5 spans found")
    expect(page.locator(".row.marked")).to_have_count(int(page.get_by_role("status").inner_text().split()[0]))


def test_flame_graphs_follow_the_selection_and_lanes_show_the_limit(page):
    page.get_by_role("button", name="Computing", exact=True).click()
    expect(page.locator(".frame", has_text="job.py:5")).to_be_in_viewport()
    page.get_by_role("button", name="Waiting", exact=True).click()
    expect(page.locator(".frame", has_text="job.py:3")).to_be_visible()
    search(page, "resting")
    expect(page.locator(".frame")).to_contain_text(["resting", "<module>", "job.py:11", "time.sleep"])
    expect(page.locator(".lane .about")).to_contain_text(["CPUup to", "Memoryup to"])
    expect(page.locator(".saving").first).to_contain_text(" s")


def test_on_a_phone_names_and_times_are_whole_and_the_details_leave_the_row_in_view(page):
    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="Unfold").click()
    rows(page).last.click()
    expect(page.locator("#details")).to_be_in_viewport()
    expect(selected(page)).to_be_in_viewport(ratio=0.9)
    for label in page.locator(".label").all():
        name, time, whole = (each.bounding_box() for each in (label.locator(".name"), label.locator(".time"), label))
        assert name["width"] >= 48
        assert time["x"] + time["width"] <= whole["x"] + whole["width"]


def test_keys_scroll_the_page_and_the_details_which_start_at_their_top_and_hand_the_focus_back(page):
    page.keyboard.press("ArrowDown")
    page.wait_for_function("() => scrollY > 0 && scrollY < 200")
    expect(selected(page)).to_have_count(0)
    search(page, "resting")
    selected(page).click()
    page.locator("#details").focus()
    page.keyboard.press("End")
    page.wait_for_function(
        "() => details.scrollTop > 0 && details.scrollTop + details.clientHeight >= details.scrollHeight - 1"
    )
    rows(page).first.click()
    assert page.evaluate("details.scrollTop") == 0
    page.get_by_label("Close the details").click()
    expect(page.get_by_role("tree")).to_be_focused()


def test_a_legend_click_shows_its_spans(page):
    page.locator('[data-category="compute"]').click()
    expect(page.locator(".row.marked").first).to_be_in_viewport()


@in_chromium
def test_a_double_click_on_a_bar_at_the_right_zooms(page):
    search(page, "resting")
    row = page.locator('.row[aria-selected="true"]').bounding_box()
    page.mouse.dblclick(row["x"] + row["width"] - 60, row["y"] + 10)
    expect(page.locator(".corner span")).to_contain_text(" from ")
    expect(page.locator("#details")).to_be_hidden()


def test_the_theme_outlasts_a_reload(page):
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_groups_count_calls_phases_keep_their_order_and_steps_are_landmarks(show):
    sketch = traces.Sketch(seconds=100)
    for number, name in enumerate(("creating", "scheduling", "pulling")):
        sketch.add(sketch.root, name, 0, number * 5, {names.ROLE: names.PHASE})
    for number in range(40):
        fold = {names.COUNT: 75, names.TOTAL_S: 1.0}
        sketch.add(sketch.root, "select", 20 + number, 21 + number, fold, names.DB)
    for number in range(6):
        launch = sketch.add(sketch.root, f"launch {number}", 70 + number / 10, 70.1 + number / 10)
        sketch.add(launch, f"op {number}", 70 + number / 10, 70.05 + number / 10, {names.ROLE: names.STEP})
    page = show(sketch.trace())
    expect(rows(page)).to_contain_text(["creating", "scheduling", "pulling", "select", "op 0", "op 5"])
    expect(page.locator(".row", has_text="select").locator(".tag")).to_contain_text("3,000")


def test_the_table_of_steps_keeps_what_tells_them_apart(show):
    def sketched(seconds):
        sketch = traces.Sketch(seconds=seconds)
        sketch.add(sketch.root, "a step with a long name that ends in the word which matters: north", 0, seconds)
        return sketch.trace()

    a, b = sketched(1), sketched(5)
    page = show(report_of_comparison(a, b, diff(a, b)))
    page.set_viewport_size(PHONE)
    assert page.locator(".step td").first.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


@in_chromium
def test_a_jobs_history_marks_its_outlier_and_keeps_text_as_text(each_browser):
    runs = [summary(number, {"hot_code": 10.0} | ({"lock_wait": 30.0} if number == 3 else {})) for number in range(8)]
    for each in runs:
        each.job = HOSTILE
    page = new_page(each_browser, color_scheme="dark")
    page.set_content(report_of_history(judge(runs)))
    expect(page.locator("h1 .name")).to_have_text(HOSTILE)
    expect(page.locator(".trend .outlier")).to_have_count(1)
    expect(page.locator(".run").nth(4)).to_contain_text("Outlier, +30.0 s: mostly lock_wait")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 23)")
    page.close()


def test_no_more_than_a_spans_length_is_on_the_critical_path(page, run):
    rows(page).filter(has_text="resting").click()
    length = phrases.duration(next(span for span in run.spans if span.name == "resting").seconds)
    expect(page.locator("dt:text-is('On the critical path') + dd")).to_have_text(length)


def test_a_saving_leads_to_the_spans_of_the_run_that_had_the_cost(show, run, jobs):
    jobs.run("pass")
    comparison = diff(run, jobs.trace())
    page = show(report_of_comparison(run, jobs.trace(), comparison))
    assert comparison.findings and page.locator("[data-finding]").count() == len(comparison.findings)
