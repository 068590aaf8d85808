import msgspec
import numpy as np
import pytest

from tests.trend_data import NOW, add, chatter, crowd, open_counting, published, stored, terms_of
from thresher.analysis.trends import rising, timeline
from thresher.log import read_all
from thresher.records.public import Delete, Post
from thresher.records.topics import TRENDS
from thresher.state.erasures import post_id_subject
from thresher.state.hll import hash_of
from thresher.text.durations import DAY, HOUR
from thresher.text.keywords import term_hash


@pytest.fixture
def counting(settings):
    """With room for some 8,000 posts."""
    with open_counting(msgspec.structs.replace(settings, trend_mb=1)) as opened:
        yield opened


def everything(counting, counter):
    counting.release(counter)
    values = published(counting)
    return stored(counter) + b"".join([*values, *values.values()])


def delete(counter, posts):
    counter.delete([Delete(post.user, post.id) for post in posts])


def forget(counter, posts):
    counter.forget([post.user for post in posts])


def delete_originals(counter, posts):
    counter.delete_reposts([post_id_subject(post.repost_of) for post in posts])


def encodings(number):
    """As an array holds it, as MessagePack does, and as text."""
    return number.to_bytes(4, "little"), number.to_bytes(4, "big"), b"%d" % number


@pytest.mark.parametrize("erase", [delete, forget, delete_originals])
@pytest.mark.parametrize("later_posts", [0, 3000, 20_000], ids=["open", "sealed", "thinned"])
def test_an_erased_post_leaves_no_text_id_author_or_time(counting, erase, later_posts):
    fans = [Post(f"id{n}", f"fan{n}", f"kingfisher only{n}", NOW - 30 * HOUR - 7 - 311 * n) for n in range(40)]
    if erase is delete_originals:
        fans = [msgspec.structs.replace(post, repost_of=f"original{n % 3}") for n, post in enumerate(fans)]
    counter = counting.count(fans, chatter(later_posts) if later_posts else [])
    assert b"kingfisher" in everything(counting, counter)
    erase(counter, fans)
    left = everything(counting, counter)
    assert b"kingfisher" not in left
    assert b"only" not in left
    numbers = [number for post in fans for number in (hash_of(post.id), hash_of(post.user), int(post.time))]
    assert not [
        number for number in [*numbers, term_hash("kingfisher")] if any(each in left for each in encodings(number))
    ]


@pytest.mark.parametrize("erase", [delete, forget])
def test_a_word_stays_until_its_last_post_goes_and_can_return(counting, erase):
    fans = crowd("eclipse, {}", 20)
    counter = counting.count(fans[:10], chatter(3000), fans[10:])
    erase(counter, fans[:12])
    assert b"eclipse" in everything(counting, counter)
    assert [(trend.term, trend.count) for trend in rising(counting.view).trends] == [("eclipse", 8)]
    erase(counter, fans[12:])
    assert b"eclipse" not in everything(counting, counter)
    assert timeline(counting.view, "eclipse").total.count == 0
    counting.count(crowd("eclipse, {}", 6, "other"), counter=counter)
    assert terms_of(rising(counting.view)) == ["eclipse"]


def test_a_deleted_original_takes_its_own_reposts_and_no_post_whose_first_word_hashes_like_it(counting):
    reposts = [Post(str(n), f"user{n}", "eclipse", NOW, repost_of=str(n % 2)) for n in range(6)]
    counter = counting.count(crowd("eclipse, {}", 10), reposts, chatter(3000))
    counter.delete_reposts([post_id_subject("1"), term_hash("eclipse") << 32 | term_hash("eclipse")])
    counting.release(counter)
    assert timeline(counting.view, "eclipse").total.count == 13


def test_erasing_what_is_not_held_publishes_nothing(counting):
    counter = counting.count(chatter(3000))
    counter.delete([Delete("user1", "unknown")])
    counter.forget(["nobody"])
    counter.delete_reposts([post_id_subject("unknown")])
    assert counter.release(100, quiet=True) == []


def test_a_post_that_was_blanked_leaves_no_row(counting):
    counter = counting.count(chatter(100), [Post("late", "ann", "", NOW)])
    assert hash_of("late").to_bytes(4, "little") not in everything(counting, counter)


def test_the_text_and_words_of_live_posts_expire_and_their_counts_remain(counting):
    counter = counting.count(crowd("comet, {}", 20, "file"))
    add(counter, crowd("eclipse, comet, shared, {}", 30), received=np.full(30, NOW))
    add(counter, [*chatter(3000), Post("1", "ann", "shared", NOW)], received=np.full(3001, NOW + DAY))
    counter.expire(NOW)
    assert b"eclipse, comet" in everything(counting, counter)
    counter.expire(NOW + 1)
    left = everything(counting, counter)
    assert [word in left for word in (b"eclipse", b"onlyfan", b"onlyfile", b"shared")] == [False, False, True, True]
    assert terms_of(rising(counting.view)) == ["comet", "shared"]
    assert timeline(counting.view, "eclipse").total.count == 30


def test_a_busy_feed_resends_sealed_segments_once_a_minute(counting):
    fans = crowd("kingfisher, {}", 3)
    counter = counting.count(fans, chatter(3000))
    delete(counter, fans)
    for now, is_there in ((2, True), (30, True), (60, False)):
        counting.log.write(counter.release(now, quiet=False))
        assert (b"kingfisher" in b"".join(published(counting).values())) == is_there
    assert counter.release(100, quiet=True) == []


@pytest.mark.parametrize("days_kept", [1, 30], ids=["never thinned", "thinned"])
def test_ninety_days_of_a_feed_leave_state_and_keys_flat(counting, days_kept):
    counter = counting.counter()
    days, sizes, segments = [], [], []
    for day in range(90):
        posts = chatter(2000, hours=24, end=NOW + day * DAY, seed=day)
        posts = [Post(post.id, f"{day}{post.user}", f"{post.text} w{day}x{post.user}", post.time) for post in posts]
        add(counter, posts, received=np.full(len(posts), NOW + day * DAY))
        delete(counter, posts[::20])
        days.append(posts)
        if day >= days_kept:
            forget(counter, days[day - days_kept][5:])  # a few stay for ever
        counter.expire(NOW + (day - 7) * DAY)
        counting.release(counter)
        sizes.append(len(stored(counter)))
        segments.append(len(list(counter.store.keys(b"trends"))))
    keys = {record.key for record in read_all(counting.log, TRENDS)}
    assert max(sizes[60:]) < 1.15 * max(sizes[30:60]) < 1.3 * 2**20
    assert max(segments) < 200
    assert len(keys) < 1200
    assert b"w80x" not in everything(counting, counter)
