"""What tells the text of a spam campaign from one that honest accounts post alike.

The spam scorer sets spam against everyday chatter, so to it a quiet lure is harmless and a share button is an advert.
This sets spam against headlines, petitions, puzzles and the like. It has a weight for each term of that scorer.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.users.spam import DAMPING
from thresher.classifiers.users.vocabulary import UserVocabulary
from thresher.state.arrays import Arrays, Floats
from thresher.state.users.aggregate import Joined


class CampaignTextHeader(msgspec.Struct):
    """Model files hold it by these field names."""

    intercept: float
    scorer_weight: float  # of the spam scorer's log ratio


class CampaignTextScorer:
    def __init__(self, header: Mapping[str, Any], arrays: Arrays, vocabulary: UserVocabulary) -> None:
        self._header = msgspec.convert(header, CampaignTextHeader)
        self._vocabulary = vocabulary
        self._weights = arrays["weights"].reshape(len(vocabulary.keys)).astype(np.float32)

    def log_ratios(self, joined: Joined, of_scorer: Floats) -> Floats:
        of_words = self._vocabulary.vectors(joined, DAMPING).dot(self._weights)
        return self._header.intercept + of_words + self._header.scorer_weight * of_scorer
