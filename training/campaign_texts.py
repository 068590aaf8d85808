"""The part of the default user model that scores the texts of campaigns.

    python -m training.campaign_texts    trains only this part again, in the shipped file

No set of real campaigns is labelled, so it learns mostly from posts that a model wrote. Real posts keep it from
learning that writer's style.
"""

import random
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse

from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path
from thresher.classifiers.users.campaign_texts import CampaignTextHeader
from thresher.classifiers.users.model import CAMPAIGN_TEXTS, SPAM, aggregates_of, part_of, with_part
from thresher.classifiers.users.spam import DAMPING
from thresher.classifiers.users.training.corpus import word_keys
from thresher.classifiers.users.training.ensemble import term_matrix
from thresher.classifiers.users.vocabulary import UserVocabulary
from thresher.state.users.aggregate import Joined
from training import user_data
from training.user_data import NOTICES, Account
from training.user_senses import SENSES_CACHE, Senses
from training.user_spam import rounded
from training.user_words import fit_words

EXAMPLES = Path(__file__).with_name("campaign_examples")
WRITTEN = "campaigns"

# What each post weighs, by its source: a spam one, and a normal one.
WEIGHTS = {
    WRITTEN: (10, 10),
    "written": (5, 5),
    NOTICES: (0, 5),
    "x2026": (3, 0.6),
    "youtube": (1, 1),
    "honeypot": (0.1, 0.1),
    "news": (0, 1),
    "storm": (0, 0.1),
    "prose": (0, 0.4),
    "x2024": (0, 2),
    "pan19-es": (0, 0.5),
}

# These three were chosen on generated waves and the real sets of `benchmarks.campaigns`.
SLOPE = 1.5
INTERCEPT = 1.0
SCORER_WEIGHT = 0.25

_NO_PENALTY = 1e-6
_STEPS = 8  # in 1, to which the weights are rounded


def written_posts() -> Iterator[tuple[str, bool, str]]:
    """The source, the label and the text of each."""
    for label in ("spam", "normal"):
        for line in (EXAMPLES / f"{label}.txt").read_text("utf-8").splitlines():
            if line and not line.startswith("# "):
                yield WRITTEN, label == "spam", line.replace("LINK", "https://link.example/")


def other_posts() -> Iterator[tuple[str, bool, str]]:
    """Likewise, one post of each account that the spam scorer learns from too."""
    accounts: list[Account] = [
        *(account for name in ("x2026", "youtube", "honeypot") for account in user_data.shared_set(name)),
        *user_data.people("x2024"),
        *user_data.people("pan19-es"),
        *user_data.disaster_posts(),
        *user_data.prose(),
        *(each for each in user_data.news_feeds() if len(each.posts) == 1),
        *(each for each in user_data.written_examples() if len(each.posts) == 1),
    ]
    chance = random.Random(0)
    return ((account.source, account.is_spam, chance.choice(account.posts).text) for account in accounts)


def with_campaign_texts(file: ModelFile, senses: Senses) -> ModelFile:
    sources, labels, texts = zip(*written_posts(), *other_posts(), strict=True)
    vocabulary = UserVocabulary.from_arrays(part_of(file, SPAM)[1])
    meanings = senses.of(vocabulary.keys)
    is_word = np.isin(vocabulary.keys, list(word_keys(list(texts))))
    vectors = vocabulary.vectors(Joined.of(aggregates_of([[text] for text in texts])), DAMPING)
    words = sparse.csr_array(term_matrix(vocabulary, vectors) * is_word, dtype=np.float32)
    words.eliminate_zeros()

    targets = np.array(labels, float)
    row_weights = np.array([WEIGHTS[source][not is_spam] for source, is_spam in zip(sources, labels, strict=True)])
    ones = np.ones((len(texts), 1))
    weights, (intercept,) = fit_words(words, meanings, ones, [_NO_PENALTY], targets, row_weights)
    header = CampaignTextHeader(SLOPE * float(intercept) + INTERCEPT, SCORER_WEIGHT)
    return with_part(file, CAMPAIGN_TEXTS, msgspec.to_builtins(header), {"weights": rounded(SLOPE * weights, _STEPS)})


if __name__ == "__main__":
    with_campaign_texts(ModelFile.named("default", "user"), Senses.cached(SENSES_CACHE)).save(default_path("user"))
