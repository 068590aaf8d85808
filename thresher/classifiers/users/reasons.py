"""Why the user model said what it did, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from thresher.classifiers.users.features import EVIDENCE, FOLLOWS, NAMES, SHARES
from thresher.classifiers.users.vocabulary import Vectors
from thresher.records.verdicts import Explanation, Label
from thresher.state.arrays import Flags, Floats, Indices, Singles
from thresher.state.users.aggregate import Profile, follow_counts
from thresher.system.kernels import kernel

_FEATURES, _TERMS = 6, 8  # in an explanation
_HABITS, _WORDS = 3, 4  # in the reasons
_EVIDENCE, _FOLLOWS = NAMES.index(EVIDENCE), [NAMES.index(name) for name in FOLLOWS]


class UserExplainer:
    def __init__(self, spam_means: str, typical: Singles, spellings: list[str], weights: Singles):
        """`typical` is the median of each feature among normal accounts."""
        self._spellings, self._weights = spellings, weights
        self._summaries = {
            "spam": f"behaves like {spam_means} accounts",
            "normal": f"behaves unlike {spam_means} accounts",
            "unsure": f"neither clearly like nor unlike {spam_means} accounts",
        }
        styles = [".0%" if name in SHARES else ",.0f" if name in FOLLOWS else ".2f" for name in NAMES]
        usual = _readable(typical[None])[0].tolist()
        self._habits = [
            f"{name}: {{:{style}}} (normal accounts: {value:{style}})".format
            for name, style, value in zip(NAMES, styles, usual, strict=True)
        ]

    def explain(
        self,
        labels: Sequence[Label],
        behaviour: Singles,
        vectors: Vectors,
        pulls: Floats,
        strange: Flags,
    ) -> Iterator[Explanation]:
        """`pulls` says how far each feature moved each user towards spam."""
        signs = np.array([-1 if label == "normal" else 1 for label in labels])
        habits = self._weightiest_features(behaviour, pulls * signs[:, None])
        terms = self._weightiest_terms(vectors, signs)
        rows = zip(labels, behaviour[:, _EVIDENCE].tolist(), habits, terms, strange.tolist(), strict=True)
        for label, evidence, values, weights, is_strange in rows:
            reasons = [self._summaries[label], *[self._habits[column](value) for column, value in values[:_HABITS]]]
            if not evidence:
                reasons, values = ["no post with text to go on"], []
            elif is_strange:
                reasons.append("few of its words are known to the model, so it is given the benefit of the doubt")
            elif weights and label != "unsure":
                reasons.append("telling words: " + ", ".join(list(weights)[:_WORDS]))
            yield Explanation(reasons, weights, {NAMES[column]: value for column, value in values})

    def _weightiest_features(self, behaviour: Singles, pulls: Floats) -> Iterator[list[tuple[int, float]]]:
        known = np.where(np.isnan(behaviour), 0, pulls).astype(np.float32)
        known[:, _EVIDENCE] = 0
        best, counts = _largest(known.ravel(), np.arange(len(pulls) + 1) * len(NAMES), _FEATURES)
        values = _readable(behaviour).ravel()[best].round(3)
        for count, columns, row in zip(counts.tolist(), (best % len(NAMES)).tolist(), values.tolist(), strict=True):
            yield list(zip(columns[:count], row, strict=False))

    def _weightiest_terms(self, vectors: Vectors, signs: Indices) -> Iterator[dict[str, float]]:
        pulls, terms = np.append(vectors.values * self._weights[vectors.terms], np.float32(0)), vectors.terms
        pulls[:-1] *= np.repeat(signs.astype(np.float32), np.diff(vectors.bounds))
        best, counts = _largest(pulls, vectors.bounds, _TERMS)
        weights, spell = (pulls[best] * signs[:, None]).round(4), self._spellings.__getitem__
        for count, numbers, row in zip(
            counts.tolist(), np.append(terms, 0)[best].tolist(), weights.tolist(), strict=True
        ):
            yield dict(zip(map(spell, numbers[:count]), row, strict=False))


def add_profile(explanation: Explanation, profile: Profile) -> None:
    """What is shown of a user whatever the model makes of them: samples, handle and follows."""
    explanation.samples = [sample.text for sample in profile.samples]
    if profile.handle:
        explanation.traits["handle"] = profile.handle
    if profile.follows:
        explanation.features.update(zip(FOLLOWS, follow_counts([profile])[0].round().tolist(), strict=True))


def _readable(behaviour: Singles) -> Floats:
    """The trees see the logarithms of follows."""
    values = behaviour.astype(float)
    values[:, _FOLLOWS] = np.expm1(values[:, _FOLLOWS])
    return values


@kernel
def _largest(values: Singles, bounds: Indices, most: int) -> tuple[Indices, Indices]:
    """In each span between bounds, the places of the largest positive values, the largest first, and their number."""
    best, counts = np.zeros((len(bounds) - 1, most), np.int64), np.zeros(len(bounds) - 1, np.int64)
    for span in range(len(counts)):
        floor = np.float32(0)
        for place in range(bounds[span], bounds[span + 1]):
            if values[place] > floor:
                counts[span] = min(counts[span] + 1, most)
                rank = counts[span] - 1
                while rank and values[best[span, rank - 1]] < values[place]:
                    best[span, rank], rank = best[span, rank - 1], rank - 1
                best[span, rank] = place
                floor = values[best[span, -1]] if counts[span] == most else floor
    return best, counts
