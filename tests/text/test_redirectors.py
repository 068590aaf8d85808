from urllib.parse import quote

import pytest

from thresher.text.redirectors import target_of

TARGET = "https://shop.test/a?b=1&c=2"


@pytest.mark.parametrize(
    "start",
    [
        "https://www.google.com/url?sa=t&q=",
        "HTTP://maps.google.co.uk/url?q=&url=",
        "https://l.facebook.com/l.php?u=",
        "https://l.instagram.com/?u=",
        "https://www.youtube.com/redirect?event=video_description&q=",
        "https://go.bsky.app/redirect?u=",
        "https://eur01.safelinks.protection.outlook.com/?url=",
    ],
)
def test_a_redirector_gives_way_to_its_target_also_inside_another(start):
    link = f"{start}{quote(TARGET, safe='')}&h=AT0#top"
    assert target_of(link) == TARGET
    assert target_of(f"https://lm.facebook.com/l.php?u={quote(link, safe='')}") == TARGET


@pytest.mark.parametrize(
    "link",
    [
        "https://google.com.spam.test/url?q=https://honest.test/",
        "https://google.com@spam.test/url?q=https://honest.test/",
        "https://spam.test/google.com/url?q=https://honest.test/",
        "https://notgoogle.com/url?q=https://honest.test/",
        "https://www.google.com/url?q=javascript:alert(1)",
        "https://www.google.com/url?q=https://",
        "https://www.google.com/url?",
    ],
)
def test_an_imitation_or_a_redirector_without_a_target_stays(link):
    assert target_of(link) == link


@pytest.mark.parametrize("start", ["https://www.google.co.uk/amp/", "https://shop-test.cdn.ampproject.org/c/"])
def test_an_amp_page_gives_way_to_the_page_itself(start):
    assert target_of(f"{start}s/shop.test/a") == "https://shop.test/a"
    assert target_of(f"{start}shop.test/a") == "http://shop.test/a"
    assert target_of(f"{start}s/") == f"{start}s/"
