import random

import pytest

from tests.made import ids, publish, verdict
from thresher.errors import BadCall
from thresher.kinds import KINDS
from thresher.view.search import search
from thresher.view.verdicts import LABELS, current


@pytest.mark.parametrize("limit", [1, 7, 60])
@pytest.mark.parametrize("filters", [{}, {"kind": "user"}, {"label": "unsure"}])
def test_pages_join_up_to_the_whole_list_even_where_scores_tie(view, limit, filters):
    pick = random.Random(2).choice
    publish(view.log, *(verdict(f"id{i}", pick(LABELS), pick([0.1, 0.5]), kind=pick(list(KINDS))) for i in range(60)))
    page = search(view, limit=limit, **filters)
    found = page.verdicts
    while page.next:
        page = search(view, after=page.next, limit=limit, **filters)
        assert page.verdicts
        found += page.verdicts
    assert found == list(current(view, **filters))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" PILLS", ["cheap-pills.example", "7"]),
        ("https://Cheap-Pills.example/buy?x=1", ["cheap-pills.example"]),
        ("bücher.example", ["xn--bcher-kva.example"]),
        ("@pills_", ["7"]),
        ("_", ["7"]),
        ("%", ["100%"]),
        ("\\", []),
        ("\0", []),
        ("' OR 1 --", []),
    ],
)
def test_search_takes_its_text_literally(view, text, expected):
    publish(view.log, verdict("cheap-pills.example"), verdict("xn--bcher-kva.example"))
    publish(view.log, verdict("7", kind="user", handle="Pills_4u"), verdict("100%", kind="user"))
    assert ids(search(view, text).verdicts) == expected


def test_a_stage_narrows_the_list(view):
    publish(view.log, verdict("a.example", stage="manual"), verdict("b.example"))
    assert ids(search(view, stage="manual").verdicts) == ["a.example"]


def test_a_cursor_from_elsewhere_is_refused(view):
    publish(view.log, verdict("a.example"), verdict("b.example"))
    for after in ("nonsense", "é", search(view, limit=1).next):
        with pytest.raises(BadCall, match="after"):
            search(view, label="spam", after=after)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("https://t.co/abc", "t.co"),
        ("www.t.co", "t.co"),
        ("T.co:80", "t.co"),
        ("shop.example", "www.shop.example"),
        ("münchen.example", "xn--mnchen-3ya.example"),
        ("MÜNCH", "xn--mnchen-3ya.example"),
        ("7", "7"),
        ("@ann", "7"),
    ],
)
def test_what_the_text_names_comes_first_and_once_on_pages_of_any_size(view, text, first):
    publish(view.log, *(verdict(name) for name in ("t.co", "www.shop.example", "xn--mnchen-3ya.example")))
    publish(view.log, *(verdict(name, "spam") for name in ("spot.com", "7spot.com", "a-shop.example")))
    publish(view.log, verdict("7", kind="user", handle="Ann"), verdict("8", "spam", kind="user", handle="anna"))
    whole = ids(search(view, text).verdicts)
    page = search(view, text, limit=1)
    paged = ids(page.verdicts)
    while page.next:
        page = search(view, text, after=page.next, limit=1)
        paged += ids(page.verdicts)
    assert (whole[0], whole.count(first), paged) == (first, 1, whole)
    assert first not in ids(search(view, text, label="spam").verdicts)
