"""The default model, with campaigns, on real spam of today that it has not learnt from.

python -m benchmarks.real_spam

It clones two public repositories. docs/campaigns.md credits those who labelled them.
"""

import csv
import io
import json

import numpy as np

from benchmarks.campaigns import process
from benchmarks.common import report
from thresher.classifiers import metrics
from thresher.records.public import Post
from training.host_packing import ORIGIN, Commit, cloned
from training.user_sources import CACHE

BLOCK_LIST = ("NeverBehave/make-x-great-again", "data/blacklist/v1.json")
TUNING_DAY = "f961c0d6efe663b3891b46027a2c0e7ba8a0000b"
TEST_DAY = "894ab3c00298e9e468511d420371236f2dacb238"
JOB_POSTS = ("JoyJEZhang/cs5342-fall2025", "bluesky-assign3/data_real_only_v2.csv")
JOB_POSTS_COMMIT = "1af593df1277e58d4d70a4ca42f51d67a3b6cb58"


def read(repository: str, path: str, commit: str) -> str:
    return Commit(cloned(repository, CACHE / "clones", ORIGIN), commit).read(path).decode("utf-8-sig")


def blocked(commit: str) -> dict[str, str]:
    """The text for which each account was listed. Those with no letter were listed for their names."""
    rows = [
        row for row in json.loads(read(*BLOCK_LIST, commit))["list"] if row["verdict_label"] in ("spam", "porn_bot")
    ]
    texts = {row["handle"]: row.get("evidence_text") or "" for row in rows}
    return {handle: text for handle, text in texts.items() if any(map(str.isalpha, text))}


def reply_spam() -> None:
    tuning = blocked(TUNING_DAY)
    test = {handle: text for handle, text in blocked(TEST_DAY).items() if handle not in tuning}
    for title, texts in (("tuned on", tuning), ("of other days", test)):
        posts = [Post("1", handle, text) for handle, text in texts.items()]
        for with_campaigns in (False, True):
            _, verdicts, _ = process(posts, with_campaigns=with_campaigns)
            found = metrics.share(np.array([verdicts[handle].label == "spam" for handle in texts]))
            report(f"X, {len(texts):,} {title}, {'with' if with_campaigns else 'without'} campaigns: found", str(found))


def job_posts() -> None:
    """Each post stands as an account. One that was labelled suspicious or fraudulent counts as spam."""
    rows = list(csv.DictReader(io.StringIO(read(*JOB_POSTS, JOB_POSTS_COMMIT))))
    rows = list({row["text "]: row for row in rows if row["text "].strip() and row["Label by Human"]}.values())
    posts = [Post("1", str(number), row["text "]) for number, row in enumerate(rows)]
    _, verdicts, _ = process(posts, with_campaigns=True)
    is_spam = np.array([row["Label by Human"] != "0" for row in rows])
    scores = np.array([verdicts[post.user].score for post in posts])
    called = np.array([verdicts[post.user].label == "spam" for post in posts])
    figures = metrics.auc(is_spam, scores), metrics.share(called[is_spam]), metrics.share(called[~is_spam])
    title = f"Bluesky, {len(posts)} job posts, {is_spam.sum()} spam: AUC; found; false alarms"
    report(title, "; ".join(map(str, figures)))


if __name__ == "__main__":
    reply_spam()
    job_posts()
