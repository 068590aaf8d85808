import pytest

from tests.made import publish, verdict
from thresher.view.trends import SPAMMERS_TABLE


@pytest.mark.parametrize(
    ("label", "stage", "evidence", "automated", "is_left_out"),
    [
        ("unsure", "early", 1, 1.0, True),
        ("unsure", "final", 2, 0.999999, False),
        ("unsure", "final", 3, 0.95, True),
        ("normal", "final", 3, 0.95, True),
        ("normal", "final", 3, 0.8, False),
        ("normal", "manual", 1, 1.0, False),
    ],
)
def test_a_bot_is_left_out_once_it_says_so_or_has_shown_it(view, label, stage, evidence, automated, is_left_out):
    publish(view.log, verdict("ann", label, kind="user", stage=stage, evidence=evidence, automated=automated))
    view.catch_up(SPAMMERS_TABLE)
    assert view.db.execute("SELECT count(*) FROM spammers WHERE is_spam").get == is_left_out
