"""Train on English alone, and judge the sites in other languages.

    python -m benchmarks.host_languages [DICTIONARY…]     such as /usr/share/dictd/freedict-*-eng.index

It shows what the lexicon's shared senses add, and what the dictionaries add with and without them.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.common import report
from benchmarks.host_accuracy import area, called_spam
from benchmarks.host_data import SITES, first_pages, labelled, modern_pages
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.training.dictionaries import read_dictionaries
from thresher.classifiers.hosts.training.evaluation import judge
from thresher.classifiers.hosts.training.examples import shared_words
from thresher.classifiers.hosts.training.pipeline import train
from thresher.text.terms import tokenise
from thresher.text.urls import host_of


def only_words(words: list[str]) -> Lexicon:
    """The shipped lexicon cut down to the words of the training pages."""
    shipped = Lexicon.shipped()
    everything = tokenise([shipped.to_arrays()["lexicon_text"].tobytes().decode()]).hashes
    return shipped.only(np.isin(everything, tokenise(words).hashes))


def main() -> None:
    english = [page for page in first_pages() if SITES[host_of(page.url)].lang == "en"]
    foreign = labelled([page for page in first_pages() if SITES[host_of(page.url)].lang != "en"]).examples
    sites = labelled(english)
    both = labelled(english + [p for p in modern_pages() if p.lang.lower().startswith("en")])
    own_words = only_words(shared_words(*both, least_operators=5))
    trials = [("English sites", sites, None, None), ("with English modern-pages", both, None, None)]
    trials += [("no shared senses", both, own_words, None)]
    if paths := list(map(Path, sys.argv[1:])):
        translation = read_dictionaries(paths)
        trials += [
            ("no shared senses, dictionaries", both, own_words, translation),
            ("dictionaries", both, None, translation),
        ]
    for name, (examples, spellings), lexicon, dictionary in trials:
        hosts = list(judge(HostModel(train(examples, spellings, dictionary, lexicon)), foreign).values())
        report(f"{name}: AUC", area(hosts, 100), "≥ .95")
        report(f"{name}: AUC of BM25 alone", area(hosts, 100, "BM25"))
        report(f"{name}: normal sites called spam", called_spam(h for h in hosts if not h.history.is_spam), "≤ .05")
        report(f"{name}: spam sites found", called_spam(h for h in hosts if h.history.is_spam))


if __name__ == "__main__":
    main()
