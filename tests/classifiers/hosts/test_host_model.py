import math
import subprocess
import sys

import pytest

from tests.hosts import WORDS, counted, labelled_sites, site
from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts import HostModel
from thresher.classifiers.hosts.training.dictionaries import read_dictionaries
from thresher.classifiers.hosts.training.examples import HostExample, gather
from thresher.classifiers.hosts.training.pipeline import train
from thresher.classifiers.hosts.training.thresholds import ScoreHistory, choose_thresholds
from thresher.classifiers.model import probability
from thresher.classifiers.names import default_path
from thresher.demo.sites import honest_site, spam_site
from thresher.errors import ThresherError
from thresher.records.pages import ParsedPage
from thresher.text.page import parse_html
from thresher.text.terms import tokenise


@pytest.fixture(scope="module")
def default():
    return HostModel.load()


@pytest.fixture(scope="module")
def corpus():
    return gather(*labelled_sites(8, 8))


def parsed(made):
    return [parse_html(f"http://site.test{path}", html) for path, html in made]


def score(model, pages):
    return probability(model.log_ratios([counted(pages).to_bytes()])[0], 0.1)


def test_the_default_model_tells_a_doorway_site_from_a_diary_with_or_without_markup(default):
    for view in (lambda page: page, lambda page: ParsedPage(page.url, page.text)):
        spam, honest = (list(map(view, parsed(made(0, 20)))) for made in (spam_site, honest_site))
        assert score(default, honest) < 0.5 < score(default, spam)


@pytest.mark.parametrize(("head", "has_markup"), [("", False), ("<link rel=stylesheet href=a.css>", True)])
def test_html_that_has_been_cleaned_is_judged_as_text(default, head, has_markup):
    pages = [parse_html(page.url, f"{head}<p>{page.text}") for page in site("a.test", WORDS["normal"])]
    assert default.assess(counted(pages).to_bytes()).features.has_markup == has_markup


def test_a_host_that_turns_bad_is_caught_at_a_doubling(default):
    honest, spam = parsed(honest_site(0, 100)), parsed(spam_site(0, 100))
    assert score(default, honest) < 0.5 < score(default, honest + spam)


def test_a_score_does_not_depend_on_what_else_is_scored(default):
    aggregates = [counted(parsed(spam_site(n, 5))).to_bytes() for n in range(3)]
    assert default.log_ratios(aggregates) == [default.log_ratios([aggregate])[0] for aggregate in aggregates]


def test_pages_without_text_are_nothing_to_go_on(default):
    empty = counted([parse_html(f"http://app.test/{n}", "<div id=app></div>") for n in range(9)]).to_bytes()
    assert math.isnan(default.log_ratios([empty])[0])
    assert "no text" in default.explain([empty], ["unsure"])[0].reasons[0]


def test_an_explanation_names_the_hosts_own_words(default):
    pages = site("a.test", "казино ставки бонус джекпот")
    (explanation,) = default.explain([counted(pages).to_bytes()], ["spam"])
    assert explanation.terms["казино"] > 0 and any("казино" in reason for reason in explanation.reasons)
    assert 80 < explanation.features["words"] < 160 and explanation.samples[0].startswith(pages[0].title)


def test_a_spam_hosts_theme_comes_first_in_its_own_words_and_its_build_after(default):
    (explanation,) = default.explain([counted(site("a.test", "казино ставки джекпот")).to_bytes()], ["spam"])
    saying, marks = explanation.reasons[0].split(": ")
    assert "% of its text" in saying and set(marks.split(", ")) == {"казино", "ставки"}
    assert "common on spam sites" in explanation.reasons[1]


def test_the_default_model_holds_no_handle_or_address():
    words = ModelFile.load(default_path("host")).arrays["lexicon_text"].tobytes().decode()
    assert len(words) > 100_000 and not set(words) & set("@#/.:")


def test_serving_needs_no_scikit_learn():
    code = """import sys
from thresher.classifiers.hosts import HostModel
HostModel.load()
assert not {"sklearn", "scipy.sparse", "scipy.optimize"} & set(sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_model_whose_features_do_not_match_its_arrays_is_refused():
    file = ModelFile.load(default_path("host"))
    with pytest.raises(ThresherError, match="damaged"):
        HostModel(ModelFile("host", file.header | {"features": []}, file.arrays))


@pytest.mark.parametrize(("spam", "normal"), [(3, 3), (3, 60), (40, 3)])
def test_few_or_lopsided_labels_give_a_working_model_from_aggregates_alone(spam, normal):
    pages, labels = labelled_sites(spam, normal)
    examples = [
        HostExample(host, counted(page for page in pages if f"//{host}/" in page.url).to_bytes(), label == "spam")
        for host, label in labels.items()
    ]
    model = HostModel(train(examples))
    assert score(model, site("new.test", WORDS["normal"])) < 0.5 < score(model, site("new.test", WORDS["spam"]))


def test_one_label_is_refused_with_the_counts():
    with pytest.raises(ThresherError, match="0 spam and 5 normal"):
        train(*gather(*labelled_sites(0, 5)))


def test_the_same_examples_give_the_same_file(corpus):
    assert train(*corpus).to_bytes() == train(*corpus).to_bytes()


def test_a_model_learns_new_words_but_no_handle():
    words = {"spam": "zorblax quuxify @blaxer", "normal": "fnordle wibblet"}
    file = train(*gather(*labelled_sites(6, 6, words)))
    assert score(HostModel(file), site("new.test", words["spam"])) > 0.5
    held = file.arrays["lexicon_text"].tobytes().decode()
    assert "zorblax" in held and "blaxer" not in held


def test_a_dictionary_carries_a_model_to_words_that_it_never_saw(corpus, tmp_path):
    foreign = {label: " ".join(f"x{word}q" for word in words.split()) for label, words in WORDS.items()}
    (tmp_path / "words.tsv").write_text("".join(f"x{w}q\t{w}\n" for w in " ".join(WORDS.values()).split()))
    plain, carried = (HostModel(train(*corpus, t)) for t in (None, read_dictionaries([tmp_path / "words.tsv"])))
    spam, normal = site("a.test", foreign["spam"]), site("a.test", foreign["normal"])
    assert score(carried, normal) < 0.5 < score(carried, spam) and score(plain, spam) < 0.5


def test_thresholds_are_the_lowest_that_keep_normal_pages():
    calm = [ScoreHistory(False, [5, 10, 50], [0.1, 0.1, 0.1])] * 35
    assert choose_thresholds(calm).sure_spam == 0.6
    assert choose_thresholds([*calm, ScoreHistory(False, [5, 10, 50], [0.75, 0.1, 0.1])]).sure_spam == 0.8


def test_flat_urls_do_not_condemn_an_honest_site(default):
    pages = [parse_html(f"http://site.test/?page={n}", html) for n, (_, html) in enumerate(honest_site(0, 20))]
    assert score(default, pages) < 0.5


def test_every_word_of_the_lexicon_is_spelt_whole():
    lexicon = HostModel.load().lexicon
    spellings = [lexicon.spelling(word) for word in range(len(lexicon.hashes))]
    assert sorted(tokenise(spellings).hashes) == lexicon.hashes.tolist()
