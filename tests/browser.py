"""A real browser for tests of pages. Import the fixture: `from tests.browser import open_page`."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture
def open_page():
    """Return a function that opens an HTML file in Chromium and returns Playwright's page.

    It fails if the page needs another file, logs an error, or has a broken image.
    """
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)

        def open_file(path):
            page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
            requests, errors = [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.goto(path.as_uri(), timeout=120_000)
            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert errors == []
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            return page

        yield open_file
        browser.close()
