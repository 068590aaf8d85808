"""BRISMF against Surprise's SVD, and the blend against its parts on a split by time.

python -m benchmarks.recommend [TABLE ...]   # further tables of user,item,rating to compare on
"""

import math
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import surprise

from benchmarks.common import DATA, THRESHER, report, rows, run, scratch
from benchmarks.files import write_csv
from thresher.analysis.recommend.factors import Brismf
from thresher.analysis.recommend.history import History, read_history
from thresher.files.tables import Column, read_table

LASTFM = DATA / "networks/lastfm"
PEER = """
import sys, surprise
data = surprise.Dataset.load_from_file(sys.argv[1], surprise.Reader(sep=",", skip_lines=1, rating_scale=(0, 99)))
model = surprise.SVD().fit(data.build_full_trainset())
for line in list(open(sys.argv[2]))[1:]:
    print(model.predict(*line.split(",")[:2]).est)
"""


def lastfm(name, *columns):
    return [row for _, row in read_table(LASTFM / f"{name}.tsv.xz", list(map(Column, columns)))]


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def ratings(name, table, folder):
    held = np.random.default_rng(0).random(len(table)) < 0.2
    train, test = ([row for row, out in zip(table, held, strict=True) if out == side] for side in (False, True))
    files = [write_csv(folder / name, "user,item,rating", batch) for name, batch in (("train", train), ("test", test))]
    truth, events = np.array([row[2] for row in test]), [(*row, None) for row in train]
    trainset = surprise.Dataset(surprise.Reader(rating_scale=(truth.min(), truth.max()))).construct_trainset(events)
    history, peer = History.of(events), surprise.SVD(random_state=0)
    ours, theirs = (min(map(seconds, [fit] * 3)) for fit in (lambda: Brismf(history), lambda: peer.fit(trainset)))
    predicted = [row["score"] for row in rows("recommend", files[0], "--predict", files[1])]
    errors = [np.sqrt(np.mean((truth - said) ** 2)) for said in (predicted, [peer.predict(*r[:2]).est for r in test])]
    report(f"{name}: RMSE, ours and Surprise's", "{:.4f}, {:.4f}".format(*errors), "no worse")
    report("  training, times as fast", theirs / ours, ">= 2")
    commands = (*THRESHER, "recommend", files[0], "--predict", files[1], "--json"), (sys.executable, "-c", PEER, *files)
    report("  whole command, ours and a script's: CPU s", "{:.2f}, {:.2f}".format(*(run(*c).cpu for c in commands)))


def influence(folder):
    """A user takes up an artist by first tagging them. The last fifth of adoptions is to be foretold."""
    tags = lastfm("user_taggedartists", "userID", "artistID", "year", "month")
    uses = sorted({(datetime(int(y), int(m), 1, tzinfo=UTC).timestamp(), user, item) for user, item, y, m in tags})
    adopted = {(user, item): when for when, user, item in reversed(uses)}
    cut, later = np.quantile(list(adopted.values()), 0.8), defaultdict(set)
    for (user, item), when in adopted.items():
        if when >= cut:
            later[user].add(item)
    earlier = [(user, item, when) for when, user, item in uses if when < cut]
    table = write_csv(folder / "uses.csv", "user,item,time", earlier)
    asked = [word for user in later for word in ("--user", user)]
    discounts, gains = 1 / np.log2(np.arange(10) + 2), {}
    for method in ("blend", "popular", "recent", "factors", "influence", "learnt"):
        hits = defaultdict(list)
        for row in rows("recommend", table, "--friends", LASTFM / "user_friends.tsv.xz", "--method", method, *asked):
            hits[row["user"]].append(row["item"] in later[row["user"]])
        gains[method] = np.array([discounts @ hits[user] / discounts[: len(later[user])].sum() for user in later])
        lead = gains["blend"] - gains[method]
        beside = f"the blend leads by {lead.mean():.4f} ± {1.96 * lead.std() / len(lead) ** 0.5:.4f}"
        report(f"NDCG@10 of {len(later)} users, {method}", gains[method].mean(), beside if lead.any() else "")


if __name__ == "__main__":
    with scratch() as folder:
        listens = lastfm("user_artists", "userID", "artistID", "weight")
        ratings("lastfm, log listens", [(user, item, math.log(int(count))) for user, item, count in listens], folder)
        for path in sys.argv[1:]:
            past = read_history(path)
            ratings(path, list(zip(*(a.tolist() for a in (past.users, past.items, past.ratings)), strict=True)), folder)
        influence(folder)
