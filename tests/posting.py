"""Users whose kind no model could mistake, for tests of the machinery. Accuracy is measured on real ones."""

import itertools
import random

from thresher.records.public import Post

_CHATTER = [
    "@{friend} haha no, I don't think so. did you?",
    "RT @{friend}: What a game that was! Can't believe we won it",
    "so tired today... need a {thing} and some sleep 😴",
    "@{friend} Thanks! I'll bring the {thing} on Friday",
    'Just read "The {thing}" again, and it\'s still my favourite.',
    "@{friend} @{friend} who's coming tonight??",
    "Look at my new {thing} https://t.co/{code} #happy",
    "RT @{friend}: This is the best {thing} in town - go there https://t.co/{code}",
    "why is the train always late when it rains",
]
_THINGS = "coffee book dog cake bike garden film song coat phone pizza holiday".split()


def person(user, count, start=0, **fields):
    chance = random.Random(f"{user} {start}")

    def text():
        words = {
            "friend": f"pal{chance.randrange(60)}",
            "thing": chance.choice(_THINGS),
            "code": chance.getrandbits(30),
        }
        return chance.choice(_CHATTER).format(**words)

    return [Post(str(n), user, text(), **fields) for n in range(start, start + count)]


def bot(user, count, start=0, **fields):
    """One that spams."""
    chance = random.Random(f"{user} {start}")
    offer = "Claim Your Free {} Bonus Now, Click Here and Earn Cash https://t.co/{} #giveaway #crypto"
    texts = (offer.format(chance.choice(_THINGS).title(), chance.getrandbits(30)) for _ in range(count))
    return [Post(str(n), user, text, **fields) for n, text in enumerate(texts, start)]


def weather_bot(user, count, **fields):
    chance = random.Random(user)
    report = "Now in {}: {}°C, {}, wind {} km/h"
    skies = ["drizzle", "overcast", "sunny", "mist"]
    texts = (
        report.format(user, chance.randrange(20), chance.choice(skies), chance.randrange(40)) for _ in range(count)
    )
    return [Post(str(n), user, text, **fields) for n, text in enumerate(texts)]


def interleaved(*timelines):
    return [post for turn in itertools.zip_longest(*timelines) for post in turn if post]


def labelled(each, posts=12):
    """The posts and labels of so many people and as many bots."""
    labels = {f"{kind}{n}": label for n in range(each) for kind, label in (("person", "normal"), ("bot", "spam"))}
    return interleaved(*((bot if label == "spam" else person)(id, posts) for id, label in labels.items())), labels
