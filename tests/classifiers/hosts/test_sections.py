"""The rules for sections, with a model whose scores are set by hand."""

import math
from types import SimpleNamespace

import pytest

from thresher.classifiers.hosts.sections import SectionFinder
from thresher.classifiers.model import Thresholds
from thresher.records.pages import ParsedPage
from thresher.state.folders import MemoryStorage
from thresher.state.host_pages import HostPages
from thresher.state.hosts import pages_in

COMMON = "the and with from about more"


def sections_of(folders, score_by_pages):
    """Each folder has a size, a title and words of its own. An aggregate is told by its number of pages."""
    host = HostPages.open(MemoryStorage(), "a.test")
    for path, (size, title, words) in folders.items():
        for n in range(size):
            host.add(ParsedPage(f"http://a.test{path}{n}.html", f"{COMMON} {words} {words} {path[1]}{n}", title))

    def log_ratios(aggregates):
        return [math.log(score / (1 - score)) for score in map(score_by_pages.get, map(pages_in, aggregates))]

    def explain(aggregates, labels):
        return [SimpleNamespace(reasons=[""])]

    model = SimpleNamespace(thresholds=Thresholds(), log_ratios=log_ratios, explain=explain)
    return [section.path for section in SectionFinder(model, 0.5, host).divide({}, final=True).sections]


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
