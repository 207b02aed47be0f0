"""Whether the HTML report stays smooth as a run grows: python -m benchmarks.report [SPANS]

Each action is repeated for 120 frames in headless Chromium with no GPU. A frame's cost is the CPU time of the page's
main thread: script, layout and paint. At 60 frames a second there are 16.7 ms for it.
"""

import sys
import tempfile
import time
from pathlib import Path

from jobtrace.analysis.explain import explain
from jobtrace.render.report import report_of_run
from tests.support import traces
from tests.support.browser import browser, new_page

FRAMES = 120
SMALL = 1_000
MAX_RATIO = 2
PRESS = "(key) => document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
# Each is the body of a function of `frame`, `scroller`, `search` and `press`.
MOVING = {
    "scroll": "scroller.scrollTop = (frame * 997) % (scroller.scrollHeight - scroller.clientHeight)",
    "zoom": "press(frame % 20 < 10 ? '+' : '-')",
    "arrow keys": "press('ArrowDown')",
}
RESHAPING = {
    "fold or unfold all": "press(frame % 2 ? 'e' : 'f')",
    "search": "search.value = 'l ' + frame; search.dispatchEvent(new Event('input'))",
}


def frame_cost_ms(page, action):
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_s():
        return next(m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime")

    before = cpu_s()
    page.evaluate(f"""async () => {{
        const [scroller, search, press] = [document.querySelector(".scroller"), byId("search"), {PRESS}];
        for (let frame = 0; frame < {FRAMES}; frame++) {{ {action}; await new Promise(requestAnimationFrame); }}
    }}""")
    return (cpu_s() - before) * 1000 / FRAMES


def measure(chromium, trace, path):
    explanation = explain(trace)
    began = time.process_time()
    path.write_text(report_of_run(trace, explanation), "utf-8")
    figures = {"write, s of CPU": time.process_time() - began, "file, MB": path.stat().st_size / 1e6}
    page = new_page(chromium)
    began = time.monotonic()
    page.goto(path.as_uri())
    page.get_by_role("treeitem").first.wait_for()
    figures["open, s"] = time.monotonic() - began
    page.keyboard.press("e")
    page.keyboard.press("Home")
    figures |= {f"{name}, ms": frame_cost_ms(page, action) for name, action in (MOVING | RESHAPING).items()}
    page.close()
    return figures


def main():
    spans = int(sys.argv[1]) if sys.argv[1:] else 100_000
    shapes = {f"{SMALL:,}": traces.wide(SMALL), f"{spans:,}": traces.wide(spans), "10,000 deep": traces.deep(10_000)}
    with tempfile.TemporaryDirectory() as folder, browser() as chromium:
        results = [measure(chromium, trace, Path(folder, "report.html")) for trace in shapes.values()]
    small, large, _ = results
    print(f"{'spans':24}" + "".join(f"{name:>13}" for name in [*shapes, "large/small"]))
    for name in small:
        print(f"{name:24}" + "".join(f"{run[name]:13.2f}" for run in results) + f"{large[name] / small[name]:12.1f}x")
    if any(large[f"{name}, ms"] > MAX_RATIO * small[f"{name}, ms"] for name in MOVING):
        sys.exit(f"moving about the large run costs more than {MAX_RATIO} times what it does in the small one")


if __name__ == "__main__":
    main()
