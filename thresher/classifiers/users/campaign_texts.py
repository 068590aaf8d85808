"""What tells the text of a spam campaign from one that honest accounts post alike.

The spam scorer sets spam against everyday chatter, so to it a quiet lure is harmless and a share button is an advert.
This sets spam against headlines, petitions, puzzles and the like. It has a weight for each term of that scorer.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.users.features import EVIDENCE_COLUMN
from thresher.classifiers.users.spam import DAMPING, SpamScorer, soft_minimum
from thresher.state.arrays import Arrays, Floats, Singles
from thresher.state.users.aggregate import Joined

_NOTICE_MARGIN = 1.5  # a quiet lure is a little like a notice too


class CampaignTextHeader(msgspec.Struct):
    """Model files hold it by these field names."""

    intercept: float
    scorer_weight: float  # of the spam scorer's log ratio for the words


class CampaignTextScorer:
    def __init__(self, header: Mapping[str, Any], arrays: Arrays, scorer: SpamScorer) -> None:
        self._header = msgspec.convert(header, CampaignTextHeader)
        self._scorer = scorer
        self._weights = arrays["weights"].reshape(len(scorer.vocabulary.keys)).astype(np.float32)

    def log_ratios(self, joined: Joined, behaviour: Singles) -> Floats:
        """A warning has the words of the scam that it quotes, so the scorer's doubt holds here too."""
        vectors = self._scorer.vocabulary.vectors(joined, DAMPING)
        scores = self._scorer.text_scores(vectors, behaviour)
        ratios = self._header.intercept + vectors.dot(self._weights) + self._header.scorer_weight * scores.words
        ratios = soft_minimum(ratios, scores.notice + _NOTICE_MARGIN)
        return np.where(behaviour[:, EVIDENCE_COLUMN] > 0, ratios, np.nan)
