import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from handful import report

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def _lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="package")
def browser():
    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if (path := next(found, None)) is None:
        _lacking("chromium is not on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        _lacking("playwright is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def _watched(browser, path):
    """A page that must show no error, and ask for nothing but itself."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda it: it.type == "error" and faults.append(it.text))
        own = (path.as_uri(), "blob:", "data:")
        page.on("request", lambda it: it.url.startswith(own) or faults.append(it.url))
        page.goto(path.as_uri())
        assert not faults
        page.wait_for_selector("body[data-ready]")
        yield page
    assert not faults


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    with ExitStack() as pages:

        def opened(study, **about):
            path = tmp_path_factory.mktemp("page") / "report.html"
            report.write(study, path, **about)
            return pages.enter_context(_watched(browser, path))

        yield opened
