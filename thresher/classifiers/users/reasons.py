"""Why the user model said what it did, in words.

The aggregate holds terms only as hashes, and a hash may be another word's too. So terms are spelt from the account's
sample posts: each word shown is one that it wrote, and none outlives the deletion or expiry of its post.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import filterfalse, islice

import numpy as np

from thresher.classifiers.users.features import EVIDENCE_COLUMN, FOLLOWS, LOGARITHMIC, NAMES, SHARES
from thresher.classifiers.users.vocabulary import Pulls, ShownTerms
from thresher.records.verdicts import TELLING_WORDS, Explanation, Label
from thresher.state.arrays import Floats, Indices, Singles, among
from thresher.state.users.aggregate import Profile, follow_counts
from thresher.state.users.table import KEY_SHIFT
from thresher.system.kernels import kernel
from thresher.text.folding import fold_all
from thresher.text.fragments import is_fragment
from thresher.text.keywords import STOP_TERMS, term_hash
from thresher.text.terms import Terms, tokenise

HARMLESS_ALONE = "taken alone, its posts look harmless"

_FEATURES = 6  # in an explanation
_TERMS_FOR = 6  # in an explanation, on the side of the label
_TERMS_AGAINST = 3
_HABITS = 3  # in the reasons
_WORDS = 4
_WORDED_VALUES = 256  # that are remembered of each feature: a few posts give only a few shares
_NO_PLACE = -1
_LOGARITHMIC_COLUMNS = [NAMES.index(name) for name in LOGARITHMIC]
_STOP_HASHES = np.array(list(map(term_hash, STOP_TERMS)), np.uint32)
_LOG_PAUSE = "log seconds between posts"
# Model files go by the features' names. An explanation has plainer ones for these.
_PLAIN_NAMES = {
    "followed on its profile": "accounts it follows",
    "followed for each follower": "accounts it follows per follower",
    "followed for each post": "accounts it follows per post",
    "days since the account was made": "age in days",
}
_SHOWN_NAMES = [_PLAIN_NAMES.get(name, name) for name in NAMES]
_WORDING = _PLAIN_NAMES | {  # in a reason
    "followers": "followers seen",
    "followed": "accounts it was seen to follow",
    "variation in words": "variation in words a post",
    _LOG_PAUSE: "typical seconds between posts",
}

Weights = dict[str, float]


class UserExplainer:
    def __init__(self, spam_means: str, typical: Singles):
        """`typical` is the median of each feature among normal accounts."""
        self._summaries = {
            "spam": f"behaves like {spam_means} accounts",
            "normal": f"behaves unlike {spam_means} accounts",
            "unsure": f"neither clearly like nor unlike {spam_means} accounts",
        }
        self._typical = typical
        usual = _readable(typical[None])[0].tolist()
        self._habits = dict(zip(_SHOWN_NAMES, map(_habit_reason, NAMES, usual), strict=True))

    def explain(
        self,
        labels: Sequence[Label],
        profiles: Sequence[Profile],
        behaviour: Singles,
        pulls_of: Callable[[ShownTerms], Pulls],
    ) -> Iterator[Explanation]:
        signs = np.array([-1 if label == "normal" else 1 for label in labels], np.float32)
        written = tokenise(fold_all(["\n".join([sample.text for sample in each.samples]) for each in profiles]))
        pulls = pulls_of(ShownTerms(written.hashes >> np.uint32(KEY_SHIFT), written.bounds))
        is_telling = behaviour != self._typical  # "0, where normal accounts have 0" is no reason
        habits = _weightiest_features(behaviour, np.where(is_telling, pulls.features * signs[:, None], 0))
        terms = _weightiest_terms(written, pulls.terms, signs)
        telling = _telling_words(written, pulls.terms, labels)
        evidence = behaviour[:, EVIDENCE_COLUMN].tolist()
        for label, posts, values, weights, words in zip(labels, evidence, habits, terms, telling, strict=True):
            if not posts:
                yield Explanation(["no post with text to go on"])
                continue
            reasons = [self._summaries[label]]
            if words:
                reasons.append(TELLING_WORDS + words)
            for name in islice(values, _HABITS):
                reasons.append(self._habits[name](values[name]))
            yield Explanation(reasons, weights, values)


def add_profiles(explanations: Sequence[Explanation], profiles: Sequence[Profile], automated: Sequence[float]) -> None:
    """What is shown of users whatever their labels: samples, handles, follows and, if it is known, automation."""
    follows = follow_counts(profiles).round().tolist()
    for explanation, profile, counts in zip(explanations, profiles, follows, strict=True):
        explanation.samples = [sample.text for sample in profile.samples]
        if profile.handle:
            explanation.traits["handle"] = profile.handle
        if profile.follows:
            explanation.features.update(zip(FOLLOWS, counts, strict=True))
    for explanation, probability in zip(explanations, automated, strict=False):
        explanation.traits["automated"] = probability


def _habit_reason(name: str, median: float) -> Callable[[float], str]:
    """What words a user's value of a feature."""
    is_count = name == _LOG_PAUSE or (name in LOGARITHMIC and " for each " not in name)
    style = ".0%" if name in SHARES else ",.0f" if is_count else ".2f"
    shown = math.expm1 if name == _LOG_PAUSE else float
    subject = _WORDING.get(name, name)
    comparison = "" if math.isnan(median) else f" (median normal account: {shown(median):{style}})"
    return lru_cache(_WORDED_VALUES)(lambda value: f"{subject}: {shown(value):{style}}{comparison}")


def _readable(behaviour: Singles) -> Floats:
    values = behaviour.astype(float)
    values[:, _LOGARITHMIC_COLUMNS] = np.expm1(values[:, _LOGARITHMIC_COLUMNS])
    return values


def _weightiest_features(behaviour: Singles, pulls: Floats) -> list[Weights]:
    """For each user, the value of each by its name, the weightiest first."""
    known = np.where(np.isnan(behaviour), 0, pulls).astype(np.float32)
    known[:, EVIDENCE_COLUMN] = 0
    places, counts = _found(_largest(known.ravel(), np.arange(len(pulls) + 1) * len(NAMES), _FEATURES))
    names = map(_SHOWN_NAMES.__getitem__, (places % len(NAMES)).tolist())
    named = zip(names, _readable(behaviour).ravel()[places].round(3).tolist(), strict=True)
    return [dict(islice(named, count)) for count in counts]


def _weightiest_terms(terms: Terms, pulls: Singles, signs: Singles) -> list[Weights]:
    """For each user, the terms that speak for the label, and then those that speak against it."""
    towards_label = pulls * np.repeat(signs, np.diff(terms.bounds))
    terms_for = _largest(towards_label, terms.bounds, _TERMS_FOR)
    terms_against = _largest(-towards_label, terms.bounds, _TERMS_AGAINST)
    places, counts = _found(np.hstack((terms_for, terms_against)))
    weighted = zip(terms.lower_spellings(places), pulls[places].astype(float).round(4).tolist(), strict=True)
    return [dict(islice(weighted, count)) for count in counts]


def _telling_words(terms: Terms, pulls: Singles, labels: Sequence[Label]) -> list[str]:
    """The weightiest terms of each spammer, but for function words, which tell a reader nothing."""
    if "spam" not in labels:
        return [""] * len(labels)
    ranks = pulls * np.repeat([label == "spam" for label in labels], np.diff(terms.bounds))
    candidates = np.flatnonzero(ranks > 0)
    ranks[candidates[among(terms.hashes[candidates], _STOP_HASHES)]] = 0
    places, counts = _found(_largest(ranks, terms.bounds, _WORDS))
    words = iter(terms.lower_spellings(places))
    return [", ".join(filterfalse(is_fragment, islice(words, count))) if count else "" for count in counts]


def _found(best: Indices) -> tuple[Indices, list[int]]:
    """Of rows that `_largest` gave: the places in all of them, and how many each has."""
    is_place = best != _NO_PLACE
    return best[is_place], is_place.sum(axis=1).tolist()


@kernel
def _largest(values: Singles, bounds: Indices, most: int) -> Indices:
    """For each span between bounds, a row with the places of the largest positive values, the largest first."""
    best = np.full((len(bounds) - 1, most), _NO_PLACE)
    for span in range(len(best)):
        floor = np.float32(0)
        count = 0
        for place in range(bounds[span], bounds[span + 1]):
            if values[place] > floor:
                count = min(count + 1, most)
                rank = count - 1
                while rank and values[best[span, rank - 1]] < values[place]:
                    best[span, rank] = best[span, rank - 1]
                    rank -= 1
                best[span, rank] = place
                floor = values[best[span, -1]] if count == most else floor
    return best
