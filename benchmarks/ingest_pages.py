"""Pages from a file to durable verdicts, against a script that only counts their terms; and WARC against JSON Lines.

python -m benchmarks.ingest_pages [sites] [modern-pages] [together]
"""

import json
import lzma
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.common import DATA, THRESHER, Cost, report, run, scratch, yardstick

SETS = {"sites": sorted((DATA / "web/sites").glob("*.xz")), "modern-pages": [DATA / "web/modern-pages.jsonl.xz"]}
SETS["together"] = SETS["sites"] + SETS["modern-pages"]


def write_both(sources: Iterable[Path], lines: Path, archive: Path) -> int:
    """The same pages as JSON Lines and as WARC. Gives their number."""
    count = 0
    with lines.open("wb") as as_lines, archive.open("wb") as as_archive:
        for source in sources:
            for line in lzma.open(source):  # noqa: SIM115
                page = json.loads(line)
                count += 1
                block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n" + page["html"].encode()
                head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {page['url']}\r\n"
                head += f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
                as_lines.write(line)
                as_archive.write(head.encode() + block + b"\r\n\r\n")
    return count


def ingest(file: Path) -> Cost:
    with scratch() as data:
        return run(*THRESHER, "ingest", file, "--data", data)


def main(names: Iterable[str]) -> None:
    with scratch() as folder:
        lines = folder / "pages.jsonl"
        archive = folder / "pages.warc"
        write_both(SETS["sites"][::10], lines, archive)
        ingest(lines)  # compiles the kernels, if this is their first use
        for name in names:
            count = write_both(SETS[name], lines, archive)
            peer = yardstick("pages", lines)
            ours = ingest(lines)
            warc = ingest(archive)
            report(f"{name}: the yardstick, pages per CPU second", peer)
            report(f"{name}: JSON Lines, pages per CPU second", count / ours.cpu)
            report(f"{name}: against the yardstick", count / ours.cpu / peer, "at least 2")
            report(f"{name}: WARC against JSON Lines", ours.cpu / warc.cpu, "at least 1")
            report(f"{name}: cores kept busy", ours.cpu / ours.wall)


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
