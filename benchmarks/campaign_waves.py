"""Generated waves of spam, and harmless crazes. A model wrote the templates in `waves/`; none is a real post.

In a template, `{a|b}` is one of its choices, and `<name>` is filled in anew for each post.
"""

import random
import re
import string
import tomllib
from pathlib import Path
from typing import NamedTuple

from thresher.records.public import Author, Post

DAY = 86_400


class Wave(NamedTuple):
    name: str
    is_spam: bool
    templates: list[str]
    most_posts: int = 1  # of one account
    accounts: int = 150
    is_disguised: bool = False  # with look-alike letters and invisible characters


def _read(name: str) -> list[Wave]:
    kinds = tomllib.loads((Path(__file__).with_name("waves") / f"{name}.toml").read_text("utf-8"))
    return [Wave(is_spam=table == "wave", **kind) for table in ("wave", "craze") for kind in kinds[table]]


TUNING = _read("tuning")
HELD_OUT = _read("held_out")

_CHOICE = re.compile(r"\{([^{}]*)\}")
_FIELD = re.compile(r"<(\w+)>")
_PITCHES = (
    "win cash bonus jackpot free spins casino prize claim deposit lucky instant payout slots bet reward vip promo "
    "money today huge easy play now exclusive offer gift credit double welcome"
).split()
_LOOK_ALIKES = dict(zip("aceopxy", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443", strict=True))


def text_of(wave: Wave, chance: random.Random) -> str:
    def code() -> str:
        return "".join(chance.choices(string.ascii_lowercase + string.digits, k=7))

    fields = {
        "code": code,
        "mention": lambda: f"@{code()}",
        "number": lambda: str(chance.randrange(2, 900)),
        "emoji": lambda: chance.choice("🔥🚀😍💰🎁✨👀"),
        "pitch": lambda: chance.choice(_PITCHES),
        "tag": lambda: "#" + chance.choice(["news", "football", "music", "friday", "oscars", "nba", "love"]),
        "grid": lambda: "".join(chance.choices("⬛🟨🟩", k=5)),
    }
    text = _CHOICE.sub(lambda found: chance.choice(found[1].split("|")), chance.choice(wave.templates))
    text = _FIELD.sub(lambda found: fields[found[1]](), text)
    if not wave.is_disguised:
        return text
    return " ".join(word if "://" in word else _disguised(word, chance) for word in text.split(" "))


def _disguised(word: str, chance: random.Random) -> str:
    letters = [_LOOK_ALIKES.get(letter, letter) if chance.random() < 0.3 else letter for letter in word]
    return "".join(letter + "\u200b" * (chance.random() < 0.05) for letter in letters)


def posts_of(wave: Wave, start: float, seconds: float, *, with_author: bool) -> list[Post]:
    """In order of time. A spammer's account is up to three weeks old, and so is one in twenty of the others."""
    chance = random.Random(wave.name)
    posts = []
    for number in range(wave.accounts):
        user = f"{wave.name}/{number}"
        is_new = wave.is_spam or chance.random() < 0.05
        created = start - chance.uniform(0, 21 if is_new else 4000) * DAY
        followers, following, written = (chance.randrange(30 if is_new else 900) for _ in range(3))
        author = Author(created, followers, following, written) if with_author else None
        time = start + seconds * number / wave.accounts
        for post in range(chance.randint(1, wave.most_posts)):
            posts.append(Post(f"{user}/{post}", user, text_of(wave, chance), time, author=author))
            time += chance.uniform(0, seconds / 10)
    return sorted(posts, key=lambda post: post.time or 0)
