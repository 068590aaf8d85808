"""Forecasts of final size on twitter15, in five folds. The command is shown only the first hour of what it predicts."""

import csv
import json
import lzma

import numpy as np
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from benchmarks.common import DATA, THRESHER, report, run, scratch
from benchmarks.files import write_csv
from thresher.analysis.cascades.forecast import COVERAGE

OBSERVE = 60
HEADER = "cascade,user,parent,minutes"


def folds(title, rows, target=""):
    ids, sizes = np.unique([row[0] for row in rows], return_counts=True)
    predicted = {}
    seconds = []
    with scratch() as folder:
        for _, held in KFold(5, shuffle=True, random_state=1).split(ids):
            held = set(ids[held])
            starts = [row for row in rows if row[0] in held and float(row[3]) <= OBSERVE]
            train = write_csv(folder / "train.csv", HEADER, [row for row in rows if row[0] not in held])
            test = write_csv(folder / "test.csv", HEADER, starts)
            cost = run(*THRESHER, "cascades", test, "--train", train, "--observe", f"{OBSERVE}m", "--json")
            predicted |= {row["cascade"]: row for row in map(json.loads, cost.stdout.splitlines())}
            seconds.append(cost.cpu)
    size, low, high = (np.array([predicted[id][field] for id in ids]) for field in ("size", "low", "high"))
    report(f"{title}: R² of log size", r2_score(np.log(sizes), np.log(size)), target)
    report("  share within the interval", np.mean((low <= sizes) & (sizes <= high)), str(COVERAGE))
    report("  one fold: CPU s", np.median(seconds))


if __name__ == "__main__":
    with lzma.open(DATA / "networks/twitter15-cascades.csv.xz", "rt") as file:
        table = list(csv.reader(file))[1:]
    folds("twitter15", table, ">= .65")
    folds("with no user known from another cascade", [(c, c + u, p and c + p, m) for c, u, p, m in table])
