"""Verdicts a page at a time, filtered and searched. A page costs the same however deep in the list it lies."""

import base64
import math
import unicodedata
from contextlib import suppress

import msgspec
from ada_url import idna_to_unicode

from thresher.errors import BadCall, BadRecord
from thresher.kinds import KINDS
from thresher.records.verdicts import Kind, Label, Stage, Verdict
from thresher.text.urls import host_named
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE, LabelFilter, decode_verdict, find, groups, verdict_of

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
_MATCHES_IN_ITS_SCRIPT = r"AND (id LIKE :host ESCAPE '\' OR (id LIKE '%xn--%' AND instr(unicode_name(id), :unicode)))"
_SHORTEST_PART = 4  # of an id, to guess the whole from
_MOST_OF_ONE_HANDLE = 20  # that are listed first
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
    """The verdicts that the text names, and then those whose id or handle holds it, as `verdicts.current` orders them.

    A URL, a port, `www.` and a name in its own script all find the host.
    """
    text = text.strip()
    runs = groups(kind, label)
    with view.caught_up(VERDICTS_TABLE):
        exact = [each for each in _named(view, text) if (each.kind, each.label) in runs and stage in (None, each.stage)]
    exact_keys = [(each.kind, each.id) for each in exact]
    exact_done, starts = _resume(runs, after)
    found = exact[exact_done:] if exact_done is not None else []
    for start in starts:
        if len(found) <= limit:
            run = _read_run(view, text, stage, start, limit + 1 - len(found) + len(exact))
            found += [each for each in run if (each.kind, each.id) not in exact_keys]
    return Listing(found[:limit], _cursor(found[limit - 1], exact_keys) if len(found) > limit else None)


def _named(view: View, text: str) -> list[Verdict]:
    """The host as it is spelt, its twin with or without `www.`, the user of that id, and those of that handle."""
    host = _as_host(text)
    keys: list[tuple[Kind, str]] = [("host", host), ("host", _twin(host)), ("user", text)]
    query = "SELECT kind, id FROM verdicts WHERE handle = ? ORDER BY id LIMIT ?"
    keys += view.db.execute(query, (text.removeprefix("@"), _MOST_OF_ONE_HANDLE))
    return list(filter(None, (verdict_of(view, *key) for key in dict.fromkeys(keys))))


def _read_run(view: View, text: str, stage: Stage | None, start: _Place, limit: int) -> list[Verdict]:
    kind, label, score, id = start
    match = _MATCHES[kind] if text else ""
    if KINDS[kind].has_domain and not text.isascii():  # a part of a name has no Punycode of its own
        view.db.create_scalar_function("unicode_name", unicode_name, 1, deterministic=True)  # type: ignore[arg-type]
        match = _MATCHES_IN_ITS_SCRIPT
    host = _as_host(text)
    values = {
        "host": _pattern(host.removeprefix("www.") or host),
        "unicode": unicodedata.normalize("NFKC", text).lower(),
        "user": _pattern(text.removeprefix("@")),
    }
    place = {"kind": kind, "label": label, "score": score, "id": id, "limit": limit}
    index = "verdicts_labelled" if stage == "manual" else "verdicts_by_score"
    rows = view.db.execute(_QUERY.format(index=index, conditions=f"{_STAGES[stage]} {match}"), values | place)
    return [decode_verdict(value) for (value,) in rows]


def unicode_name(host: str) -> str | None:
    """A host's name in its own script, if that is not its id.

    >>> unicode_name("xn--mnchen-3ya.example"), unicode_name("a.example")
    ('münchen.example', None)
    """
    name = idna_to_unicode(host) if "xn--" in host else host
    return name if name != host else None


def did_you_mean(view: View, kind: Kind, id: str) -> str:
    """For an id with no verdict, a question that names the likely ones, if any. Many sites live under `www.`."""
    bare = id.removeprefix("www.")
    twin = KINDS[kind].has_domain and find(view, _twin(id), kind)
    near = [twin] if twin else search(view, bare, limit=3).verdicts if len(bare) >= _SHORTEST_PART else []
    names = [verdict.id for verdict in near if verdict.id != id]
    return f"Did you mean {' or '.join(names)}?" if names else ""


def _twin(host: str) -> str:
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def _as_host(text: str) -> str:
    """Other text stays as it is: the number 7 is no address, and the dot of `shop.` is meant."""
    if "/" in text or ":" in text or not text.isascii() or (text.endswith(".") and text.count(".") > 1):
        with suppress(BadRecord):
            return host_named(text)
    return text.lower()


def _pattern(text: str) -> str:
    return f"%{text.translate(_LITERAL)}%"


def _cursor(last: Verdict, exact_keys: list[tuple[Kind, str]]) -> str:
    """How many of the exact matches have been listed or, once they all have, the place of the last verdict."""
    key = (last.kind, last.id)
    place = exact_keys.index(key) + 1 if key in exact_keys else (last.kind, last.label, last.score, last.id)
    return base64.urlsafe_b64encode(msgspec.msgpack.encode(place)).decode()


def _resume(runs: list[tuple[Kind, Label]], after: str | None) -> tuple[int | None, list[_Place]]:
    """How many exact matches to pass over, or None for all; and in each run that is left, where to read on."""
    starts: list[_Place] = [(kind, label, math.inf, "") for kind, label in runs]
    if after is None:
        return 0, starts
    try:
        place = msgspec.msgpack.decode(base64.urlsafe_b64decode(after), type=int | _Place)
        if isinstance(place, int):
            return place, starts
        return None, [place, *starts[runs.index(place[:2]) + 1 :]]
    except (msgspec.MsgspecError, ValueError):
        raise BadCall("`after` is not the `next` of a page with these filters") from None
