"""The review queue: the hosts and users whose label would teach the model most."""

import itertools
from collections import Counter
from typing import Any

from thresher.kinds import KINDS
from thresher.records.labels import Target
from thresher.records.verdicts import Kind, Verdict
from thresher.view import View
from thresher.view.labels import LABEL_TABLES, label_in_force
from thresher.view.verdicts import groups, verdict_of

LEAST_EVIDENCE = 3  # pages or posts; with fewer a person has little to go on, and so has the model
_CANDIDATES = 2000

_SIDES = (
    "score >= 0.5 AND score <= 0.5 + :reach ORDER BY score",
    "score < 0.5 AND score >= 0.5 - :reach ORDER BY score DESC",
)
_QUERY = """
SELECT abs(score - 0.5), kind, id FROM verdicts
WHERE kind = :kind AND label = :label AND stage != 'manual' AND evidence >= :least AND {side} LIMIT :count
"""


def review_queue(view: View, kind: Kind | None = None, limit: int = 20) -> list[Verdict]:
    """Unlabelled verdicts, those nearest to even odds first. Each domain has a turn before any has a second."""
    with view.caught_up(*LABEL_TABLES):
        ranked = _ranked(view, kind, max(limit, _CANDIDATES))
        # A label that no processor has read yet is in the history, though not in the verdict.
        verdicts = (verdict_of(view, *key) for key in ranked if not label_in_force(view, Target(*key)))
        return list(itertools.islice(filter(None, verdicts), limit))


def _ranked(view: View, kind: Kind | None, count: int) -> list[tuple[Kind, str]]:
    turns = Counter[tuple[Kind, str]]()
    ranked = []
    for distance, each_kind, id in _most_uncertain(view, kind, count):
        owner = (each_kind, KINDS[each_kind].owner_of(id))
        ranked.append((turns[owner], distance, each_kind, id))
        turns[owner] += 1
    return [(each_kind, id) for *_, each_kind, id in sorted(ranked)]


def _most_uncertain(view: View, kind: Kind | None, count: int) -> list[tuple[float, Kind, str]]:
    """Walk the index outwards from one half, no further than the worst candidate so far.

    The unsure come last: most have too little evidence, and by then the reach is too short to wade through them.
    """
    found: list[Any] = []
    for each_kind, label in sorted(groups(kind, None), key=lambda group: group[1] == "unsure"):
        reach = found[-1][0] if len(found) == count else 0.5
        values = {"kind": each_kind, "label": label, "least": LEAST_EVIDENCE, "reach": reach, "count": count}
        for side in _SIDES:
            found += view.db.execute(_QUERY.format(side=side), values)
        found = sorted(found)[:count]
    return found
