import numpy as np

from training.user_network import FEATURES, HABITS, fit_network, with_varied_timing

ROWS = 2000


def test_the_network_learns_what_two_habits_mean_together():
    features = np.random.default_rng(0).random((ROWS, len(FEATURES)), np.float32)
    is_spam = (features[:, 0] > 0.5) != (features[:, 1] > 0.5)
    scores = np.zeros((ROWS, 3))
    network = fit_network(features, scores, np.zeros(ROWS), is_spam.astype(float), np.ones(ROWS))
    assert ((network.shifts(features, scores) > 0) == is_spam).mean() > 0.8


def test_accounts_with_and_without_times_are_left_untimed_equally_often():
    features = np.ones((ROWS, len(FEATURES)), np.float32)
    is_timed = np.arange(ROWS) % 2 == 0
    features[~is_timed, len(HABITS) :] = np.nan
    varied = with_varied_timing(features, np.full(ROWS, 5, np.float32), is_timed)
    is_missing = np.isnan(varied[:, -1])
    assert abs(is_missing[is_timed].mean() - is_missing[~is_timed].mean()) < 0.05
    assert (varied[is_timed & ~is_missing] == 1).all()
