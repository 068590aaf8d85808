"""Fitting the network that shifts the scores of timelines."""

import numpy as np

from thresher.classifiers.users.layers import standardised
from thresher.classifiers.users.network import TimelineNetwork, network_inputs
from thresher.classifiers.users.training.perceptron import fit_perceptron
from thresher.state.arrays import Flags, Floats, Singles

# Replies, reposts and mentions are not among these, since some feeds leave them out.
HABITS = (
    "words a post",
    "characters a post",
    "numbers a post",
    "hashtags a post",
    "emoji a post",
    "commas a post",
    "full stops a post",
    "exclamation marks a post",
    "question marks a post",
    "colons a post",
    "apostrophes a post",
    "dashes a post",
    "letters a word",
    "capitalised words",
    "words in capitals",
    "posts with a link",
    "posts that start with a capital",
    "posts that start in lower case",
    "posts that end in a link",
    "posts that end in a hashtag",
    "posts that end in a full stop",
    "posts that end in a bare word",
    "posts with new text",
    "posts with a new first word",
    "posts in a new pattern",
    "distinct words",
    "distinct links",
    "variation in words",
    "variation in characters",
)
# The sameness of the time of day is left out: it falls as any timeline grows, and real spammers' are all short.
TIMING = ("log seconds between posts", "pauses as long as the last", "variation in pauses", "sameness of the second")
FEATURES = (*HABITS, *TIMING)

_LENT_SHARES = (0.5, 0.2, 0.3)  # of donors' timing, of clockwork and of bursts
_CLOCKWORK_PAUSES = (600, 3600, 21_600, 86_400)  # seconds
_LONGEST_BURST_PAUSE = 20  # seconds
_UNTIMED_SHARE = 0.3

_LIMIT = 3.0
_CAUTION = 0.1  # taken off every shift
_NOISE = 0.4  # on the habits, in standard deviations
_PENALTY = 1e-3
_LIGHT_PENALTY = 3e-4  # on the weights of timing and of the text scores


def with_varied_timing(features: Singles, posts: Singles, is_donor: Flags) -> Singles:
    """Rows of `FEATURES` in which having times, or lacking them, says nothing of the label.

    Nearly all timed accounts are of one set, and the network would tell it from the others by that. So an account
    without times takes those of a random donor, a clock or a burst, and then some accounts of every set lose theirs.
    """
    chance = np.random.default_rng(0)
    size = len(features)
    own = features[:, len(HABITS) :]
    kinds = np.stack([chance.choice(own[is_donor], size), _clockwork(posts, chance), _bursts(posts, chance)])
    lent = kinds[chance.choice(len(kinds), size, p=_LENT_SHARES), np.arange(size)]
    timing = np.where(np.isnan(own[:, :1]), lent, own)
    timing[chance.random(size) < _UNTIMED_SHARE] = np.nan
    return np.hstack([features[:, : len(HABITS)], timing], dtype=np.float32)


def _clockwork(posts: Singles, chance: np.random.Generator) -> Floats:
    """Rows of `TIMING` for accounts that post on a schedule."""
    size = len(posts)
    pauses = np.log1p(chance.choice(_CLOCKWORK_PAUSES, size))
    repeated = 1 - 1 / np.maximum(posts - 1, 1)
    return np.column_stack([pauses, repeated, np.zeros(size), np.ones(size)])


def _bursts(posts: Singles, chance: np.random.Generator) -> Floats:
    """Rows of `TIMING` for accounts whose posts are seconds apart."""
    size = len(posts)
    pauses = chance.uniform(0, np.log1p(_LONGEST_BURST_PAUSE), size)
    variation = chance.uniform(0, 0.5, size) * (posts > 2)
    return np.column_stack([pauses, np.zeros(size), variation, chance.uniform(0.8, 1, size)])


def fit_network(
    features: Singles, text_scores: Floats, offsets: Floats, targets: Floats, weights: Floats
) -> TimelineNetwork:
    """It learns what the log ratios in `offsets` leave unexplained. The same input gives the same network."""
    inputs = network_inputs(features, text_scores)
    centre = np.nanmean(inputs, axis=0)
    spread = np.nanstd(inputs, axis=0)
    scale = 1 / np.where(spread > 0, spread, np.inf)
    is_habit = np.arange(len(centre)) < len(HABITS)
    penalties = np.where(is_habit, _PENALTY, _LIGHT_PENALTY)
    rows = standardised(inputs, centre, scale)
    fitted = fit_perceptron(rows, offsets, targets, weights, noise=_NOISE * is_habit, penalties=penalties)
    cautious = fitted._replace(offset=fitted.offset - _CAUTION)
    return TimelineNetwork(centre, scale, np.array([_LIMIT], np.float32), cautious)
