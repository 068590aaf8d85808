"""Labels from the dashboard: on a page and in the review queue, by one moderator and by two."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.made import publish, verdict
from tests.waiting import wait_for
from tests.waves import Flow, wave
from tests.web.made_site import HOSTILE
from tests.web.pages import assert_inert_and_fits_a_phone, click, shows, visit, warning
from tests.web_server import Web, html, words

pytestmark = pytest.mark.browser


@pytest.fixture
def server(serve, log):
    """With the hosts a.example to f.example in the review queue, in that order."""
    publish(log, *(verdict(f"{name}.example", score=0.5 - n / 20) for n, name in enumerate("abcdef")))
    return serve()


def offers(page, name):
    expect(page.locator(".subject")).to_contain_text(f"{name}.example")
    expect(page.get_by_role("button", name="Spam", exact=True)).to_be_enabled()


def review(page, *steps):
    """Each step is the host that is on screen and the key to press, such as "a s"."""
    for name, key in map(str.split, steps):
        offers(page, name)
        page.keyboard.press(key)


def ends_with_labels(server, **labels):
    wait_for(lambda: server.manual_labels() == {f"{name}.example": label for name, label in labels.items()})


def sign_in(page, server, name, view):
    visit(page, server, view)
    page.get_by_label("Your name").fill(name)
    page.locator("main").focus()


def ingest_pages(thresher, host):
    pages = ({"url": f"http://{host}/{n}", "text": words(n)} for n in range(10))
    thresher("ingest", "-", input="\n".join(map(json.dumps, pages)))


def test_a_key_press_parks_a_host_of_the_running_crawl_and_an_undo_releases_it(page, serve, thresher):
    def endless(host, path):
        text = html(words(path), *(f"/{words(f'{path}{n}', 1)}" for n in range(4)))
        return None if "." in path else f"<title>{HOSTILE.replace('<', '&lt;')}</title>{text}"

    server = serve()
    visit(page, server, "live")
    with Web() as web:
        web.hosts |= {"hostile.test": endless, "steady.test": endless}
        server.post("/api/labels", json={"id": "steady.test", "label": "normal"})
        env = {"http_proxy": web.address, "THRESHER_SPAM_PRIOR": "1e-9"}
        seeds = ("http://hostile.test/", "http://steady.test/")
        crawl = thresher.start("crawl", *seeds, "--delay=0.05", "--max-pages=0", env=env)
        expect(page.get_by_text("Crawling")).to_be_visible()
        page.get_by_role("link", name="hostile.test").dispatch_event("click")
        expect(page.locator("blockquote").first).to_contain_text(HOSTILE[:-1])
        assert_inert_and_fits_a_phone(page)

        visit(page, server, "review")
        expect(page.get_by_role("button", name="Spam")).to_be_enabled()
        page.keyboard.press("s")
        shows(page, "hostile.test is labelled spam")
        visit(page, server, "live")
        expect(page.locator("dt:text('Hosts parked') + dd")).to_have_text("1")
        expect(page.locator("dt:text('Fetches saved') + dd")).not_to_have_text("0")
        parked = len(web.paths("hostile.test"))
        steady = len(web.paths("steady.test"))
        wait_for(lambda: len(web.paths("steady.test")) > steady + 10)
        assert len(web.paths("hostile.test")) <= parked + 1
        assert_inert_and_fits_a_phone(page)

        visit(page, server, "review")
        click(page, "Undo")
        wait_for(lambda: len(web.paths("hostile.test")) > parked + 3)
        crawl.kill()
        web.shutdown()


def test_on_kafka_a_label_and_its_undo_are_known_at_once_and_obeyed_once_processed(kafka, page, serve, thresher):
    ingest_pages(thresher, "a.example")
    thresher("process", "--drain")
    server = serve()
    visit(page, server, "review")
    review(page, "a s")
    shows(page, "a.example is labelled spam")
    assert server.get("/api/review").json() == []
    visit(page, server, "explain?id=a.example")
    shows(page, "The verdict follows once a processor has read it")
    thresher.start("process")
    shows(page, "labelled spam by a person")
    click(page, "Label normal")
    shows(page, "labelled normal by a person")
    click(page, "Undo")
    shows(page, "labelled spam by a person")
    visit(page, server, "review")
    click(page, "Undo")
    ends_with_labels(server)


def test_review_can_skip_and_undo_and_ignores_the_browsers_own_keys(page, server):
    visit(page, server, "review")
    review(page, "a Control+n", "a n", "b s", "c u", "b k", "c s")
    shows(page, "c.example is labelled spam")
    assert server.manual_labels() == {"a.example": "normal", "c.example": "spam"}


def test_two_quick_undos_go_back_two_and_the_next_key_acts_on_what_is_shown(page, server):
    visit(page, server, "review")
    review(page, "a s", "b s", "c s", "d u")
    page.keyboard.press("u")
    review(page, "b n", "c k")
    offers(page, "d")
    ends_with_labels(server, a="spam", b="normal")


def test_a_double_tap_or_press_labels_one(new_page, server):
    page = new_page(has_touch=True)
    visit(page, server, "review")
    offers(page, "a")
    spam = page.get_by_role("button", name="Spam")
    spam.tap()
    offers(page, "b")
    spam.dispatch_event("click", {"detail": 2})  # the second tap, which came after the next item
    page.evaluate(
        "for (const key of 'nn') document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    offers(page, "c")
    ends_with_labels(server, a="spam", b="normal")


def test_a_reload_loses_neither_unsent_labels_nor_the_place(page, server):
    visit(page, server, "review")
    page.route("**/api/labels", lambda route: route.abort())
    review(page, "a s", "b n", "c s", "d n", "e s")
    expect(warning(page)).to_contain_text("d.example, e.example was not saved yet")
    page.reload()
    expect(warning(page)).to_contain_text("a.example, b.example")
    page.unroute("**/api/labels")
    review(page, "f u")
    offers(page, "e")
    ends_with_labels(server, a="spam", b="normal", c="spam", d="normal")
    expect(warning(page)).to_be_empty()


def test_a_label_during_an_outage_is_kept_and_so_is_the_next_item(page, server):
    visit(page, server, "review")
    offers(page, "a")
    with server.stopped():
        page.keyboard.press("s")
        expect(warning(page)).to_contain_text("a.example was not saved yet")
        page.keyboard.press("s")
    offers(page, "b")
    ends_with_labels(server, a="spam")
    expect(warning(page)).to_be_empty()


def test_skipped_items_are_counted_and_can_be_taken_again(page, server):
    visit(page, server, "review")
    review(page, *(f"{name} k" for name in "abcdef"))
    shows(page, "You skipped 6 items")
    click(page, "Review the skipped")
    offers(page, "a")


def test_two_moderators_are_offered_different_items_and_neither_overrules_unasked(new_page, server):
    ann = new_page()
    bo = new_page()
    sign_in(ann, server, "ann", "review")
    offers(ann, "a")
    sign_in(bo, server, HOSTILE, "review")
    offers(bo, "b")
    visit(bo, server, "explain?id=a.example")
    bo.get_by_label("Note").fill("a shop")
    review(ann, "a s")
    shows(ann, "a.example is labelled spam")

    click(bo, "Label normal")
    expect(warning(bo)).to_contain_text("was not saved: a.example was labelled spam by ann")
    assert server.manual_labels() == {"a.example": "spam"}
    click(bo, "Overrule with normal")
    shows(bo, "labelled normal by a person: a shop")

    ann.keyboard.press("u")
    expect(warning(ann)).to_contain_text(f"has changed since: labelled normal by {HOSTILE}")
    assert_inert_and_fits_a_phone(ann)
    click(ann, "Leave it")
    expect(warning(ann)).to_be_empty()

    click(bo, "Undo")
    expect(bo.locator(".given")).to_contain_text("labelled spam by ann")
    assert server.manual_labels() == {"a.example": "spam"}
    bo.get_by_text("Label history").click()
    expect(bo.locator(".history li")).to_contain_text(["This undid", "This replaced: labelled spam by ann", "by ann"])
    assert_inert_and_fits_a_phone(bo)


def test_a_page_says_which_label_holds_keeps_its_note_and_charts_it_apart(page, serve, thresher):
    ingest_pages(thresher, "shop.a.example")
    server = serve()
    score = server.get("/api/explain?id=shop.a.example").json()["score"]
    visit(page, server, "explain?id=shop.a.example")
    page.get_by_label("Note").fill("a farm")
    page.get_by_label("Whole domain").check()
    click(page, "Label spam")
    shows(page, "The whole domain a.example was labelled spam by guest-")
    expect(page.locator(".value").last).to_have_text(f"{score:.2f}")
    expect(page.locator(".legend li")).to_have_text(["the model's score", "labelled spam"])
    expect(page.locator(".flag.spam")).to_have_count(1)

    page.reload()
    page.get_by_label("Note").fill("a shop")
    click(page, "Label normal")
    shows(page, "labelled normal by a person: a shop")
    shows(page, "The host's own label outranks this one")
    page.get_by_role("button", name="Clear label", exact=True).click()
    shows(page, "labelled spam by a person: a farm")
    click(page, "Clear label")
    expect(page.locator(".odds")).to_have_text(re.compile(f"{score:.2f}spam score"))
    assert server.manual_labels() == {}


def test_one_key_labels_a_campaign_with_its_accounts_and_an_undo_frees_them(page, serve, thresher):
    text = "Join our big lantern walk by the old harbour on Friday and bring all your friends https://walk.example/join"
    posts = ({"id": str(n), "user": f"walker{n}", "text": text, "time": 1_700_000_000 + n} for n in range(40))
    thresher("ingest", "-", input="\n".join(map(json.dumps, posts)))
    server = serve()
    visit(page, server, "campaigns")
    page.locator("tbody a").click()
    page.get_by_label("Note").press_sequentially("sn")
    page.locator("main").focus()
    page.keyboard.press("s")
    expect(page.locator(".given")).to_contain_text(re.compile(r"labelled spam by guest-.* UTC: sn"))
    wait_for(lambda: list(server.manual_labels().values()) == ["spam"] * 40)
    click(page, "Undo")
    ends_with_labels(server)


def test_a_section_is_labelled_and_undone_apart_from_its_host(page, serve, thresher):
    ingest_pages(thresher, "a.example")
    server = serve()
    server.post("/api/labels", json={"id": "a.example", "section": "/blog/", "label": "spam", "by": "ann"})
    visit(page, server, "explain?id=a.example")
    shows(page, "The section /blog/ was labelled spam by ann")
    page.get_by_role("combobox").select_option("/blog/")
    click(page, "Label normal")
    expect(page.get_by_role("row", name="/blog/ normal")).to_be_visible()
    assert_inert_and_fits_a_phone(page)
    click(page, "Undo")
    expect(page.get_by_role("row", name="/blog/ spam")).to_be_visible()
    assert server.manual_labels() == {}
    assert server.post("/api/labels", json={"id": "a.example", "section": "/", "label": "spam"}).status_code == 400


def test_keys_in_the_kind_list_only_filter_and_after_a_pointer_they_label(page, server, log):
    publish(log, verdict("user.example", score=0.1, kind="user"))
    visit(page, server, "review")
    offers(page, "a")
    kinds = page.get_by_label("Kind")
    kinds.focus()
    for key, name in [("u", "user"), ("s", "user"), ("Home", "user"), ("ArrowDown", "a"), ("ArrowDown", "user")]:
        page.keyboard.press(key)
        offers(page, name)
        assert kinds.evaluate("list => list === document.activeElement")
    kinds.dispatch_event("pointerdown")
    kinds.select_option("host")
    review(page, "a n")
    ends_with_labels(server, a="normal")


@pytest.mark.parametrize("view", ["review", "explain?kind=user&id=gone.example"])
def test_a_stale_screen_does_not_bring_back_a_forgotten_user(page, serve, thresher, view):
    posts = ({"id": str(n), "user": "gone.example", "text": words(n)} for n in range(5))
    thresher("ingest", "-", input="\n".join(map(json.dumps, posts)))
    server = serve()
    visit(page, server, view)
    shows(page, "Sample text")
    page.route("**/api/explain?*", lambda route: route.abort())
    thresher("forget", "user:gone.example")
    click(page, "Spam")
    expect(warning(page)).to_contain_text("was not saved: gone.example has no verdict")
    expect(warning(page).get_by_role("button")).to_have_text(["Leave it"])
    assert server.manual_labels() == {}


def histories(server, id):
    targets = server.get("/api/labels", params={"id": id}).json()["targets"]
    return [[(change["label"], change["note"]) for change in target["history"]] for target in targets]


def test_a_click_takes_neither_anothers_note_nor_the_whole_domain(page, server):
    server.post("/api/labels", json={"id": "a.example", "label": "spam", "note": "a scam", "by": "ann"})
    server.post("/api/labels", json={"id": "b.example", "label": "spam", "note": "a farm", "domain": True})
    for host in ("a.example", "b.example"):
        visit(page, server, f"explain?id={host}")
        expect(page.locator("h1")).to_contain_text(host)
        click(page, "Label normal")
        expect(page.locator(".given").first).to_contain_text("labelled normal")
    assert histories(server, "a.example") == [[("spam", "a scam"), ("normal", "")], []]
    assert histories(server, "b.example") == [[("normal", "")], [("spam", "a farm")]]


@pytest.mark.parametrize("held_up", ["**/api/labels", "**/api/labels?*", "nothing"])
def test_a_repeat_of_a_label_that_is_on_its_way_or_in_force_is_ignored(page, serve, view, held_up):
    Flow(view).run(wave("w", 7))
    server = serve()
    id = server.get("/api/campaigns").json()["campaigns"][0]["id"]
    visit(page, server, f"campaign?id={id}")
    shows(page, "Growth")
    page.route(held_up, lambda route: route.abort())
    page.keyboard.press("s")
    expect(page.locator("#alert p, .given")).to_have_count(1)
    page.keyboard.press("s")
    page.keyboard.press("n")
    page.keyboard.press("s")
    page.get_by_label("Note").fill("a lure")
    click(page, "Label spam")
    page.unroute(held_up)
    expect(page.locator(".given")).to_contain_text("a lure")
    assert histories(server, f"campaign:{id}") == [[("spam", ""), ("normal", ""), ("spam", ""), ("spam", "a lure")]]


def test_the_focus_stays_on_undo_and_never_moves_to_the_undo_of_another_label(page, server):
    for fields in ({"label": "spam", "domain": True}, {"label": "spam"}, {"label": "normal"}):
        server.post("/api/labels", json={"id": "a.example"} | fields)
    visit(page, server, "explain?id=a.example")
    undo = page.get_by_role("button", name="Undo").first
    undo.focus()
    page.keyboard.down("Enter")
    expect(page.locator(".given").first).to_contain_text("It was labelled spam")
    assert undo.evaluate("button => button === document.activeElement")
    page.keyboard.down("Enter")  # it is still held
    page.keyboard.up("Enter")
    page.wait_for_timeout(500)
    expect(page.locator(".given")).to_have_count(2)
    page.keyboard.press("Enter")
    expect(page.locator(".given")).to_have_count(1)
    expect(page.locator(".card:has(.given)")).to_be_focused()
