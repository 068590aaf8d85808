"""The accuracy of the default user model's recipe, on accounts and on whole sets that it was not trained on.

python -m benchmarks.user_model

It trains five models, in about five minutes, and needs what `training.users` needs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.common import DATA, report
from thresher.classifiers import metrics
from thresher.classifiers.users import UserModel
from thresher.classifiers.users.training.corpus import is_original
from thresher.ingest.files import read_good_records
from thresher.records.public import Post
from thresher.settings import DEFAULT_SPAM_PRIOR
from thresher.state.users.aggregate import posts_in
from training import users
from training.user_data import NOTICES, Account, shared_set
from training.user_mixtures import MIXED, mixtures
from training.user_views import count, views_of

Change = Callable[[list[Post]], list[Post]]

TARGETS = {"honeypot": "≥ .97; ≥ .65; ≤ .02", "x2026": "≥ .97; ≥ .50; ≤ .01", "youtube": "≥ .95; ≥ .40; ≤ .01"}
CHATS = ("instagram", "discord", "telegram-ru")  # these are held out whole
DISASTERS = [DATA / "posts" / "crisislex" / f"{name}.jsonl.xz" for name in ("boston", "west-texas")]


def without_author(posts: list[Post]) -> list[Post]:
    return [replace(post, author=None) for post in posts]


def public(posts: list[Post]) -> list[Post]:
    """As Mastodon's public stream would show them."""
    return list(filter(is_original, posts))


def tested(name: str) -> list[Account]:
    return [account for account in shared_set(name) if account.is_test]


def judged(model: UserModel, timelines: Sequence[list[Post]]) -> tuple[np.ndarray, np.ndarray]:
    return judged_aggregates(model, count(timelines))


def judged_aggregates(model: UserModel, aggregates: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The score of each final verdict at the default prior, and whether it says spam."""
    verdicts = [
        model.thresholds.judge(ratio, DEFAULT_SPAM_PRIOR, posts_in(aggregate), final=True)
        for ratio, aggregate in zip(model.log_ratios(aggregates), aggregates, strict=True)
    ]
    return np.array([score for score, _ in verdicts]), np.array([label == "spam" for _, label in verdicts])


def show_spam(title: str, model: UserModel, accounts: list[Account], target: str = "", change: Change = list) -> None:
    scores, called = judged(model, [change(account.posts) for account in accounts])
    is_spam = np.array([account.is_spam for account in accounts])
    figures = metrics.auc(is_spam, scores), metrics.share(called[is_spam]), metrics.share(called[~is_spam])
    report(f"{title}, {len(accounts):,}: AUC; found; false alarms", "; ".join(map(str, figures)), target)


def show_called(title: str, model: UserModel, timelines: Sequence[list[Post]], target: str = "") -> None:
    report(f"{title}, {len(timelines):,}: called spam", str(metrics.share(judged(model, timelines)[1])), target)


def show_look_alikes(model: UserModel, accounts: list[Account]) -> None:
    """Honest accounts that write as scams do."""
    desks = [each.posts for each in accounts if each.source == "support" and each.is_test]
    for length in sorted(set(map(len, desks))):
        show_called(f"support desks, by {length} of their replies", model, [own for own in desks if len(own) == length])
    show_called(
        "fundraisers", model, [each.posts for each in accounts if each.source == "fundraisers" and each.is_test]
    )


def show_mixtures(model: UserModel, accounts: list[Account]) -> None:
    """Generated accounts, put together from real posts of the test parts."""
    singles = views_of([account for account in accounts if account.is_test and len(account.posts) == 1])
    mixed = [each for each in mixtures(singles) if each.source == MIXED]
    for is_spam, title in ((True, "scams"), (False, "honest look-alikes")):
        _, called = judged_aggregates(model, [each.whole for each in mixed if each.is_spam == is_spam])
        report(f"generated, half {title} and half ordinary posts: called spam", f"{called.mean():.3f}")


def show_automated(title: str, model: UserModel, accounts: list[Account], target: str, change: Change = list) -> None:
    automated = np.array(model.automated(count([change(account.posts) for account in accounts])))
    is_bot = np.array([account.is_spam for account in accounts])
    report(f"automated, {title}: AUC", str(metrics.auc(is_bot, automated)), target)
    for least in (0.5, 0.9):
        shares = f"{(automated[is_bot] > least).mean():.3f}; {(automated[~is_bot] > least).mean():.3f}"
        report(f"automated, {title}: bots; people above {least}", shares)


def unlabelled(files: Iterable[Path]) -> list[list[Post]]:
    timelines = defaultdict(list)
    for post in read_good_records(sorted(files)):
        if isinstance(post, Post):
            timelines[post.user].append(post)
    return list(timelines.values())


def show_held_out(model: UserModel, accounts: list[Account]) -> None:
    for name, target in TARGETS.items():
        show_spam(name, model, tested(name), target)
    show_spam("honeypot without author", model, tested("honeypot"), "≥ .92", without_author)
    show_spam("weibo", model, tested("weibo"))
    show_spam("fake-followers, never trained on", model, shared_set("fake-followers"))
    for name in CHATS:
        show_spam(f"{name}, never trained on", model, [each for each in accounts if each.source == name])

    people = [account.posts for account in tested("pan19-en") if not account.is_spam]
    show_called("PAN dev's people", model, people, "≤ .01")
    show_called("PAN dev's people, public", model, list(map(public, people)))
    show_called("PAN dev's people, first post", model, [posts[:1] for posts in people])
    show_called("PAN dev's bots", model, [account.posts for account in tested("pan19-en") if account.is_spam])
    show_called("x2024's people", model, [each.posts for each in tested("x2024") if not each.is_spam], "≤ .02")
    feeds = [each.posts for each in accounts if each.source == "news" and each.is_test and len(each.posts) > 1]
    show_called("feeds of real headlines", model, feeds)
    show_look_alikes(model, accounts)
    show_mixtures(model, accounts)
    show_called("two disasters, unlabelled", model, unlabelled(DISASTERS))
    show_called("wire samples, unlabelled", model, unlabelled((DATA / "wire").iterdir()))

    show_automated("PAN dev", model, tested("pan19-en"), "≥ .98")
    show_automated("PAN dev, public", model, tested("pan19-en"), "", public)
    show_automated("x2024", model, tested("x2024"), "≥ .93")


def main() -> None:
    accounts = users.spam_accounts()
    views = views_of([account for account in accounts if not account.is_test])
    bots = [account for account in users.bot_accounts() if not account.is_test]
    show_held_out(UserModel(users.whole_model(views, bots)), accounts)
    for name in users.SPAM_SETS:
        model = UserModel(users.spam_model([each for each in views if each.source != name]))
        show_spam(f"{name} left out, its test part", model, tested(name), "≥ .80")
        show_spam(f"{name} left out, all of it", model, shared_set(name), "≥ .80")
    model = UserModel(users.spam_model([each for each in views if each.source not in ("x2026", "written", NOTICES)]))
    show_spam("x2026 and the written examples left out, all of it", model, shared_set("x2026"))


if __name__ == "__main__":
    main()
