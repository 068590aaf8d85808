"""HyperLogLog on plain byte registers, so that a sketch can lie inside an aggregate or in a row of a matrix.

With m registers the relative standard error is 1.04 / √m. Sketches merge by their element-wise maximum.

>>> registers = bytearray(256)
>>> for n in range(10_000):
...     add(registers, hash_of(str(n % 5000)))
>>> bool(abs(estimate(np.frombuffer(registers, np.uint8)) / 5000 - 1) < 2 * 1.04 / 256**0.5)
True
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

_POWERS = 0.5 ** np.arange(256)


def hash_of(text: str) -> int:
    return xxh32_intdigest(text.encode())


def add(registers: Any, digest: int) -> None:
    """Count a 32-bit hash into a power of two of registers. A kernel can call `njit(add)`."""
    rest, index = divmod(digest, len(registers))
    rank = 1
    while rest & 1 == 0 and rank < 32:
        rest >>= 1
        rank += 1
    registers[index] = max(registers[index], rank)


def estimate(registers: NDArray[np.uint8]) -> NDArray[np.float64]:
    """How many distinct hashes each sketch, along the last axis, has seen. Small counts use linear counting."""
    m = registers.shape[-1]
    raw = 0.7213 / (1 + 1.079 / m) * m * m / _POWERS[registers].sum(axis=-1)
    empty = (registers == 0).sum(axis=-1)
    linear = m * np.log(m / np.maximum(empty, 1))
    return np.asarray(np.where((raw <= 2.5 * m) & (empty > 0), linear, raw))
