"""Timelines that are put together from single posts, since no set has today's scammers with several posts.

They teach the later stages of the spam scorer how far words can be trusted in a timeline. No word's weight is learnt
from them.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from thresher.records.public import Post
from training.user_data import NOTICES
from training.user_views import Views, count

MIXED = "mixed"  # the source of timelines in which every other post is an ordinary one
UNMIXED = "unmixed"  # of those whose posts are of one kind
REPEATED = "repeated"  # of those that say one thing two or three times

_SPAM_SOURCES = ("x2026", "youtube", "smishtank", "spam-hunter", "written")
_LOOK_ALIKE_SOURCES = ("x2026", "youtube", "fundraisers", "written", NOTICES, "support", "storm", "news", "market-news")
_ORDINARY_SOURCES = ("tweets", "tweets", "x2026")  # one is drawn for each timeline
_PAIRS = (1, 2, 3, 5, 10)  # of posts in a timeline
_TIMELINES = {MIXED: 750, UNMIXED: 250, REPEATED: 250}  # of each label


def mixtures(views: Sequence[Views]) -> list[Views]:
    """From the accounts that have one post. Normal timelines are made in the same way as spam ones."""
    texts = defaultdict(list)
    for each in views:
        if each.only_text:
            texts[each.source, each.is_spam].append(each.only_text)
    drawn = [*_drawn(texts, _SPAM_SOURCES, is_spam=True), *_drawn(texts, _LOOK_ALIKE_SOURCES, is_spam=False)]
    aggregates = count([[Post(str(n), "", text) for n, text in enumerate(own)] for _, _, own in drawn])
    return [
        Views(source, "", is_spam, aggregate, [aggregate], set(), set(), set())
        for (source, is_spam, _), aggregate in zip(drawn, aggregates, strict=True)
    ]


def _drawn(
    texts: dict[tuple[str, bool], list[str]], sources: Sequence[str], *, is_spam: bool
) -> Iterator[tuple[str, bool, list[str]]]:
    """The source, the label and the texts of each. A set that is left out of training is passed over."""
    chance = random.Random(is_spam)
    pools = [texts[source, is_spam] for source in sources if (source, is_spam) in texts]
    ordinary_pools = [texts[source, False] for source in _ORDINARY_SOURCES if (source, False) in texts]
    for source, timelines in _TIMELINES.items():
        for _ in range(timelines):
            pool = chance.choice(pools)
            if source == REPEATED:
                pool = pool if is_spam else chance.choice([pool, *ordinary_pools[:1]])  # as fans repeat a greeting
                yield source, is_spam, [chance.choice(pool)] * chance.choice((2, 3))
                continue
            pairs = chance.choice(_PAIRS)
            others = chance.choice(ordinary_pools) if source == MIXED else pool
            yield source, is_spam, chance.choices(pool, k=pairs) + chance.choices(others, k=pairs)
