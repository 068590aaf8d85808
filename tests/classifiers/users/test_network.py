import numpy as np
import pytest

from thresher.classifiers.files import ModelFile
from thresher.classifiers.users import UserModel
from thresher.classifiers.users.features import NAMES, behaviour
from thresher.classifiers.users.model import SPAM, aggregates_of, part_of, with_part
from thresher.classifiers.users.network import TimelineNetwork
from thresher.classifiers.users.spam import SpamScorer
from thresher.classifiers.users.vocabulary import ShownTerms
from thresher.errors import ThresherError
from thresher.state.users.aggregate import Joined

HEADER, ARRAYS = part_of(ModelFile.named("default", "user"), SPAM)
WIDTH = len(HEADER["network_features"])
TEXT_SCORES = HEADER["network_text_scores"]
NETWORK = TimelineNetwork.from_arrays(ARRAYS, WIDTH + TEXT_SCORES)
CHANCE = np.random.default_rng(0)
FEATURES = CHANCE.random((50, WIDTH), np.float32)
SCORES = CHANCE.normal(size=(50, TEXT_SCORES))
CHATTER = ["see you at lunch", "Why is the train late?"]
SCAM = "Official giveaway is live, connect your wallet and claim a free bonus https://scam.example/a"


def model_of(header, arrays):
    return UserModel(with_part(ModelFile("user", {}, {}), SPAM, header, arrays))


def test_a_shift_is_one_layer_of_rectified_units_within_a_limit():
    inputs = ((np.hstack([np.sqrt(FEATURES), SCORES]) - NETWORK.centre) * NETWORK.scale).clip(-4, 4)
    weights, biases, outputs, offset = NETWORK.perceptron
    plain = np.maximum(inputs @ weights + biases, 0) @ outputs + offset
    assert NETWORK.shifts(FEATURES, SCORES) == pytest.approx(plain.clip(-3, 3), abs=1e-4)


def test_a_missing_feature_stands_at_the_centre_and_is_no_reason():
    missing = FEATURES.copy()
    missing[:, -1] = np.nan
    central = FEATURES.copy()
    central[:, -1] = NETWORK.centre[WIDTH - 1] ** 2
    assert NETWORK.shifts(missing, SCORES) == pytest.approx(NETWORK.shifts(central, SCORES), abs=1e-4)
    assert not NETWORK.pulls(missing, SCORES, FEATURES[0])[:, -1].any()


def test_near_the_typical_account_the_pulls_add_up_to_the_difference_in_shift():
    network = NETWORK._replace(limit=np.array([np.inf], np.float32))
    typical = NETWORK.centre[:WIDTH] ** 2
    near = typical * (1 + FEATURES / 500)
    difference = network.shifts(near, SCORES) - network.shifts(np.tile(typical, (len(near), 1)), SCORES)
    assert network.pulls(near, SCORES, typical).sum(axis=1) == pytest.approx(difference, abs=5e-4)


def test_habits_are_no_reason_where_the_words_decide_alone():
    header = HEADER | {"stacking": HEADER["stacking"] | {"offset": -20.0}}
    joined = Joined.of(aggregates_of([CHATTER[:1], [SCAM, SCAM], CHATTER]))
    no_terms = ShownTerms(np.empty(0, np.uint32), np.zeros(len(joined.starts) + 1, np.int64))
    pulls = SpamScorer(header, ARRAYS).pulls(joined, behaviour(joined, None), no_terms).features
    pulls[:, NAMES.index("posts with a link")] = 0
    assert pulls.any(axis=1).tolist() == [False, False, True]


def test_a_file_without_a_network_is_scored_by_its_stacking():
    header = {key: value for key, value in HEADER.items() if key != "network_features"}
    header["stacking"] = {"words": 0.0, "ssdm": 0.0, "links": 0.0, "offset": -1.5}
    arrays = {name: array for name, array in ARRAYS.items() if not name.startswith(("network_", "timeline_"))}
    assert model_of(header, arrays).text_log_ratios([CHATTER]) == [-1.5]


def test_a_file_whose_network_reads_three_text_scores_and_that_knows_no_notices_opens():
    newer = ("network_text_scores", "lure_floor", "notice_intercept")
    header = {key: value for key, value in HEADER.items() if key not in newer}
    arrays = {name: array for name, array in ARRAYS.items() if name != "notice_weights"}
    arrays |= {name: ARRAYS[name][: WIDTH + 3] for name in ("network_centre", "network_scale", "network_weights")}
    chatter, scam = model_of(header, arrays).text_log_ratios([CHATTER, [SCAM, SCAM]])
    assert chatter < 0 < scam


def test_a_network_of_the_wrong_shape_is_refused():
    with pytest.raises(ThresherError, match="not a whole user model"):
        model_of(HEADER, ARRAYS | {"network_weights": ARRAYS["network_weights"][1:]})
