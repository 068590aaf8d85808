"""Links to spam hosts count against an account and a campaign, whichever comes first, until that is reversed."""

import pytest

from tests.posting import person
from tests.searching import in_the_files, left_in
from tests.waves import HEADLINE, craze, users_of
from thresher.operations.forget import forget
from thresher.operations.labels import Subject, block, label
from thresher.records.public import Post
from thresher.stream.campaigns import ties
from thresher.stream.graph import remember_list
from thresher.stream.jobs import HOSTS, USERS
from thresher.stream.runtime.worker import settle_ratings, work

HOST = Subject("host", "www.pills.test")
LINK = Post("x", "ann", "have a look https://t.co/abc", links=["https://Pills.test/buy"])


def put_on(view, name, *entries):
    remember_list(view, name, entries)
    settle_ratings(view.log, view.settings)


@pytest.mark.usefixtures("both_logs")
@pytest.mark.parametrize("is_host_first", [True, False])
def test_a_link_to_a_spam_host_counts_until_the_label_is_cleared(flow, is_host_first):
    def set_label(given):
        label(flow.view, [(HOST, given)])
        work(flow.log, flow.view.settings, [HOSTS, USERS], until=lambda: True)

    if is_host_first:
        set_label("spam")
    flow.run([LINK, Post("x", "bob", LINK.text, links=["https://other.test/buy"])], close=True)
    if not is_host_first:
        set_label("spam")
    verdicts = flow.verdicts()
    assert verdicts["ann"].score > verdicts["bob"].score
    assert "links to pills.test, which is spam" in verdicts["ann"].reasons

    set_label("clear")
    verdicts = flow.verdicts()
    assert (verdicts["ann"].score, verdicts["ann"].reasons) == (verdicts["bob"].score, verdicts["bob"].reasons)


@pytest.mark.parametrize("entry", ["*.pills.test", "shop.pills.test", "*.test"])
def test_a_listed_host_makes_a_campaign_spam_and_a_label_outranks_the_list(flow, monkeypatch, entry):
    monkeypatch.setattr(ties, "_RELINKED_AT_ONCE", 3)
    posts = craze("c", 8, f"{HEADLINE} https://shop.pills.test/a")
    flow.run(posts, close=True)
    block(flow.view, "pills.test")
    put_on(flow.view, "blocked", "*.unrelated.test")
    assert flow.spammers() == set()

    put_on(flow.view, "blocked", entry)
    (campaign,) = flow.campaigns()
    assert (campaign.label, flow.spammers()) == ("spam", users_of(posts))
    assert f"8 of 8 sampled accounts link to the spam host {entry.removeprefix('*.')}" in campaign.reasons

    label(flow.view, [(Subject("host", "shop.pills.test"), "normal")], domain=True)
    assert ([campaign.label for campaign in flow.campaigns()], flow.spammers()) == (["normal"], set())


def test_one_link_does_not_outweigh_a_long_clean_history(flow):
    label(flow.view, [(HOST, "spam")])
    flow.run([*person("ann", 60), LINK], close=True)
    assert flow.verdicts()["ann"].label == "normal"


def test_a_forgotten_host_leaves_the_user_processors_files_too(flow, settings):
    host = Subject("host", "qv7xkw2z.test")
    flow.run(person("ann", 3))
    label(flow.view, [(host, "spam")])
    forget(flow.view, host)
    assert left_in(in_the_files(settings.data), host.id) == []
