"""What `thresher export` costs: `python -m benchmarks.web_export`.

The pages are those of `modern-pages`, parsed once and repeated under new URLs. The peer is the script that a user
would write over the same pages kept as JSON Lines: two passes with `json`, the last of each URL, spam left out.
For Parquet it hands the pages to pyarrow, with the same compression.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from benchmarks.common import DATA, THRESHER, report, run, scratch
from thresher.log import open_log
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES
from thresher.settings import Settings
from thresher.stream.jobs import HOSTS
from thresher.stream.router import page_message

PEER = """
import json, sys
from urllib.parse import urlsplit
spam = set()
last = {json.loads(line)["url"]: number for number, line in enumerate(open(sys.argv[1]))}
with open(sys.argv[2], "w") as out:
    for number, line in enumerate(open(sys.argv[1])):
        url = json.loads(line)["url"]
        if last[url] == number and urlsplit(url).hostname not in spam:
            out.write(line)
"""
PARQUET_PEER = """
import itertools, json, sys
from urllib.parse import urlsplit
import pyarrow as pa, pyarrow.parquet as pq
spam = set()
last = {json.loads(line)["url"]: number for number, line in enumerate(open(sys.argv[1]))}
pages = enumerate(map(json.loads, open(sys.argv[1])))
kept = (page for number, page in pages if last[page["url"]] == number and urlsplit(page["url"]).hostname not in spam)
texts = [(name, pa.string()) for name in ("url", "text", "time", "title", "lang")]
schema = pa.schema([*texts, ("status", pa.int64()), ("links", pa.list_(pa.string()))])
with pq.ParquetWriter(sys.argv[2], schema, compression="zstd") as writer:
    while lot := list(itertools.islice(kept, 1000)):
        writer.write_table(pa.Table.from_pylist(lot, schema))
"""


def generate(copies: int, folder: Path) -> None:
    from thresher.ingest.files import read_records

    pages = [record for record in read_records([DATA / "web/modern-pages.jsonl.xz"]) if isinstance(record, ParsedPage)]
    with open_log(Settings(data=folder)) as log:
        for copy in range(copies):
            log.write([page_message(replace(page, url=f"{page.url}?{copy}")) for page in pages])
        log.write([], [(HOSTS.name, PAGES, log.ends(PAGES)[0])])  # as if judged, and none spam


def measure(copies: int, folder: Path) -> None:
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's, so this process stays small
        apart.submit(generate, copies, folder).result()
    exports = {
        form: run(*THRESHER, "export", "--data", folder, "--out", folder / f"pages.{form}")
        for form in ("jsonl", "parquet")
    }
    with (folder / "pages.jsonl").open("rb") as lines:
        count = sum(1 for _ in lines)
    for (form, cost), script in zip(exports.items(), (PEER, PARQUET_PEER), strict=True):
        peer = run(sys.executable, "-c", script, folder / "pages.jsonl", folder / f"peer.{form}")
        report(f"{count:,} pages as {form}: pages per CPU second", count / cost.cpu)
        report("  times the peer", peer.cpu / cost.cpu)
        report("  peak MB", cost.peak_mb)


if __name__ == "__main__":
    for times in (3, 30):
        with scratch() as data:
            measure(times, data)
