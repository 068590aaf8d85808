from thresher.records.control import ManualLabel, Policy
from thresher.records.verdicts import Scoring
from thresher.state.verdicts import VerdictState

POLICY = Policy("hosts-1", 0.1)


def news(*steps, policy=POLICY, standing=None):
    standing = standing or VerdictState()
    return [standing.revise(Scoring(*step), None, policy) for step in steps]


def test_an_early_verdict_waits_until_the_model_is_sure_and_is_not_repeated():
    steps = (5, 0.6, "early", "unsure"), (10, 0.95, "early", "spam"), (20, 0.99, "early", "spam")
    assert news(*steps) == [False, True, False]


def test_an_early_verdict_is_withdrawn_only_when_the_score_crosses_over():
    steps = (5, 0.95, "early", "spam"), (10, 0.7, "early", "unsure"), (20, 0.3, "early", "unsure")
    assert news(*steps) == [True, False, True]


def test_a_final_verdict_is_news_unless_it_is_the_same_in_all():
    standing, step = VerdictState(), (30, 0.2, "final", "normal")
    assert news(step, step, (31, *step[1:]), standing=standing) == [True, False, True]
    assert news((31, *step[1:]), policy=Policy("hosts-2", 0.1), standing=standing) == [True]
    assert (standing.version, len(standing.history)) == (3, 3)


def test_a_withdrawn_label_is_news_even_if_the_model_is_unsure():
    standing = VerdictState()
    assert standing.revise(Scoring(0, 0.1, "early", "unsure"), ManualLabel("a", "spam"), POLICY)
    assert standing.published == Scoring(0, 1.0, "manual", "spam")
    assert news((0, 0.1, "early", "unsure"), standing=standing) == [True]


def test_the_models_score_is_kept_beside_a_label_that_outranks_it():
    state = VerdictState()
    for _ in range(2):
        state.revise(Scoring(5, 0.1, "early", "normal"), ManualLabel("a", "spam"), POLICY)
    assert state.history == [Scoring(5, 0.1, "early", None), Scoring(5, 1.0, "manual", "spam")]
