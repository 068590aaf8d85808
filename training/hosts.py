"""Rebuild the default host model from the sites in `host_sites.csv`: `python -m training.hosts --clones FOLDER`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.training.examples import HostCorpus
from thresher.classifiers.hosts.training.pipeline import train
from thresher.classifiers.model import Thresholds
from thresher.classifiers.names import default_path
from training.host_data import add_source_options, corpus_of, pages_in, read_sites, site_files

# The honest sites of the list were sought out for looking like spam, so a calibration on them is too timid for the
# web at large. Both values were chosen on out-of-fold scores of the training split.
SHIFT = 1.0
THRESHOLDS = Thresholds(sure_spam=0.7)


def train_default(corpus: HostCorpus) -> ModelFile:
    return train(*corpus, shift=SHIFT, thresholds=THRESHOLDS)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_source_options(parser)
    parser.add_argument("--without-test", action="store_true", help="leave out the test split too")
    parser.add_argument("--out", type=Path, default=default_path("host"))
    options = parser.parse_args(arguments)
    if not (options.clones or options.packed):
        parser.error("give --clones or --packed")
    splits = ("train",) if options.without_test else ("train", "test")
    sites = [site for site in read_sites(options.sites) if site.split in splits]
    pages = pages_in([*site_files(sites, options), *options.normal])
    model = train_default(corpus_of(pages, sites))
    model.save(options.out)
    print("Wrote {}, from {spam} spam and {normal} normal hosts.".format(options.out, **model.header["hosts"]))


if __name__ == "__main__":
    main()
