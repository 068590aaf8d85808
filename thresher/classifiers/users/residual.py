"""What manual labels add to a user model: weights on terms, whose score is added to the model's log ratio.

Its vocabulary holds the scorer's too, so that a few words in common with a labelled account count for little.
"""

import numpy as np

from thresher.classifiers.users.vocabulary import ShownTerms, UserVocabulary
from thresher.state.arrays import Arrays, Floats, Singles
from thresher.state.users.aggregate import Joined


class UserResidual:
    def __init__(self, arrays: Arrays) -> None:
        self._vocabulary = UserVocabulary.from_arrays(arrays)
        self._weights = arrays["weights"].reshape(len(self._vocabulary.keys))

    def shifts(self, joined: Joined) -> Floats:
        return self._vocabulary.vectors(joined).dot(self._weights)

    def term_pulls(self, joined: Joined, shown: ShownTerms) -> Singles:
        terms, values = self._vocabulary.entries(self._vocabulary.vectors(joined), shown)
        return np.asarray(values * self._weights[terms])
