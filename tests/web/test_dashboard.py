import json
import random
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.made import publish, verdict
from tests.waiting import wait_for
from tests.web_server import Web, html, words

pytestmark = pytest.mark.browser

HOSTILE = "<img src=x onerror=document.title=1></title><script>document.title=1</script>\u202e"
ESCAPED = HOSTILE.replace("<", "&lt;")


@pytest.fixture
def page(browser, serve):
    """A tab that closes before the server, and fails the test on a dialog, a policy breach or an outside request."""
    faults = []

    def stay_on_loopback(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with browser.new_context() as context:
        tab = context.new_page()
        tab.route("**", stay_on_loopback)
        tab.on("dialog", faults.append)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: re.search("Security Policy|Trusted", message.text) and faults.append(message))
        yield tab
    assert faults == []


def visit(page, client, view=""):
    page.goto(f"{client.base_url}#/{view}")


def assert_inert_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator("main :is(img, script)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def manual_labels(client):
    return {v["id"]: v["label"] for v in client.get("/api/verdicts?stage=manual").json()["verdicts"]}


def test_each_view_says_what_it_waits_for_on_empty_data(page, serve):
    client = serve()
    for link, text in {
        "Live": "Nothing here yet",
        "Verdicts": "No verdicts yet",
        "Review": "Nothing to review",
        "Trends": "Nothing is rising",
    }.items():
        visit(page, client, "no-such-view")
        page.get_by_role("link", name=link).click()
        expect(page.get_by_role("heading", name=text)).to_be_visible()
        assert_inert_and_fits_a_phone(page)


def test_a_key_press_parks_a_host_of_the_running_crawl(page, serve, thresher):
    def endless(host, path):
        text = html(words(path), *(f"/{words(f'{path}{n}', 1)}" for n in range(4)))
        return None if "." in path else f"<title>{ESCAPED}</title>{text}"

    client = serve()
    visit(page, client, "live")
    with Web() as web:
        web.hosts |= {"hostile.test": endless, "steady.test": endless}
        client.post("/api/labels", json={"id": "steady.test", "label": "normal"})
        seeds, proxy = ("http://hostile.test/", "http://steady.test/"), {"http_proxy": web.address}
        crawl = thresher.start(
            "crawl", *seeds, "--delay=0.05", "--max-pages=0", env=proxy | {"THRESHER_SPAM_PRIOR": "1e-9"}
        )
        expect(page.get_by_text("Crawling")).to_be_visible()
        page.get_by_role("link", name="hostile.test").dispatch_event("click")
        expect(page.locator("blockquote").first).to_contain_text(HOSTILE[:-1])
        assert_inert_and_fits_a_phone(page)

        visit(page, client, "review")
        expect(page.get_by_role("button", name="Spam")).to_be_enabled()
        page.keyboard.press("s")
        expect(page.get_by_text("hostile.test is labelled spam")).to_be_visible()
        visit(page, client, "live")
        expect(page.locator("dt:text('Hosts parked') + dd")).to_have_text("1")
        expect(page.locator("dt:text('Fetches saved') + dd")).not_to_have_text("0")
        parked, steady = len(web.paths("hostile.test")), len(web.paths("steady.test"))
        wait_for(lambda: len(web.paths("steady.test")) > steady + 10)
        assert len(web.paths("hostile.test")) <= parked + 1
        assert_inert_and_fits_a_phone(page)
        crawl.kill()
        web.shutdown()


def test_review_can_skip_and_undo_and_ignores_the_browsers_own_keys(page, serve, log):
    publish(log, *(verdict(f"{name}.example", score=score) for name, score in zip("abc", (0.5, 0.4, 0.3), strict=True)))
    visit(page, client := serve(), "review")
    for name, key in [("a", "Control+n"), ("a", "n"), ("b", "s"), ("c", "u"), ("b", "k"), ("c", "s")]:
        expect(page.locator(".subject")).to_contain_text(f"{name}.example")
        page.keyboard.press(key)
    expect(page.get_by_text("c.example is labelled spam")).to_be_visible()
    assert manual_labels(client) == {"a.example": "normal", "c.example": "spam"}


def test_a_label_that_was_not_saved_is_told(page, serve, log):
    publish(log, verdict("a.example"))
    visit(page, serve(), "review")
    expect(page.get_by_role("button", name="Spam")).to_be_enabled()
    page.route("**/api/labels", lambda route: route.abort())
    page.keyboard.press("s")
    expect(page.get_by_role("alert")).to_contain_text("a.example was not saved")


def test_verdicts_are_searched_paged_opened_and_labelled(page, serve, log):
    odd = f"../a?b#c&{HOSTILE}{'x' * 200}"
    publish(log, *(verdict(f"host{i}.example") for i in range(60)))
    publish(log, verdict(odd, "spam", kind="user", reasons=[HOSTILE]), terms={HOSTILE: 1.0}, samples=[HOSTILE])
    visit(page, client := serve(), "verdicts")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("tbody tr")).to_have_count(61)
    assert_inert_and_fits_a_phone(page)
    page.get_by_label("Search").fill("host5")
    expect(page.locator("tbody tr")).to_have_count(11)
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(11)

    page.get_by_label("Search").fill("")
    page.get_by_label("Label").select_option("spam")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody a").click()
    expect(page.locator("h1 bdi")).to_have_text(odd)
    assert_inert_and_fits_a_phone(page)
    page.get_by_role("button", name="Label normal").click()
    expect(page.get_by_role("button", name="Clear label")).to_be_visible()
    assert manual_labels(client) == {odd: "normal"}


def test_trends_show_a_campaign_only_with_spam(page, serve, thresher):
    chance, end = random.Random(3), 1_700_000_000
    posts = [(f"u{chance.randrange(400)}", words(n, 5), end - 40 * n) for n in range(3000)]
    posts += [(f"fan{n}", f"#eclipse tonight {HOSTILE} {words(-n, 3)}", end - 30 * n) for n in range(40)]
    posts += [(f"bot{n}", "#pills", end - 30 * n) for n in range(30)]
    records = ({"id": str(n), "user": u, "text": text, "time": time} for n, (u, text, time) in enumerate(posts))
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, sorted(records, key=lambda post: post["time"]))))
    Path("labels.csv").write_text("id,label\n" + "".join(f"bot{n},spam\n" for n in range(30)))
    thresher("ingest", "posts.jsonl", env={"THRESHER_SPAM_PRIOR": "1e-9"})
    thresher("label", "--file", "labels.csv")

    visit(page, serve(), "trends")
    expect(page.locator("tbody")).to_contain_text(HOSTILE[:20])
    expect(page.locator("tbody")).not_to_contain_text("#pills")
    page.get_by_label("With spam").check()
    expect(page.locator("tbody")).to_contain_text("#pills")
    page.get_by_label("Query").fill("#eclipse")
    expect(page.get_by_role("img", name=re.compile("^40 posts"))).to_be_visible()
    assert_inert_and_fits_a_phone(page)
    page.locator(".cloud").get_by_role("link", name="tonight").click()
    expect(page.get_by_label("Query")).to_have_value('"tonight"')
    page.get_by_label("Up to (UTC)").fill("2023-11-14T22:03")  # the timeline ends there too
    expect(page.get_by_role("img", name=re.compile("^19 posts"))).to_be_visible()


def test_the_token_is_asked_for_once(page, serve):
    visit(page, serve("--token", "sesame"), "verdicts")
    for token, outcome in {"wrong": "That token was refused", "sesame": "No verdicts yet"}.items():
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    page.reload()
    expect(page.get_by_text("No verdicts yet")).to_be_visible()
