"""A few hashes of a page's text, numbers aside. Texts that share much share their samples."""

import heapq
import re
import string
import zlib

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel

_SAMPLES = 16
_SHINGLE_BYTES = 24
_SHORT_TEXT = 2000  # bytes; in a longer one, the letters of a random token are too few to matter
_NUMBERS = re.compile(rb"[0-9][0-9a-zA-Z]*")
_PUNCTUATION_AS_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_SPACE = ord(" ")
_MIX = np.uint64(0x9E3779B97F4A7C15)


def sampled_shingles(text: str) -> list[int]:
    """The smallest hashes of its 24-byte shingles."""
    data = text.encode()
    data = _NUMBERS.sub(b"", data) if len(data) < _SHORT_TEXT else data.translate(None, string.digits.encode())
    data = data.ljust(_SHINGLE_BYTES + _SAMPLES)
    eight_bytes_at = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    hashes = _shingle_hashes(np.frombuffer(data, np.uint8), eight_bytes_at)
    hashes.sort()
    return list({digest >> 16 for digest in hashes[:_SAMPLES].tolist()})


@kernel
def _shingle_hashes(letters: NDArray[np.uint8], eight_bytes_at: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Of the shingles before a quarter of the words. A short text, or one without spaces, needs every shingle."""
    starts = np.empty(len(letters) - _SHINGLE_BYTES + 1, np.int64)
    count = 0
    for at in range(len(starts)):
        starts[count] = at
        count += (letters[at] == _SPACE) & (letters[at + 1] & 3 == 0)
    starts = starts[:count] if count >= 4 * _SAMPLES else np.arange(len(starts))
    hashes = np.zeros(len(starts), np.uint64)
    for i, start in enumerate(starts):
        for at in range(start, start + _SHINGLE_BYTES, 8):
            hashes[i] = (hashes[i] >> np.uint64(29) ^ hashes[i] ^ eight_bytes_at[at]) * _MIX
    return hashes


def sampled_words(text: str) -> list[int]:
    """For a URL with several parameters. Facets show old words in ever new orders, so there only a new word counts."""
    words = set(_NUMBERS.sub(b"", text.encode()).translate(_PUNCTUATION_AS_SPACE).split())
    return heapq.nsmallest(2 * _SAMPLES, map(zlib.crc32, words))
