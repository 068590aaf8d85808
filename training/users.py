"""Rebuild the default user model. It takes about six minutes.

    pip install '.[lexicon]'
    python -m training.users

It clones the repositories of `user_sources.csv`, and downloads the encoder of the sense vectors.
docs/user-model.md lists every source with its labellers and terms. The model learns from all their accounts but PAN's
English `dev`; `benchmarks.user_model` measures the same recipe with the test part of every set held out.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path
from thresher.classifiers.users.model import AUTOMATION, SPAM, with_part
from thresher.classifiers.users.training.corpus import FORMS, count, fingerprint_keys
from thresher.classifiers.users.training.ensemble import Recipe, train
from training import user_data
from training.campaign_texts import with_campaign_texts
from training.user_data import Account, shared_set
from training.user_senses import SENSES_CACHE, Senses
from training.user_spam import fit_spam
from training.user_views import Views, views_of

SPAM_SETS = ("honeypot", "x2026", "youtube")
BOT_SETS = ("pan19-en", "pan19-es", "x2024")
RECENT_EMPHASIS = {False: 4, True: 10}  # of the people and the bots of x2024, who are few beside PAN's


def spam_accounts() -> list[Account]:
    """Test parts included. `fake-followers` and `cresci15` are left out: in them, Italian stands for normal."""
    return [
        *(account for name in (*SPAM_SETS, "weibo", "pan19-en", "pan19-es") for account in shared_set(name)),
        *user_data.people("x2024"),
        *user_data.public_messages(),
        *user_data.support_desks(),
        *user_data.fundraisers(),
        *user_data.disaster_posts(),
        *user_data.prose(),
        *user_data.news_feeds(),
        *user_data.written_examples(),
    ]


def bot_accounts() -> list[Account]:
    return [account for name in BOT_SETS for account in shared_set(name)]


def spam_model(views: Sequence[Views]) -> ModelFile:
    return with_part(ModelFile("user", {}, {}), SPAM, *fit_spam(views, Senses.cached(SENSES_CACHE)))


def automation_model(accounts: Sequence[Account]) -> ModelFile:
    """Only the smallest set has times, so they would tell the sets apart. They are dropped."""
    named = {f"{account.source} {account.id}": account for account in accounts}
    labels = {id: "spam" if account.is_spam else "normal" for id, account in named.items()}
    posts = (replace(post, user=id, time=None) for id, account in named.items() for post in account.posts)
    emphasis = {id: RECENT_EMPHASIS[account.is_spam] for id, account in named.items() if account.source == "x2024"}
    forms: set[int] = set()
    for account in accounts:
        forms.update(fingerprint_keys([post.text for post in account.posts])[:, FORMS].ravel().tolist())
    recipe = Recipe(log_scale=True, form_keys=forms, terms_by_view=True, has_perceptron=True)
    return train(count(posts, labels), labels, "automated", emphasis, recipe)


def whole_model(views: Sequence[Views], bots: Sequence[Account]) -> ModelFile:
    automation = automation_model(bots)
    return with_part(spam_model(views), AUTOMATION, automation.header, automation.arrays)


def _but_pan_dev(accounts: list[Account]) -> list[Account]:
    return [account for account in accounts if not (account.is_test and account.source == "pan19-en")]


def main() -> None:
    model = whole_model(views_of(_but_pan_dev(spam_accounts())), _but_pan_dev(bot_accounts()))
    with_campaign_texts(model, Senses.cached(SENSES_CACHE)).save(default_path("user"))


if __name__ == "__main__":
    main()
