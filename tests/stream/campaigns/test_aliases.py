"""An id that was shown goes on working while its accounts are in a campaign."""

from tests.stream.campaigns.test_erasing import sweep
from tests.waves import users_of, wave
from thresher.operations.forget import forget
from thresher.operations.labels import Subject, label, label_campaign
from thresher.records.public import Delete, Post
from thresher.view.campaigns import campaign_named

AIRDROP = "Claim your free #MegaCoin airdrop now, connect your wallet and win 5000 USDT"
PHOTO = "is this really your photo on this page"


def ids_of(campaign):
    return [campaign.id, *campaign.aliases]


def test_every_id_outlives_the_deletion_of_a_campaigns_posts(flow):
    posts = [Post("1", f"u{n}", AIRDROP, links=[f"https://drop.test/{n}"]) for n in range(12)]
    flow.run(posts, live=True)
    (before,) = flow.campaigns()
    flow.run([Delete(post.user, post.id) for post in posts], live=True)
    (after,) = flow.campaigns()
    assert {campaign_named(flow.view, id).id for id in ids_of(before)} == {after.id}
    label_campaign(flow.view, campaign_named(flow.view, before.id).id, "spam")
    assert flow.spammers() == users_of(posts)


def test_the_id_of_a_site_that_was_cleared_names_the_campaign_that_its_accounts_join_later(flow):
    label(flow.view, [(Subject("host", "paper.test"), "spam")])
    flow.run([Post("1", f"u{n}", f"w{n} https://paper.test/{n}") for n in range(8)], close=True)
    (before,) = flow.campaigns()
    label(flow.view, [(Subject("host", "paper.test"), "normal")])
    flow.run()
    assert flow.campaigns() == []
    flow.run([Post("2", f"u{n}", f"the bridge is open again at last https://paper.test/b{n}") for n in range(8)])
    assert [campaign_named(flow.view, before.id)] == flow.campaigns()


def test_an_id_outlives_the_expiry_of_the_accounts_that_began_the_campaign(flow, later):
    flow.run(wave("a", 6, site="a.test"), live=True)
    (first,) = flow.campaigns()
    later(20)
    flow.run([*wave("b", 6, site="b.test"), *wave("c", 6, PHOTO, site="b.test")], live=True)
    later(35)
    sweep(flow, 0)
    flow.run(wave("d", 6, PHOTO, site="b.test"), live=True)
    later(55)
    sweep(flow, 0)
    (last,) = flow.campaigns()
    assert (last.accounts, last.id != first.id) == (6, True)
    assert set(ids_of(first)) <= set(last.aliases)


def test_an_id_outlives_a_group_whose_accounts_are_forgotten_one_by_one(flow):
    flow.run([*wave("a", 5, site="a.test"), *wave("b", 6, site="b.test")], close=True)
    (before,) = flow.campaigns()
    for n in range(5):
        forget(flow.view, Subject("user", f"a{n}"))
        assert set(ids_of(flow.campaigns()[0])) == set(ids_of(before))
