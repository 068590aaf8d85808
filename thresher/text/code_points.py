"""Strings as the arrays that kernels read and write."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.uint32]


def points_of(text: str) -> Points:
    """numpy holds a string as these, and makes them in half the time of the UTF-32 codec.

    >>> points_of("é\\0").tolist(), points_of("").tolist()
    ([233, 0], [])
    """
    return np.frombuffer(np.array(text), np.uint32, len(text))


def text_of(points: Points) -> str:
    """A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    try:
        return str(points.data, "utf-32-le")
    except UnicodeDecodeError:
        return encodable(str(points.data, "utf-32-le", "surrogatepass"))


def encodable(text: str) -> str:
    """Without lone surrogates, which JSON may hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
