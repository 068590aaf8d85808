"""Which texts may hold a link without a scheme. A look at their terms spares nearly all the slower search."""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel
from thresher.text.keywords import term_hash
from thresher.text.terms import WORD, Terms
from thresher.text.text_links import PLAIN_ENDINGS

_DOT, _SLASH, _COLON = b"./:"
_WWW = term_hash("www")
_ENDINGS = tuple(map(term_hash, PLAIN_ENDINGS))


@kernel
def may_have_bare_link(terms: Terms) -> NDArray[np.bool_]:
    """For each text, whether a dot comes after `www`, before a plain ending, or before a word that a path follows."""
    points = terms.points
    starts = terms.starts
    hashes = terms.hashes
    found = np.zeros(len(terms.bounds) - 1, np.bool_)
    for text in range(len(found)):
        for term in range(terms.bounds[text] + 1, terms.bounds[text + 1]):
            if points[starts[term] - 1] != _DOT:
                continue
            end = terms.ends[term]
            has_path = terms.kinds[term] == WORD and end < len(points) and points[end] in (_SLASH, _COLON)
            found[text] |= has_path or hashes[term] in _ENDINGS or hashes[term - 1] == _WWW
    return found
