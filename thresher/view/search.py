"""Verdicts a page at a time, filtered and searched. A page costs the same however deep in the list it lies."""

import base64
import math
from contextlib import suppress

import msgspec

from thresher.errors import BadCall, BadRecord
from thresher.kinds import KINDS
from thresher.records.verdicts import Kind, Label, Stage, Verdict
from thresher.text.urls import host_named
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE, LabelFilter, decode_verdict, find, groups

_Place = tuple[Kind, Label, float, str]

_QUERY = r"""
SELECT json FROM verdicts INDEXED BY {index}
WHERE kind = :kind AND label = :label AND (score, id) < (:score, :id) {conditions}
ORDER BY score DESC, id DESC LIMIT :limit
"""
_STAGES = {None: "", "early": "AND stage = 'early'", "final": "AND stage = 'final'", "manual": "AND stage = 'manual'"}
_MATCHES = {
    "host": r"AND id LIKE :host ESCAPE '\'",
    "user": r"AND (id LIKE :user ESCAPE '\' OR handle LIKE :user ESCAPE '\')",
}
_SHORTEST_PART = 4  # of an id, to guess the whole from
_LITERAL = str.maketrans({"%": r"\%", "_": r"\_", "\\": r"\\", "\0": " "})


class Listing(msgspec.Struct):
    verdicts: list[Verdict]
    next: str | None  # pass it as `after` for the next page


def search(
    view: View,
    text: str = "",
    *,
    kind: Kind | None = None,
    label: LabelFilter = None,
    stage: Stage | None = None,
    after: str | None = None,
    limit: int = 100,
) -> Listing:
    """The verdicts whose id or handle holds the text, in the order of `verdicts.current`. A URL finds its host."""
    view.catch_up(VERDICTS_TABLE)
    text = text.strip()
    patterns = {"host": _pattern(_as_host(text)), "user": _pattern(text.removeprefix("@"))}
    index = "verdicts_labelled" if stage == "manual" else "verdicts_by_score"
    found: list[Verdict] = []
    for each_kind, each_label, score, id in _starts(groups(kind, label), after):
        conditions = f"{_STAGES[stage]} {_MATCHES[each_kind] if text else ''}"
        place = {"kind": each_kind, "label": each_label, "score": score, "id": id, "limit": limit + 1 - len(found)}
        rows = view.db.execute(_QUERY.format(index=index, conditions=conditions), patterns | place)
        found += [decode_verdict(value) for (value,) in rows]
    return Listing(found[:limit], _cursor(found[limit - 1]) if len(found) > limit else None)


def did_you_mean(view: View, kind: Kind, id: str) -> str:
    """For an id with no verdict, a question that names the likely ones, if any. Many sites live under `www.`."""
    bare = id.removeprefix("www.")
    twin = KINDS[kind].has_domain and find(view, f"www.{id}" if bare == id else bare, kind)
    near = [twin] if twin else search(view, bare, limit=3).verdicts if len(bare) >= _SHORTEST_PART else []
    names = [verdict.id for verdict in near if verdict.id != id]
    return f"Did you mean {' or '.join(names)}?" if names else ""


def _as_host(text: str) -> str:
    if "/" in text or not text.isascii():
        with suppress(BadRecord):
            return host_named(text)
    return text


def _pattern(text: str) -> str:
    return f"%{text.translate(_LITERAL)}%"


def _cursor(last: Verdict) -> str:
    return base64.urlsafe_b64encode(msgspec.msgpack.encode((last.kind, last.label, last.score, last.id))).decode()


def _starts(runs: list[tuple[Kind, Label]], after: str | None) -> list[_Place]:
    """For each run that is still to be read, the place below which to read."""
    starts: list[_Place] = [(kind, label, math.inf, "") for kind, label in runs]
    if after is None:
        return starts
    try:
        place = msgspec.msgpack.decode(base64.urlsafe_b64decode(after), type=_Place)
        return [place, *starts[runs.index(place[:2]) + 1 :]]
    except (msgspec.MsgspecError, ValueError):
        raise BadCall("`after` is not the `next` of a page with these filters") from None
