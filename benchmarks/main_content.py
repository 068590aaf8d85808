"""The export's main content, dates and speed beside trafilatura's, and its languages:
`python -m benchmarks.main_content`.

Accuracy is measured on the fifth of the domains of `modern-pages` that the model was not trained on.
Speed is that of `ingest` and `export` on all the pages, start-up included, against trafilatura's calls alone.
"""

import csv
import json
import lzma
import re
import time
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import mean

import msgspec

from benchmarks.common import DATA, THRESHER, report, run, scratch
from thresher.text.urls import canonical, domain_of, host_of

PAGES_OF_A_SITE = 10
WORD = re.compile(r"\w+")


class Reference(msgspec.Struct):
    url: str
    html: str
    genre: str
    main_content: str
    publish_date: str | None

    @property
    def domain(self) -> str:
        return domain_of(host_of(canonical(self.url)))


def references() -> list[Reference]:
    with lzma.open(DATA / "web/modern-pages-content.jsonl.xz") as lines:
        contents = {row["url"]: row for row in map(json.loads, lines)}
    with lzma.open(DATA / "web/modern-pages.jsonl.xz") as lines:
        pages = [row for row in map(json.loads, lines) if row["url"] in contents]
    return [msgspec.convert(page | contents[page["url"]], Reference) for page in pages]


def is_set_aside(reference: Reference) -> bool:
    return zlib.crc32(reference.domain.encode()) % 5 == 0


def word_f1(found: str, wanted: str) -> float:
    found_words = Counter(WORD.findall(found.lower()))
    wanted_words = Counter(WORD.findall(wanted.lower()))
    return 2 * (found_words & wanted_words).total() / max(found_words.total() + wanted_words.total(), 1)


def report_accuracy(name: str, pages: Sequence[Reference], rows: Mapping[str, Mapping[str, str]]) -> None:
    """A page that has no row counts as empty."""
    found = [(page, rows.get(canonical(page.url), {})) for page in pages]
    scores = [word_f1(row.get("text") or "", page.main_content) for page, row in found]
    report(f"{name}: F1 of {len(pages)} pages", mean(scores), "at least 0.82")
    dated = [(row.get("published"), page.publish_date) for page, row in found if len(page.publish_date or "") >= 10]
    report(f"{name}: right, of {len(dated)} dates", mean(date == wanted[:10] for date, wanted in dated))
    report(f"{name}: wrong", mean(date not in (None, wanted[:10]) for date, wanted in dated))
    undated = [bool(row.get("published")) for page, row in found if not page.publish_date]
    report(f"{name}: dated, of {len(undated)} pages whose reference has no date", mean(undated))


def report_languages() -> None:
    """On the first pages of each of `hard-sites`, against the one language that a model gave the whole site."""
    from thresher.text.content.language import language_of
    from thresher.text.content.main import MainContent
    from thresher.text.page import parse_html

    detected = []
    claimed = []
    for site in csv.DictReader((DATA / "web/hard-sites/labels.csv").read_text().splitlines()):
        with lzma.open(DATA / f"web/hard-sites/{site['id']}.jsonl.xz") as lines:
            pages = [parse_html(row["url"], row["html"]) for row in map(json.loads, islice(lines, PAGES_OF_A_SITE))]
        for page in pages:
            if text := MainContent(page).prose:
                detected.append(language_of(text, page.lang) == site["lang"])
                claimed.append(page.lang.lower().partition("-")[0] == site["lang"])
    report(f"language: right, of {len(detected):,} pages with text", mean(detected), "at least 0.9")
    report("language: the page's own claim", mean(claimed))


def main() -> None:
    import trafilatura

    pages = references()
    set_aside = list(filter(is_set_aside, pages))
    with scratch() as folder:
        source = folder / "pages.jsonl"
        source.write_text("".join(json.dumps({"url": page.url, "html": page.html}) + "\n" for page in pages))
        for name in ("first use", "timed"):  # the first use compiles the kernels
            ingest = run(*THRESHER, "ingest", source, "--data", folder / name)
            export = run(*THRESHER, "export", "--include-spam", "--data", folder / name)
    start = time.process_time()
    texts = {page.url: trafilatura.extract(page.html) for page in pages}
    peer_cpu = time.process_time() - start
    dates = {page.url: trafilatura.extract_metadata(page.html, page.url).date for page in set_aside}
    report_accuracy("thresher", set_aside, {row["url"]: row for row in map(json.loads, export.stdout.splitlines())})
    peer_rows = {canonical(url): {"text": texts[url], "published": date} for url, date in dates.items()}
    report_accuracy("trafilatura", set_aside, peer_rows)
    for name, cpu in (("ingest", ingest.cpu), ("export", export.cpu), ("trafilatura", peer_cpu)):
        report(f"{name}: CPU ms for each of {len(pages):,} pages", 1000 * cpu / len(pages))
    report("ingest and export together, times as fast", peer_cpu / (ingest.cpu + export.cpu), "at least 5")
    report_languages()


if __name__ == "__main__":
    main()
