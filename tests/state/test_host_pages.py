import numpy as np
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
