"""The rules for sections, with a model whose scores are set by hand."""

import math
from types import SimpleNamespace

import pytest

from thresher.classifiers.hosts.sections import SectionFinder
from thresher.classifiers.model import Thresholds
from thresher.records.control import ManualLabel
from thresher.records.pages import ParsedPage
from thresher.state.folders import MemoryStorage
from thresher.state.host_pages import HostPages
from thresher.state.hosts import pages_in

COMMON = "the and with from about more"
HONEST = ("Mill Bakery", "rye loaf oven")
SPAM = ("Best bonus", "casino bonus slots")


def divided(folders, score_by_pages, labels=None):
    """Each folder has a size, a title and words of its own. An aggregate is told by its number of pages."""
    host = HostPages.open(MemoryStorage(), "a.test")
    for path, (size, title, words) in folders.items():
        for n in range(size):
            host.add(
                ParsedPage(f"http://a.test{path}{n}.html", f"{COMMON} {words} {words} {len(path)}{path[-2:]}{n}", title)
            )

    def log_ratios(aggregates):
        return [math.log(score / (1 - score)) for score in map(score_by_pages.get, map(pages_in, aggregates))]

    def explain(aggregates, labels):
        return [SimpleNamespace(reasons=[""])]

    model = SimpleNamespace(thresholds=Thresholds(), log_ratios=log_ratios, explain=explain)
    return SectionFinder(model, 0.5, host).divide(labels or {}, final=True)


def sections_of(folders, score_by_pages):
    return [section.path for section in divided(folders, score_by_pages).sections]


@pytest.mark.parametrize(("title", "found"), [("Best bonus", ["/deals/"]), ("Bonus at Mill Bakery", [])])
def test_a_doubtful_folder_in_the_hosts_language_is_spam_only_if_its_titles_are_foreign(title, found):
    folders = {"/news/": (20, "Mill Bakery", "rye loaf oven"), "/deals/": (10, title, "casino bonus slots")}
    assert sections_of(folders, {30: 0.05, 20: 0.01, 10: 0.3}) == found


def test_a_doubtful_folder_of_the_hosts_own_does_not_lose_it_to_a_foreign_one():
    folders = {
        "/news/": (20, "Mill Bakery", "rye loaf oven"),
        "/shop/": (12, "Mill Bakery", "rye loaf oven"),
        "/deals/": (5, "Best bonus", "casino bonus slots"),
    }
    assert sections_of(folders, {37: 0.8, 32: 0.3, 20: 0.2, 12: 0.6, 5: 0.99}) == ["/deals/"]


@pytest.mark.parametrize(("sign", "is_platform"), [("@", True), ("view/", True), ("", False)])
def test_a_few_spammers_do_not_stand_for_a_platform_that_has_honest_members(sign, is_platform):
    spammers = [f"/{sign}{name}/" for name in ("lucky", "vic", "zed")]
    folders = dict.fromkeys(spammers, (2, *SPAM)) | {f"/{sign}ann/": (5, *HONEST)}
    assert sections_of(folders, {11: 0.9, 6: 0.99, 5: 0.05, 2: 0.99}) == (spammers if is_platform else [])


@pytest.mark.parametrize(("people", "sections"), [(3, 3), (10, 0)])
def test_only_many_spammers_stand_for_a_platform_where_nothing_else_is_seen(people, sections):
    folders = {f"/@u{n}/": (3, *SPAM) for n in range(people)}
    assert len(sections_of(folders, {3: 0.99, 3 * people: 0.99})) == sections


def test_the_spellings_of_a_folder_are_one_section():
    folders = {"/%40lucky/": (4, *SPAM), "/@lucky/": (1, *SPAM), "/": (8, *HONEST)}
    assert sections_of(folders, {13: 0.3, 8: 0.01, 5: 0.99}) == ["/@lucky/"]


@pytest.mark.parametrize(
    ("label", "top_score", "pages"), [("spam", 0.99, 3), ("normal", 0.99, 2), ("spam", 0.05, None)]
)
def test_a_label_on_a_folder_does_not_clear_a_host_whose_few_other_pages_are_spam(label, top_score, pages):
    labels = {"/deals/": ManualLabel("a.test", label, section="/deals/")}
    division = divided({"/": (2, *SPAM), "/deals/": (1, *SPAM)}, {3: 0.99, 2: top_score}, labels)
    assert (division.rest and pages_in(division.rest)) == pages
