import random
from contextlib import closing
from operator import attrgetter

import pytest
from msgspec.structs import replace

from tests.stream import hosting
from tests.stream.hosting import closes, honest, process, spam
from thresher.demo.sites import spam_site
from thresher.log import Record, open_log, read_all
from thresher.operations.explain import explain_verdict
from thresher.records.control import ManualLabel
from thresher.records.public import Page
from thresher.records.topics import EDGES, PAGES, REJECTS, VERDICTS, Message
from thresher.state.store import Store
from thresher.stream.jobs import HOSTS
from thresher.stream.policy import adopt
from thresher.stream.router import control_message, page_message
from thresher.stream.runtime.processor import Context
from thresher.text.page import parse_page
from thresher.view import View

course = attrgetter("label", "stage", "evidence", "version")


def word(id, label, **more):
    return control_message("host", id, ManualLabel(id, label, **more))


def test_a_host_is_judged_early_at_a_hundred_and_on_close(log, settings):
    verdicts = process(log, settings, spam("a.test", 110) + closes(log, "a.test", "a.test"))
    assert [course(v) for v in verdicts[1:]] == [("spam", "final", 100, 2), ("spam", "final", 110, 3)]
    assert (verdicts[0].label, verdicts[0].stage, verdicts[0].evidence) == ("spam", "early", 3)


def test_too_little_evidence_is_unsure(log, settings):
    [verdict] = process(log, settings, spam("a.test", 1) + closes(log, "a.test"))
    assert (course(verdict), "too little" in verdict.reasons[0]) == (("unsure", "final", 1, 1), True)


def test_repeats_and_error_pages_are_not_evidence(log, settings):
    missing = page_message(parse_page(Page("http://a.test/gone", "<p>Not found", status=404)))
    verdicts = process(log, settings, [*honest("a.test", 8), missing, *honest("a.test", 8), *closes(log, "a.test")])
    assert verdicts[-1].evidence == 8


def test_a_host_that_turns_bad_is_caught(log, settings):
    later = hosting.pages("a.test", [(f"/later-{n}", html) for n, (_, html) in enumerate(spam_site(0, 100))])
    finals = [
        (v.evidence, v.label) for v in process(log, settings, honest("a.test", 100) + later) if v.stage == "final"
    ]
    assert (finals[0], finals[-1]) == ((100, "normal"), (200, "spam"))


def test_a_label_outranks_the_model_until_it_is_withdrawn(log, settings):
    pages = spam("a.test", 100)
    messages = [word("a.test", "normal"), *pages, word("a.test", "normal"), word("a.test", "clear")]
    assert [course(v) for v in process(log, settings, messages)] == [
        ("normal", "manual", 0, 1),
        ("normal", "manual", 5, 2),
        ("normal", "manual", 10, 3),
        ("normal", "manual", 20, 4),
        ("normal", "manual", 50, 5),
        ("normal", "manual", 100, 6),
        ("spam", "final", 100, 7),
    ]


def test_a_label_on_a_domain_holds_for_old_and_new_hosts_but_yields_to_their_own(log, settings):
    before = [*honest("old.a.test", 2), word("own.a.test", "normal"), word("a.test", "spam", domain=True)]
    verdicts = process(log, settings, before + honest("new.a.test", 1) + honest("b.test", 1))
    assert {v.id: v.label for v in verdicts} == {"old.a.test": "spam", "own.a.test": "normal", "new.a.test": "spam"}


def test_links_between_domains_are_published_once_and_counted(log, settings):
    sources = ("a.test", "www.a.test", "b.test", "www.target.test")
    links = [page for host in sources for page in honest(host, 3, "http://target.test/1", "http://target.test/2")]
    process(log, settings, links)
    process(log, settings, honest("target.test", 3) + closes(log, "target.test"))
    assert sorted(record.key.split()[0] for record in read_all(log, EDGES)) == [b"a.test", b"b.test", b"www.a.test"]
    assert explain_verdict(View(log, settings), "http://target.test/x").features["linking_domains"] == 2


def test_a_foreign_record_is_set_aside_and_the_rest_goes_on(log, settings):
    verdicts = process(log, settings, [Message(PAGES, b'{"url": "x"}'), *honest("a.test", 4), *closes(log, "a.test")])
    assert (verdicts[-1].evidence, len(list(read_all(log, REJECTS)))) == (4, 1)


@pytest.mark.usefixtures("both_logs")
@pytest.mark.parametrize("batch", [1, 7])
def test_verdicts_do_not_depend_on_the_log_the_batch_size_or_the_memory(log, settings, tmp_path, batch):
    pages = spam("a.test", 24) + honest("b.test", 22) + honest("c.test", 3) + [word("c.test", "spam")]
    random.Random(batch).shuffle(pages)
    hosts, by_key = ("a.test", "b.test", "c.test"), attrgetter("id", "version")
    plain = replace(settings, data=tmp_path / "plain", kafka=None)
    with open_log(plain) as other:
        expected = process(other, plain, pages + closes(other, *hosts))
    found = process(log, replace(settings, checkpoint_seconds=0), pages + closes(log, *hosts), batch)
    assert sorted(found, key=by_key) == sorted(expected, key=by_key)


def test_a_run_of_labels_gives_the_verdicts_that_it_gives_one_by_one(settings, tmp_path):
    hosts, chance = ["a.blog.test", "b.blog.test", "c.test"], random.Random(0)
    choices = [(host, False) for host in hosts] + [("blog.test", True)]
    labels = [
        word(id, chance.choice(["spam", "normal", "clear"]), domain=on) for id, on in chance.choices(choices, k=40)
    ]

    def verdicts(batch):
        with open_log(own := replace(settings, data=tmp_path / str(batch), kafka=None)) as log:
            found = process(log, own, [page for host in hosts for page in honest(host, 6)] + labels, batch)
        return [(verdict.id, verdict.version, verdict.label, verdict.stage) for verdict in found]

    assert len(one_by_one := verdicts(1)) > 20 and verdicts(100) == one_by_one


def test_closing_many_hosts_does_not_bring_them_all_into_memory(log, settings, tmp_path):
    hosts = [f"host{n}.test" for n in range(20)]
    adopt(log, settings, "host")
    log.write([page for host in hosts for page in honest(host, 4)])
    with closing(Store(tmp_path / "store")) as store:
        processor = HOSTS.processor(Context(store, 0, log, settings))
        processor.process(list(read_all(log, PAGES)), 0)
        store.checkpoint(1)
        aggregates = store.held
        store.evict()
        outputs = processor.process([Record(0, None, close.value) for close in closes(log, *hosts)], 0)
        assert sum(message.topic == VERDICTS for message in outputs) == len(hosts)
        assert store.held < aggregates / 4


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ("<div id=root></div><script src=app.js></script>", "script shell"),
        ("<title>Just a moment...</title><p>Wait.", "bot challenge"),
        ("<title>Sign in</title><form>Email <input> Password <input type=password></form>", "login wall"),
        ("<title>Page not found</title><p>Sorry.", "not-found page"),
        ("<p>The same words, whatever is asked for, and nothing else.", "copy"),
    ],
)
def test_a_host_that_gives_no_content_is_unsure_and_says_why(log, settings, html, reason):
    messages = hosting.pages("a.test", [(f"/page{n}", html) for n in range(35)])
    [verdict] = process(log, settings, messages + closes(log, "a.test"))
    assert verdict.label == "unsure" and reason in verdict.reasons[0] and "35 URLs" in verdict.reasons[0]
