import os
import shutil

import httpx
import pytest

from tests.web.address import address_of


@pytest.fixture
def serve(thresher):
    """Starts `thresher serve` on a free loopback port, and gives a client of it."""
    clients = []

    def start(*arguments, env=None):
        process = thresher.start("serve", "--port", 0, *arguments, env=env)
        clients.append(httpx.Client(base_url=address_of(process), timeout=120))
        clients[-1].process = process
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=90_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]) as opened,
    ):
        yield opened
