from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.errors import BadRecord, ThresherError
from thresher.files.hostlists import entries_of, read_hosts


def read(text):
    Path("list.txt").write_text(text)
    return read_hosts("list.txt")


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("domain\nA.example\r\n\n# note\nbücher.example # why\n", {"*.a.example", "*.xn--bcher-kva.example"}),
        ("https://www.a.example/page?x=1\n.gov\n", {"www.a.example", "*.gov"}),
        ("127.0.0.1 localhost\n::1 ip6-loopback\n0.0.0.0\ta.example b.example\n", {"a.example", "b.example"}),
        ("---\nname: Mine\n---\n*://a.example/*\n*://*.b.example/*\n", {"a.example", "*.b.example"}),
        ("[Adblock Plus 2.0]\n! Title: mine\n||a.example^\n", {"*.a.example"}),
        ("", set()),
    ],
)
def test_each_form_is_read_without_a_warning(text, entries, caplog):
    assert read(text) == entries
    assert not caplog.text


def test_rules_on_parts_of_a_host_and_exceptions_never_stand_for_the_host(caplog):
    rules = ["*://a.example/*", "*://b.example/blog/*", "@*://c.example/*", "/spam/", "*://d.example/* @if(x)"]
    assert read("\n".join(rules)) == {"a.example"}
    assert "left out 4" in caplog.text
    assert "list.txt:2" in caplog.text


def test_a_file_that_names_no_host_is_refused():
    with pytest.raises(ThresherError, match=r"list\.txt:1"):
        read("some prose\n")


@given(st.text("ab0.*:/|^ @-_é[%\x00", max_size=20))
def test_any_line_gives_entries_or_a_named_fault(line):
    with suppress(BadRecord):
        assert all(entry.isascii() and " " not in entry for entry in entries_of(line))
