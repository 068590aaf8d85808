"""The content features of one page. None needs a model or a language. One that a page cannot give is NaN.

To add a feature, name it in one of the groups below and give its value in `features_of`.
Stored aggregates and models go by these names, so no migration is needed. If the meaning of a
feature changes, give it a new name.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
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
from thresher.text.urls import origin_of

_SHINGLE_TERMS = 5
_ONE_SHINGLE_IN = 8
_SAMPLED_TERMS = 256  # of a page, to look for among those of earlier pages
_SMOOTHING_SHINGLES = 4
_SMOOTHING_CHARACTERS = 5
_WORD_SEPARATORS = "-_+"  # in a URL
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

RECURRENCE = ("repeated_text", "template_gaps", "repeated_title", "repeated_words")  # as `_recurrence` returns them
ADDRESS = ("path_length", "path_depth", "path_words")
OWN_ADDRESSES = ("own_link_length", "own_link_words")  # the means over its links to its own site
LINKING = ("outside_links", "outside_domains", "top_outside_domain", "profile_links", "own_links", *OWN_ADDRESSES)
MARKUP = (*Markup.__struct_fields__, "visible_text", "anchor_share", "hotlinked_share", "repeated_markup")
TEXT_FEATURES = (*WORDING, *FIGURES, "compression", "title_capitals", *RECURRENCE, "title_focus", *ADDRESS)
HTML_FEATURES = (*LINKING, *MARKUP)
FEATURES = (*TEXT_FEATURES, *HTML_FEATURES)
ACROSS_PAGES = (*RECURRENCE, "title_focus", "repeated_markup")  # a host's first page has none of these
# These are counts, kept as ln(1 + count).
LOG_SCALED = frozenset(
    ("words", "title_words", "years", "prices", "title_focus", *ADDRESS, *LINKING, *Markup.__struct_fields__)
)

_NO_LINKS = (math.nan,) * len(LINKING)
_NO_MARKUP = (math.nan,) * len(MARKUP)


class EarlierPages(NamedTuple):
    """What the earlier pages of a host held. The hashes are sorted."""

    shingles: Hashes
    title_terms: Hashes
    terms: Hashes
    tag_counts: Sequence[int]  # of the latest


def features_of(
    page: ParsedPage, terms: Terms, shingles: Hashes, earlier: EarlierPages, outside: Counter[str]
) -> Floats:
    """One value for each of FEATURES, in their order. `outside` counts links by domain."""
    title_words = int(terms.bounds[1])
    values = (
        *wording_of(terms.hashes, terms.kinds, terms.starts, terms.ends, terms.points, title_words),
        *figures_of(terms.kinds, terms.starts, terms.ends, terms.points),
        _compression(page.text),
        _capitals(page.title),
        *_recurrence(terms.hashes, title_words, shingles, earlier.shingles, earlier.title_terms, earlier.terms),
        _title_focus(terms.hashes, title_words, earlier.title_terms),
        *_address(path_of(page.url)[1:]),
        *(_linking(page, outside) if page.markup or page.links else _NO_LINKS),
        *(_markup(page.markup, len(page.text), earlier.tag_counts) if isinstance(page.markup, Markup) else _NO_MARKUP),
    )
    return np.array(values)


def _address(path: str) -> Iterable[float]:
    length = len(path)
    depth = path.count("/")
    return map(math.log1p, (length, depth, _separators_in(path)))


def _separators_in(address: str) -> int:
    return sum(map(address.count, _WORD_SEPARATORS))


def _linking(page: ParsedPage, outside: Counter[str]) -> Iterable[float]:
    to_top_domain = max(outside.values(), default=0)
    profiles = len(_PROFILES & outside.keys())
    return map(math.log1p, (outside.total(), len(outside), to_top_domain, profiles, *_own_links(page)))


def _own_links(page: ParsedPage) -> tuple[float, float, float]:
    """How many, and the mean length and word separators of their paths. They tell of pages that are yet to come."""
    home = f"{origin_of(page.url)}/"
    own = [link for link in page.links if link.startswith(home)]
    if not own:
        return 0, math.nan, math.nan
    paths = "".join(own).replace(home, "")
    return len(own), len(paths) / len(own), _separators_in(paths) / len(own)


def _markup(markup: Markup, characters: int, earlier_tag_counts: Sequence[int]) -> Iterable[float]:
    counts = [math.nan if count is None else math.log1p(count) if count > 0 else 0.0 for count in astuple(markup)]
    visible_text = anchor_share = hotlinked_share = math.nan
    if markup.size is not None:
        visible_text = characters / max(markup.size, characters, 1)
    if markup.anchor_text is not None:
        anchor_share = markup.anchor_text / max(characters, markup.anchor_text, 1)
    if markup.hotlinked or markup.own_images:
        hotlinked_share = (markup.hotlinked or 0) / ((markup.hotlinked or 0) + (markup.own_images or 0))
    repeated_markup = float(markup.tags in earlier_tag_counts) if markup.tags and earlier_tag_counts else math.nan
    return *counts, visible_text, anchor_share, hotlinked_share, repeated_markup


def _capitals(title: str) -> float:
    return sum(map(str.isupper, title)) / (len(title) + _SMOOTHING_CHARACTERS) if title else math.nan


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
    """The RECURRENCE features. Menus recur in one or two long runs, and a filled-in template in many short ones."""
    repeated_text = template_gaps = math.nan
    if len(shingles) and len(known_shingles):
        recurs = places_in(known_shingles, shingles) >= 0
        repeated_text = np.count_nonzero(recurs) / len(shingles)
        template_gaps = np.count_nonzero(recurs[1:] != recurs[:-1]) / (len(shingles) + _SMOOTHING_SHINGLES)
    sampled = hashes[:: len(hashes) // _SAMPLED_TERMS + 1].copy()
    return repeated_text, template_gaps, _share_among(hashes[:title_words], known_titles), _share_among(sampled, known)


@kernel
def _title_focus(hashes: Hashes, title_words: int, known_titles: Hashes) -> float:
    """How often the text repeats each word that no earlier title had. A doorway repeats its town or its product."""
    new_words = uses = 0
    for at, place in enumerate(places_in(known_titles, hashes[:title_words])):
        word = hashes[at]
        if place < 0 and word not in hashes[:at]:
            new_words += 1
            uses += int(np.count_nonzero(hashes[title_words:] == word))
    return math.log1p(uses / new_words) if new_words and len(known_titles) else math.nan
