"""Train the main-content model on `modern-pages`: `python -m training.main_content`.

A fifth of the domains are set aside and never read here; `benchmarks.main_content` measures on them.
With `--folds` nothing is saved, and the F1 on the other domains is found by cross-validation.
"""

import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from xxhash import xxh3_64_intdigest

from benchmarks.main_content import WORD, Reference, is_set_aside, references, word_f1
from thresher.records.pages import ParsedPage
from thresher.text.code_points import text_of
from thresher.text.content.features import Table, extents
from thresher.text.content.main import MainContent
from thresher.text.content.model import WEIGHTS, BlockLayout, ContentModel
from thresher.text.content.words import BUCKETS, Words
from thresher.text.page import parse_html

FOLDS = 4
MATCH_WORDS = 4  # a word is content if it lies among so many in a row that the reference has too
LEAST_DOMAINS_OF_WORD = 15
LEAST_DOMAINS_OF_NAME = 5
HIDDEN_UNITS = 32
NO_WEIGHTS = np.zeros(BUCKETS, np.float32)


class Example(NamedTuple):
    page: ParsedPage
    reference: Reference
    layout: BlockLayout
    words: NDArray[np.float64]  # of each block
    content_words: NDArray[np.float64]


class Rows(NamedTuple):
    """What one page gives a linear model."""

    features: sparse.csr_array
    labels: NDArray[np.bool_]
    weights: NDArray[np.float64]


def labelled(reference: Reference) -> Example:
    page = parse_html(reference.url, reference.html)
    layout = BlockLayout(page)
    text = text_of(layout.blocks.text)
    spans = zip(layout.blocks.starts, layout.blocks.ends, strict=True)
    by_block = [WORD.findall(text[start:end].lower()) for start, end in spans]
    words = [word for block in by_block for word in block]
    wanted = set(_shingles(WORD.findall(reference.main_content.lower())))
    is_content = np.zeros(len(words))
    for start, shingle in enumerate(_shingles(words)):
        if shingle in wanted:
            is_content[start : start + MATCH_WORDS] = 1
    counts = np.array([len(block) for block in by_block], int)
    ends = np.cumsum(counts)
    return Example(page, reference, layout, counts, _totals(is_content, ends - counts, ends))


def _shingles(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[skipped:] for skipped in range(MATCH_WORDS)), strict=False))


def _totals(values: NDArray[np.float64], starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.float64]:
    sums = np.concatenate([[0], np.cumsum(values)])
    return sums[ends] - sums[starts]


def fold_of(example: Example, salt: str) -> int:
    return xxh3_64_intdigest(f"{example.reference.domain} {salt}".encode()) % FOLDS


def word_rows(example: Example) -> Rows:
    return _rows(_matrix(example.layout.words), example.words, example.content_words)


def name_rows(example: Example) -> Rows:
    """An element is content if most of its words are. One that holds nearly all of the page teaches nothing."""
    firsts, ends = extents(example.layout.elements, example.layout.blocks)
    words = _totals(example.words, firsts, ends)
    content_words = _totals(example.content_words, firsts, ends)
    is_part = (words > 0) & (words < 0.9 * example.words.sum())
    return _rows(_matrix(example.layout.names)[is_part], words[is_part], content_words[is_part])


def _rows(features: sparse.csr_array, words: NDArray[np.float64], content_words: NDArray[np.float64]) -> Rows:
    """Each page weighs the same."""
    weights = np.sqrt(words)
    return Rows(features, 2 * content_words > words, weights / max(weights.sum(), 1))


def _matrix(words: Words) -> sparse.csr_array:
    counts = np.diff(words.bounds)
    values = np.repeat(1 / np.sqrt(np.maximum(counts, 1)), counts)
    return sparse.csr_array((values, words.hashes % BUCKETS, words.bounds), (len(counts), BUCKETS))


def linear_weights(examples: Sequence[Example], rows_of: Callable[[Example], Rows], least_domains: int) -> Table:
    pages = [rows_of(example) for example in examples]
    by_domain = defaultdict(set)
    for example, rows in zip(examples, pages, strict=True):
        by_domain[example.reference.domain].update(rows.features.indices.tolist())
    domains = Counter(bucket for buckets in by_domain.values() for bucket in buckets)
    vocabulary = sorted(bucket for bucket, count in domains.items() if count >= least_domains)
    features, labels, weights = zip(*pages, strict=True)
    model = LogisticRegression(C=50, max_iter=60)
    model.fit(sparse.vstack(features)[:, vocabulary], np.concatenate(labels), np.concatenate(weights))
    by_bucket = NO_WEIGHTS.copy()
    by_bucket[vocabulary] = model.coef_[0]
    return by_bucket


def linear_models(examples: Sequence[Example]) -> tuple[Table, Table]:
    word_weights = linear_weights(examples, word_rows, LEAST_DOMAINS_OF_WORD)
    return word_weights, linear_weights(examples, name_rows, LEAST_DOMAINS_OF_NAME)


def train(examples: Sequence[Example]) -> ContentModel:
    """The network learns from the linear models' scores on domains that they were not trained on.

    It sees each page twice, the second time without its words, its names or both. Nearly all the pages are in English,
    and that is how one in another language, or with plain markup, looks to the model.
    """
    random = np.random.default_rng(0)
    tables = []
    labels = []
    weights = []
    for fold in range(FOLDS):
        word_weights, name_weights = linear_models([each for each in examples if fold_of(each, "stack") != fold])
        blinded = [(NO_WEIGHTS, name_weights), (NO_WEIGHTS, NO_WEIGHTS), (word_weights, NO_WEIGHTS)]
        for example in (each for each in examples if fold_of(each, "stack") == fold):
            page_size = max(0.7 * example.content_words.sum() + 0.3 * example.words.sum(), 100)
            for linear in ((word_weights, name_weights), blinded[random.integers(len(blinded))]):
                tables.append(example.layout.features(*linear))
                labels.append(2 * example.content_words > example.words)
                weights.append(np.maximum(example.words, 1) / page_size)
    layers = network(np.vstack(tables), np.concatenate(labels), np.concatenate(weights))
    return ContentModel(*linear_models(examples), *layers)


def network(features: Table, labels: NDArray[np.bool_], weights: NDArray[np.float64]) -> list[Table]:
    """Its weights and biases, with the scaling of the features folded in."""
    means = features.mean(axis=0)
    scales = features.std(axis=0) + 0.05
    model = MLPClassifier((HIDDEN_UNITS,), alpha=0.3, batch_size=512, max_iter=6, random_state=0)
    model.fit((features - means) / scales, labels, sample_weight=weights / weights.mean())
    hidden_weights = model.coefs_[0] / scales[:, None]
    return [hidden_weights, model.intercepts_[0] - means @ hidden_weights, model.coefs_[1][:, 0], model.intercepts_[1]]


def cross_validate(examples: Sequence[Example]) -> None:
    scores = defaultdict(list)
    for fold in range(FOLDS):
        model = train([example for example in examples if fold_of(example, "test") != fold])
        variants = {"as it is": model, "without the words": model._replace(word_weights=NO_WEIGHTS)}
        for example in (example for example in examples if fold_of(example, "test") == fold):
            for name, variant in variants.items():
                text = MainContent(example.page, model=variant).text
                scores[name].append(word_f1(text, example.reference.main_content))
    for name, values in scores.items():
        print(f"F1 on {len(values):,} pages, {name}: {np.mean(values):.3f}")


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early keeps the models from overfitting
    examples = [labelled(reference) for reference in references() if not is_set_aside(reference)]
    if "--folds" in sys.argv:
        cross_validate(examples)
    else:
        train(examples).save(WEIGHTS)


if __name__ == "__main__":
    main()
