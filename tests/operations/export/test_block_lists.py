import io

import pytest

from tests.made import verdict
from thresher.operations.export import block_lists
from thresher.records.verdicts import Section


def listed(verdicts, style):
    file = io.BytesIO()
    block_lists.write_block_list(verdicts, style, file)
    return file.getvalue().decode().splitlines()


@pytest.mark.parametrize(
    ("style", "lines"),
    [
        ("list", ["a.example", "192.0.2.1"]),
        ("hosts", ["0.0.0.0 a.example"]),
        ("ublacklist", ["*://a.example/*", "*://192.0.2.1/*"]),
    ],
)
def test_a_block_list_names_no_more_than_the_host(style, lines):
    verdicts = [verdict(host, "spam") for host in ("a.example", "*.com", "localhost", "a$b.example", "192.0.2.1")]
    assert listed(verdicts, style) == lines


def test_a_list_of_accounts_holds_one_id_a_line_and_no_formula(caplog):
    plain = ["123", "did:plc:abc", "@ann", "Ann Lee", "小明"]
    hostile = ["a\nb", "=1+1", "@SUM(A1)", "a,=1+1", "a\x1b[2J", "a\u2028b"]
    assert listed([verdict(id, kind="user") for id in plain + hostile], "list") == plain
    assert "safely: 6" in caplog.text


def test_mastodon_gets_only_full_addresses():
    handles = {"ann@web.example": "ann@example.org", "7": "@bo.b@social.example", "8": "local", "9": "a@b.example,x"}
    verdicts = [verdict(id, kind="user", handle=handle) for id, handle in handles.items()]
    assert listed(verdicts, "mastodon") == ["Account address", "ann@example.org", "bo.b@social.example"]


def test_a_local_account_whose_handle_has_no_domain_is_listed_by_its_id():
    local = verdict("deals7@social.example", kind="user", handle="Deals7")
    assert listed([local], "mastodon") == ["Account address", "deals7@social.example"]


def test_a_list_that_is_too_long_for_mastodon_says_so(monkeypatch, caplog):
    monkeypatch.setattr(block_lists, "MASTODON_ROWS", 1)
    assert len(listed([verdict(f"u{n}@a.example", kind="user") for n in range(2)], "mastodon")) == 3
    assert "split this one" in caplog.text


@pytest.mark.parametrize(
    ("labels", "rules", "is_left_out"),
    [
        (("normal", "spam", "normal"), ["*://a.test/users/*", "@*://a.test/users/ann/*"], False),
        (("normal", "spam", "spam"), ["*://a.test/users/*"], False),
        (("spam", "normal", "spam"), ["@*://a.test/users/*"], True),
    ],
)
def test_a_section_is_set_against_the_one_that_holds_it(labels, rules, is_left_out, caplog):
    of_host, of_users, of_ann = labels
    sections = [Section("/users/", of_users, 0.5, 9), Section("/users/ann/", of_ann, 0.5, 9)]
    file = io.BytesIO()
    block_lists.write_sections([verdict("a.test", of_host, sections=sections)], ["spam"], "ublacklist", file)
    assert file.getvalue().decode().split() == rules
    assert ("left out" in caplog.text) == is_left_out
