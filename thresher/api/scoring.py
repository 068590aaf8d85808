"""Scoring without running anything: the stream's own aggregates and models, on records in hand."""

import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.sections import SectionFinder
from thresher.classifiers.model import Model
from thresher.classifiers.names import default_path, model_id
from thresher.errors import BadCall, BadRecord
from thresher.files.containers import Folder
from thresher.ingest.formats.json import JsonFile
from thresher.records.fields import unix_time
from thresher.records.pages import ParsedPage
from thresher.records.public import Page, Post, convert
from thresher.records.verdicts import Explanation, Kind, Label, Section
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.folders import MemoryStorage
from thresher.state.host_pages import HostPages
from thresher.state.users.counting import add_posts
from thresher.stream.policy import model_from
from thresher.system.arguments import checked
from thresher.text.page import parse_html, parse_page
from thresher.text.urls import host_of

T = TypeVar("T")
Fields = Mapping[str, Any] | msgspec.Struct
ModelPath = str | Path | None

_POSTS_AT_ONCE = 10_000
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")  # the last two are pandas'


class Score(msgspec.Struct):
    """What the stream would say of the same records, once they had ended."""

    label: Label
    score: float
    evidence: int
    reasons: list[str]
    terms: dict[str, float]
    features: dict[str, float]
    traits: dict[str, Any]  # a host's genre, topic and quality
    model: str
    automated: float | None = None  # of a user
    sections: list[Section] = []  # the folders of a host that are judged apart


@checked
def score_page(
    url: str,
    html: str | bytes | None = None,
    *,
    text: str | None = None,
    model: ModelPath = None,
    spam_prior: float = DEFAULT_SPAM_PRIOR,
) -> Score:
    """Score a host by one page. That is too little evidence for a label, so go by `score`."""
    return score_host([{"url": url, "html": html, "text": text}], model=model, spam_prior=spam_prior)


@checked
def score_host(pages: Iterable[Fields], *, model: ModelPath = None, spam_prior: float = DEFAULT_SPAM_PRIOR) -> Score:
    """Score one host by its page records. Only real content counts, each URL once and each text once."""
    name, scorer = _model("host", model, spam_prior)
    host = HostPages.open(MemoryStorage(), "")
    for page in _of_one("host", _each("page", pages, _page), lambda page: host_of(page.url)):
        if not page.is_error:
            host.add(page)
    division = SectionFinder(scorer, spam_prior, host).divide({}, final=True)
    score = _score(name, scorer, division.rest, host.whole.pages, spam_prior)
    score.reasons = division.reasons + score.reasons if score.label == "unsure" else score.reasons + division.reasons
    score.sections = division.sections
    return score


@checked
def score_user(
    posts: Iterable[str | Fields], *, model: ModelPath = None, spam_prior: float = DEFAULT_SPAM_PRIOR
) -> Score:
    """Score one user by posts in any JSON format that `ingest` reads, or just by their texts. An id counts once."""
    read = partial(_posts_in, JsonFile("posts", UTC, None, Folder(), b""))
    parsed = _of_one("user", itertools.chain.from_iterable(_each("post", posts, read)), lambda post: post.user)
    aggregates: dict[str, bytes] = {}
    count = 0
    while batch := list(itertools.islice(parsed, _POSTS_AT_ONCE)):
        counted = add_posts(batch, lambda users: [aggregates.get(user) for user in users])
        aggregates.update(counted.aggregates)
        count += int((counted.ordinals > 0).sum())
    return _score(*_model("user", model, spam_prior), b"".join(aggregates.values()), count, spam_prior)


def _each(name: str, records: Iterable[Any], parse: Callable[[Any, int], T]) -> Iterator[T]:
    if isinstance(records, Mapping):
        raise BadCall(f"give a list of {name}s, even for one")
    for number, record in enumerate(records, 1):
        try:
            yield parse(record, number)
        except (BadRecord, TypeError) as error:
            raise BadRecord(f"{name} {number}: {error}") from None


def _of_one(kind: Kind, records: Iterator[T], owner_of: Callable[[T], str]) -> Iterator[T]:
    first = None
    for record in records:
        owner = owner_of(record)
        first = first or owner
        if owner != first:
            raise BadCall(f"give the records of one {kind}: these are of {first} and of {owner}")
        yield record


def _as_dict(record: Fields) -> dict[str, Any]:
    """The fields that have a value."""
    if isinstance(record, msgspec.Struct):  # as `thresher.pages` gives
        record = msgspec.structs.asdict(record)
    if not isinstance(record, Mapping):
        raise BadRecord(f"a record is a dict of its fields, not {record!r:.80}")
    fields = {name: value.item() if isinstance(value, np.generic) else value for name, value in record.items()}
    return {name: value for name, value in fields.items() if not _is_missing(value)}


def _is_missing(value: object) -> bool:
    return math.isnan(value) if isinstance(value, float) else type(value).__name__ in _MISSING_TYPES


def _page(fields: Fields, _: int) -> ParsedPage:
    given = _as_dict(fields)
    given["time"] = unix_time(given.get("time"))
    if isinstance(html := given.get("html"), bytes):
        page = convert(given | {"html": None}, Page)
        return parse_html(page.url, html, status=page.status, time=page.time)
    return parse_page(convert(given, Page))


def _posts_in(reader: JsonFile, record: str | Fields, number: int) -> list[Post]:
    """It goes through JSON, so that it is read exactly as in a file. A private status gives no post."""
    given = {"text": record} if isinstance(record, str) else _as_dict(record)
    if ("text" in given or "repost_of" in given) and "author_id" not in given:
        given = {"id": f"#{number}", "user": "(unnamed)"} | given
    found = reader.read_object(json.dumps(given, default=_plain).encode())
    posts = [each for each in found if isinstance(each, Post)]
    if len(posts) < len(found):
        raise BadRecord("it is a record of another kind, and only posts are scored")
    return posts


def _plain(value: object) -> object:
    """Of what JSON lacks, such as a time or a number of numpy."""
    if isinstance(value, bytes | bytearray):
        raise BadRecord("a post's fields are text, not bytes; decode them first")
    return value.item() if isinstance(value, np.generic) else msgspec.to_builtins(value, enc_hook=str)


def _score(name: str, model: Model, aggregate: bytes | None, evidence: int, spam_prior: float) -> Score:
    ratio = model.log_ratios([aggregate])[0] if aggregate else math.nan
    score, label = model.thresholds.judge(ratio, spam_prior, evidence, final=True)
    why = model.explain([aggregate], [label])[0] if aggregate else Explanation([])
    traits: dict[str, Any] = dict(why.traits)
    return Score(label, score, evidence, why.reasons, why.terms, why.features, traits, name, traits.get("automated"))


def _model(kind: Kind, path: ModelPath, spam_prior: float) -> tuple[str, Model]:
    if not 0 < spam_prior < 1:
        raise BadCall(f"spam_prior must lie between 0 and 1, not {spam_prior}")
    file = Path(path if path and path != "default" else default_path(kind)).absolute()
    return _load(kind, file, file.stat().st_mtime_ns)


@lru_cache(4)
def _load(kind: Kind, file: Path, _modified: int) -> tuple[str, Model]:
    data = file.read_bytes()
    if (found := ModelFile.from_bytes(data, str(file)).kind) != kind:
        raise BadCall(f"{file} is a model of {found}s, not of {kind}s")
    return model_id(kind, data), model_from(data, str(file))
