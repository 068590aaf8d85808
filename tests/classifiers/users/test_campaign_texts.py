"""The scorer of texts that many accounts post alike."""

import math

import numpy as np
import pytest

from thresher.classifiers.files import ModelFile
from thresher.classifiers.users.model import CAMPAIGN_TEXTS, RESIDUAL, SPAM, UserModel, part_of, with_part, without_part

FILE = ModelFile.named("default", "user")
LURE = "My cousin showed me this little app and it has paid my rent twice now https://a.test/"
SHARED = "I just finished my first half marathon! Track your own runs for free https://b.test/"


def test_it_tells_a_quiet_lure_from_a_share_button():
    lure, shared, empty = UserModel(FILE).campaign_log_ratios([LURE, SHARED, ""])
    assert lure > 0 > shared
    assert math.isnan(empty)


def test_a_warning_that_quotes_a_scam_is_held_down():
    warning = "Beware: the free token giveaway in our name is fake. Never connect your wallet to claim anything"
    scam = "The free token giveaway is live. Connect your wallet to claim"
    of_warning, of_scam = UserModel(FILE).campaign_log_ratios([warning, scam])
    assert of_warning < 1 < 3 < of_scam


def test_a_model_without_it_scores_each_text_as_an_accounts_only_post():
    model = UserModel(without_part(FILE, CAMPAIGN_TEXTS))
    assert model.campaign_log_ratios([LURE, SHARED]) == model.text_log_ratios([[LURE], [SHARED]])


def test_what_manual_labels_taught_counts_in_full():
    _, arrays = part_of(FILE, SPAM)
    residual = {name: arrays[name] for name in ("keys", "idf", "is_common")}
    residual["weights"] = np.ones(len(arrays["keys"]), np.float32)
    plain, tuned = UserModel(FILE), UserModel(with_part(FILE, RESIDUAL, {}, residual))
    shift = tuned.text_log_ratios([[SHARED]])[0] - plain.text_log_ratios([[SHARED]])[0]
    assert shift > 1
    assert tuned.campaign_log_ratios([SHARED])[0] - plain.campaign_log_ratios([SHARED])[0] == pytest.approx(shift)
