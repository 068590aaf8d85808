"""Sorting a batch of mixed records into long runs of one type, since a processor works on a whole run at once."""

from collections import defaultdict
from typing import TypeVar

from thresher.records.control import Forget
from thresher.records.posts import Edit
from thresher.records.public import Delete, Follow, Post

Record = TypeVar("Record")

# Runs take turns in this order. A run's number, modulo `_TURNS`, says what it holds.
_TURNS = 4
_POSTS, _FOLLOWS, _DELETES, _OTHERS = range(_TURNS)


def in_runs(records: list[Record]) -> list[Record]:
    """Each record joins the first run of its type that keeps it after the earlier records of its users.

    >>> records = [Post("1", "al"), Follow("al", "bo"), Post("2", "cy"), Post("3", "bo"), Follow("cy", "di")]
    >>> [records.index(record) for record in in_runs(records)]
    [0, 2, 1, 4, 3]
    """
    if len(set(map(type, records))) < 2:
        return records
    runs: dict[int, list[Record]] = defaultdict(list)
    reached: dict[str, int] = defaultdict(int)  # the run of each user's latest record
    unattributed: list[Record] = []  # deletions that name only a post, and so wait for all posts
    for record in records:
        if isinstance(record, Post) and not isinstance(record, Edit):
            run = reached[record.user] = _next_run(_POSTS, reached[record.user])
        elif isinstance(record, Follow):
            run = _next_run(_FOLLOWS, max(reached[record.user], reached[record.follows]))
            reached[record.user] = reached[record.follows] = run
        elif isinstance(record, Delete):
            if not record.user:
                unattributed.append(record)
                continue
            run = reached[record.user] = _next_run(_DELETES, reached[record.user])
        else:
            user = record.id if isinstance(record, Forget) else getattr(record, "user", "")
            run = reached[user] = _next_run(_OTHERS, reached[user])
        runs[run].append(record)
    return [record for run in sorted(runs) for record in runs[run]] + unattributed


def _next_run(turn: int, earliest: int) -> int:
    return earliest + (turn - earliest) % _TURNS
