import os
import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from tests.conftest import Thresher
from tests.web import made_site
from tests.web.serving import Server


@pytest.fixture
def serve(thresher):
    """Starts `thresher serve` on the test's own data, and gives a client of it."""
    with ExitStack() as servers:
        yield lambda *arguments, env=None: servers.enter_context(Server(thresher, *arguments, env=env))


@contextmanager
def commands():
    thresher = Thresher()
    try:
        yield thresher
    finally:
        for process in thresher.started:
            with process:
                process.kill()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One server on data that fills every view. Its tests change no data."""
    data = tmp_path_factory.mktemp("site") / "data"
    with commands() as thresher:
        made_site.fill(data, thresher)
        with Server(thresher, "--data", data) as server:
            server.data = data
            yield server


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]) as opened,
    ):
        yield opened


@pytest.fixture
def new_page(browser, serve):
    """Opens a tab with its own storage. The test fails on a dialog, an error, a policy breach or an outside request."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_tab(**options):
        tab = contexts.enter_context(browser.new_context(**options)).new_page()
        tab.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), refuse)
        tab.on("dialog", faults.append)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: re.search("Security Policy|Trusted", message.text) and faults.append(message))
        return tab

    with ExitStack() as contexts:
        yield open_tab
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
