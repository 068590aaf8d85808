"""Ten million posts: the size of trend state, the cost of counting, and queries against DuckDB on the same posts.

    python -m benchmarks.trend_scale [POSTS] [DAYS] [ordered|shuffled]

The posts are those of pan19-en over and over, under 200,000 authors, with the Boston event's own in the last hour.
A tenth of the authors are judged spam. Needs duckdb and pyarrow.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from benchmarks.common import THRESHER, report, run, scratch
from benchmarks.trend_data import BATCH, count_trends, judge_spam, read_posts
from benchmarks.trend_exact import Exact, agreement
from thresher.analysis.trends import rising, timeline
from thresher.records.public import Post
from thresher.settings import Settings
from thresher.text.durations import DAY, HOUR
from thresher.view import View, open_view

END, AUTHORS = 1_700_000_000, 200_000

# What `rising` does, at its plainest: words only, against the mean of the day before.
RISING = f"""
WITH words AS (
    SELECT ({END} - time) // {HOUR} AS slot, author, unnest(regexp_extract_all(lower(text), '[#@]?\\w+')) AS term
    FROM posts WHERE time > {END - 25 * HOUR} AND author NOT IN (FROM spammers)
), counts AS (SELECT term, slot, count(DISTINCT author) AS authors FROM words GROUP BY ALL)
SELECT term, sum(authors) FILTER (slot = 0) AS seen, coalesce(sum(authors) FILTER (slot > 0), 0) / 24 AS expected
FROM counts GROUP BY term HAVING seen >= 5 ORDER BY (seen - expected) / sqrt(expected + 1) DESC LIMIT 10
"""
MATCHES = "regexp_matches(text, '(?i)(^|[^#@\\w]){}\\b')"
TIMELINE = f"""
WITH matches AS MATERIALIZED (FROM posts WHERE author NOT IN (FROM spammers) AND {{}})
SELECT (SELECT histogram(time // {3 * HOUR}) FROM matches), (
    SELECT list(term) FROM (
        SELECT term FROM (SELECT author, unnest(regexp_extract_all(lower(text), '[#@]?\\w+')) AS term FROM matches)
        GROUP BY term ORDER BY count(DISTINCT author) DESC LIMIT 10
    )
)
"""
QUERY = "love AND (music OR life)"
CONDITION = "{} AND ({} OR {})".format(*map(MATCHES.format, ("love", "music", "life")))


def generated(count: int, days: float, db: duckdb.DuckDBPyConnection, *, shuffled: bool) -> Iterator[list[Post]]:
    """Batches of posts, each of which goes into DuckDB too."""
    rng = np.random.default_rng(0)
    texts = [post.text for post in read_posts("pan19-en/posts")]
    event = [post.text for post in read_posts("crisislex/boston")[700:2700]]
    times = np.sort(rng.integers(END - int(days * DAY), END, count))
    picks = rng.integers(0, len(texts), count)
    in_last_hour = rng.choice(np.flatnonzero(times > END - HOUR), len(event), replace=False)
    picks[in_last_hour] = len(texts) + np.arange(len(event))
    order = rng.permutation(count) if shuffled else np.arange(count)
    texts += event
    for start in range(0, count, BATCH):
        rows = order[start : start + BATCH]
        authors = [f"u{author}" for author in rng.integers(0, AUTHORS, len(rows)).tolist()]
        batch = {
            "author": authors,
            "text": [texts[pick] for pick in picks[rows].tolist()],
            "time": times[rows].tolist(),
        }
        db.from_arrow(pa.table(batch)).insert_into("posts")
        yield list(map(Post, map(str, rows.tolist()), *batch.values()))


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    """The median CPU time."""
    costs = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        costs.append(1000 * (time.process_time() - start))
    return statistics.median(costs)


def compare_queries(view: View, db: duckdb.DuckDBPyConnection) -> None:
    for name, ours, theirs, words in (
        ("rising", lambda: rising(view), RISING, []),
        ("timeline and related terms", lambda: timeline(view, QUERY), TIMELINE.format(CONDITION), [QUERY]),
    ):
        own = milliseconds(ours, 5)
        peer = milliseconds(lambda sql=theirs: db.execute(sql).fetchall(), 1)
        report(f"{name}: API, CPU ms", own, "< 100")
        report(f"{name}: DuckDB's CPU time over ours", peer / own, ">= 10")
        shell = run(*THRESHER, "trends", *words, "--data", view.settings.data)
        report(f"{name}: shell, CPU s and wall s", f"{shell.cpu:.2f}, {shell.wall:.2f}", "< 1")


def compare_counts(view: View, db: duckdb.DuckDBPyConnection) -> None:
    """The oldest posts are thinned the most, so a count over all time is the hardest."""
    for word in ("love", "music", "coffee", "volcano"):
        exact = db.execute(f"SELECT count(*) FROM posts WHERE {MATCHES.format(word)}").fetchall()[0][0]
        total = timeline(view, word, include_spam=True).total
        assert total
        report(
            f"posts with '{word}': estimate, and exact count", f"{total.count:,} ±{total.count_error:,}", f"{exact:,}"
        )
    recent = db.execute(f"SELECT '', author, text, time FROM posts WHERE time > {END - 25 * HOUR}").fetchall()
    scores = Exact(list(itertools.starmap(Post, recent))).scores(END)
    report("top 20 that agree with exact counting", "{} of {}".format(*agreement(view, scores, END)), ">= 95%")
    report("rising", ", ".join(trend.term for trend in rising(view, top=3).trends))


def megabytes(*paths: Path) -> float:
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e6


def main(count: int = 10_000_000, days: float = 7, order: str = "ordered") -> None:
    with scratch() as folder, duckdb.connect(folder / "posts.duckdb") as db:
        settings = Settings(data=folder / "data")
        spammers = [f"u{author}" for author in range(0, AUTHORS, 10)]
        db.execute("CREATE TABLE posts (author TEXT, text TEXT, time BIGINT)")
        db.execute("CREATE TABLE spammers AS SELECT unnest(?)", [spammers])
        spent = count_trends(settings, generated(count, days, db, shuffled=order == "shuffled"))
        judge_spam(settings, spammers)
        report(f"{count:,} posts over {days:g} days, {order}: CPU µs a post", 1e6 * spent / count)
        with open_view(settings) as view:
            report("trend state, MB", view.db.execute("SELECT sum(length(value)) FROM trends").get / 1e6, "< 300")
            report("on disk in the store, MB", megabytes(*(settings.data / "state").rglob("*")))
            report("on disk in the view, MB", megabytes(*settings.data.glob("view*")))
            compare_queries(view, db)
            compare_counts(view, db)


if __name__ == "__main__":
    main(*(read(text) for read, text in zip((int, float, str), sys.argv[1:], strict=False)))
