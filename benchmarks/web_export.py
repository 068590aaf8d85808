"""What `thresher export` costs as a crawl grows: `python -m benchmarks.web_export`.

The pages are those of `sites`, parsed once and repeated under further hosts. `benchmarks.main_content` has a peer.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import time

from msgspec.structs import replace

from benchmarks.common import DATA, THRESHER, report, run, scratch
from thresher.log import open_log
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES
from thresher.settings import Settings
from thresher.stream.jobs import HOSTS
from thresher.stream.router import page_message

SITES = sorted((DATA / "web/sites").glob("*.xz"))[::8]


def generate(copies: int, folder: Path) -> int:
    """Gives the number of pages."""
    from thresher.ingest.files import read_records

    pages = [record for record in read_records(SITES) if isinstance(record, ParsedPage)]
    with open_log(Settings(data=folder)) as log:
        for copy in range(copies):
            log.write([page_message(replace(page, url=page.url.replace("//", f"//c{copy}.", 1))) for page in pages])
        log.write([], [(HOSTS.name, PAGES, log.ends(PAGES)[0])])  # as if judged, and none spam
    return copies * len(pages)


def measure(copies: int, folder: Path) -> None:
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts at its parent's, so this process stays small
        count = apart.submit(generate, copies, folder).result()
    ways = {
        "jsonl": ("--out", folder / "pages.jsonl"),
        "parquet": ("--out", folder / "pages.parquet"),
        "changes, with none": ("--since", time()),
    }
    for name, options in ways.items():
        cost = run(*THRESHER, "export", "--data", folder, *options)
        report(f"{count:,} pages as {name}: pages per CPU second", count / cost.cpu)
        report("  peak MB", cost.peak_mb)


if __name__ == "__main__":
    for times in (1, 10):
        with scratch() as data:
            measure(times, data)
