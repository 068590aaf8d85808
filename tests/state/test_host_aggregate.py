import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts import WORDS, counted, site
from thresher.records.pages import ParsedPage
from thresher.state.hosts import DECAY, MOST_TERMS, HostAggregate
from thresher.state.page_features import FEATURES, MARKUP, shingles_of
from thresher.text.page import parse_html
from thresher.text.terms import tokenise

URL = "http://site.test/"


def content(aggregate, row=0):
    return dict(zip(FEATURES, aggregate.statistics()[row], strict=True))


def count_of(aggregate, word):
    return aggregate.terms.counts[aggregate.terms.hashes == tokenise([word]).hashes[0]].sum()


@given(st.lists(st.tuples(st.text(max_size=20), st.text()), max_size=6))
def test_storing_between_pages_changes_nothing(texts):
    pages, stored = [ParsedPage(f"{URL}{n}", text, title) for n, (title, text) in enumerate(texts)], None
    for page in pages:
        stored = counted([page], HostAggregate.from_bytes(stored)).to_bytes()
    assert HostAggregate.from_bytes(stored).to_bytes() == counted(pages).to_bytes()


def test_wording_agrees_with_a_plain_count():
    words = "Buy cheap pills. Buy cheap pills, 20 now! pills".split()
    plain = [word.strip(".,!").lower() for word in words]
    found = content(counted([ParsedPage(URL, " ".join(words), "Cheap shop")]))
    shares = np.array(list(Counter(plain).values())) / 9
    expected = {
        "words": math.log(10),
        "title_words": math.log(3),
        "word_length": sum(map(len, plain)) / 9,
        "entropy": -(shares * np.log(shares)).sum(),
        "variety": len(set(plain)) / 9,
        **dict.fromkeys(("numbers", "sentences", "commas", "questions", "repeated_phrases"), 1 / 9),
        **dict.fromkeys(("capitals", "title_echo"), 2 / 9),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_percentages_years_and_prices_are_counted():
    text = "Since 1998 we save 20% or 35 % on 1200 items in 2024 and in 2024 again for $5 or 9 €"
    found = content(counted([ParsedPage(URL, text)]))
    expected = {"percentages": 2 / (len(tokenise([text]).hashes) + 50), "years": math.log(3), "prices": math.log(3)}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_images_links_and_advertising_are_counted_from_the_markup():
    html = """
        <meta name=robots content="index, follow"><script src="//pagead2.googlesyndication.com/a.js"></script>
        <img src=/logo.png alt=Logo><img src=https://images.pexels.com/1><img src=//b.test/2 alt=Bread>
        <a href=mailto:me@site.test>Write</a><a href=#>Top</a><a href=tel:1>Call</a>
        <a href=//c.test rel=sponsored target=_blank>Buy</a>
    """
    page = parse_html(URL, html)
    once = "robots_rules ad_networks own_images stock_images mail_links phone_links dead_links sponsored new_tabs"
    expected = {"hotlinked": 2, "alt_text": 3, **dict.fromkeys(once.split(), 1)}
    assert {name: getattr(page.markup, name) for name in expected} == expected
    assert content(counted([page]))["hotlinked_share"] == pytest.approx(2 / 3)


@given(st.lists(st.integers(0, 2**32 - 1), max_size=60))
def test_shingles_are_the_runs_of_five_whose_hash_divides_by_eight(hashes):
    runs = [hashes[at : at + 5] for at in range(len(hashes) - 4)]
    digests = [sum(term * 0x01000193 ** (4 - i) for i, term in enumerate(run)) % 2**32 for run in runs]
    assert shingles_of(np.array(hashes, np.uint32)).tolist() == [digest for digest in digests if digest % 8 == 0]


def test_mean_deviation_and_home_page():
    aggregate = counted([ParsedPage(f"{URL}deep/page", "word " * 99), ParsedPage(URL, "word " * 9)])
    logs = np.log([100, 10])
    assert [content(aggregate, row)["words"] for row in range(3)] == pytest.approx([logs.mean(), logs.std(), logs[1]])


def test_one_text_under_many_urls_is_noticed():
    distinct = site("site.test", WORDS["normal"])
    copies = [ParsedPage(page.url, distinct[0].text) for page in distinct]
    assert content(counted(copies))["repeated_text"] == 1 and content(counted(distinct))["repeated_text"] < 0.1


def test_a_pages_links_to_its_own_site_are_measured_by_their_paths():
    links = ["http://my-site.test/a-b-c", "http://my-site.test/d_e", "http://other.test/x-y"]
    found = content(counted([ParsedPage("http://my-site.test/", "words", links=links)]))
    means = [math.expm1(found[name]) for name in ("own_links", "own_link_length", "own_link_words")]
    assert means == pytest.approx([2, 4, 1.5])


def test_a_doorway_repeats_the_words_that_are_new_in_its_title():
    def doorway(town):
        return ParsedPage(f"{URL}{town}", f"A plumber in {town}, for {town} and near {town}", f"Plumber {town} {town}")

    assert math.isnan(content(counted([doorway("Leeds")]))["title_focus"])
    found = content(counted(map(doorway, ("Leeds", "York", "Hull"))))
    assert math.expm1(found["title_focus"]) == pytest.approx(3)
    assert found["title_capitals"] == pytest.approx((3 / 24 + 2 * 3 / 22) / 3)


def test_pages_with_as_many_elements_as_an_earlier_one_are_noticed():
    pages = [parse_html(f"{URL}{n}", f"<p>page {n}" + "<br>" * breaks) for n, breaks in enumerate((1, 2, 1, 3, 2))]
    stored = counted(pages[:2]).to_bytes()
    assert content(counted(pages[2:], HostAggregate.from_bytes(stored)))["repeated_markup"] == 0.5


def test_a_page_of_plain_text_leaves_the_markup_features_alone():
    plain, marked = ParsedPage(URL, "some words"), parse_html(URL, "<img><img><img><p>some words")
    assert all(math.isnan(content(counted([plain]))[name]) for name in MARKUP)
    assert content(counted([plain, marked]))["images"] == pytest.approx(math.log(4))


def test_older_pages_decay_only_once_the_next_one_comes():
    aggregate = counted([ParsedPage(f"{URL}{n}", "old") for n in range(100)])
    assert count_of(aggregate, "old") == 100
    counted([ParsedPage(f"{URL}new", "new")], aggregate)
    assert (count_of(aggregate, "old"), count_of(aggregate, "new"), aggregate.pages) == (100 * DECAY, 1, 101)


def test_size_is_bounded_and_frequent_terms_stay():
    texts = (" ".join(f"w{page}x{n}" for n in range(3000)) + " often often" for page in range(30))
    aggregate = counted([ParsedPage(f"{URL}{n}", text, text[:300]) for n, text in enumerate(texts)])
    assert len(aggregate.terms.hashes) <= 1.5 * MOST_TERMS and count_of(aggregate, "often") == 60
    assert len(aggregate.to_bytes()) < 70_000 and len(aggregate.samples) == 5


def test_linked_domains_leave_out_the_hosts_own():
    links = ["http://www.site.test/", "http://a.example/", "http://www.a.example/", "http://b.example/"]
    assert counted([ParsedPage(URL, "text", links=links)]).linked_domains == 2
