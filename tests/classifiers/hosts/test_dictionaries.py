import gzip

import pytest

from thresher.classifiers.hosts.training.dictionaries import read_dictionaries
from thresher.errors import ThresherError
from thresher.state.counts import TermCounts
from thresher.text.terms import tokenise

ENGLISH = ("bank", "bench", "duct", "boiler")


def translated(path, text):
    terms = read_dictionaries([path]).apply(TermCounts.empty().plus(tokenise([text]).hashes))
    counts = dict(zip(terms.hashes.tolist(), terms.counts.tolist(), strict=True))
    return [counts.get(digest, 0) for digest in tokenise(ENGLISH).hashes.tolist()]


@pytest.mark.parametrize("between", ["\t", " ", ",", ";", '","'])
def test_each_of_n_translations_gets_one_nth(tmp_path, between):
    rows = [("Banco", "bank"), ("banco", "bench"), ("ducto", "duct")]
    (path := tmp_path / "words.txt").write_text("# es to en\n" + "".join(between.join(row) + "\r\n" for row in rows))
    assert translated(path, "banco banco banco ducto") == [1.5, 1.5, 1, 0]


@pytest.mark.parametrize("between", ["\t", ",", " ; ", " | "])
def test_a_phrase_is_not_taken_for_its_first_word_and_a_translation(tmp_path, between):
    rows = [("banco", "bank"), ("banco de pruebas", "test bench"), ("ducto", "duct")]
    (path := tmp_path / "words.txt").write_text("\n".join(between.join(row) for row in rows))
    assert translated(path, "banco ducto") == [1, 0, 1, 0]


@pytest.mark.parametrize("name", ["xx-eng.index", "xx-eng.dict.dz"])
def test_a_dictd_dictionary_is_read_without_its_notes(tmp_path, name):
    articles = ["banco /b/ <n>\n1. bank\n2. bench\n".ljust(63), "ducto /d/\nduct <n>\n   Note: boiler\n".ljust(64)]
    (tmp_path / "xx-eng.dict.dz").write_bytes(gzip.compress("".join(articles).encode()))
    (tmp_path / "xx-eng.index").write_text("banco\tA\t/\nducto\t/\tBA\n")
    assert translated(tmp_path / name, "banco ducto") == [0.5, 0.5, 1, 0]


@pytest.mark.parametrize(("name", "cause"), [("words.txt", "has no entry"), ("xx.index", "needs both")])
def test_a_file_that_is_no_dictionary_is_named(tmp_path, name, cause):
    (tmp_path / name).write_text("one\nword\n")
    with pytest.raises(ThresherError, match=f"{name}.*{cause}"):
        read_dictionaries([tmp_path / name])
