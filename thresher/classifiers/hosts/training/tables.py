"""Held-out scores for a table of ready-made host features, such as WEBSPAM-UK2007's or that of `thresher links`."""

import re
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC

from thresher.state.arrays import Flags, Floats, Indices

_LINK = re.compile(
    "rank|trust|degree|neighbo|supporter|reciproc|assortat|truncated|taint|linking|prsigma|avg(in|out)_|eq_hp",
    re.IGNORECASE,
)
_CONTRASTS = 3  # for each column
_MOST_KERNEL_ROWS = 10_000


class FeatureTable(NamedTuple):
    hosts: list[str]
    names: list[str]
    values: Floats  # NaN where a cell is empty

    def feature_sets(self) -> dict[str, list[int]]:
        """The columns of each set that this table has. A column's name says whether it is a link feature."""
        link = [at for at, name in enumerate(self.names) if _LINK.search(name)]
        content = [at for at in range(len(self.names)) if at not in link]
        pagerank = [at for at in link if self.names[at].lower().startswith("pagerank")]
        sets = {"link": link, "content": content}
        if link and content:
            sets |= {"content + PageRank": pagerank and content + pagerank, "link + content": link + content}
        return {name: columns for name, columns in sets.items() if columns}


def held_out_scores(values: Floats, spam: Flags, folds: Indices) -> Floats:
    """The sum of boosted trees and a kernel SVM, each fold scored by models that saw only the others."""
    scores = np.zeros(len(spam))
    for fold in np.unique(folds):
        known = folds != fold
        unknown = ~known
        varied = [at for at, column in enumerate(values[known].T) if _varies(column)]
        if not varied:
            continue
        rows = _with_contrasts(values[:, varied], known)
        trees = HistGradientBoostingClassifier(
            learning_rate=0.03,
            max_iter=250,
            max_depth=5,
            max_features=0.1,
            max_bins=63,
            min_samples_leaf=min(20, known.sum() // 10 + 1),
            early_stopping=False,
            random_state=0,
        )
        scores[unknown] = trees.fit(rows[known], spam[known]).decision_function(rows[unknown])
        if known.sum() <= _MOST_KERNEL_ROWS:
            svm = make_pipeline(_rank_transformer(known), StandardScaler(), SVC(C=0.5, class_weight="balanced"))
            scores[unknown] += 2 * svm.fit(rows[known], spam[known]).decision_function(rows[unknown])
    return scores


def _varies(column: Floats) -> bool:
    return len(np.unique(column[~np.isnan(column)])) > 1


def _rank_transformer(known: Flags) -> Pipeline:
    quantiles = QuantileTransformer(n_quantiles=min(200, known.sum()), random_state=0)
    return make_pipeline(quantiles, SimpleImputer(keep_empty_features=True))


def _with_contrasts(values: Floats, known: Flags) -> Floats:
    """Adds (a − b)/(|a| + |b|) for each column a and the few columns b that correlate most with it.

    What gives spam away is often a ratio, such as truncated PageRank to PageRank, and a tree cannot divide.
    """
    if values.shape[1] < 2:
        return values
    correlations = np.corrcoef(_rank_transformer(known).fit_transform(values[known]).T)
    nearest = np.argsort(-np.nan_to_num(correlations), axis=1, kind="stable")[:, : _CONTRASTS + 1]
    pairs = sorted({(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row if a != b})
    first, second = (values[:, list(side)] for side in zip(*pairs, strict=True))
    contrasts = (first - second) / (np.abs(first) + np.abs(second) + np.finfo(float).tiny)
    return np.hstack([values, contrasts[:, ~np.isnan(contrasts[known]).all(axis=0)]])
