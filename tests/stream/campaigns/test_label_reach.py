"""A label on a campaign reaches those who post what it posts, and not whoever comes to brush against it."""

import pytest

from tests.waves import HEADLINE, craze, users_of
from thresher.operations.labels import Subject, label, label_campaign
from thresher.records.control import Forget
from thresher.records.public import Post

SCAM = "Your wallet has been selected! Claim your free 500 USDT airdrop now before it expires"
ADVERT = "Lovely handmade candles for the long winter evenings, see the range here"


def labelled(flow):
    return {id for id, verdict in flow.verdicts().items() if verdict.stage == "manual"}


def test_strangers_who_later_use_its_hashtag_or_its_site_are_not_labelled(flow):
    scam = f"{SCAM} https://daily.test/wp-content/go #WorldCup"
    flow.run(craze("w", 10, scam), live=True)
    (campaign,) = flow.campaigns()
    assert {"shape", "site"} <= set(campaign.alike)
    label_campaign(flow.view, campaign.id, "spam")
    fan = Post("1", "fan", "Photos from the fan zone this afternoon https://photos.test/a #WorldCup")
    reader = Post("2", "reader", "Good report of last night's match https://daily.test/sport/9")
    flow.run([fan, reader, *craze("w", 1, scam, start=10)], live=True, close=True)
    assert labelled(flow) == flow.spammers() == {f"w{n}" for n in range(11)}


def test_a_campaign_that_is_only_a_site_takes_those_who_link_there_later(flow):
    words = "bonus jackpot casino payout crypto giveaway airdrop prize".split()
    posts = [Post(word, word, f"claim free {word} now https://lure.test/{word}") for word in words]
    flow.run(posts[:-1], live=True)
    (campaign,) = flow.campaigns()
    assert campaign.alike == ["site"]
    label_campaign(flow.view, campaign.id, "spam")
    flow.run(posts[-1:], live=True)
    assert labelled(flow) == set(words)


def test_a_few_of_its_accounts_do_not_carry_its_label_to_a_harmless_campaign(flow):
    sellers = craze("s", 8, f"{ADVERT} https://candles.test/shop")
    flow.run([*sellers, *craze("r", 20, f"{HEADLINE} https://news.test/bridge")], live=True)
    _, adverts = flow.campaigns()
    assert adverts.label == "normal"
    label_campaign(flow.view, adverts.id, "spam")
    flow.run([Post(f"again{n}", f"s{n}", f"{ADVERT} https://news.test/bridge") for n in range(3)], live=True)
    assert labelled(flow) == flow.spammers() == users_of(sellers)


def test_clearing_a_headline_does_not_clear_those_who_later_put_another_link_under_it(flow):
    label(flow.view, [(Subject("host", "evil.test"), "spam")])
    shared = f"{HEADLINE} https://news.test/bridge"
    flow.run(craze("r", 8, shared), live=True)
    label_campaign(flow.view, flow.campaigns()[0].id, "normal")
    copies = [Post("1", "zed", f"{SCAM} https://evil.test/a"), Post("2", "zed", f"{HEADLINE} https://evil.test/b")]
    flow.run([*copies, *craze("r", 1, shared, start=8), *craze("r", 1, start=9)], live=True)
    assert labelled(flow) == {f"r{n}" for n in range(10)}
    assert flow.spammers() == {"zed"}


def test_a_label_does_not_reach_a_harmless_campaign_through_a_further_text(flow):
    sellers = craze("s", 8, f"{ADVERT} https://candles.test/shop")
    flow.run([*sellers, *craze("r", 20, f"{HEADLINE} https://news.test/bridge")], live=True)
    label_campaign(flow.view, flow.campaigns()[1].id, "spam")
    further = "Our little workshop opens again on Saturday morning at nine"
    flow.run([Post(f"b{n}", f"s{n}", f"{further} https://candles.test/shop") for n in range(8)], live=True)
    flow.run([Post(f"c{n}", f"s{n}", f"{further} https://news.test/bridge") for n in range(3)], live=True)
    assert labelled(flow) == users_of(sellers)


@pytest.mark.parametrize("links", [["https://bit.ly/x"], ["", "https://other.test/"]])
def test_nor_does_clearing_reach_a_shortened_link_or_a_second_post(flow, links):
    flow.run(craze("r", 8, f"{HEADLINE} https://news.test/bridge"), live=True)
    label_campaign(flow.view, flow.campaigns()[0].id, "normal")
    flow.run([Post(str(n), "zed", f"{HEADLINE} {link}") for n, link in enumerate(links)], live=True)
    assert labelled(flow) == {f"r{n}" for n in range(8)}


@pytest.mark.parametrize("size", [1, 1000])
def test_a_link_that_was_seen_stays_cleared_when_its_first_sharer_is_forgotten(flow, size):
    elsewhere = f"{HEADLINE} https://other.test/bridge"
    flow.run([*craze("r", 8, f"{HEADLINE} https://news.test/bridge"), Post("1", "ann", elsewhere)], live=True)
    label_campaign(flow.view, flow.campaigns()[0].id, "normal")
    flow.send([Post("2", "late", elsewhere), Forget("ann")], live=True)
    flow.run_in_batches(size)
    assert "late" in labelled(flow)
