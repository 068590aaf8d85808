import msgspec
from msgspec.structs import replace

from thresher.log.kafka.fitting import fitted
from thresher.records.pages import ParsedPage
from thresher.stream.router import page_message
from thresher.text.page import parse_html

PAGE = parse_html("http://a.test/", "<p class=paragraph>word<pre>a  =  1</pre>" * 1000)


def fitted_page(limit):
    [message] = fitted(page_message(PAGE), limit)
    assert len(message.value) <= limit
    return msgspec.msgpack.decode(message.value, type=ParsedPage)


def test_a_page_that_fits_is_unchanged():
    assert fitted_page(100_000) == PAGE


def test_a_page_that_is_too_large_loses_its_outline_and_listings_before_any_text():
    assert PAGE.outline and PAGE.listings
    assert fitted_page(len(PAGE.text) + 1000) == replace(PAGE, outline="", listings=[])


def test_the_text_is_cut_if_that_is_not_enough():
    page = fitted_page(5000)
    assert (page.outline, page.listings, page.cut) == ("", [], True)
    assert PAGE.text.startswith(page.text) and len(page.text) > 3000
