from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.errors import BadRecord
from thresher.text.urls import canonical, domain_of, host_named, host_of, names_over


@pytest.mark.parametrize(
    "written, expected",
    [
        ("HTTPS://user:secret@Example.COM:443/a/../b c#x", "https://example.com/b%20c"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("http://bücher.example", "http://xn--bcher-kva.example/"),
        (" http:\\\\a.test\\@me\n", "http://a.test/@me"),
    ],
)
def test_a_url_has_one_spelling(written, expected):
    assert canonical(written) == expected


@pytest.mark.parametrize("url", ["", "a.test", "javascript:1", "http://", "http://a b/", "http://a.test/" + "x" * 3000])
def test_what_is_no_http_url_is_refused(url):
    with pytest.raises(BadRecord):
        canonical(url)


@given(
    st.lists(
        st.sampled_from(["http://", "//", "a", ".", "/", ":", "80", "[::1]", "@", "?", "#", "é", "\0", "\ud800", "%"])
    )
)
def test_a_canonical_url_stays_as_it_is_and_has_a_host_under_its_domain(pieces):
    with suppress(BadRecord):
        url = canonical("".join(pieces), "http://base.test/dir/")
        assert canonical(url) == url
        assert host_of(url) and domain_of(host_of(url)) in names_over(host_of(url))


def test_a_handle_does_not_name_its_server():
    assert host_named("https://social.example/@bob") == "social.example"
    with pytest.raises(BadRecord, match="handle"):
        host_named("bob@social.example")


def test_a_suffix_in_punycode_is_known():
    assert domain_of(host_named("www.shop.公司.cn")) == "shop.xn--55qx5d.cn"
