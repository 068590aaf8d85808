import random
import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.stream.hosting import closes, honest, pages, process, spam
from thresher import score_host
from thresher.demo.sites import honest_site, spam_site
from thresher.log import open_log, read_all
from thresher.records.control import Forget, ManualLabel
from thresher.records.public import Page
from thresher.records.sections import label_for
from thresher.records.topics import PAGES
from thresher.state.store import Store
from thresher.stream.jobs import HOSTS
from thresher.stream.policy import adopt
from thresher.stream.router import control_message, page_message
from thresher.stream.runtime.processor import Context
from thresher.text.page import parse_page


def sections(verdict):
    return [(section.path, section.label) for section in verdict.sections or ()]


def hacked(host="a.test"):
    messages = honest(host, 30) + spam(host, 10, under="/deals")
    random.Random(0).shuffle(messages)
    return messages


def in_one_run(settings, tmp_path, messages):
    with open_log(plain := replace(settings, data=tmp_path / "plain")) as other:
        return process(other, plain, messages + closes(other, "a.test"))


def in_three_runs(log, settings, messages, cuts, loses_state):
    first, second = cuts
    for part in (messages[:first], messages[first:second], messages[second:] + closes(log, "a.test")):
        found = process(log, settings, part, batch=3)
        if loses_state:
            shutil.rmtree(settings.data / "state")
    return found


def section_label(label, path, host="a.test"):
    return control_message("host", host, ManualLabel(host, label, section=path))


def test_a_spam_folder_on_an_honest_site_is_a_section_and_the_site_is_never_spam(log, settings):
    verdicts = process(log, settings, honest("a.test", 3) + hacked() + closes(log, "a.test"))
    last = verdicts[-1]
    assert (last.label, sections(last)) == ("normal", [("/deals/", "spam")])
    assert "spam" not in {verdict.label for verdict in verdicts}
    assert any("/deals/" in reason for reason in last.reasons)


def test_one_writer_who_is_met_first_does_not_condemn_a_platform(log, settings):
    (*_, first) = process(log, settings, spam("a.test", 12, under="/@lucky") + closes(log, "a.test"))
    assert (first.label, sections(first)) == ("unsure", [("/@lucky/", "spam")])
    others = [page for n in range(1, 4) for page in pages("a.test", honest_site(n, 6), f"/@writer{n}")]
    (*_, last) = process(log, settings, others + closes(log, "a.test"))
    assert (last.label, sections(last)) == ("normal", [("/@lucky/", "spam")])


def test_a_first_look_does_not_condemn_an_honest_home_page_with_two_pages_of_spam_under_it(log, settings):
    assert process(log, settings, honest("a.test", 1) + spam("a.test", 2, under="/@lucky")) == []


def test_a_first_look_gives_no_verdict_but_spam(log, settings):
    verdicts = process(log, settings, honest("a.test", 4) + spam("b.test", 4) + spam("c.test", 4, under="/deals"))
    assert [(verdict.id, verdict.label, verdict.evidence) for verdict in verdicts] == [("b.test", "spam", 3)]


@pytest.mark.parametrize("made", [spam, honest])
def test_a_first_look_is_not_published_again_after_the_state_is_lost(log, settings, tmp_path, made):
    messages = made("a.test", 12)
    assert in_three_runs(log, settings, messages, (3, 4), loses_state=True) == in_one_run(settings, tmp_path, messages)


def test_a_site_that_is_spam_in_every_folder_is_spam_as_a_whole(log, settings):
    messages = [page for n in range(4) for page in pages("a.test", spam_site(n, 8), f"/part{n}")]
    (*_, last) = process(log, settings, messages + closes(log, "a.test"))
    assert (last.label, last.sections) == ("spam", None)


def test_a_label_on_a_section_outranks_the_model_until_it_is_cleared(log, settings):
    process(log, settings, hacked() + closes(log, "a.test"))
    (*_, labelled) = process(log, settings, [section_label("normal", "/deals/"), section_label("spam", "/new/")])
    assert sections(labelled) == [("/deals/", "normal"), ("/new/", "spam")]
    (*_, cleared) = process(log, settings, [section_label("clear", "/deals/"), section_label("clear", "/new/")])
    assert sections(cleared) == [("/deals/", "spam")]


def test_the_spellings_of_a_path_are_one_section(log, settings):
    process(log, settings, honest("a.test", 30) + spam("a.test", 10, under="/%40lucky") + closes(log, "a.test"))
    (*_, labelled) = process(log, settings, [section_label("normal", "/@lucky/")])
    assert [(section.path, section.label, section.evidence) for section in labelled.sections] == [
        ("/@lucky/", "normal", 10)
    ]
    assert label_for("http://a.test/%40lucky/1", "spam", labelled.sections) == "normal"
    (*_, cleared) = process(log, settings, [section_label("clear", "/%40lucky/")])
    assert sections(cleared) == [("/%40lucky/", "spam")]


def test_a_section_outlives_its_folders_counts(log, settings):
    many = [(f"/folder{n}/page", html) for n, (_, html) in enumerate(honest_site(1, 150))]
    (*_, last) = process(log, settings, hacked() + pages("a.test", many) + closes(log, "a.test"))
    assert (last.label, sections(last)) == ("normal", [("/deals/", "spam")])


@pytest.mark.parametrize("loses_state", [False, True])
def test_sections_depend_neither_on_batches_nor_on_restarts(log, settings, tmp_path, loses_state):
    messages = hacked()
    expected = in_one_run(settings, tmp_path, messages)
    found = in_three_runs(log, settings, messages, (25, 35), loses_state)
    assert found == expected and expected[-1].sections


def test_forgetting_a_host_leaves_no_key_of_its_folders(log, settings, tmp_path):
    adopt(log, settings, "host")
    log.write([*hacked(), section_label("spam", "/new/"), control_message("host", "a.test", Forget("a.test"))])
    with closing(Store(tmp_path / "store")) as store:
        HOSTS.processor(Context(store, 0, log, settings)).process(list(read_all(log, PAGES)), 0)
        assert [key for key in store.keys(b"") if b"a.test" in key] == []


def test_score_host_finds_the_same_section():
    made = [*honest_site(0, 30), *((f"/deals{path}", html) for path, html in spam_site(0, 10))]
    score = score_host({"url": f"http://a.test{path}", "html": html} for path, html in made)
    assert (score.label, sections(score)) == ("normal", [("/deals/", "spam")])


def test_the_commands_label_show_and_list_a_section(log, settings, thresher):
    process(log, settings, hacked() + spam("b.test", 8) + closes(log, "a.test", "b.test"))
    assert "Section /ok/ of b.test is labelled normal" in thresher("label", "b.test/ok/", "normal").stdout
    assert "/deals/  spam" in thresher("explain", "a.test").stdout
    rules = thresher("export", "--format", "ublacklist").stdout.split()
    assert rules == ["*://b.test/*", "*://a.test/deals/*", "@*://b.test/ok/*"]
    assert thresher("export", "--format", "list").stdout.split() == ["b.test"]
    assert "Section /deals/" in thresher("label", "http://a.test/deals", "normal").stdout
    assert "Host a.test" in thresher("label", "http://a.test/deals/page", "normal").stdout


DEALS = [f"http://a.test/deals{path}" for path, _ in spam_site(0, 10)]
HOME_PAGE, *OTHER_PAGES = (html for _, html in honest_site(0, 41))
CLEANINGS = {
    "404": lambda n: {"text": "Not found", "status": 404},
    "410": lambda n: {"text": "", "status": 410},
    "soft 404": lambda n: {"html": f"<title>Page not found</title>{n}"},
    "home page": lambda n: {"html": HOME_PAGE},
    "honest pages": lambda n: {"html": OTHER_PAGES[30 + n]},
}


def cleaned(how, urls=DEALS):
    return [page_message(parse_page(Page(url, time=2e9, **CLEANINGS[how](n)))) for n, url in enumerate(urls)]


@pytest.mark.parametrize("how", CLEANINGS)
def test_a_section_mends_once_most_of_its_pages_are_cleaned(log, settings, how):
    (*_, half) = process(log, settings, hacked() + cleaned(how)[:4] + closes(log, "a.test"))
    assert sections(half) == [("/deals/", "spam")]
    (*_, last) = process(log, settings, cleaned(how)[4:])
    assert (last.label, last.sections) == ("normal", None)
    assert not any("/deals/" in reason for reason in last.reasons)


@pytest.mark.parametrize("how", ["404", "honest pages"])
def test_a_section_whose_counts_were_merged_away_mends_too(log, settings, how):
    many = [(f"/folder{n}/page", html) for n, (_, html) in enumerate(honest_site(1, 150))]
    process(log, settings, hacked() + pages("a.test", many) + closes(log, "a.test"))
    (*_, last) = process(log, settings, cleaned(how))
    assert (last.label, last.sections) == ("normal", None)


def test_a_spam_host_whose_pages_are_gone_is_unsure(log, settings):
    (*_, first) = process(log, settings, spam("a.test", 10) + closes(log, "a.test"))
    (*_, last) = process(log, settings, cleaned("404", [url.replace("/deals", "") for url in DEALS]))
    assert (first.label, last.label, last.evidence) == ("spam", "unsure", 0)


@pytest.mark.parametrize("loses_state", [False, True])
def test_mending_depends_neither_on_batches_nor_on_restarts(log, settings, tmp_path, loses_state):
    messages = hacked() + cleaned("404")[:3] + cleaned("honest pages")[3:]
    expected = in_one_run(settings, tmp_path, messages)
    found = in_three_runs(log, settings, messages, (44, 47), loses_state)
    assert found == expected and not expected[-1].sections
