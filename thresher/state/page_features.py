"""The content features of one page. None needs a model or a language. One that a page cannot give is NaN."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib
from msgspec.structs import astuple
from numba import njit
from numpy.typing import NDArray

from thresher.records.pages import Markup, ParsedPage
from thresher.state.counts import Hashes, places_in
from thresher.system.kernels import kernel
from thresher.text.terms import EMOJI, NUMBER, Terms

_SHINGLE, _ONE_SHINGLE_IN = 5, 8
_WINDOW = 200  # variety is counted within so many words, so that it does not depend on a page's length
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

WORDING = (
    "words",
    "title_words",
    "word_length",
    "numbers",
    "emoji",
    "capitals",
    "sentences",
    "commas",
    "questions",
    "variety",
    "entropy",
    "title_echo",
    "repeated_phrases",
)
ACROSS_PAGES = ("repeated_text", "repeated_title", "repeated_words")
ADDRESS = ("path_length", "path_depth", "path_words")
LINKING = ("outside_links", "outside_domains", "top_outside_domain", "profile_links")
MARKUP = (*Markup.__struct_fields__, "visible_text", "anchor_share")
FEATURES = (*WORDING, "compression", *ACROSS_PAGES, *ADDRESS, *LINKING, *MARKUP)
LOGGED = frozenset(("words", "title_words", *ADDRESS, *LINKING, *Markup.__struct_fields__))  # kept as ln(1 + count)


class Seen(NamedTuple):
    """What the earlier pages of a host held, as rising hashes."""

    shingles: Hashes
    title_terms: Hashes
    terms: Hashes


def features_of(page: ParsedPage, terms: Terms, shingles: Hashes, seen: Seen, outside: Counter[str]) -> list[float]:
    """One value for each of FEATURES. `outside` counts links by domain."""
    title = terms.hashes[: terms.bounds[1]]
    path = page.url.split("/", 3)[3].partition("?")[0]
    links = outside.total()
    linking = [math.log1p(links), math.log1p(len(outside)), math.log1p(max(outside.values(), default=0))]
    linking += [math.log1p(len(_PROFILES & outside.keys()))]
    return [
        *_wording(terms.hashes, terms.kinds, terms.starts, terms.ends, terms.points, len(title)).tolist(),
        _compression(page.text),
        _share_among(shingles, seen.shingles),
        _share_among(title, seen.title_terms),
        _share_among(terms.hashes[:: len(terms.hashes) // 256 + 1].copy(), seen.terms),
        *map(math.log1p, (len(path), path.count("/"), sum(map(path.count, "-_+")))),
        *(linking if page.markup or page.links else [math.nan] * len(LINKING)),
        *(_markup(page.markup, len(page.text)) if page.markup else [math.nan] * len(MARKUP)),
    ]


def _markup(markup: Markup, characters: int) -> list[float]:
    counts = [math.log1p(count) if count > 0 else 0.0 for count in astuple(markup)]
    return [
        *counts,
        characters / max(markup.size, characters, 1),
        markup.anchor_text / max(characters, markup.anchor_text, 1),
    ]


def _compression(text: str) -> float:
    plain = text[:_COMPRESSED_CHARACTERS].encode()
    return math.log(len(plain) / len(isal_zlib.compress(plain, 0))) if plain else math.nan


@kernel
def shingles_of(hashes: Hashes) -> Hashes:
    """A sample of the runs of five terms. A run is chosen by its own hash, so every page chooses alike."""
    chosen, count = np.empty(len(hashes), np.uint32), 0
    for start in range(len(hashes) - _SHINGLE + 1):
        digest = 0
        for i in range(start, start + _SHINGLE):
            digest = (digest * 0x01000193 + hashes[i]) & 0xFFFFFFFF
        chosen[count] = digest
        count += digest % _ONE_SHINGLE_IN == 0
    return chosen[:count]


@kernel
def _share_among(hashes: Hashes, rising: Hashes) -> float:
    if not len(hashes) or not len(rising):
        return math.nan
    return np.count_nonzero(places_in(rising, hashes) >= 0) / len(hashes)


def _rise(count: int) -> float:
    """By how much n·ln n grows as a term's count goes up by one."""
    return (count + 1) * math.log(count + 1) - count * math.log(count) if count else 0.0


_RISES = np.array([_rise(count) for count in range(512)])
_compiled_rise: Any = njit(_rise)


@kernel
def _wording(
    hashes: Hashes,
    kinds: NDArray[np.uint8],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    points: NDArray[np.uint32],
    first: int,
) -> NDArray[np.float64]:
    """The WORDING features. The terms before `first` are the title's. Repeats are told by a hash's low 14 bits."""
    words, entropy = len(hashes) - first, 0.0
    letters = numbers = emoji = capitals = stops = commas = questions = fresh = echoes = repeats = 0
    last, counts, phrases = np.zeros(1 << 14, np.int32), np.zeros(1 << 14, np.int32), np.zeros(1 << 14, np.uint32)
    for i in range(first):
        counts[hashes[i] & 0x3FFF] = 1 << 30
    for i in range(max(first, 0), len(hashes)):
        slot, initial = hashes[i] & 0x3FFF, points[np.uint64(starts[i])]  # an unsigned index needs no check of its sign
        count, after = counts[slot] & 0xFFFFFF, points[np.uint64(ends[i])] if ends[i] < len(points) else 0
        letters += min(ends[i] - starts[i], 30)
        numbers, emoji = numbers + (kinds[i] == NUMBER), emoji + (kinds[i] == EMOJI)
        capitals += ((initial >= 65) & (initial <= 90)) | ((initial >= 0x410) & (initial <= 0x42F))
        stops += (after == 46) | (after == 0x3002)
        commas += (after == 44) | (after == 0x3001) | (after == 0xFF0C) | (after == 0x60C)
        questions += (after == 63) | (after == 33) | (after == 0xFF1F) | (after == 0xFF01)
        fresh += (count == 0) | (i - last[slot] > _WINDOW)
        entropy -= _RISES[count] if count < len(_RISES) else _compiled_rise(count)
        echoes += counts[slot] >> 30
        if i >= first + 2:
            phrase = (hashes[i] * 31 + hashes[i - 1] * 977 + hashes[i - 2] * 65599) & 0xFFFFFFFF
            repeats += phrases[phrase & 0x3FFF] == phrase
            phrases[phrase & 0x3FFF] = phrase
        last[slot], counts[slot] = i, counts[slot] + 1
    values = np.empty(len(WORDING))
    sums = (letters, numbers, emoji, capitals, stops, commas, questions, fresh, 0, echoes, repeats)
    for i, total in enumerate(sums):
        values[2 + i] = total / words if words else math.nan
    values[0], values[1] = math.log1p(words), math.log1p(first)
    values[10] += entropy / max(words, 1) + math.log(max(words, 1))
    if not first:
        values[1] = values[11] = math.nan
    return values
