"""Spam that copies a headline stays apart from the people who shared it, and a wave that rotates its links is whole."""

import random

import pytest

from tests.stream.campaigns.test_erasing import sweep
from tests.waves import HEADLINE, QUIET_LURE, START, craze, users_of
from thresher.operations.labels import Subject, label, label_campaign
from thresher.records.public import Author, Delete, Post

NEWS = "Bitcoin price hits new record as investors buy crypto after bank failure"
SCAM = "Claim your free prize now, verify your account to win cash"
STORY = "https://paper.test/story"


def copies(text=NEWS):
    return craze("x", 100, f"{text} https://lucky.test/win")


def label_host(flow, given, host="lucky.test"):
    label(flow.view, [(Subject("host", host), given)])


def spam_campaign(flow):
    (campaign,) = [each for each in flow.campaigns() if each.label == "spam"]
    return campaign


@pytest.mark.parametrize(
    ("text", "link"),
    [(NEWS, STORY), (NEWS, STORY + "?by={}"), (NEWS, "https://youtu.be/story"), (NEWS, ""), (f"{NEWS} #news", STORY)],
    ids=["one link", "one site", "a platform", "no link", "one shape"],
)
def test_a_headlines_readers_are_no_part_of_the_spam_that_outnumbers_them(flow, text, link):
    label_host(flow, "spam")
    flow.run([Post("1", f"h{n}", f"{text} {link.format(n)}") for n in range(15)], close=True)
    before = {id: (each.label, each.score) for id, each in flow.verdicts().items()}
    flow.run(copies(text), close=True)
    campaign = spam_campaign(flow)
    assert flow.spammers() == flow.members(campaign) == users_of(copies())
    assert (campaign.accounts, campaign.posts, campaign.links) == (100, 100, ["https://lucky.test/win"])
    label_campaign(flow.view, campaign.id, "spam")
    assert {id: (each.label, each.score) for id, each in flow.verdicts().items() if id in before} == before


def generated_copies():
    return [Post("1", f"x{n}", f"{NEWS} https://k{n}q7z.test/") for n in range(60)]


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("link", [STORY, ""], ids=["one link", "no link"])
def test_even_a_few_readers_are_spared_if_only_its_link_makes_the_copy_spam(flow, count, link):
    label_host(flow, "spam")
    flow.run([*craze("h", count, f"{HEADLINE} {link}"), *copies(HEADLINE)], close=True)
    assert flow.spammers() == flow.members(spam_campaign(flow)) == users_of(copies())


@pytest.mark.parametrize("count", [2, 15])
def test_readers_are_no_part_of_copies_that_link_to_generated_sites(flow, count):
    flow.run([*craze("h", count, f"{NEWS} {STORY}"), *generated_copies()], close=True)
    assert flow.spammers() == flow.members(spam_campaign(flow)) == users_of(generated_copies())


def test_a_wave_does_not_shed_the_accounts_that_share_one_of_its_generated_sites(flow):
    posts = [*craze("s", 3, f"{NEWS} https://k0q7z.test/"), *generated_copies()]
    flow.run(posts, close=True)
    assert flow.spammers() == users_of(posts)


def test_a_few_accounts_with_another_link_stay_in_a_wave_whose_words_give_it_away(flow):
    label_host(flow, "spam")
    posts = [Post("1", f"w{n}", f"@v{n} {SCAM} https://{'lucky' if n > 1 else 'other'}.test/") for n in range(40)]
    flow.run(posts, close=True)
    assert flow.members(spam_campaign(flow)) == users_of(posts)


@pytest.mark.parametrize("seed", range(3))
def test_they_are_set_apart_in_any_order_and_in_small_batches(flow, seed):
    posts = [*craze("h", 15, f"{NEWS} {STORY}"), *copies()]
    random.Random(seed).shuffle(posts)
    for at in range(0, len(posts), 9):
        flow.send(posts[at : at + 9], close=True)
    flow.run_in_batches(1 + 4 * seed)
    label_host(flow, "spam")
    flow.run()
    assert flow.spammers() == users_of(copies())
    assert [(each.label, each.accounts) for each in flow.campaigns()] == [("spam", 100), ("normal", 15)]


def test_they_stay_apart_under_a_label_whatever_becomes_of_the_evidence(flow):
    label_host(flow, "spam")
    flow.run([*craze("h", 15, f"{NEWS} {STORY}"), *copies()], close=True)
    label_campaign(flow.view, spam_campaign(flow).id, "spam")
    label_host(flow, "clear")
    flow.run(craze("h", 1, f"{NEWS} {STORY}", start=15), close=True)
    assert flow.spammers() == users_of(copies())


def test_they_stay_apart_when_their_posts_are_deleted_or_expire(flow, later):
    label_host(flow, "spam")
    readers = craze("h", 15, f"{NEWS} {STORY}")
    flow.run([*readers, *copies()], live=True)
    flow.run([Delete(post.user, post.id) for post in readers[:12]], live=True)
    assert flow.members(spam_campaign(flow)) == users_of(copies())
    later(8)
    sweep(flow, 0)
    assert flow.members(spam_campaign(flow)) == users_of(copies())


def test_a_spammer_does_not_get_out_by_posting_the_honest_link_too(flow):
    label_host(flow, "spam")
    flow.run([*craze("h", 15, f"{NEWS} {STORY}"), *copies(), Post("2", "x0", f"{NEWS} {STORY}")], close=True)
    assert flow.members(spam_campaign(flow)) == users_of(copies())


@pytest.mark.parametrize("link", ["https://lure{}.test/", "https://bit.ly/{}", "https://t.me/room{}"])
def test_a_wave_that_rotates_its_links_is_caught_whole(flow, link):
    author = Author(created=START - 3600)
    texts = [f"@v{n} {QUIET_LURE} {link.format(n % 12)}" for n in range(72)]
    posts = [Post("1", f"w{n}", text, START + n, author=author) for n, text in enumerate(texts)]
    flow.run(posts, close=True)
    assert flow.spammers() == flow.members(spam_campaign(flow)) == users_of(posts)


def test_a_wave_does_not_shed_the_accounts_that_hide_its_link_behind_a_shortener(flow):
    label_host(flow, "spam")
    hidden = craze("s", 15, f"{NEWS} https://bit.ly/win")
    flow.run([*hidden, *copies()], close=True)
    assert flow.spammers() == users_of([*hidden, *copies()])


def test_a_wave_is_caught_whole_when_only_most_of_its_sites_are_known_as_spam(flow):
    for n in range(9):
        label_host(flow, "spam", f"lure{n}.test")
    posts = [Post("1", f"w{n}", f"{QUIET_LURE} https://lure{n % 12}.test/") for n in range(72)]
    flow.run(posts, close=True)
    assert flow.members(spam_campaign(flow)) == users_of(posts)


def test_a_stranger_to_a_spam_site_is_not_weighed_or_labelled_with_it(flow):
    words = "win cash bonus jackpot free casino prize claim deposit instant payout earn money crypto giveaway".split()
    pitches = (" ".join(random.Random(n).sample(words, 5)) for n in range(40))
    spam = [Post("1", f"x{n}", f"{pitch} https://pages.test/{n}") for n, pitch in enumerate(pitches)]
    stranger = Post("1", "ann", f"{HEADLINE} https://pages.test/bridge")
    flow.run([*spam, stranger], close=True)
    campaign = spam_campaign(flow)
    assert "site" in campaign.alike
    assert flow.spammers() == users_of(spam)
    label_campaign(flow.view, campaign.id, "spam")
    assert flow.spammers() == users_of(spam)
