"""One notice under many URLs is one page, and short pages with subjects of their own are many."""

import pytest

from tests.stand_ins import QUEUE, SHORT_PAGES, VARYING_NOTICES, pages_like
from thresher.text.non_content import content_digest, why_not_content


@pytest.mark.parametrize("template", [*VARYING_NOTICES, QUEUE])
def test_a_notice_is_the_same_whatever_it_says_of_the_request(template):
    assert len(set(map(content_digest, pages_like(template)))) == 1


@pytest.mark.parametrize("template", SHORT_PAGES)
def test_short_pages_that_differ_in_a_number_or_a_town_are_distinct(template):
    pages = pages_like(template)
    assert len(set(map(content_digest, pages))) == len(pages)
    assert not any(map(why_not_content, pages))
