import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from thresher.classifiers.bm25 import BM25
from thresher.classifiers.calibration import Calibration
from thresher.classifiers.metrics import auc, share
from thresher.state.counts import TermCounts


def test_bm25_follows_its_formula():
    texts = [[1, 1, 1, 2], [2, 3], [2, 4], [2, 5, 5], [2]]
    documents = [TermCounts.empty().plus(np.array(text, np.uint32)) for text in texts]
    bm25 = BM25.fit(documents, list(map(len, texts)), least_documents=1)
    columns, weights = bm25.weigh(documents[0], 4, unit=False)
    assert bm25.hashes[columns].tolist() == [1]
    assert weights[0] == pytest.approx(math.log(4.5 / 1.5) * 3 * 2 / (3 + 0.5 + 0.5 * 4 / 2.4))


def test_bm25_leaves_out_rare_terms_only_if_its_model_says_so():
    document = TermCounts.empty().plus(np.array([1] * 9 + [2], np.uint32))
    arrays = BM25.fit([document], [10], least_documents=1, flat=True)._replace(least_share=0.2).to_arrays()
    assert BM25.from_arrays(arrays).weigh(document, 10)[0].tolist() == [0]
    del arrays["bm25_least_share"]
    assert BM25.from_arrays(arrays).weigh(document, 10)[0].tolist() == [0, 1]


def test_calibration_finds_the_true_ratio_whatever_the_share_of_spam():
    random = np.random.default_rng(0)
    spam, evidence = random.random(40_000) < 0.1, random.choice([1, 100], 40_000)
    noise = np.where(evidence == 1, 2, 1)
    calibration = Calibration.fit(np.where(spam, 1, -1) + noise * random.normal(size=40_000), evidence, spam)
    assert calibration.log_ratios([1, 1, 0], [1, 100, 100]) == pytest.approx([2 / 2**2, 2, 0], abs=0.12)


def test_scores_that_point_the_wrong_way_give_no_ratio():
    calibration = Calibration.fit([1, 2, -1, -2], [5] * 4, [False, False, True, True])
    assert calibration.log_ratios([-9, 9], [5, 5]) == pytest.approx([0, 0], abs=0.01)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), max_size=12))
def test_auc_agrees_with_scikit_learn(rows):
    spam, scores = zip((True, 2), (False, 2), *rows, strict=True)
    assert auc(spam, scores).value == pytest.approx(roc_auc_score(spam, scores))


def test_copies_within_a_group_do_not_narrow_an_interval():
    spam = np.arange(40) % 2
    scores, copies = spam + np.random.default_rng(0).normal(size=40), np.repeat(np.arange(40), 10)
    assert auc(spam[copies], scores[copies], copies) == pytest.approx(auc(spam, scores))


def test_a_measure_of_one_label_or_of_nothing_is_unknown():
    assert str(auc([True, True], [1, 2])) == str(share([])) == "n/a"
