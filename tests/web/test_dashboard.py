"""Finding and reading: the views, their addresses, and Back."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from tests.made import publish, verdict
from tests.web.made_site import CAMPAIGN, HOSTILE, LONG_NAMES, ODD_ID, VIEWS
from tests.web.pages import assert_inert_and_fits_a_phone, click, shows, visit

pytestmark = pytest.mark.browser


def rows(page):
    return page.locator("tbody tr")


def chart(page, summary):
    return page.get_by_role("img", name=re.compile(summary))


def test_each_view_says_what_it_waits_for_on_empty_data(page, serve, tmp_path):
    server = serve("--data", "my data")
    command = f"--data '{tmp_path}/my data'"
    for link, texts in {
        "Live": ["Nothing here yet", command],
        "Verdicts": ["No verdicts yet", command],
        "Review": ["Nothing to review"],
        "Campaigns": ["No campaigns yet", command],
        "Trends": ["Nothing is rising"],
    }.items():
        visit(page, server, "no-such-view")
        page.get_by_role("link", name=link).click()
        for text in texts:
            shows(page, text)
        assert_inert_and_fits_a_phone(page)
    for view, text in {
        "explain?id=a.example": "No verdict",
        "campaign?id=none": "There is no campaign 'none'",
        "accounts?q=rain": "No account matches",
        "verdicts?label=ham": "This cannot be shown",
    }.items():
        visit(page, server, view)
        shows(page, text)


def test_every_view_keeps_text_as_text_fits_a_phone_and_is_as_it_was_left_after_back(page, site):
    for view, text in VIEWS.items():
        visit(page, site, view)
        shows(page, text)
        assert_inert_and_fits_a_phone(page)
        page.set_viewport_size({"width": 360, "height": 300})
        page.evaluate("scrollTo(0, 120)")
        page.get_by_role("link", name="API", exact=True).dispatch_event("click")
        shows(page, '"openapi"')
        assert page.evaluate("scrollY") == 0
        page.go_back()
        shows(page, text)
        assert (page.url, page.evaluate("scrollY")) == (f"{site.base_url}#/{view}", 120)


def test_back_and_a_reload_keep_the_place_in_a_long_list(page, site):
    visit(page, site, "verdicts?q=host")
    for count in (100, 150):
        click(page, "Show more")
        expect(rows(page)).to_have_count(count)
    link = page.get_by_role("link", name="host120.example")
    link.click()
    expect(page.locator("h1")).to_contain_text("host120.example")
    page.go_back()
    expect(link).to_be_focused()
    for _ in range(2):
        expect(rows(page)).to_have_count(150)
        expect(link).to_be_in_viewport()
        page.reload()
    page.get_by_label("Search").fill("host15")
    expect(rows(page)).to_have_count(10)
    assert page.url.endswith("#/verdicts?q=host15")


def test_a_search_puts_the_exact_host_first_and_in_its_own_script(page, site):
    visit(page, site, "verdicts")
    for text, first in {
        "https://t.co/abc": "t.co",
        "www.hub.example": "hub.example",
        "münchen": "stadt-münchen.example",
        "T.co:80": "t.co",
        "../a?b#c": ODD_ID,
    }.items():
        page.get_by_label("Search").fill(text)
        expect(page.locator("tbody a").first).to_have_text(first)
    page.locator("tbody a").click()
    expect(page.locator("h1 bdi")).to_have_text(ODD_ID)
    expect(page.locator(".about")).to_contain_text("automated (0.93)")
    assert_inert_and_fits_a_phone(page)


def test_a_phone_shows_long_names_whole(page, site):
    visit(page, site, "verdicts?q=a-very-long")
    expect(rows(page)).to_have_count(len(LONG_NAMES))
    assert_inert_and_fits_a_phone(page)
    assert page.locator("td.name").evaluate_all("cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)")


def test_a_hosts_page_shows_its_sections_and_says_that_it_has_more_neighbours(page, site):
    visit(page, site, "explain?id=hub.example")
    expect(page.get_by_role("row", name="12 pages")).to_contain_text([f"/{HOSTILE}/spam0.99"])
    shows(page, "Only 20 are shown")
    click(page, "Show more")
    expect(page.locator(".hosts li")).to_have_count(30)
    page.reload()
    expect(page.locator(".hosts li")).to_have_count(30)
    expect(page.get_by_text("are shown")).to_have_count(0)


def test_a_campaign_opens_on_its_accounts_and_an_account_on_its_campaigns(page, site):
    visit(page, site, "campaigns")
    page.locator("tbody a").first.click()
    expect(chart(page, "^60 accounts by")).to_be_visible()
    expect(page.locator("blockquote")).to_have_count(3)
    shows(page, "win.example/now")
    click(page, "Show more")
    page.get_by_role("link", name="bot0", exact=True).click()
    expect(page.locator("h1")).to_contain_text("bot0")
    page.get_by_role("link", name=HOSTILE[:20]).click()
    expect(page.locator("h1")).to_contain_text(f"Campaign {CAMPAIGN}")


def test_a_trend_opens_on_its_accounts(page, site):
    visit(page, site, "trends")
    page.get_by_role("link", name="40 accounts behind").first.click()
    shows(page, "40 accounts, 0 of them judged spam")
    expect(rows(page).first).to_contain_text("fan0")


def test_trends_show_a_campaign_only_with_spam(page, site):
    visit(page, site, "trends?include_spam=false")
    rising = page.locator("tbody").first
    expect(rising).to_contain_text(HOSTILE[:20])
    expect(rising).not_to_contain_text("#pills")
    shows(page, re.compile(r"The latest data is [\d,]+ days old"))
    expect(page.get_by_role("columnheader", name="Spam or automated").first).to_be_visible()
    page.get_by_label("With spam").check()
    expect(rising).to_contain_text("#pills")
    page.get_by_label("Query").fill("#eclipse")
    expect(chart(page, "^40 posts")).to_be_visible()
    page.locator(".cloud").get_by_role("link", name="tonight").click()
    expect(page.get_by_label("Query")).to_have_value('"tonight"')
    page.get_by_label("Up to (UTC)").fill("2023-11-14T22:03")  # the timeline ends there too
    expect(chart(page, "^19 posts")).to_be_visible()


def test_a_timeline_is_hourly_around_its_matches_and_shows_its_values(page, site):
    visit(page, site, "trends?q=flood")
    expect(chart(page, "^40 posts, most in the hour from 2023-11-11 22:00 UTC")).to_be_visible()
    assert page.locator(".scale span").count() == 5 and page.locator(".ticks span").count() >= 3
    expect(page.locator(".value")).to_have_text("5")
    page.get_by_text("Values").click()
    expect(page.get_by_role("row", name="2023-11-11 23:00 3 0")).to_be_visible()
    page.get_by_label("Query").fill("#pills")
    expect(chart(page, r"^0 posts\.$")).to_be_visible()
    expect(page.locator(".value")).to_have_count(0)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ("at=2023-11-12", ["--at", "2023-11-12"]),
        ("from=2023-11-13", ["--from", "2023-11-13"]),
        ("at=2023-11-11&window=1h30m", ["--at", "2023-11-11", "--window", "1h30m"]),
    ],
)
def test_the_address_means_what_the_command_line_does(page, site, thresher, values, options):
    total = thresher.json("trends", "flood", *options, "--data", site.data)[0]["count"]
    visit(page, site, f"trends?q=flood&{values}")
    expect(chart(page, f"^{total} posts")).to_be_visible()
    assert total < 40


def test_any_window_in_the_address_is_shown_and_obeyed(page, site):
    visit(page, site, "trends?window=3h")
    expect(page.get_by_label("Window")).to_have_value("3h")
    shows(page, "2023-11-14 19:1")
    page.get_by_label("Window").fill("soon")
    shows(page, "'soon' is not a length of time")


def test_trends_renew_themselves(page, serve, thresher):
    page.clock.install()
    visit(page, serve(), "trends?q=rain")
    shows(page, "No posts have been counted")
    posts = ({"id": str(n), "user": f"u{n}", "text": "rain", "time": time.time() - n} for n in range(9))
    thresher("ingest", "-", input="\n".join(map(json.dumps, posts)), env={"THRESHER_SPAM_PRIOR": "1e-9"})
    page.clock.fast_forward(10_000)
    expect(chart(page, "^9 posts")).to_be_visible()


def test_the_token_is_asked_for_once_and_opens_the_api_and_the_metrics_too(page, serve, log):
    publish(log, verdict("a.example"))
    visit(page, serve("--token", "sesame"), "verdicts")
    for token, outcome in {"wrong": "That token was refused", "sesame": "a.example"}.items():
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        shows(page, outcome)
    page.reload()
    for link, text in {"API": "/api/verdicts", "Metrics": "thresher_verdicts"}.items():
        page.get_by_role("link", name=link).click()
        shows(page, text)


@pytest.mark.parametrize("view", VIEWS)
def test_no_width_cuts_off_a_table_or_squeezes_the_rising_terms(page, site, view):
    visit(page, site, view)
    shows(page, VIEWS[view])
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    for width in (320, 360, 500, 660, 700, 800, 960, 980, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        excess = page.locator(".card:has(table)").evaluate_all("all => all.map(c => c.scrollWidth - c.clientWidth)")
        terms = page.locator("td.term").evaluate_all("all => all.map(cell => cell.clientWidth)")
        assert not any(excess), width
        assert all(each >= 150 for each in terms), width
