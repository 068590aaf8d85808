import pytest

from tests.made import publish, verdict
from thresher.operations import labels
from thresher.operations.export.pages import kept_pages
from thresher.records.control import Forget
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES, Message
from thresher.stream.jobs import HOSTS
from thresher.stream.router import control_message, page_message

URL = "http://a.example/"


def exported(view, *records, **options):
    """The text of the pages that are kept, with the records taken as processed."""
    view.log.write([page_message(r) if isinstance(r, ParsedPage) else r for r in records])
    view.log.write([], [(HOSTS.name, PAGES, view.log.ends(PAGES)[0])])
    return [page.text for page in kept_pages(view, **options)]


def test_spam_hosts_are_left_out_and_unjudged_ones_are_kept(view):
    publish(view.log, *(verdict(f"{label}.example", label) for label in ("spam", "unsure", "normal")))
    pages = [ParsedPage(f"http://{name}.example/", name) for name in ("spam", "unsure", "normal", "new")]
    assert exported(view, *pages) == ["unsure", "normal", "new"]
    assert exported(view, labels=["normal"]) == ["normal"]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ({}, {}, ["second"]),
        ({"visit": 1}, {}, ["first"]),
        ({"time": 9.0}, {"time": 8.0}, ["first"]),
        ({"time": 9.0}, {"time": 8.0, "visit": 1}, ["second"]),
        ({"status": 503}, {"status": 200}, ["second"]),
        ({}, {"visit": 1, "status": 404}, []),
        ({}, {"visit": 1, "status": 301}, []),
        ({}, {"visit": 1, "withheld": True}, []),
    ],
)
def test_the_latest_visit_decides(view, first, second, kept):
    assert exported(view, ParsedPage(URL, "first", **first), ParsedPage(URL, "second", **second)) == kept


def test_repeats_far_apart_go_out_once(view):
    pages = [ParsedPage(f"{URL}{i}", str(i)) for i in range(700)]
    assert exported(view, *pages, *pages) == [page.text for page in pages]


def test_a_block_covers_the_hosts_under_it_and_no_others(view):
    labels.block(view, "a.example")
    hosts = ("a.example", "www.a.example", "banana.example")
    assert exported(view, *(ParsedPage(f"http://{host}/", host) for host in hosts)) == ["banana.example"]


def test_a_forgotten_host_keeps_only_what_came_later(view):
    forget = control_message("host", "a.example", Forget("a.example"))
    records = (
        ParsedPage(URL, "before"),
        ParsedPage("http://b.example/", "other"),
        forget,
        ParsedPage(f"{URL}x", "after"),
    )
    assert exported(view, *records) == ["other", "after"]


def test_a_stray_record_on_the_topic_is_passed_over(view):
    assert exported(view, Message(PAGES, b"{not ours"), ParsedPage(URL, "kept")) == ["kept"]


def test_text_that_is_left_undecoded_is_the_same_at_any_length(view):
    texts = ["é" * (size // 2) + "a" * (size % 2) for size in (0, 31, 32, 255, 256, 65_535, 65_536)]
    pages = [ParsedPage(f"{URL}{number}", text) for number, text in enumerate(texts)]
    assert exported(view, *pages, as_utf8=True) == [text.encode() for text in texts]
