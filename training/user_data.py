"""The labelled accounts that the default user model learns from. docs/user-model.md credits each source."""

import csv
import json
import lzma
import random
import re
import textwrap
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import DATA
from thresher.records.public import Post, decode_public
from thresher.text.page import parse_html
from training.user_sources import messages, read_sources

EXAMPLES = Path(__file__).with_name("user_examples")
NOTICES = "notices"  # the source of the written warnings and appeals

_MOST_MESSAGES = 10_000
_REPLIES = (4, 20)  # in the timelines that are cut from a brand's
_POST_LENGTH = 250  # without its link
_LINK = "https://link.example/{}"
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？।])|\n")
_STORM_SPAM = re.compile(r"#\w*SAT")  # the hashtags of an advertiser who rode on the storm's trends
_SITE_NAME = re.compile(r"\s+[-|–—:]\s+.*|_.*")


class Account(NamedTuple):
    source: str
    id: str
    is_spam: bool  # in the sets of bots, this means automated
    posts: list[Post]
    is_test: bool  # set aside, and never trained on
    family: str  # accounts that share posts


def _account(source: str, name: str, is_spam: bool, texts: list[str], family: str = "") -> Account:
    id = f"{source} {name}"
    posts = [Post(str(number), id, text) for number, text in enumerate(texts)]
    return Account(source, id, is_spam, posts, _is_test(family or name), family or id)


def _is_test(id: str) -> bool:
    return zlib.crc32(id.encode()) % 5 == 0


@cache
def shared_set(name: str) -> list[Account]:
    """A folder of posts and labels. The test part is the set's own, or else a fifth of the accounts by hash."""
    folder = DATA / "posts" / name
    timelines = defaultdict(list)
    with lzma.open(folder / "posts.jsonl.xz") as lines:
        for post in map(decode_public, lines):
            timelines[post.user].append(post)
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["id"] in timelines]
    return [
        Account(
            name,
            row["id"],
            row["label"] == "spam",
            timelines[row["id"]],
            row["split"] != "train" if "split" in row else _is_test(row["id"]),
            row["id"],
        )
        for row in rows
    ]


def people(name: str) -> list[Account]:
    """Of a set of bots and people. Its bots may or may not be spammers, and so teach nothing about spam."""
    return [account for account in shared_set(name) if not account.is_spam]


def public_messages() -> Iterator[Account]:
    """Where the writers are unknown, each message stands as an account. Of a large file, a sample is taken."""
    for source in read_sources():
        if source.account_column:
            continue
        labelled = messages(source)
        sample = random.Random(0).sample(labelled, min(len(labelled), _MOST_MESSAGES))
        for number, (text, is_spam, _) in enumerate(sample):
            account = _account(source.set, f"{source.label} {number}", is_spam, [text])
            yield account._replace(is_test=source.split == "test")


def _texts_by_account(name: str) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for source in read_sources():
        if source.set == name:
            for message in messages(source):
                texts[message.account].append(message.text)
    return texts


def support_desks() -> Iterator[Account]:
    """Brands' replies to their customers: each alone, and in timelines. A brand is tested on or trained on whole."""
    for brand, texts in _texts_by_account("support").items():
        replies = list(dict.fromkeys(texts))
        for length in (1, *_REPLIES):
            for first in range(0, len(replies) - length + 1, length):
                yield _account("support", f"{brand} {length} {first}", False, replies[first : first + length], brand)


def fundraisers() -> Iterator[Account]:
    """The title of each campaign, and the start of its story, each with a link, as a supporter would post them."""
    for campaign, texts in _texts_by_account("fundraisers").items():
        for number, text in enumerate(texts):
            post = f"{textwrap.shorten(text, _POST_LENGTH, placeholder='…')} {_LINK.format(number)}"
            yield _account("fundraisers", f"{campaign} {number}", False, [post], campaign)


def disaster_posts() -> Iterator[Account]:
    """Warnings, appeals and shared news around one storm, taken as normal. The other disasters are left for tests."""
    with lzma.open(DATA / "posts" / "crisislex" / "sandy.jsonl.xz") as lines:
        for post in map(decode_public, lines):
            if not _STORM_SPAM.search(post.text):
                yield _account("storm", post.id, False, [post.text])._replace(is_test=False)


def prose() -> Iterator[Account]:
    """A sentence from each news story, opinion and forum thread, so that no language stands for spam."""
    with lzma.open(DATA / "web" / "core-genres.jsonl.xz") as lines:
        for number, page in enumerate(map(json.loads, lines)):
            sentences = [each for each in _SENTENCE_END.split(page["text"]) if 20 < len(each) < 280]
            if sentences and page["labels"][:1] in (["NA"], ["OP"], ["ID"]):
                yield _account("prose", str(number), False, [sentences[len(sentences) // 2]])


def news_feeds() -> Iterator[Account]:
    """The real headlines of news sites, each with a link, as a site's bot would post them."""
    folder = DATA / "web" / "hard-sites"
    with (folder / "labels.csv").open() as file:
        sites = [row["id"] for row in csv.DictReader(file) if (row["label"], row["kind"]) == ("normal", "news")]
    for site in sites:
        with lzma.open(folder / f"{site}.jsonl.xz") as lines:
            titles = [parse_html(page["url"], page["html"]).title for page in map(json.loads, lines)]
        headlines = dict.fromkeys(_SITE_NAME.sub("", title) for title in titles)
        texts = [f"{headline} {_LINK.format(n)}" for n, headline in enumerate(headlines) if len(headline) > 15]
        if len(texts) >= 3:
            yield _account("news", site, False, texts, site)
            for number, text in enumerate(texts):
                yield _account("news", f"{site} {number}", False, [text], site)


def written_examples() -> Iterator[Account]:
    """Each model-written post alone, then repeated, then among others of its kind. None is ever tested on."""
    chance = random.Random(0)

    def filled(text: str) -> str:
        text = text.replace("LINK", _LINK.format(chance.getrandbits(30)))
        return re.sub("NUM", lambda _: str(chance.randrange(100)), text)

    for label, source in (("spam", "written"), ("normal", "written"), ("notices", NOTICES)):
        for kind in (EXAMPLES / f"{label}.txt").read_text().split("\n## ")[1:]:
            title, *texts = kind.strip().splitlines()
            for number, text in enumerate(texts):
                others = chance.choices(texts, k=chance.choice((2, 4, 19)))
                family = f"{title} {number}"
                for form, own in enumerate(([text], [text] * chance.choice((3, 10, 30)), [text, *others])):
                    account = _account(source, f"{family} {form}", label == "spam", list(map(filled, own)), family)
                    yield account._replace(is_test=False)
