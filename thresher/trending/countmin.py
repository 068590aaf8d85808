"""Count-min (Cormode and Muthukrishnan), as an array of two rows. Sketches of one width merge by their sum.

An estimate is never under the truth. With n items counted into w columns, it is over by more than 4.5 n / w
for at most one term in twenty.

>>> sketch = empty(1024)
>>> add(sketch, np.array([7, 7, 0x12345678], np.uint32))
>>> at_most(sketch, np.array([7, 8])).tolist()
[2, 0]
"""

from typing import Any

import numpy as np

from thresher.state.arrays import Numbers


def empty(width: int) -> Numbers:
    """The width is a power of two, up to 65,536: each row reads its own half of a term's hash."""
    return np.zeros((2, width), np.uint32)


def from_bytes(data: bytes) -> Numbers:
    return np.frombuffer(data, "<u4").reshape(2, -1)


def add(sketch: Numbers, terms: Numbers) -> None:
    """Count terms in place. A kernel can call `njit(add)`."""
    mask = sketch.shape[1] - 1
    for term in terms:
        sketch[0, term & mask] += 1
        sketch[1, (term >> 16) & mask] += 1


def at_most(sketch: Numbers, terms: Any) -> Any:
    """The estimate for one term, or for each of an array of terms."""
    mask = sketch.shape[1] - 1
    return np.minimum(sketch[0, terms & mask], sketch[1, (terms >> 16) & mask])


def excess(sketch: Numbers) -> tuple[int, int]:
    """A 90% interval for the overcount of `at_most`, estimated from arbitrary pairs of cells."""
    noise = np.sort(np.minimum(*sketch[:, :2048]))
    tail = len(noise) // 20
    return int(noise[tail]), int(noise[-1 - tail])


def narrowed(sketch: Numbers, width: int) -> Numbers:
    """The sketch that the same items would have made at a width that is no greater."""
    return np.asarray(sketch.reshape(2, -1, width).sum(axis=1), np.uint32)
