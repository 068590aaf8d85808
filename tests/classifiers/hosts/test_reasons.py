"""Every reason is checked against a plain count of the host's pages. A reason with no check here fails."""

import math
import random
import re
from statistics import fmean

import pytest
from msgspec.structs import replace

from tests.hosts import WORDS, counted, site
from thresher.classifiers.hosts import HostModel, reasons
from thresher.classifiers.hosts.features import HostColumn
from thresher.demo.sites import honest_site, spam_site
from thresher.records.pages import ParsedPage
from thresher.text.page import parse_html
from thresher.text.urls import domain_of, host_of


def words(text):
    return re.findall(r"\w+", text.lower())


def runs(text, length):
    found = words(text)
    return [tuple(found[at : at + length]) for at in range(len(found) - length + 1)]


def typical(count):
    return lambda pages: math.expm1(fmean(math.log1p(count(page)) for page in pages))


def percent(share):
    return lambda pages: 100 * fmean(map(share, pages))


def recurring(items):
    def measure(pages):
        seen = set(items(pages[0]))
        shares = []
        for page in pages[1:]:
            shares.append(fmean(item in seen for item in items(page)))
            seen.update(items(page))
        return 100 * fmean(shares)

    return measure


def repeats(items):
    return 1 - len(set(items)) / len(items)


def other_domains(page):
    return {domain_of(host_of(link)) for link in page.links + page.unvouched} - {"site.test"}


IMAGES = ["/logo.png", "https://photos.test/1", "//photos.test/2", "http://more.test/3"]
COPIED = recurring(lambda page: runs(page.text, 5))
FIGURES = {
    "a typical page has # words": typical(lambda page: len(words(page.text))),
    "a typical title has # words": typical(lambda page: len(words(page.title))),
    "#% of its titles hold a number": percent(lambda page: any(map(str.isdigit, words(page.title)))),
    "on average #% of a title's words repeat a word of the same title": percent(lambda p: repeats(words(p.title))),
    "on average #% of a page's words are words of its title": percent(
        lambda page: fmean(word in words(page.title) for word in words(page.text))
    ),
    "on average #% of a title's words are in its earlier titles too": recurring(lambda page: words(page.title)),
    "on average #% of a page's three-word phrases repeat on that page": percent(lambda p: repeats(runs(p.text, 3))),
    "on average #% of a page's text is on its earlier pages too": COPIED,
    "on average #% of a page's words are numbers": percent(lambda page: fmean(map(str.isdigit, words(page.text)))),
    "a typical URL has # hyphens or the like in its path": typical(lambda page: len(re.findall("[-_+]", page.url))),
    "a typical page links to # other domains": typical(lambda page: len(other_domains(page))),
    "a typical page has # links marked nofollow, sponsored or ugc": typical(lambda page: len(page.unvouched)),
    "a typical page has # links": typical(lambda page: page.markup.anchors),
    "on average #% of a page's text is in links": percent(lambda page: page.markup.anchor_text / len(page.text)),
    "on average #% of a page's first # images come from other domains": lambda pages: 75,  # of IMAGES
    "a typical page has # headings": typical(lambda page: page.markup.headings),
    "its pages look made from one template: on average #% of a page's text is on earlier ones": COPIED,
    "on average #% of a page's text, menus included, is copied from its earlier pages": COPIED,
}
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


def check(reason, pages):
    form = NUMBER.sub("#", reason)
    figures = [float(figure.replace(",", "")) for figure in NUMBER.findall(reason)]
    saying, _, listed = form.partition(": ")
    in_titles = [word for page in pages for word in words(page.title)]
    everywhere = in_titles + [word for page in pages for word in words(page.text)]
    if form in FIGURES:
        slack = 8 if FIGURES[form] is COPIED else 0.6  # copying is estimated from one run of words in eight
        assert figures[0] == pytest.approx(FIGURES[form](pages), rel=0.1, abs=slack), reason
    elif form == "most of its pages have between # and # words":
        assert fmean(0.97 * figures[0] <= len(words(page.text)) <= 1.03 * figures[1] for page in pages) > 0.5
    elif listed:
        named = listed.split(", ")
        assert set(named) <= set(everywhere), reason
        expected = {
            "these words make up #% of its text": [100 * sum(map(everywhere.count, named)) / len(everywhere)],
            "on average a title has # of these words": [sum(map(in_titles.count, named)) / len(pages)],
            "it uses words that are common on spam sites": [],
            "it uses words that are common on normal sites": [],
        }
        slack = 0.01 if "a title" in saying else 0.1
        assert figures == pytest.approx(expected[saying], rel=0.05, abs=slack), reason
    else:
        assert re.fullmatch("the evidence is mixed|it is most like the (spam|normal) sites known", reason)


def parsed(made):
    images = "".join(f"<img src={source}>" for source in IMAGES)
    return [parse_html(f"http://site.test{path}", html + images) for path, html in made]


def doorways():
    chance = random.Random(0)
    template = [" ".join(chance.choices(WORDS["spam"].split(), k=40)) for _ in range(20)]
    first = site("site.test", WORDS["spam"])[0]
    return [replace(first, url=f"{first.url}/{n}", text=f" town{n} ".join(template)) for n in range(12)]


HOSTS = [parsed(made(seed, size)) for made in (spam_site, honest_site) for seed, size in enumerate((5, 12, 40))]
PLAIN_HOSTS = [doorways(), site("site.test", "free coupon promo discount"), site("site.test", "казино ставки бонус")]


@pytest.mark.parametrize("label", ["spam", "normal", "unsure"])
def test_every_reason_is_true_of_its_host(label):
    model = HostModel.load()
    for pages in HOSTS + PLAIN_HOSTS:
        for reason in model.explain([counted(pages).to_bytes()], [label])[0].reasons:
            check(reason, pages)


def test_every_sentence_that_can_be_said_is_true_when_it_is():
    model = HostModel.load()
    for pages in HOSTS:
        features = model.explain([counted(pages).to_bytes()], ["spam"])[0].features
        for name, statement in reasons._STATEMENTS.items():
            check(statement.sentence.format(features[name]), pages)


def test_pages_from_one_template_are_called_so():
    (explanation,) = HostModel.load().explain([counted(doorways()).to_bytes()], ["spam"])
    assert any("one template" in reason or "copied" in reason for reason in explanation.reasons)


def test_a_normal_host_has_its_own_words_first():
    for pages in HOSTS[3:]:
        (explanation,) = HostModel.load().explain([counted(pages).to_bytes()], ["normal"])
        assert explanation.reasons[0].startswith("it uses words that are common on normal sites")


def test_no_reason_quotes_two_kana_as_a_word():
    text = "オンラインカジノの入金不要ボーナスとフリースピン。人気スロットのランキングを徹底比較。"
    pages = [ParsedPage(f"http://site.test/{n}", text * n, f"オンラインカジノ{n}") for n in range(5, 15)]
    (explanation,) = HostModel.load().explain([counted(pages).to_bytes()], ["spam"])
    assert any(re.search("[ァ-ン]", term) for term in explanation.terms)
    assert not re.search("[ぁ-ン]", "".join(explanation.reasons))


@pytest.mark.parametrize(("images", "is_said"), [(1, False), (6, True)])
def test_a_lone_tracking_pixel_is_no_reason(images, is_said):
    model = HostModel.load()
    pixels = "<img src=//tracker.test/1>" * images
    host = counted([parse_html(f"http://site.test{path}", html + pixels) for path, html in spam_site(0, 5)])
    column = HostColumn("mean", "hotlinked_share")
    sentence = model._explainer._statement(column, True, host, model._explainer.typical_page(host))
    assert bool(sentence) == is_said
