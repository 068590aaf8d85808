import random
from collections import Counter

import msgspec
import numpy as np
import pytest

from tests.trend_data import NOW, add, chatter, crowd, open_counting, published, stored, terms_of
from thresher.analysis.trends import rising, timeline
from thresher.log import read_all
from thresher.records.public import Delete, Post
from thresher.records.topics import TRENDS
from thresher.records.trends import MANIFEST, Manifest, record_key
from thresher.text.durations import HOUR


@pytest.fixture
def counting(settings):
    """With room for some 8,000 posts."""
    with open_counting(msgspec.structs.replace(settings, trend_mb=1)) as opened:
        yield opened


@pytest.mark.parametrize("seed", range(2))
def test_any_batches_releases_and_crashes_publish_what_one_calm_run_does(counting, seed):
    rng, posts = random.Random(seed), chatter(20_000, hours=100)
    if seed % 2:
        rng.shuffle(posts)
    records = [posts[at : at + 50] for at in range(0, len(posts), 50)]
    for _ in range(30):
        post = rng.choice(posts)
        records.insert(rng.randrange(len(records)), rng.choice([post.user, *[Delete(post.user, post.id)] * 5]))
    for number in range(60):  # a word loses its only post, and soon returns
        place = rng.randrange(len(records))
        gone, back = (Post(f"{id}{number}", id, f"rare{number % 20} word1", NOW) for id in ("gone", "back"))
        records[place:place] = [
            [gone],
            Delete(gone.user, gone.id),
            [back],
            *[Delete(back.user, back.id)] * (number % 2),
        ]

    def process(counter, start, stop):
        batch = []
        for record in [*records[start:stop], None]:
            if isinstance(record, list):
                batch += record
                continue
            add(counter, batch)
            batch = []
            if record:
                counter.delete([record]) if isinstance(record, Delete) else counter.forget([record])

    calm = counting.counter(0)
    process(calm, 0, len(records))
    counting.release(calm)

    counter, at = counting.counter(1), 0
    while at < len(records):
        process(counter, at, at := at + rng.randint(1, 25))
        if rng.random() < 0.4:
            counting.release(counter)
        if rng.random() < 0.3:
            counter.flush()
            counter.store.checkpoint(at)
        if rng.random() < 0.3 or at >= len(records):
            counter = counting.counter(1)
            process(counter, counter.store.offset, at)
    counting.release(counter)
    assert published(counting, 1) == published(counting, 0)


def test_state_keeps_to_its_budget_and_buckets_widen_with_age(counting):
    counter, sizes = counting.counter(), []
    for day in range(12):
        counting.count(chatter(6000, hours=24, end=NOW + 24 * day * HOUR, seed=day), counter=counter)
        sizes.append(len(stored(counter)))
    assert max(sizes) < 1.1 * 2**20
    values = published(counting)
    manifest = msgspec.msgpack.decode(values[record_key("user", 0, MANIFEST)[:-2]], type=Manifest)
    assert len(values) == len(manifest.segments) + len(manifest.buckets) + 1
    oldest, newest = manifest.buckets[1], manifest.buckets[-1]
    assert oldest.last - oldest.first > 4 * (newest.last - newest.first)
    assert oldest.limit < newest.limit


@pytest.mark.parametrize("shuffled", [False, True])
def test_thinned_counts_keep_within_their_bounds_and_the_latest_hour_stays_exact(counting, shuffled):
    posts = [*chatter(40_000, hours=200, authors=20_000), *crowd("eclipse, {}", 30)]
    posts += crowd("comet, {}", 600, "old", end=NOW - 100 * HOUR)
    if shuffled:
        random.Random(0).shuffle(posts)
    counting.count(posts)
    exact = Counter(word for post in posts for word in set(post.text.split()))
    answers = {word: timeline(counting.view, word) for word in (f"word{number}" for number in range(0, 200, 5))}
    assert all(answer.total.count_error and exact[word] <= answer.at_most for word, answer in answers.items())
    assert sum(abs(a.total.count - exact[word]) <= a.total.count_error for word, a in answers.items()) >= 35
    now, then = rising(counting.view).trends[0], rising(counting.view, at=NOW - 100 * HOUR).trends[0]
    assert (now.term, now.authors, now.authors_error) == ("eclipse", 30, 0)
    assert then.term == "comet"
    assert 0 < abs(then.authors - 600) < 1.5 * then.authors_error


def test_a_small_trend_outlives_the_thinning_of_its_hour_and_still_follows_verdicts(counting):
    posts = [*chatter(40_000, hours=200, authors=20_000), *crowd("comet, {}", 20, end=NOW - 100 * HOUR - 1)]
    counting.count(sorted(posts, key=lambda post: post.time))
    assert terms_of(rising(counting.view, at=NOW - 100 * HOUR)) == ["comet"]
    assert timeline(counting.view, "word0", end=NOW - 100 * HOUR).total.count_error
    counting.judge("spam", [f"fan{number}" for number in range(20)])
    assert terms_of(rising(counting.view, at=NOW - 100 * HOUR)) == []


def test_partitions_merge_into_the_answer_of_one(counting, settings):
    posts = [*chatter(3000), *crowd("eclipse, {}", 30)]
    for partition in range(3):
        mine = [post for post in posts if int(post.user[-1]) % 3 == partition]
        counting.count(mine, counter=counting.counter(partition))
    with open_counting(msgspec.structs.replace(settings, data=settings.data / "whole")) as whole:
        whole.count(posts)
        (one,), (merged,) = rising(whole.view).trends, rising(counting.view).trends
        assert msgspec.structs.replace(merged, example=one.example) == one
        assert timeline(counting.view, "word1 word2").points == timeline(whole.view, "word1 word2").points


def test_a_term_whose_authors_each_have_a_partition_is_listed_as_in_one(counting, settings):
    posts = [*chatter(3000), *crowd("#eclipse {}", 5), *crowd("{}, Golden Gate", 6, "other")]
    with open_counting(msgspec.structs.replace(settings, data=settings.data / "parts")) as parts:
        for partition in range(10):
            parts.count([post for post in posts if int(post.user[-1]) == partition], counter=parts.counter(partition))
        counting.count(posts)
        assert terms_of(rising(parts.view)) == terms_of(rising(counting.view)) == ["Golden Gate", "#eclipse"]


def test_a_word_of_the_latest_hour_keeps_its_spelling_through_thinning(counting):
    counter = counting.count(crowd("#eclipse {}", 1), chatter(20_000, hours=100, authors=20_000))
    assert b"#eclipse" in stored(counter)


def test_an_unlisted_post_is_counted_but_never_an_example(counting):
    fans = [msgspec.structs.replace(post, unlisted=True) for post in crowd("eclipse, {}", 40)]
    counter = counting.count(chatter(3000), fans)
    (trend,) = rising(counting.view).trends
    assert (trend.term, trend.count, trend.example) == ("eclipse", 40, None)
    assert b"eclipse, only" not in stored(counter)


def test_no_record_outgrows_a_kafka_message(settings):
    rng = random.Random(0)
    texts = [" ".join("".join(rng.choices("𐐀𐐁𐐂𐐃𐐄𐐅", k=23)) for _ in range(150)) for _ in range(400)]
    posts = [Post(f"{n}-{user}", f"user{user}", text, NOW) for n, text in enumerate(texts) for user in range(2)]
    with open_counting(settings) as counting:
        counting.count(posts)
        sizes = [len(record.value or b"") for record in read_all(counting.log, TRENDS)]
    assert max(sizes) < 900_000 < sum(sizes) / 5


def test_a_repeat_is_not_counted(counting):
    counter, fans = counting.count(chatter(3000)), crowd("eclipse, {}", 20)
    add(counter, fans * 2, fresh=np.arange(40) < 20)
    counting.release(counter)
    assert rising(counting.view).trends[0].count == 20


def test_a_live_feed_is_published_within_seconds_and_in_small_records(settings):
    with open_counting(settings) as counting:
        counter = counting.count(chatter(4000))
        add(counter, crowd("eclipse, {}", 20))
        assert counter.release(1, quiet=False) == []
        messages = counter.release(2, quiet=False)
        assert sum(len(message.value or b"") for message in messages) < 110_000
        counting.log.write(messages)
        assert terms_of(rising(counting.view)) == ["eclipse"]
        assert counter.release(100, quiet=True) == []


def test_with_trends_off_nothing_is_counted(settings):
    with open_counting(msgspec.structs.replace(settings, trends=False)) as counting:
        assert stored(counting.count(chatter(100))) == b""
        assert "is off" in rising(counting.view).note


def test_a_link_that_the_text_does_not_show_counts_and_stays_out_of_the_example(counting):
    posts = crowd("Look at this https://t.co/x {}", 8)
    for post in posts:
        post.links = ["https://www.cards.test/story"]
    posts.append(Post("both", "ann", "See http://cards.test/a", NOW, links=["http://cards.test/a", "cards.test/b"]))
    counting.count(chatter(500), posts)
    total = timeline(counting.view, "cards.test").total
    assert (total.count, total.authors) == (9, 9)
    assert "cards.test" in terms_of(rising(counting.view))
    assert timeline(counting.view, "cards.test AND look").total.example in {post.text for post in posts}
