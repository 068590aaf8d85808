"""Deletion, `forget` and expiry reach campaigns, and what is stored stays bounded."""

import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.searching import in_the_files, left_in
from tests.stream.test_history import everywhere
from tests.waves import HEADLINE, craze, users_of, wave
from thresher.log import read_all
from thresher.operations.forget import forget
from thresher.operations.labels import Subject
from thresher.records.posts import as_edit
from thresher.records.public import Delete, Post
from thresher.records.topics import POSTS, SKETCHES
from thresher.state import recent_posts
from thresher.state.store import LOCAL, Store
from thresher.stream.campaigns import processor
from thresher.stream.router import sweep_at, to_every_partition
from thresher.text.durations import DAY

ANN, WORD, POST_ID = "ann-Qv7xKw2Z", "Zq8xWv0Kj7", "post-Hy4tRb9M"
ANNS = Post(POST_ID, ANN, f"{HEADLINE} #{WORD} https://t.co/{WORD}", handle="handle-Xk3v")


def sweep(flow, days):
    order = sweep_at(flow.view.settings, time.time() + days * DAY, deep=True)
    flow.log.write(to_every_partition(flow.log, POSTS, order))
    flow.run()


def stored_keys(settings):
    with closing(Store(next(settings.data.glob("state/*/campaigns-0/")))) as store:
        return [key for key in store.keys(b"") if not key.startswith(LOCAL)]


@pytest.mark.usefixtures("both_logs")
def test_a_forgotten_account_leaves_its_campaign_and_every_file(flow, settings):
    flow.run([ANNS, *craze("c", 5)], close=True)
    assert ANN in flow.members(flow.campaigns()[0])
    forget(flow.view, Subject("user", ANN))
    flow.run()
    assert [campaign.accounts for campaign in flow.campaigns()] == [5]
    assert list(read_all(flow.log, SKETCHES)) == []
    assert left_in(everywhere(flow.log, settings), ANN, WORD, POST_ID, ANNS.handle) == []


def test_forget_is_done_when_it_returns_and_a_campaign_of_four_is_none(flow, settings):
    posts = [replace(post, user=ANN, id=POST_ID) if post.user == "w0" else post for post in wave("w", 5)]
    flow.run(posts, close=True)
    assert len(flow.spammers()) == 5
    forget(flow.view, Subject("user", ANN))
    assert (flow.campaigns(), flow.spammers()) == ([], set())
    assert left_in(in_the_files(settings.data), ANN, POST_ID) == []


@pytest.mark.parametrize("is_deleted_first", [True, False])
def test_a_deleted_post_still_counts_and_nothing_of_it_is_kept(flow, settings, is_deleted_first):
    steps = [[Delete(ANN, POST_ID)], craze("c", 4)]
    for records in [[ANNS], *(steps if is_deleted_first else reversed(steps))]:
        flow.run(records, live=True)
    (campaign,) = flow.campaigns()
    assert (campaign.accounts, campaign.example) == (5, HEADLINE)
    assert left_in(in_the_files(settings.data), WORD, POST_ID) == []


@pytest.mark.parametrize("at_once", [1, 12])
def test_a_wave_is_not_cleared_by_deleting_its_posts(flow, settings, at_once):
    posts = [replace(post, author=None) for post in wave("w", 12, f"is this really your photo on this page {WORD}")]
    flow.run(posts, live=True)
    assert flow.spammers() == users_of(posts)
    for start in range(0, len(posts), at_once):
        flow.run([Delete(post.user, post.id) for post in posts[start : start + at_once]], live=True)
    assert [(each.label, each.example) for each in flow.campaigns()] == [("spam", "")]
    assert flow.spammers() == users_of(posts)
    assert left_in(in_the_files(settings.data), WORD) == []


def test_nor_by_deleting_each_soon_after(flow):
    posts = [replace(post, author=None) for post in wave("w", 30, "is this really your photo on this page")]
    flow.run(posts[:5], live=True)
    for earlier, post in zip(posts, posts[5:], strict=False):
        flow.send([post], live=True)
        flow.send([Delete(earlier.user, earlier.id)], live=True)
    flow.run()
    assert flow.spammers() == users_of(posts)


def test_the_text_that_an_edit_replaced_leaves_the_campaign(flow, settings):
    flow.run([ANNS, *craze("c", 4)], live=True)
    flow.run([as_edit(replace(ANNS, text="never mind"))], live=True)
    assert left_in(in_the_files(settings.data), WORD) == []


def test_a_live_campaign_loses_its_text_and_then_its_accounts_while_one_from_a_file_stays(flow, settings, later):
    posts = wave(ANN, 6, f"did the neighbours really say that about the {WORD}")
    flow.run(craze("c", 5), close=True)
    flow.run(posts, live=True)
    scores = [each.score for each in flow.campaigns()]
    later(8)
    sweep(flow, 0)
    assert [each.score for each in flow.campaigns()] == scores
    assert [(each.accounts, each.example) for each in flow.campaigns()] == [(6, ""), (5, HEADLINE)]
    assert flow.spammers() == users_of(posts)
    assert left_in(in_the_files(settings.data), WORD) == []

    later(31)
    sweep(flow, 0)
    assert [campaign.accounts for campaign in flow.campaigns()] == [5]
    assert left_in(in_the_files(settings.data), ANN) == []


def test_under_an_endless_feed_the_state_and_the_topic_do_not_grow(flow, settings, later, monkeypatch):
    for module in (recent_posts, processor):
        monkeypatch.setattr(module, "WINDOW", 16)
    sizes = []
    for month in range(4):
        later(31 * month)
        flow.run(wave(f"m{month}-", 20, f"someone {month}a left {month}b here {month}c", f"{month}.test"), live=True)
        sweep(flow, 0)
        sizes.append((len(stored_keys(settings)), len(flow.campaigns()), len(list(read_all(flow.log, SKETCHES)))))
    assert sizes[1] == sizes[3]
    assert sizes[3][1:] == (1, 0)
