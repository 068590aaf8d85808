"""How likely each block of a page is to be main content. `python -m training.main_content` makes the weights.

Two linear models score the words of each block and the name of each element. A small neural network reads those
scores, with the sizes and links of the block and of what surrounds it.
"""

from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thresher.records.pages import ParsedPage
from thresher.system.kernels import kernel
from thresher.text.code_points import points_of, text_of
from thresher.text.content.blocks import read_blocks
from thresher.text.content.features import Table, block_features
from thresher.text.content.tree import Integers
from thresher.text.content.words import Words, linear_scores, span_digests, words_in

WEIGHTS = Path(__file__).with_name("model.npz")


class BlockLayout:
    """A page as the model reads it. Words are split only on demand, since rendering needs none."""

    def __init__(self, page: ParsedPage) -> None:
        self._outline = points_of(page.outline)
        self.elements, self.blocks = read_blocks(points_of(page.text), self._outline)

    @cached_property
    def words(self) -> Words:
        """Of each block."""
        return words_in(self.blocks.text, self.blocks.starts, self.blocks.ends)

    @cached_property
    def names(self) -> Words:
        """Of each element."""
        return words_in(self._outline, self.elements.name_starts, self.elements.name_ends)

    @cached_property
    def digests(self) -> Integers:
        """Of each block."""
        return span_digests(self.words)

    def name_of(self, element: int) -> str:
        return text_of(self._outline[self.elements.name_starts[element] : self.elements.name_ends[element]])

    def features(self, word_weights: Table, name_weights: Table) -> Table:
        word_scores = linear_scores(self.words, word_weights)
        name_scores = linear_scores(self.names, name_weights)
        return block_features(self.elements, self.blocks, self.digests, word_scores, name_scores)


class ContentModel(NamedTuple):
    word_weights: Table  # by bucket
    name_weights: Table
    hidden_weights: Table
    hidden_biases: Table
    output_weights: Table
    output_bias: Table

    def probabilities(self, layout: BlockLayout) -> Table:
        features = layout.features(self.word_weights, self.name_weights)
        return _network(features, self.hidden_weights, self.hidden_biases, self.output_weights, self.output_bias)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{name: array.astype(np.float16) for name, array in self._asdict().items()})


@kernel(fastmath=True)
def _network(features: Table, weights: Table, biases: Table, output_weights: Table, output_bias: Table) -> Table:
    """One hidden layer. It is too small for BLAS, whose idle threads would spin at ten times the cost."""
    probabilities = np.empty(len(features), np.float32)
    weights_by_unit = weights.T.copy()  # so that the inner loop runs along memory
    for block in range(len(features)):
        log_odds = output_bias[0]
        for unit in range(len(biases)):
            total = biases[unit]
            for column in range(features.shape[1]):
                total += features[block, column] * weights_by_unit[unit, column]
            log_odds += max(total, np.float32(0)) * output_weights[unit]
        probabilities[block] = 1 / (1 + np.exp(-log_odds))
    return probabilities


@cache
def shipped_model() -> ContentModel:
    with np.load(WEIGHTS) as arrays:
        return ContentModel(*(arrays[name].astype(np.float32) for name in ContentModel._fields))
