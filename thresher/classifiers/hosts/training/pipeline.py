"""Training a host model, step by step. Stacking, calibration and thresholds use out-of-fold scores."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.features import all_columns
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.model import Stacker
from thresher.classifiers.hosts.training.dataset import HostDataset, check_labels
from thresher.classifiers.hosts.training.estimators import fit_bm25, fit_estimators
from thresher.classifiers.hosts.training.examples import HostExample, shared_words
from thresher.classifiers.hosts.training.rehearsal import fit_rehearsal_set
from thresher.classifiers.hosts.training.stacking import fit_stackers, out_of_fold_scores, shifted
from thresher.classifiers.hosts.training.thresholds import ScoreHistory, choose_thresholds
from thresher.classifiers.hosts.traits import with_default_traits
from thresher.classifiers.hosts.translation import Translation
from thresher.classifiers.model import Thresholds, probability
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.arrays import Floats

logger = logging.getLogger(__name__)

_LEAST_OPERATORS = 5  # that must use a word before a model may hold it


def train(
    examples: Sequence[HostExample],
    spellings: Mapping[int, str] | None = None,
    translation: Translation | None = None,
    lexicon: Lexicon | None = None,
    *,
    shift: float = 0.0,
    thresholds: Thresholds | None = None,
) -> ModelFile:
    """The same examples give the same model. With `spellings`, it can learn words that the lexicon lacks.

    `shift` is added to the log ratio of a host that is well known, and less of it the fewer pages a host has.
    """
    new_words = shared_words(examples, spellings or {}, _LEAST_OPERATORS)
    lexicon = (lexicon or Lexicon.shipped()).extended(new_words)
    data = HostDataset.of(examples, lexicon, Translation())
    host_is_spam = data.spam[data.is_last]
    check_labels(host_is_spam)

    lexicon = _without_unused(lexicon, data)
    data = HostDataset.of(examples, lexicon, Translation())
    translation = translation or Translation()
    if len(translation.sources):
        translation = translation.into(lexicon, fit_bm25(data).hashes)
        data = HostDataset.of(examples, lexicon, translation)

    scores = out_of_fold_scores(data, lexicon)
    stackers = [shifted(stacker, shift) for stacker in fit_stackers(data, scores)]
    histories = _histories(data, scores, stackers)
    if not any(history.scores[-1] > 0.5 for history in histories if history.is_spam):
        logger.warning("The labels are too few or too mixed for the model to be sure of spam. Label more hosts.")

    header = {
        "features": list(map(str, all_columns(lexicon))),
        "blends": stackers,
        "thresholds": thresholds or choose_thresholds(histories),
        "hosts": {"spam": int(host_is_spam.sum()), "normal": int((~host_is_spam).sum())},
    }
    arrays = {
        **lexicon.to_arrays(),
        **translation.to_arrays(),
        **fit_estimators(data, lexicon).to_arrays(),
        **fit_rehearsal_set(examples),
    }
    return with_default_traits(ModelFile("host", header, arrays))


def _without_unused(lexicon: Lexicon, data: HostDataset) -> Lexicon:
    """A model holds only the words of the senses that it learns, and those that mark a theme."""
    learnt = fit_bm25(data).hashes
    return lexicon.only(np.isin(lexicon.senses, learnt) | (lexicon.strengths > 0))


def _histories(data: HostDataset, scores: Floats, stackers: Sequence[Stacker]) -> list[ScoreHistory]:
    histories: dict[str, ScoreHistory] = {}
    for row in np.argsort(data.pages, kind="stable"):
        if data.skipped[row]:
            continue
        features = data.features[row]
        ratio = stackers[features.has_markup].log_ratio(scores[row], features.evidence)
        history = histories.setdefault(data.hosts[row], ScoreHistory(bool(data.spam[row]), [], []))
        history.pages.append(int(data.pages[row]))
        history.scores.append(probability(ratio, DEFAULT_SPAM_PRIOR))
    return list(histories.values())
