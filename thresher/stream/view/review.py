"""The review queue: the hosts and users whose label would teach the model most."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from thresher.records.verdicts import Kind, Verdict
from thresher.stream.view import View
from thresher.stream.view.verdicts import VERDICTS_TABLE, groups, verdict_of
from thresher.text.urls import domain_of

LEAST_EVIDENCE = 3  # pages or posts; with fewer a person has little to go on, and so has the model
_CANDIDATES = 2000

_SIDES = ("score >= 0.5 ORDER BY score", "score < 0.5 ORDER BY score DESC")
_QUERY = """
SELECT abs(score - 0.5), kind, id FROM verdicts
WHERE kind = ? AND label = ? AND stage != 'manual' AND evidence >= ? AND {side} LIMIT ?
"""


def review_queue(view: View, kind: Kind | None = None, limit: int = 20) -> list[Verdict]:
    """Unlabelled verdicts, those nearest to even odds first. Each domain has a turn before any has a second."""
    view.catch_up(VERDICTS_TABLE)
    turns = Counter[tuple[Kind, str]]()
    ranked = []
    for distance, each_kind, id in _most_uncertain(view, kind, max(limit, _CANDIDATES)):
        owner = (each_kind, domain_of(id) if each_kind == "host" else id)
        ranked.append((turns[owner], distance, each_kind, id))
        turns[owner] += 1
    verdicts = (verdict_of(view, each_kind, id) for *_, each_kind, id in heapq.nsmallest(limit, ranked))
    return [verdict for verdict in verdicts if verdict]


def _most_uncertain(view: View, kind: Kind | None, count: int) -> Iterator[tuple[float, Kind, str]]:
    """Walk the index outwards from one half, both ways."""
    walks: list[list[Any]] = [
        view.db.execute(_QUERY.format(side=side), (*group, LEAST_EVIDENCE, count)).fetchall()
        for group in groups(kind, None)
        for side in _SIDES
    ]
    return itertools.islice(heapq.merge(*walks), count)
