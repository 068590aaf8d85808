"""A network with one hidden layer, which shifts the score of a timeline by its habits, its timing and its text scores.

What a habit means depends on the rest: a link in every post is usual for a feed of headlines, and not for chatter.
"""

from typing import NamedTuple

import numpy as np

from thresher.classifiers.users.layers import PREFIX, Perceptron, standardised
from thresher.state.arrays import Arrays, Floats, Singles


class TimelineNetwork(NamedTuple):
    """Its inputs are the features and then the text scores, standardised. A missing one stands at the centre."""

    centre: Singles
    scale: Singles
    limit: Singles  # of a shift, either way
    perceptron: Perceptron

    def to_arrays(self) -> Arrays:
        own = {"centre": self.centre, "scale": self.scale, "limit": self.limit}
        return {PREFIX + name: array for name, array in own.items()} | self.perceptron.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Arrays, inputs: int) -> "TimelineNetwork":
        sizes = {"centre": inputs, "scale": inputs, "limit": 1}
        own = {name: arrays[PREFIX + name].reshape(size).astype(np.float32) for name, size in sizes.items()}
        return cls(**own, perceptron=Perceptron.from_arrays(arrays, inputs))

    def shifts(self, features: Singles, text_scores: Floats) -> Singles:
        """What it adds to each user's log ratio."""
        return self.perceptron.of(self._inputs(features, text_scores)).clip(-self.limit, self.limit)

    def pulls(self, features: Singles, text_scores: Floats, typical: Singles) -> Singles:
        """About how far each feature shifts each user from a typical one with the same text scores.

        It is the feature's distance from the typical value, times the slope halfway between the two users.
        """
        inputs = self._inputs(features, text_scores)
        distances = inputs - self._inputs(np.broadcast_to(typical, features.shape), text_scores)
        pulls = self.perceptron.slopes(inputs - distances / 2) * distances
        return np.where(np.isnan(features), np.float32(0), pulls[:, : features.shape[1]])

    def _inputs(self, features: Singles, text_scores: Floats) -> Singles:
        return standardised(network_inputs(features, text_scores), self.centre, self.scale)


def network_inputs(features: Singles, text_scores: Floats) -> Singles:
    """The root draws in the long tails of counts."""
    return np.concatenate([np.sqrt(features), text_scores], axis=1, dtype=np.float32)
