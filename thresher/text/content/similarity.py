"""MinHash signatures of texts. The share of places at which two agree estimates the Jaccard index of their shingles."""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel
from thresher.text.content.selection import Flags
from thresher.text.content.words import Words

HASHES = 128  # the estimate's standard error is at most 0.045
SHINGLE_WORDS = 5
_BANDS = 12  # two texts with an index of 0.8 share one with a probability of 0.998
_BAND_BYTES = 4 * 4

_MIX = 0x2545_F491_4F6C_DD1D
_MULTIPLIERS = np.array([pow(0x9E37_79B5, 2 * place + 1, 1 << 32) for place in range(HASHES)], np.uint32)


def signature_of(words: Words, chosen: Flags) -> bytes:
    """Of the words of the chosen blocks."""
    return _minima(words, chosen).tobytes()


def similarity(signature: bytes, other: bytes) -> float:
    return int(np.count_nonzero(np.frombuffer(signature, np.uint32) == np.frombuffer(other, np.uint32))) / HASHES


def bands_of(signature: bytes) -> list[bytes]:
    """Keys under which to look for similar texts."""
    return [signature[band * _BAND_BYTES : (band + 1) * _BAND_BYTES] for band in range(_BANDS)]


@kernel
def _minima(words: Words, chosen: Flags) -> NDArray[np.uint32]:
    """A text's first words make shingles too, so the shortest text has one."""
    minima = np.full(HASHES, 0xFFFF_FFFF, np.uint32)
    recent = np.zeros(SHINGLE_WORDS, np.int64)
    count = 0
    for block in np.flatnonzero(chosen):
        for at in range(words.bounds[block], words.bounds[block + 1]):
            recent[count % SHINGLE_WORDS] = words.hashes[at]
            count += 1
            digest = 0
            for age in range(SHINGLE_WORDS):
                digest = (digest + recent[(count + age) % SHINGLE_WORDS]) * _MIX
            shingle = np.uint32(digest >> 32)
            for place in range(HASHES):
                minima[place] = min(minima[place], np.uint32(shingle * _MULTIPLIERS[place]))
    return minima
