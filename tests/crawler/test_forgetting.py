"""A forgotten host leaves every frontier, however long that has been away."""

import shutil

import msgspec

from tests.web_server import html, site, words
from thresher.log import open_log, read_all
from thresher.records.topics import URLS, Message
from thresher.records.urls import Forgotten
from thresher.stream.urls import erasure_messages, url_message

NAME = b"zebra.test"


def frontier_holds(settings, text):
    return any(text in file.read_bytes() for file in settings.data.glob("frontier*"))


def records_naming(settings, text):
    """Of those that compaction keeps."""
    with open_log(settings) as log:
        latest = {record.key: record.value for record in read_all(log, URLS)}
    return [key for key, value in latest.items() if value and text in key + value]


def test_a_frontier_that_missed_every_tombstone_still_drops_the_host(web, crawl, thresher, settings, tmp_path):
    web.hosts |= {"zebra.test": site(6), "other.test": {"/": html(words(1))}}
    crawl("http://zebra.test/", "http://other.test/")
    [path] = settings.data.glob("frontier-*.db")
    shutil.copy(path, tmp_path / "away.db")
    thresher("forget", "zebra.test")
    assert not frontier_holds(settings, NAME)
    assert not records_naming(settings, NAME)
    shutil.copy(tmp_path / "away.db", path)
    web.hits.clear()
    assert crawl(revisit=0).revisited.unchanged == 1
    assert not frontier_holds(settings, NAME)
    assert crawl("http://zebra.test/").progress.pages == 6


def test_the_urls_that_a_forgotten_host_linked_to_stay_without_its_name(web, crawl, settings):
    web.hosts |= {"zebra.test": site(1, "http://other.test/"), "other.test": site(2)}
    crawl("http://zebra.test/", max_pages=1)
    with open_log(settings) as log:
        log.write(erasure_messages(log, "zebra.test"))
    assert not records_naming(settings, NAME)
    assert crawl().progress.pages == 2


def test_the_name_that_release_0_1_0_left_in_the_log_is_erased(web, crawl, settings):
    route = url_message(Forgotten("zebra.test")).route
    with open_log(settings) as log:
        log.write([Message(URLS, msgspec.msgpack.encode(["forgotten", "zebra.test"]), b"x zebra.test", route)])
    crawl("http://other.test/")
    assert not records_naming(settings, NAME)
