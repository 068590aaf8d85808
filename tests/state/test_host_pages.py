import random

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from tests.hosts import WORDS, counted, site
from thresher.records.pages import ParsedPage
from thresher.state.folders import MOST_FOLDERS, MemoryStorage
from thresher.state.host_pages import HostPages, Outcome, seen_key
from thresher.text.page import parse_html

HONEST = site("a.test", WORDS["normal"])


def opened(pages, store=None):
    """Saved and opened again after each page."""
    store = MemoryStorage() if store is None else store
    for page in pages:
        host = HostPages.open(store, "a.test")
        host.add(page)
        host.save()
    return HostPages.open(store, "a.test")


def revisited(pages, visit, more=""):
    return [replace(page, visit=visit, text=page.text + more) for page in pages]


def test_revisits_change_nothing_even_with_a_clock_on_the_page():
    later = revisited(HONEST, 1) + revisited(HONEST, 2, " 12:01") + revisited(HONEST, 3, " 12:02")
    assert opened(HONEST + later).whole.to_bytes() == counted(HONEST).to_bytes()


def test_a_front_page_that_is_new_each_day_is_not_counted_again():
    days = [ParsedPage(HONEST[0].url, " ".join(f"d{day}w{n}" for n in range(99)), visit=day) for day in range(1, 9)]
    assert opened(HONEST + days).whole.to_bytes() == counted(HONEST).to_bytes()


def test_a_rewritten_site_is_counted_as_if_it_were_new():
    rewritten = site("a.test", WORDS["spam"] + " " + " ".join(f"offer{n}" for n in range(40)))
    assert opened(HONEST + revisited(rewritten, 1)).whole.to_bytes() == counted(rewritten).to_bytes()


def test_one_page_under_many_urls_counts_once_and_copied_text_under_other_titles_each_time():
    copies = [replace(HONEST[0], url=f"http://a.test/copy{n}") for n in range(9)]
    assert (opened(copies).whole.pages, opened(copies).passed_over) == (1, {"copy": 8})
    assert opened(replace(page, title=f"Town {n}") for n, page in enumerate(copies)).whole.pages == 9


def test_a_challenge_in_unknown_words_counts_once_whatever_its_request_id():
    html = "<p>Hinkriði, við staðfestum vafrann þinn áður en haldið er áfram. 9f3a{:08x}<script></script>"
    assert opened(parse_html(f"http://a.test/{n}", html.format(n)) for n in range(9)).whole.pages == 1


def test_a_page_counts_once_its_challenge_has_gone():
    host = opened([replace(HONEST[0], text="Checking your browser")] * 2)
    assert (host.whole.pages, host.passed_over) == (0, {"bot challenge": 1})
    assert host.add(HONEST[0]) is Outcome.COUNTED


def test_a_host_that_the_first_release_revisited_starts_again_at_its_next_visit():
    store = MemoryStorage({b"a:a.test": counted(HONEST * 2).to_bytes()})
    store |= {seen_key("a.test", page.url): b"" for page in HONEST}
    assert opened(revisited(HONEST, 2), store).whole.to_bytes() == counted(HONEST).to_bytes()


def test_any_number_of_folders_takes_bounded_room_and_adds_up_to_the_host():
    store = MemoryStorage()
    host = opened((ParsedPage(f"http://a.test/u{n % 7}/f{n}/x", f"words of {n}") for n in range(99 + 200)), store)
    assert sum(key.startswith(b"f:") and value is not None for key, value in store.items()) == MOST_FOLDERS
    assert host.folders.sum_of(host.folders.pages).pages == host.whole.pages == 299
    assert host.folders.pages_in(host.folders.under("/u0/")) == 43


def test_the_folders_of_a_host_hold_its_counts():
    pages = [replace(page, url=f"http://a.test/f{n % 3}/{n}") for n, page in enumerate(HONEST)]
    host = opened(pages)
    summed = host.folders.sum_of(host.folders.pages)
    assert summed.terms.to_bytes() == host.whole.terms.to_bytes()
    np.testing.assert_allclose(summed.moments, host.whole.moments)


def in_folder(folder, words, count=10):
    made = site(folder, words, count)
    return [replace(page, url=f"http://a.test/{folder}/{n}.html") for n, page in enumerate(made)]


def gone(pages, visit=1):
    return [ParsedPage(page.url, "", status=404, visit=visit) for page in pages]


DEALS = in_folder("deals", WORDS["spam"])
CLEANED = in_folder("deals", WORDS["normal"] + " " + " ".join(f"plant{n}" for n in range(40)))
OTHER_SPAM = in_folder("deals", " ".join(f"offer{n}" for n in range(60)))


def test_a_folder_is_dropped_once_most_of_its_pages_are_gone_however_often_each_is_met():
    half = HONEST + DEALS + gone(DEALS[:5]) + gone(DEALS[:5], 2)
    assert opened(half).folders.pages == {"/": 6, "/deals/": 10}
    host = opened(half + gone(DEALS[5:6]))
    assert host.folders.pages == {"/": 6}
    assert host.whole.terms.to_bytes() == counted(HONEST).terms.to_bytes()


def test_a_page_that_comes_back_is_not_gone_and_counts_once():
    flickering = [visit for page in DEALS for visit in (*gone([page]), *revisited([page], 2))]
    assert opened(DEALS + flickering).whole.to_bytes() == counted(DEALS).to_bytes()
    assert opened(DEALS + gone(DEALS) + revisited(DEALS, 2)).whole.to_bytes() == counted(DEALS).to_bytes()


def test_an_older_record_does_not_bring_back_a_page_that_is_gone():
    assert opened(DEALS + gone(DEALS) + DEALS).whole.pages == 0


def test_a_rewritten_folder_is_counted_anew_and_only_once():
    host = opened(HONEST + DEALS + revisited(CLEANED, 1) + revisited(HONEST + CLEANED, 2))
    assert host.folders.pages == {"/": 6, "/deals/": 10}
    assert host.whole.terms.to_bytes() == counted(HONEST + CLEANED).terms.to_bytes()


def test_pages_that_are_rewritten_and_then_gone_leave_nothing():
    assert opened(HONEST + DEALS + revisited(OTHER_SPAM[:4], 1) + gone(DEALS, 2)).folders.pages == {"/": 6}


def test_copies_that_are_gone_take_no_counts_with_them():
    copies = [replace(HONEST[0], url=f"http://a.test/copy{n}") for n in range(9)]
    assert opened(HONEST + copies + gone(copies)).whole.to_bytes() == counted(HONEST).to_bytes()


def test_a_passing_fault_outdates_no_page():
    challenged = [replace(page, text="Checking your browser", visit=1) for page in DEALS]
    assert opened(DEALS + challenged).whole.to_bytes() == counted(DEALS).to_bytes()


def test_counts_that_were_stored_without_editions_are_renewed_too():
    store = MemoryStorage()
    opened(HONEST + DEALS, store)
    for key, value in store.items():
        if fields := {b"h:": 4, b"p:": 3}.get(key[:2]):
            store[key] = msgpack.encode(msgpack.decode(value)[:fields])
    assert opened(gone(DEALS), store).folders.pages == {"/": 6}


def test_any_visits_keep_the_folders_bounded_and_adding_up_at_any_batch_size():
    chance = random.Random(0)
    visits = []
    for visit in range(1500):
        url = f"http://a.test/u{chance.randrange(3)}/f{chance.randrange(70)}/{chance.randrange(2)}.html"
        text = " ".join(f"w{visit}x{n}" for n in range(20))
        visits.append(ParsedPage(url, text, visit=visit, status=chance.choice([200, 200, 200, 404])))
    at_once = HostPages.open(MemoryStorage(), "a.test")
    for page in visits:
        at_once.add(page)
        assert sum(at_once.folders.pages.values()) == at_once.whole.pages
        assert len(at_once.folders.pages) <= MOST_FOLDERS
    store = MemoryStorage()
    host = opened(visits, store)
    assert host.whole.to_bytes() == at_once.whole.to_bytes()
    host.erase()
    assert [key for key, value in store.items() if value is not None and not key.startswith(b"p:")] == []
