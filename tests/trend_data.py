"""Made-up posts, and a trend counter on a real store and log, for the tests of trends."""

import itertools
import random
from contextlib import contextmanager

from tests.made import publish, verdict
from thresher.log import read_all
from thresher.records.public import Post
from thresher.records.topics import TRENDS
from thresher.state.store import Store
from thresher.text.durations import HOUR
from thresher.text.folding import fold_all
from thresher.text.terms import tokenise
from thresher.trending.counter import TrendCounter
from thresher.view import latest, open_view

NOW = 1_699_999_200  # 2023-11-14T22:00:00Z
WORDS = [f"word{number}" for number in range(2000)]
_ZIPF = list(itertools.accumulate(1 / (rank + 3) for rank in range(len(WORDS))))
_ids = itertools.count()


def chatter(count=5000, hours=25, end=NOW, authors=1000, seed=0):
    """Posts in which nothing happens, in order of time."""
    rng = random.Random(seed)
    times = [*sorted(end - rng.randrange(hours * HOUR) for _ in range(count - 1)), end]
    texts = (" ".join(rng.choices(WORDS, cum_weights=_ZIPF, k=8)) for _ in times)
    users = (f"user{rng.randrange(authors)}" for _ in times)
    return list(map(Post, (f"{seed}-{number}" for number in range(count)), users, texts, times))


def crowd(text, count, name="fan", end=NOW, minutes=50):
    """One post from each of several authors. `{}` in the text is a word that differs from post to post."""
    return [
        Post(f"c{next(_ids)}", f"{name}{n}", text.format(f"only{name}{n}"), end - n * minutes * 60 // count)
        for n in range(count)
    ]


def terms_of(answer):
    return [trend.term for trend in answer.trends]


class Counting:
    def __init__(self, settings, log, view):
        self.settings, self.log, self.view, self.stores = settings, log, view, []

    def counter(self, partition=0, kind="user", name=None):
        """Made anew from whatever has been checkpointed under that name."""
        path = self.settings.data / "state" / (name or f"{kind}-{partition}")
        for store in [store for store in self.stores if store.path == path]:
            store.close()
            self.stores.remove(store)
        self.stores.append(store := Store(path))
        counter = TrendCounter(store, self.settings, kind, partition, self.log.partitions(TRENDS))
        counter.store = store
        return counter

    def count(self, *batches, counter=None):
        """Count and publish some batches of posts."""
        counter = counter or self.counter()
        for batch in batches:
            add(counter, batch)
        return self.release(counter)

    def release(self, counter):
        self.log.write(counter.release(0, quiet=True))
        return counter

    def judge(self, label, ids, kind="user", score=None):
        publish(self.log, *(verdict(id, label, score, kind=kind) for id in ids))


def published(counting, partition=0):
    """What compaction would leave of a partition's records."""
    values = latest(list(read_all(counting.log, TRENDS)))
    suffix = b":%d" % partition
    return {key.removesuffix(suffix): value for key, value in values.items() if key.endswith(suffix) and value}


def stored(counter):
    counter.flush()
    return b"".join(counter.store.get(key) for key in counter.store.keys(b"trends"))


def add(counter, posts, **more):
    counter.add_posts(posts, tokenise(fold_all([post.text for post in posts])), **more)


@contextmanager
def open_counting(settings):
    with open_view(settings, create=True) as view:
        counting = Counting(settings, view.log, view)
        yield counting
        for store in counting.stores:
            store.close()
