"""Reading each format into checked records, against the standard library's bare parse of the same file.

python -m benchmarks.ingest_formats
"""

import csv
import json
import lzma
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.common import DATA, report, scratch, unpack
from thresher.ingest.files import read_records

COPIES = {"twitter-v2-flattened": 30, "twitter-v2-page": 50, "mastodon-statuses": 50, "jetstream-v1": 5000}


def cost(items: Callable[[], Iterable[object]]) -> tuple[float, int]:
    """The CPU seconds of the better of two readings, and how many items there were."""
    readings = []
    for _ in range(2):
        start = time.process_time()
        count = sum(1 for _ in items())
        readings.append((time.process_time() - start, count))
    return min(readings)


def compare(name: str, path: Path) -> None:
    def plain() -> Iterable[object]:
        with path.open(encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)

    ours, count = cost(lambda: read_records([path]))
    theirs, _ = cost(plain)
    report(f"{name}: µs a record", ours / count * 1e6)
    report(f"{name}: speed against {'csv.DictReader' if path.suffix == '.csv' else 'json.loads'}", theirs / ours)


def main() -> None:
    with scratch() as folder:
        posts = unpack(DATA / "posts/pan19-en/posts.jsonl.xz", folder / "posts.jsonl")
        compare("thresher's posts", posts)
        with posts.open("rb") as lines, (table := folder / "posts.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["id", "user", "text"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(map(json.loads, lines))
        compare("the same as CSV", table)
        for name, copies in COPIES.items():
            (sample := folder / "sample.jsonl").write_bytes(
                lzma.decompress((DATA / f"wire/{name}.jsonl.xz").read_bytes()) * copies
            )
            compare(name, sample)


if __name__ == "__main__":
    main()
