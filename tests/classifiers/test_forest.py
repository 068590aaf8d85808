import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from thresher.classifiers.forest import Forest
from thresher.errors import ThresherError


@pytest.fixture(params=[ExtraTreesClassifier, RandomForestClassifier])
def fitted(request):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 4))
    labels = rows[:, 1] + 0.3 * rows[:, 2] > 0
    rows[random.random(rows.shape) < 0.1] = np.nan
    return request.param(10, min_samples_leaf=2, random_state=0).fit(rows[:300], labels[:300]), rows


def test_stored_trees_predict_as_scikit_learn_does(fitted):
    ensemble, rows = fitted
    forest = Forest.from_arrays(Forest.of(ensemble).to_arrays())
    assert forest.predict(rows) == pytest.approx(ensemble.predict_proba(rows)[:, 1], abs=1e-6)
    assert forest.predict(rows[:0]).tolist() == []


def test_contributions_add_up_to_the_prediction(fitted):
    forest, rows = Forest.of(fitted[0]), fitted[1]
    moves = forest.contributions(rows)
    assert moves.sum(axis=1) + forest.values[forest.roots].mean() == pytest.approx(forest.predict(rows), abs=1e-5)
    assert np.abs(moves).mean(axis=0).argmax() == 1


def test_trees_that_lead_outside_their_arrays_are_refused(fitted):
    forest = Forest.of(fitted[0])
    with pytest.raises(ThresherError, match="damaged"):
        Forest.from_arrays(forest._replace(rights=forest.rights * 1000).to_arrays())
    with pytest.raises(ThresherError, match="features"):
        forest.predict(np.zeros((1, 2)))
