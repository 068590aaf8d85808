"""One notice under many URLs is one page, and short pages with subjects of their own are many."""

import pytest

from tests.stand_ins import QUEUE, SHORT_PAGES, VARYING_NOTICES, pages_like
from thresher.records.pages import ParsedPage
from thresher.text.non_content import content_digest, evidence_digest, why_not_content


@pytest.mark.parametrize("template", [*VARYING_NOTICES, QUEUE])
def test_a_notice_is_the_same_whatever_it_says_of_the_request(template):
    assert len(set(map(content_digest, pages_like(template)))) == 1


@pytest.mark.parametrize("template", SHORT_PAGES)
def test_short_pages_that_differ_in_a_number_or_a_town_are_distinct(template):
    pages = pages_like(template)
    assert len(set(map(content_digest, pages))) == len(set(map(evidence_digest, pages))) == len(pages)
    assert not any(map(why_not_content, pages))


@pytest.mark.parametrize(
    ("title", "opening", "footer", "distinct"),
    [
        ("Bakery", "Welcome.", "Page generated in 0.{n} seconds. Contact us", 1),
        ("Bakery", "Welcome.", "Visitor no. {n}", 1),
        ("Loaf {n}", "Welcome.", "Visitor no. {n}", 3),
        ("Bakery", "Loaf {n}.", "Contact us", 3),
    ],
)
def test_a_long_page_is_new_evidence_unless_only_numbers_in_its_footer_differ(title, opening, footer, distinct):
    text = f"{opening} {'We bake rye bread daily. ' * 100}{footer}"
    pages = [ParsedPage(f"http://a.test/{n}", text.format(n=n), title.format(n=n)) for n in (7, 52, 1234)]
    assert len(set(map(evidence_digest, pages))) == distinct
