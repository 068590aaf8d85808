"""What the dashboard shows while the server is away, and once it is back."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.made import ids, publish, verdict
from tests.web.made_site import VIEWS
from tests.web.pages import shows, visit, warning
from tests.web.test_routes import events
from thresher.log import open_log
from thresher.settings import Settings


def make_data(folder, host):
    with open_log(Settings(data=Path(folder))) as log:
        publish(log, verdict(host))


def remove(folder):
    """Not by `rmtree`, which fails if SQLite deletes a journal first."""
    subprocess.run(["rm", "-rf", folder], check=True)


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


@pytest.mark.browser
def test_every_view_says_that_the_server_is_away_and_recovers(page, site):
    tabs = {view: page.context.new_page() for view in VIEWS}
    for tab in tabs.values():
        visit(tab, site, "api")
        shows(tab, '"openapi"')
    with site.stopped():
        for view, tab in tabs.items():
            visit(tab, site, view)
            expect(warning(tab)).to_contain_text("The server cannot be reached")
            shows(tab, "Waiting for the server")
    for view, tab in tabs.items():
        shows(tab, VIEWS[view])
        expect(warning(tab)).to_be_empty()


@pytest.mark.browser
def test_rows_never_stand_under_another_filter(page, site):
    visit(page, site, "verdicts?label=spam")
    shows(page, "-spot.com")
    with site.stopped():
        page.get_by_label("Label").select_option("normal")
        expect(warning(page)).to_contain_text("cannot be reached")
        expect(page.locator("tbody tr")).to_have_count(0)
    shows(page, "host000.example")
    expect(warning(page)).to_be_empty()


@pytest.mark.browser
def test_a_server_that_hangs_is_told_and_what_it_said_last_is_marked_as_old(page, site):
    visit(page, site, "live")
    expect(page.locator(".state")).to_be_visible()
    with site.frozen():
        expect(warning(page)).to_contain_text("The server is not answering. Trying again. What is shown is from")
        expect(page.locator(".state")).to_be_hidden()
    expect(warning(page)).to_be_empty()
    expect(page.locator(".state")).to_be_visible()


@pytest.mark.browser
def test_a_page_follows_the_data_directory_when_it_is_replaced(page, serve):
    make_data("data", "old.example")
    make_data("next", "new.example")
    visit(page, serve("--data", "data"), "live")
    shows(page, "old.example")
    remove("data")
    expect(warning(page)).to_contain_text("The data in data has been removed")
    assert not Path("data").exists(), "it would catch the directory that is moved here"
    Path("next").rename("data")
    shows(page, "new.example")
    expect(page.get_by_text("old.example")).to_have_count(0)
    expect(warning(page)).to_be_empty()


def test_the_next_answer_label_and_event_are_of_the_new_data(serve, thresher):
    make_data("data", "old.example")
    server = serve("--data", "data")
    with server.stream("GET", "/api/events") as stream:
        remove("data")
        make_data("data", "new.example")
        assert ids(server.get("/api/verdicts").json()["verdicts"]) == ["new.example"]
        assert next(events(stream.iter_lines(), "verdict"))[1]["id"] == "new.example"
    server.post("/api/labels", json={"id": "new.example", "label": "spam"})
    assert [each["label"] for each in thresher.json("verdicts", "--data", "data")] == ["spam"]


def test_the_server_makes_no_file_in_a_directory_that_is_being_removed(serve):
    """One would make `rm -r` fail. Many questions at once reach the threads that have not answered any yet."""
    make_data("data", "old.example")
    server = serve("--data", "data")
    time.sleep(0.6)  # nothing is being copied in
    asked = []
    with ThreadPoolExecutor(8) as clients:
        for path in sorted(files_in("data"), reverse=True):  # the view's first, and log.db after its journal
            path.unlink(missing_ok=True)
            asked += [clients.submit(server.get, "/api/status") for _ in range(4)]
            time.sleep(0.02)
    assert {answer.result().status_code for answer in asked} <= {200, 503}
    assert files_in("data") == []
