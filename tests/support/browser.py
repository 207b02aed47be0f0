"""Drives the Chromium on the PATH."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import needs

_NO_CALLS_HOME = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]


@contextmanager
def browser():
    program = shutil.which("chromium-browser") or shutil.which("google-chrome")
    program = shutil.which("chromium") or program or needs.program("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", *_NO_CALLS_HOME])
        try:
            yield chromium
        finally:
            chromium.close()


def new_page(chromium, **options):
    """`options` are those of Playwright's new_page, such as viewport and color_scheme."""
    page = chromium.new_page(**{"viewport": {"width": 1400, "height": 900}, **options})
    page.set_default_timeout(60_000)
    return page


@contextmanager
def browser_page(**options):
    with browser() as chromium:
        yield new_page(chromium, **options)
