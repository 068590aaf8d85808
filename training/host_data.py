"""The sites that the default host model learns from, as `host_sites.csv` lists them, and their pages."""

import argparse
import csv
import logging
import lzma
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from thresher.classifiers.hosts.training.examples import HostCorpus, gather
from thresher.ingest.files import read_records
from thresher.records.pages import ParsedPage
from thresher.text.urls import host_of
from training.host_packing import ORIGIN, Commit, cloned, pack

logger = logging.getLogger(__name__)

SITE_LIST = Path(__file__).with_name("host_sites.csv")
_CORPORA = ("daniel", "dragnet")  # their repositories hold articles of many sites, and no folder is one site


class Site(NamedTuple):
    id: str  # the neutral host name that its pages are moved to
    repository: str
    commit: str
    folder: str  # if empty, the first of the usual ones that has an index.html
    label: str
    labelled_by: str
    operator: str
    split: str  # train; test, which only the shipped model learns from; or check, which no model does
    set: str
    kind: str
    lang: str


def read_sites(path: Path = SITE_LIST) -> list[Site]:
    with path.open(encoding="utf-8", newline="") as file:
        return [Site(**row) for row in csv.DictReader(file)]


def pages_in(paths: Iterable[Path]) -> list[ParsedPage]:
    return [record for record in read_records(paths) if isinstance(record, ParsedPage)]


def corpus_of(pages: Sequence[ParsedPage], sites: Sequence[Site]) -> HostCorpus:
    """A host that is not in the list is taken as normal."""
    labels = {host_of(page.url): "normal" for page in pages} | {site.id: site.label for site in sites}
    return gather(pages, labels, {site.id: site.operator for site in sites})


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sites", type=Path, default=SITE_LIST, help="the list of sites")
    parser.add_argument("--packed", type=Path, nargs="+", default=[], help="folders of sites as ID.jsonl.xz")
    parser.add_argument("--clones", type=Path, help="a folder in which to clone and pack the other sites")
    parser.add_argument("--origin", default=ORIGIN, help="where to clone from")
    parser.add_argument("--normal", type=Path, nargs="+", default=[], help="files of pages of further normal hosts")


def site_files(sites: Iterable[Site], options: argparse.Namespace) -> Iterator[Path]:
    """A repository may be gone by now. Its site is then left out, with a warning."""
    for site in sites:
        name = f"{site.id}.jsonl.xz"
        folders = [*options.packed, *filter(None, [options.clones])]
        if found := next((folder / name for folder in folders if (folder / name).exists()), None):
            yield found
        elif not options.clones or site.set in _CORPORA:
            logger.warning("Left out %s of %s: it is not among the packed sites.", site.id, site.repository)
        else:
            try:
                yield _packed(site, options.clones / name, options.origin)
            except subprocess.CalledProcessError as error:
                logger.warning("Left out %s: %s", site.repository, error.stderr.decode(errors="replace").strip())


def _packed(site: Site, file: Path, origin: str) -> Path:
    commit = Commit(cloned(site.repository, file.parent, origin), site.commit)
    pages = list(pack(commit, site.repository, site.folder, site.id))
    partial = file.with_suffix(".partial")
    partial.write_bytes(lzma.compress(msgspec.json.Encoder().encode_lines(pages), preset=1))
    return partial.replace(file)


def main() -> None:
    parser = argparse.ArgumentParser(description="Clone and pack the sites of a split, and print their files.")
    parser.add_argument("split", choices=("train", "test", "check"))
    add_source_options(parser)
    options = parser.parse_args()
    for file in site_files((site for site in read_sites(options.sites) if site.split == options.split), options):
        print(file)


if __name__ == "__main__":
    main()
