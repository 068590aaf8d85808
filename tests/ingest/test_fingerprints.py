import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.ingest import fingerprints as module
from thresher.ingest.fingerprints import FileFingerprints
from thresher.ingest.last_seen import keys_in
from thresher.records.pages import ParsedPage
from thresher.records.public import Post
from thresher.settings import Settings
from thresher.view import open_view
from thresher.view.sources import forgotten_message

POSTS = [Post(str(n), f"user{n % 2}", "text") for n in range(3000)]


def publish(settings, posts, lot=1000):
    """One run. Gives the posts that it took for new."""
    with open_view(settings, create=True) as view:
        receipts, published = FileFingerprints(view), []
        for at in range(0, len(posts), lot):
            fresh, receipt = receipts.sift(posts[at : at + lot], keys_in(posts[at : at + lot]))
            view.log.write(receipt)
            published += fresh
    return published


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 40)), max_size=3))
def test_runs_that_stop_anywhere_and_cut_lots_anyhow_publish_each_post_once(runs):
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=Path(folder))
        published = [publish(settings, POSTS[:stop], lot) for stop, lot in [*runs, (60, 25)]]
    assert list(itertools.chain(*published)) == POSTS[:60]


def test_a_mended_file_adds_only_what_was_mended(settings):
    publish(settings, POSTS[1:5] + POSTS[6:])
    assert publish(settings, POSTS, lot=700) == [POSTS[0], POSTS[5]]


def test_a_file_joined_to_itself_counts_once(settings):
    assert publish(settings, POSTS * 2 + POSTS[:10] * 2, lot=1300) == POSTS


def test_a_forgotten_user_may_be_ingested_again_once(settings):
    publish(settings, POSTS)
    with open_view(settings) as view:
        view.log.write([forgotten_message("user", "user1")])
    assert publish(settings, POSTS) == POSTS[1::2]
    assert publish(settings, POSTS) == []


def test_forgetting_everyone_in_some_lots_does_not_hide_the_others(settings):
    posts = [Post(str(n), "rare" if n == 7 else "common", "text") for n in range(100)]
    publish(settings, posts)
    with open_view(settings) as view:
        view.log.write([forgotten_message("user", "common")])
    assert publish(settings, posts) == posts[:7] + posts[8:]


@pytest.mark.parametrize(("horizon", "again"), [(3, 0), (2, 1000)])
def test_memory_ends_at_the_horizon(settings, monkeypatch, horizon, again):
    monkeypatch.setattr(module, "HORIZON", horizon)
    publish(settings, POSTS)
    assert len(publish(settings, POSTS[:1000])) == again


def test_a_later_copy_of_a_page_is_new_if_only_its_links_have_changed(settings):
    first, second = (ParsedPage("http://a.test/", "same", links=[f"http://{name}.test/"]) for name in "bc")
    assert publish(settings, [first]) + publish(settings, [first, second]) == [first, second]
