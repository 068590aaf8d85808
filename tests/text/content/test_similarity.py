import random

import numpy as np
import pytest

from thresher.text.code_points import points_of
from thresher.text.content.similarity import SHINGLE_WORDS, signature_of, similarity
from thresher.text.content.words import words_in


def signature(text):
    return signature_of(words_in(points_of(text), np.array([0]), np.array([len(text)])), np.array([True]))


def shingles(words):
    return {tuple(words[max(end - SHINGLE_WORDS, 0) : end]) for end in range(1, len(words) + 1)}


@pytest.mark.parametrize("edits", [0, 3, 10, 30, 300])
def test_similarity_estimates_the_jaccard_index_of_shingles(edits):
    chance = random.Random(edits)
    words = [f"w{chance.randrange(500)}" for _ in range(300)]
    edited = words.copy()
    for place in chance.sample(range(300), edits):
        edited[place] = f"x{place}"
    exact = len(shingles(words) & shingles(edited)) / len(shingles(words) | shingles(edited))
    assert similarity(signature(" ".join(words)), signature(", ".join(edited).upper())) == pytest.approx(
        exact, abs=0.12
    )
