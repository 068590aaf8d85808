"""All that is known of one host or user, gathered for `explain`."""

from typing import Any

import msgspec

from thresher.errors import ThresherError
from thresher.kinds import KINDS
from thresher.operations.labels import identify
from thresher.operations.status import backlog
from thresher.records.verdicts import Evidence, Explanation, Kind, Scoring, Verdict
from thresher.view import View
from thresher.view.links import neighbours, scores_of
from thresher.view.search import did_you_mean
from thresher.view.verdicts import evidence_of, verdict_of

_NEIGHBOURS = 20


class VerdictExplanation(msgspec.Struct):
    verdict: Verdict
    terms: dict[str, float]
    features: dict[str, float]
    samples: list[str]
    history: list[Scoring]
    link_scores: dict[str, float] = {}
    linked_from: list[str] = []
    links_to: list[str] = []

    def flat(self) -> dict[str, Any]:
        """The fields of the verdict, and the rest beside them."""
        fields = msgspec.structs.asdict(self) | {"history": list(map(msgspec.structs.asdict, self.history))}
        return dict(msgspec.to_builtins(fields.pop("verdict")), **fields)


class NoVerdict(ThresherError):
    """There is nothing to explain."""


def explain_verdict(view: View, name: str, kind: Kind | None = None) -> VerdictExplanation:
    kind, id, *_ = identify(view, name, kind)
    if not (verdict := verdict_of(view, kind, id)):
        missing = f"{name} has no verdict: it has not been seen, or too little of it has"
        hint = did_you_mean(view, kind, id) or backlog(view)
        raise NoVerdict(f"{missing}. {hint}" if hint else missing)
    evidence = evidence_of(view, kind, id) or Evidence(Explanation([]), [])
    why = evidence.explanation
    found = VerdictExplanation(verdict, why.terms, why.features, why.samples, evidence.history)
    if KINDS[kind].has_domain:
        found.link_scores = scores_of(view, id) or {}
        found.linked_from = neighbours(view, id, "in", _NEIGHBOURS)
        found.links_to = neighbours(view, id, "out", _NEIGHBOURS)
    return found
