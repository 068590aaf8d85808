"""The content features of one page. None needs a model or a language. One that a page cannot give is NaN.

To add a feature, name it in one of the groups below and give its value in `features_of`.
Stored aggregates and models go by these names, so no migration is needed. If the meaning of a
feature changes, give it a new name.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from isal import isal_zlib
from msgspec.structs import astuple

from thresher.records.pages import Markup, ParsedPage
from thresher.records.sections import path_of
from thresher.state.arrays import Floats
from thresher.state.counts import Hashes, places_in
from thresher.state.page_wording import FIGURES, WORDING, figures_of, wording_of
from thresher.system.kernels import kernel
from thresher.text.terms import Terms

_SHINGLE_TERMS = 5
_ONE_SHINGLE_IN = 8
_SAMPLED_TERMS = 256  # of a page, to look for among those of earlier pages
_SMOOTHING_SHINGLES = 4
_COMPRESSED_CHARACTERS = 8000

_PROFILES = {
    "facebook.com",
    "github.com",
    "instagram.com",
    "linkedin.com",
    "twitter.com",
    "wikipedia.org",
    "x.com",
    "youtube.com",
}

ACROSS_PAGES = ("repeated_text", "template_gaps", "repeated_title", "repeated_words")  # as `_recurrence` returns them
ADDRESS = ("path_length", "path_depth", "path_words")
LINKING = ("outside_links", "outside_domains", "top_outside_domain", "profile_links")
MARKUP = (*Markup.__struct_fields__, "visible_text", "anchor_share", "hotlinked_share")
TEXT_FEATURES = (*WORDING, *FIGURES, "compression", *ACROSS_PAGES, *ADDRESS)  # these need only a text and a URL
HTML_FEATURES = (*LINKING, *MARKUP)
FEATURES = (*TEXT_FEATURES, *HTML_FEATURES)
# These are counts, kept as ln(1 + count).
LOG_SCALED = frozenset(("words", "title_words", "years", "prices", *ADDRESS, *LINKING, *Markup.__struct_fields__))

_NO_LINKS = (math.nan,) * len(LINKING)
_NO_MARKUP = (math.nan,) * len(MARKUP)


class EarlierPages(NamedTuple):
    """What the earlier pages of a host held, as sorted hashes."""

    shingles: Hashes
    title_terms: Hashes
    terms: Hashes


def features_of(
    page: ParsedPage, terms: Terms, shingles: Hashes, earlier: EarlierPages, outside: Counter[str]
) -> Floats:
    """One value for each of FEATURES, in their order. `outside` counts links by domain."""
    title_words = int(terms.bounds[1])
    values = (
        *wording_of(terms.hashes, terms.kinds, terms.starts, terms.ends, terms.points, title_words),
        *figures_of(terms.kinds, terms.starts, terms.ends, terms.points),
        _compression(page.text),
        *_recurrence(terms.hashes, title_words, shingles, *earlier),
        *_address(path_of(page.url)[1:]),
        *(_linking(outside) if page.markup or page.links else _NO_LINKS),
        *(_markup(page.markup, len(page.text)) if isinstance(page.markup, Markup) else _NO_MARKUP),
    )
    return np.array(values)


def _address(path: str) -> Iterable[float]:
    length = len(path)
    depth = path.count("/")
    words = sum(map(path.count, "-_+"))
    return map(math.log1p, (length, depth, words))


def _linking(outside: Counter[str]) -> Iterable[float]:
    to_top_domain = max(outside.values(), default=0)
    profiles = len(_PROFILES & outside.keys())
    return map(math.log1p, (outside.total(), len(outside), to_top_domain, profiles))


def _markup(markup: Markup, characters: int) -> Iterable[float]:
    counts = [math.nan if count is None else math.log1p(count) if count > 0 else 0.0 for count in astuple(markup)]
    visible_text = anchor_share = hotlinked_share = math.nan
    if markup.size is not None:
        visible_text = characters / max(markup.size, characters, 1)
    if markup.anchor_text is not None:
        anchor_share = markup.anchor_text / max(characters, markup.anchor_text, 1)
    if markup.hotlinked or markup.own_images:
        hotlinked_share = (markup.hotlinked or 0) / ((markup.hotlinked or 0) + (markup.own_images or 0))
    return *counts, visible_text, anchor_share, hotlinked_share


def _compression(text: str) -> float:
    plain = text[:_COMPRESSED_CHARACTERS].encode()
    return math.log(len(plain) / len(isal_zlib.compress(plain, 0))) if plain else math.nan


@kernel
def shingles_of(hashes: Hashes) -> Hashes:
    """A sample of the runs of five terms. A run is chosen by its own hash, so every page chooses alike."""
    chosen = np.empty(len(hashes), np.uint32)
    count = 0
    for start in range(len(hashes) - _SHINGLE_TERMS + 1):
        digest = 0
        for i in range(start, start + _SHINGLE_TERMS):
            digest = (digest * 0x01000193 + hashes[i]) & 0xFFFFFFFF
        chosen[count] = digest
        count += digest % _ONE_SHINGLE_IN == 0
    return chosen[:count]


@kernel
def _share_among(hashes: Hashes, known: Hashes) -> float:
    if not len(hashes) or not len(known):
        return math.nan
    return np.count_nonzero(places_in(known, hashes) >= 0) / len(hashes)


@kernel
def _recurrence(
    hashes: Hashes, title_words: int, shingles: Hashes, known_shingles: Hashes, known_titles: Hashes, known: Hashes
) -> tuple[float, ...]:
    """The ACROSS_PAGES features. Menus recur in one or two long runs, and a filled-in template in many short ones."""
    repeated_text = template_gaps = math.nan
    if len(shingles) and len(known_shingles):
        recurs = places_in(known_shingles, shingles) >= 0
        repeated_text = np.count_nonzero(recurs) / len(shingles)
        template_gaps = np.count_nonzero(recurs[1:] != recurs[:-1]) / (len(shingles) + _SMOOTHING_SHINGLES)
    sampled = hashes[:: len(hashes) // _SAMPLED_TERMS + 1].copy()
    return repeated_text, template_gaps, _share_among(hashes[:title_words], known_titles), _share_among(sampled, known)
