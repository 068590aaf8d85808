"""Links to spam hosts count against an account and a campaign, whichever comes first, until that is reversed."""

import msgspec
import pytest

from tests.posting import person
from tests.searching import in_the_files, left_in
from tests.stream.hosting import closes, honest, process, spam
from tests.waves import HEADLINE, craze, users_of
from thresher.analysis.accounts import accounts_behind
from thresher.operations.forget import forget
from thresher.operations.labels import Subject, block, label
from thresher.records.public import Delete, Post
from thresher.stream.campaigns import linked, ties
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


def linking(*links):
    """One account for each, named after its link."""
    return [Post("1", link, "have a look", links=[link]) for link in links]


def spam_links(flow):
    """By account, what its verdict says that it links to."""
    reasons = ((id, reason) for id, verdict in flow.verdicts().items() for reason in verdict.reasons)
    return {id: reason.split()[2].rstrip(",") for id, reason in reasons if reason.endswith(", which is spam")}


def label_path(flow, path, given, host="www.plat.test"):
    label(flow.view, [(Subject("host", host, section=path), given)])


@pytest.mark.parametrize("is_section_first", [True, False])
def test_a_link_into_a_spam_section_counts_and_one_to_the_rest_of_its_host_does_not(flow, is_section_first):
    inside = [f"https://plat.test{path}" for path in ("/@lucky", "/@lucky/1?a=b", "/%40lucky/é", "/x/../@lucky/#top")]
    outside = [f"https://plat.test{path}" for path in ("", "/@ann/1", "/@lucky2/", "/?u=/@lucky/", "/@lucky/../x")]
    outside += ["https://other.test/@lucky/", "https://m.plat.test/@lucky/"]
    if is_section_first:
        label_path(flow, "/@lucky/", "spam")
    flow.run(linking(*inside, *outside), close=True)
    if not is_section_first:
        label_path(flow, "/@lucky/", "spam")
    assert spam_links(flow) == dict.fromkeys(inside, "plat.test/@lucky/")
    verdicts = flow.verdicts()
    assert verdicts[inside[0]].score > verdicts[outside[0]].score

    label_path(flow, "/@lucky/", "clear")
    assert spam_links(flow) == {}


def test_a_section_that_the_model_found_makes_a_campaign_spam(flow, log, settings):
    lured = craze("lured", 8, f"{HEADLINE} https://a.test/deals/7")
    readers = craze("reader", 8, "Our choir sings in the town hall on Sunday and everyone is welcome https://a.test/7")
    flow.run(lured + readers, close=True)
    process(log, settings, honest("a.test", 30) + spam("a.test", 10, under="/deals") + closes(log, "a.test"))
    settle_ratings(log, settings)
    assert flow.spammers() == users_of(lured)
    (campaign,) = (campaign for campaign in flow.campaigns() if campaign.label == "spam")
    assert flow.members(campaign) == users_of(lured)
    assert "8 of 8 sampled accounts link to the spam section a.test/deals/" in campaign.reasons


def test_the_deepest_section_decides_on_a_spam_host_too(flow):
    home, cleared, deeper = links = [f"http://plat.test{path}" for path in ("/1", "/forum/1", "/forum/ads/1")]
    flow.run(linking(*links), close=True)
    for path, given in {"": "spam", "/forum/": "normal", "/forum/ads/": "spam"}.items():
        label_path(flow, path, given)
    assert spam_links(flow) == {home: "plat.test", deeper: "plat.test/forum/ads/"}
    assert cleared in flow.verdicts()


def test_a_deleted_link_into_a_section_cannot_be_read(flow, settings):
    label_path(flow, "/@lucky/", "spam")
    flow.run([Post("1", "ann", "see http://plat.test/@lucky/qv7xkw2z/1 and http://plat.test/jw9zqx4k/")], close=True)
    flow.run([Delete("ann", "1")])
    assert spam_links(flow) == {"ann": "plat.test/@lucky/"}
    assert left_in(in_the_files(settings.data), "qv7xkw2z", "jw9zqx4k") == []


def test_a_users_links_take_bounded_room_and_one_host_crowds_out_no_other():
    links = [(f"{n % 40}.test", f"http://{n % 40}.test/{n}{'/deep' * 50}") for n in range(2000)]
    at_once = linked.with_links({}, links)
    assert list(at_once.items()) == list(linked.with_links(linked.with_links({}, links[:777]), links[777:]).items())
    crowded = linked.with_links(at_once, [("39.test", f"http://39.test/{n}") for n in range(2000)])
    assert (crowded.keys(), len(crowded), max(map(len, crowded.values()))) == (at_once.keys(), 32, 8)


def test_hosts_that_were_stored_without_paths_stand_for_their_home_pages():
    stored = msgspec.msgpack.encode([linked.host_hashes("a.test")])
    assert linked.decode_linked(stored) == linked.with_links({}, [("a.test", "http://a.test/")])


def test_a_link_through_a_known_redirector_counts_as_its_target(flow):
    label(flow.view, [(HOST, "spam")])
    wrapped = ["https://www.google.com/url?q=https://pills.test/a&sa=D", "https://href.li/?http://pills.test/a"]
    flow.run(linking(*wrapped, "https://www.google.com/search?q=https://pills.test/a"), close=True)
    assert spam_links(flow) == dict.fromkeys(wrapped, "pills.test")
    for asked in ("pills.test", "pills.test/a", wrapped[0]):
        assert {row.id for row in accounts_behind(flow.view, asked)} == set(wrapped)


def test_a_link_counts_however_the_text_spells_it(flow):
    spellings = [
        "pills.test/x",
        "www.pills.test",
        "https://pil\u200bls.test/x",
        "https://例え.test/x",
        "https://fine.test/a,https://pills.test/x",
        "https://www.google.com/amp/s/pills.test/x",
    ]
    label(flow.view, [(HOST, "spam"), (Subject("host", "xn--r8jz45g.test"), "spam")])
    posts = [Post("1", f"u{n}", f"have a look at {link}") for n, link in enumerate(spellings)]
    flow.run([*posts, Post("1", "ann", "write to ann@pills.test")], close=True)
    linkers = {id for id, verdict in flow.verdicts().items() if "links to" in " ".join(verdict.reasons)}
    assert linkers == users_of(posts)
