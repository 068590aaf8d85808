"""Training a host model. The blend, the calibration and the thresholds come from scores held out on inner folds."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from thresher.classifiers.calibration import Calibration
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.examples import Example, shared_words
from thresher.classifiers.hosts.experts import EXPERTS, Experts
from thresher.classifiers.hosts.features import LEAST_TERMS, Reading, columns, read
from thresher.classifiers.hosts.fitting import fit_bm25, fit_experts
from thresher.classifiers.hosts.folds import deal
from thresher.classifiers.hosts.landmarks import fit_landmarks
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.model import Blend
from thresher.classifiers.hosts.steering import Course, choose_thresholds
from thresher.classifiers.hosts.traits import with_default_traits
from thresher.classifiers.hosts.translation import Translation
from thresher.classifiers.model import probability
from thresher.errors import ThresherError
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.arrays import Flags, Floats, Indices
from thresher.state.hosts import HostAggregate
from thresher.state.points import POINTS

logger = logging.getLogger(__name__)

LEAST_HOSTS = 3  # of each label
_LEAST_OPERATORS = 5  # that must use a word before a model may hold it
_USUAL_BLENDS = ((3.0, 2.0, 1.0, 0.0), (3.0, 2.0, 0.5, 0.5))  # without markup, and with it
_BLEND_STIFFNESS = 16.0


class _Set(NamedTuple):
    """The examples as columns. A host has a row for each of its moments."""

    readings: list[Reading]
    hosts: NDArray[np.str_]
    operators: NDArray[np.str_]
    pages: Indices
    spam: Flags
    skipped: Indices

    def only(self, rows: Flags) -> "_Set":
        readings = [self.readings[row] for row in np.flatnonzero(rows)]
        return _Set._make([readings, *(column[rows] for column in self[1:])])

    @property
    def totals(self) -> Indices:
        """For each row, the pages of its host's last row."""
        _, hosts = np.unique(self.hosts, return_inverse=True)
        most = np.zeros(len(hosts), np.int64)
        np.maximum.at(most, hosts, self.pages)
        return most[hosts]

    @property
    def whole(self) -> Flags:
        whole: Flags = self.pages == self.totals
        return whole


def train(
    examples: Sequence[Example],
    spellings: Mapping[int, str] | None = None,
    translation: Translation | None = None,
    lexicon: Lexicon | None = None,
) -> ModelFile:
    """The same examples give the same model. With `spellings`, it can learn words that the lexicon lacks."""
    lexicon = (lexicon or Lexicon.shipped()).extended(shared_words(examples, spellings or {}, _LEAST_OPERATORS))
    data = _read(examples, lexicon, Translation())
    check_labels(data.spam[data.whole])
    lexicon = _without_unused(lexicon, data)
    data = _read(examples, lexicon, Translation())
    if translation and len(translation.sources):
        translation = translation.into(lexicon, fit_bm25(data.only(data.whole).readings).hashes)
        data = _read(examples, lexicon, translation)
    opinions = _held_out_opinions(data, lexicon)
    blends = _fit_blends(data, opinions)
    courses = _courses(data, opinions, blends)
    if not any(course.scores[-1] > 0.5 for course in courses if course.is_spam):
        logger.warning("The labels are too few or too mixed for the model to be sure of spam. Label more hosts.")
    header = {
        "features": list(map(str, columns(lexicon))),
        "blends": blends,
        "thresholds": choose_thresholds(courses),
        "hosts": {"spam": int((data.spam & data.whole).sum()), "normal": int((~data.spam & data.whole).sum())},
    }
    arrays = lexicon.to_arrays() | (translation or Translation()).to_arrays() | _fit(data, lexicon).to_arrays()
    return with_default_traits(ModelFile("host", header, arrays | fit_landmarks(examples)))


def check_labels(spam: Flags, least: int = LEAST_HOSTS) -> None:
    """Given whether each host is spam, refuse labels that nothing can be learnt from."""
    if min(spam.sum(), (~spam).sum()) < least:
        raise ThresherError(
            f"this needs at least {least} spam and {least} normal hosts with a label and something to learn from; "
            f"there are {spam.sum()} spam and {(~spam).sum()} normal"
        )


def _read(examples: Sequence[Example], lexicon: Lexicon, translation: Translation) -> _Set:
    readings, pages = [], []
    for example in examples:
        host = HostAggregate.from_bytes(example.aggregate)
        readings.append(read(host, lexicon, translation))
        pages.append(host.pages)
    hosts, operators = np.array([e.host for e in examples], str), np.array([e.operator for e in examples], str)
    spam, skipped = np.array([e.is_spam for e in examples], bool), np.array([e.skipped for e in examples], np.int64)
    data = _Set(readings, hosts, operators, np.array(pages, np.int64), spam, skipped)
    return data.only(np.array([reading.length >= LEAST_TERMS for reading in readings], bool))


def _without_unused(lexicon: Lexicon, data: _Set) -> Lexicon:
    """A model holds only the words of the senses that it learns, and those that mark a theme."""
    learnt = fit_bm25(data.only(data.whole).readings).hashes
    return lexicon.only(np.isin(lexicon.senses, learnt) | (lexicon.strengths > 0))


def _weights(data: _Set) -> Floats:
    """A host's rows share its weight, and an operator's hosts weigh as the root of their number.

    Within a label, the hosts of a few pages together weigh no more than the rest. Then the labels weigh the same.
    """
    rows, hosts = Counter(data.hosts.tolist()), Counter(data.operators[data.whole].tolist())
    weights = np.array([1 / rows[h] / hosts[o] ** 0.5 for h, o in zip(data.hosts, data.operators, strict=True)])
    thin, labels = data.totals < POINTS[0], (data.spam, ~data.spam)
    for label in labels:
        if (label & thin).any() and (label & ~thin).any():
            weights[label & thin] *= np.clip(weights[label & ~thin].sum() / weights[label & thin].sum(), 0.05, 1)
    each = min(weights[label].sum() for label in labels)
    for label in labels:
        weights[label] *= each / weights[label].sum()
    return weights


def _fit(data: _Set, lexicon: Lexicon) -> Experts:
    return fit_experts(data.readings, data.spam, _weights(data), data.whole, lexicon)


def _held_out_opinions(data: _Set, lexicon: Lexicon) -> Floats:
    folds = deal(data.hosts, data.operators, data.spam)
    opinions = np.zeros((len(folds), len(EXPERTS)))
    for fold in np.unique(folds):
        experts = _fit(data.only(folds != fold), lexicon)
        opinions[folds == fold] = [experts.opinions(reading) for reading in data.only(folds == fold).readings]
    return opinions


def _fit_blends(data: _Set, opinions: Floats) -> list[Blend]:
    """For hosts without markup, and for those with it. The first serves for both if too few have markup."""
    plain = _fit_blend(data, opinions, _USUAL_BLENDS[0])
    has_markup = np.array([reading.has_markup for reading in data.readings])
    if min((has_markup & data.whole & label).sum() for label in (data.spam, ~data.spam)) < LEAST_HOSTS:
        return [plain, plain]
    return [plain, _fit_blend(data.only(has_markup), opinions[has_markup], _USUAL_BLENDS[1])]


def _fit_blend(data: _Set, opinions: Floats, usual: Sequence[float]) -> Blend:
    """A logistic regression that leaves the usual proportions only as far as the data insists."""
    weights, signs, usual_parts = _weights(data), np.where(data.spam, 1, -1), opinions * usual

    def loss(x: Floats) -> float:
        offset, factors = x[0], x[1:]
        unevenness = factors.var() / (factors.mean() ** 2 + 1e-6)
        return float(
            weights @ np.logaddexp(0, -signs * (usual_parts @ factors + offset)) + _BLEND_STIFFNESS * unevenness
        )

    factors = minimize(loss, [0] + [0.5] * len(usual), bounds=[(None, None)] + [(0.01, 5)] * len(usual)).x[1:]
    blend, evidence = factors * usual, [reading.evidence for reading in data.readings]
    return Blend(blend.tolist(), Calibration.fit(opinions @ blend, evidence, data.spam, weights))


def _courses(data: _Set, opinions: Floats, blends: Sequence[Blend]) -> list[Course]:
    courses: dict[str, Course] = {}
    for row in np.argsort(data.pages, kind="stable"):
        if data.skipped[row]:
            continue
        reading = data.readings[row]
        course = courses.setdefault(data.hosts[row], Course(bool(data.spam[row]), [], []))
        ratio = blends[reading.has_markup].log_ratio(opinions[row], reading.evidence)
        course.pages.append(int(data.pages[row]))
        course.scores.append(probability(ratio, DEFAULT_SPAM_PRIOR))
    return list(courses.values())
