"""Which posts make a campaign, how it is judged, and what that does to its accounts."""

import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from benchmarks.campaign_waves import TUNING, posts_of
from tests.posting import person
from tests.stream.counting import crash
from tests.waves import HEADLINE, QUIET_LURE, START, Flow, craze, users_of, wave
from thresher.analysis.held import held_posts
from thresher.errors import BadCall
from thresher.log import open_log
from thresher.operations.labels import Subject, identify, label, label_campaign
from thresher.records.posts import as_edit
from thresher.records.public import Author, Delete, Post
from thresher.settings import Settings
from thresher.state import groups
from thresher.stream.policy import adopt
from thresher.stream.runtime.runner import Runner
from thresher.text.durations import DAY
from thresher.view import View
from thresher.view.campaigns import campaign_named

PITCH = "win cash bonus jackpot free casino prize claim deposit instant payout earn money crypto giveaway".split()


def pitch(seed):
    return " ".join(random.Random(seed).sample(PITCH, 5))


def test_a_wave_is_spam_from_its_fifth_account_on_and_so_are_the_first_four(flow):
    posts = wave("w", 7)
    flow.run(posts[:4], live=True)
    assert (flow.campaigns(), flow.spammers()) == ([], set())
    flow.run(posts[4:5], live=True)
    assert flow.spammers() == users_of(posts[:5])
    flow.run(posts[5:], live=True)

    (campaign,) = flow.campaigns()
    assert (campaign.label, campaign.accounts, campaign.posts, campaign.alike[0]) == ("spam", 7, 7, "text")
    assert (campaign.first, campaign.last) == ("2023-11-14T22:13:20Z", "2023-11-14T22:13:26Z")
    assert QUIET_LURE in campaign.example
    assert "7 of 7 sampled accounts were under 30 days old" in campaign.reasons
    verdict = flow.verdicts()["w6"]
    assert (verdict.label, verdict.evidence, verdict.campaigns) == ("spam", 1, [campaign.id])
    assert f"spam campaign {campaign.id}" in verdict.reasons[0]


def test_a_shared_headline_is_a_campaign_and_no_spam_even_without_times(flow):
    flow.run(craze("c", 30), close=True)
    (campaign,) = flow.campaigns()
    assert (campaign.label, campaign.accounts, campaign.first) == ("normal", 30, None)
    assert flow.spammers() == set()
    assert flow.verdicts()["c0"].campaigns == [campaign.id]


@pytest.mark.parametrize(
    "posts",
    [
        [Post(str(n), "ann", HEADLINE) for n in range(20)],
        craze("c", 9, repost_of="1"),
        craze("c", 9, f"RT @news: {HEADLINE}"),
        craze("c", 9, "good morning everyone"),
        [Post("1", f"u{n}", f"reading https://paper.test/{n}") for n in range(9)],
    ],
    ids=["one account", "reposts", "quoted reposts", "a greeting", "one ordinary site"],
)
def test_what_is_alike_for_a_plain_reason_is_no_campaign(flow, posts):
    flow.run(posts)
    assert flow.campaigns() == []


@pytest.mark.parametrize(
    ("likeness", "text", "links"),
    [
        ("link", "{pitch}", ["https://t.me/room?utm_source={n}"]),
        ("site", "https://t.co/{n} {pitch}", ["https://s{n}.casino.test/{n}"]),
        ("shape", "@v{n} {pitch} #spin https://t.co/{n}", []),
        ("shape", "{pitch} 🎰 #spin #day{n}", []),
    ],
)
def test_posts_with_different_texts_can_be_alike(flow, likeness, text, links):
    texts = [text.format(n=n, pitch=f"{pitch(n)} w{n}") for n in range(12)]
    flow.run([Post("1", f"u{n}", texts[n], links=[link.format(n=n) for link in links]) for n in range(12)])
    (campaign,) = flow.campaigns()
    assert (campaign.label, campaign.accounts, campaign.alike) == ("spam", 12, [likeness])


def test_look_alike_letters_hide_nothing_and_count_against_a_campaign(flow):
    disguises = [HEADLINE.replace("o", "\u043e", n).replace("ri", "r\u200bi", n % 3) for n in range(1, 9)]
    flow.run([Post("1", f"u{n}", text) for n, text in enumerate(disguises)])
    (campaign,) = flow.campaigns()
    assert campaign.accounts == 8
    assert any("look-alike" in reason for reason in campaign.reasons)


def test_a_mild_text_that_rides_on_trending_hashtags_is_spam_and_under_its_own_it_is_not(flow):
    def posts(name, text, hashtags):
        return [
            Post(f"{name}{n}", f"{name}{n}", f"{text} https://t.co/{name}{n} {tag}") for n, tag in enumerate(hashtags)
        ]

    riders = posts("r", "Watch the whole match live on this stream", ["#oscars", "#storm", "#friday", "#vote"] * 5)
    flow.run(riders + posts("f", "You can watch our final live tonight right here", ["#OurFinal"] * 20), close=True)
    assert flow.spammers() == users_of(riders)


def test_waves_that_turn_out_to_be_one_are_joined_and_both_ids_still_name_it(flow):
    other = "is this really your photo on this page"
    flow.run([*wave("a", 6, site="a.test"), *wave("b", 6, other, site="b.test")])
    ids = [campaign.id for campaign in flow.campaigns()]
    assert len(ids) == 2
    flow.run(wave("c", 4, other, site="a.test"))
    (campaign,) = flow.campaigns()
    assert campaign.accounts == 16
    assert [campaign_named(flow.view, id) for id in ids] == [campaign] * 2
    assert {tuple(verdict.campaigns) for verdict in flow.verdicts().values()} == {(campaign.id,)}


def test_spam_that_copies_a_headline_does_not_take_its_readers_with_it(flow):
    spam = wave("w", 10, f"{HEADLINE} {pitch(0)} {pitch(1)} {pitch(2)}")
    flow.run([*craze("c", 100), *spam], close=True)
    assert flow.spammers() == users_of(spam)


@pytest.mark.parametrize("live", [True, False])
def test_an_account_that_posts_only_a_normal_campaigns_text_is_not_spam_until_it_posts_more(flow, live):
    appeal = "URGENT: evacuation order for Pine Ridge. Leave now. Free shelters are listed at https://county.test/evac"
    follows_many = Author(created=START - 2 * DAY, followers=3, following=5000, posts=1)
    flow.run([Post("1", "ann", appeal, START, author=follows_many)], live=live, close=not live)
    assert flow.spammers() == {"ann"}

    flow.run(craze("c", 30, appeal), live=live, close=not live)
    assert flow.spammers() == set()
    assert "it has posted only what a normal campaign posts" in flow.verdicts()["ann"].reasons

    flow.run([Post("2", "ann", pitch(0), START + 60, author=follows_many)], live=live, close=not live)
    assert flow.spammers() == {"ann"}


def test_an_account_with_nothing_but_a_spam_campaigns_text_is_spam_however_harmless_its_words(flow):
    (appeal,) = (kind for kind in TUNING if kind.name == "cloned charity appeal in replies")
    posts = posts_of(appeal._replace(accounts=20), START, 30, with_author=True)
    chatty = [replace(posts[0], user="ann"), *person("ann", 80)]
    flow.run([*posts, *chatty], close=True)
    assert "ann" in flow.members(flow.campaigns()[0])
    assert flow.spammers() == users_of(posts)


@pytest.mark.parametrize(
    ("text", "is_spam"),
    [
        ("Just setting up my Mastodon. Hello world, this is my first toot", False),
        ("Hallo zusammen, ich bin #neuhier und schaue mich erst mal um", False),
        ("Hello world, this is my first toot, more at https://lure.test/", True),
        ("I am new here and so lonely, my hot pics are in my bio", True),
    ],
)
def test_it_is_no_sign_that_the_accounts_of_a_newcomers_greeting_are_new(flow, text, is_spam):
    flow.run(craze("n", 30, text, time=START, author=Author(created=START - 3600)), close=True)
    assert len(flow.spammers()) == 30 * is_spam


@pytest.mark.parametrize("text", ["w{} scam https://lure.test/", "My mum nearly fell for lure.test, it is a scam"])
def test_people_who_warn_of_a_spam_host_are_no_spam_campaign(flow, text):
    label(flow.view, [(Subject("host", "lure.test"), "spam")])
    flow.run([Post("1", f"u{n}", text.format(n)) for n in range(7)], close=True)
    assert flow.campaigns()
    assert "spam" not in {campaign.label for campaign in flow.campaigns()}


def test_a_lure_of_little_but_stop_words_is_a_campaign(flow):
    flow.run([Post("1", f"u{n}", f"omg is this you in this photo? https://t.co/{n}") for n in range(6)], close=True)
    assert [campaign.alike for campaign in flow.campaigns()] == [["text"]]


def test_an_account_that_only_its_campaign_condemns_is_not_said_to_behave_like_spam(flow):
    label(flow.view, [(Subject("host", "lure.test"), "spam")])
    flow.run(craze("w", 12, f"{HEADLINE} https://lure.test/"), close=True)
    assert flow.verdicts()["w0"].reasons[-1] == "taken alone, its posts look harmless"


def test_a_person_who_warns_of_a_link_is_spared(flow):
    spam = craze("w", 20, f"{pitch(0)} {pitch(1)} https://lure.test/")
    flow.run([*spam, *person("ann", 15), Post("x", "ann", "ugh don't open https://lure.test/")], close=True)
    assert "ann" in flow.members(flow.campaigns()[0])
    assert flow.spammers() == users_of(spam)


@pytest.mark.parametrize(
    ("ending", "is_spam"),
    [("", True), (" https://t.co/x{}", False), (" at {} degrees", False)],
    ids=["copied", "shared", "filled in"],
)
def test_filling_timelines_from_one_stock_of_texts_counts_against_a_campaign(flow, ending, is_spam):
    texts = [HEADLINE, "my sister finally came home after two years abroad", "rain again and the bus was late as usual"]
    flow.run([Post(str(n), f"u{u}", text + ending.format(n)) for n, text in enumerate(texts) for u in range(30)])
    assert any(campaign.label == "spam" for campaign in flow.campaigns()) == is_spam
    assert ["other campaigns too" in " ".join(each.reasons) for each in flow.campaigns()] == [is_spam] * 3


@pytest.mark.parametrize(
    ("earlier", "fields", "live", "found"),
    [
        (19, {}, False, 1),
        (20, {}, True, 1),
        (20, {}, False, 0),
        (20, {"time": 9}, False, 0),
        (20, {"time": 9}, True, 1),
    ],
)
def test_past_its_first_posts_an_account_is_compared_only_as_it_posts(flow, earlier, fields, live, found):
    timelines = [Post(str(n), f"c{user}", "hello") for n in range(earlier) for user in range(5)]
    flow.run([*timelines, *craze("c", 5, **fields)], live=live)
    assert len(flow.campaigns()) == found


def test_an_unlisted_post_counts_and_is_not_shown(flow):
    flow.run(craze("c", 6, unlisted=True))
    (campaign,) = flow.campaigns()
    assert (campaign.accounts, campaign.example) == (6, "")


def test_a_label_on_a_campaign_holds_now_and_later_and_an_accounts_own_outranks_it(flow):
    flow.run(craze("c", 6), close=True)
    (campaign,) = flow.campaigns()
    label(flow.view, [(Subject("user", "c0"), "normal")])
    label_campaign(flow.view, campaign.id, "spam", note="astroturf")
    flow.run(craze("c", 1, start=6), live=True)
    assert flow.spammers() == {f"c{n}" for n in range(1, 7)}
    reason = f"one of the accounts of campaign {campaign.id}, which is labelled spam by a person: astroturf"
    assert (flow.verdicts()["c6"].stage, flow.verdicts()["c6"].reasons) == ("manual", [reason])
    assert [(each.label, each.score, each.manual) for each in flow.campaigns()] == [("spam", 1, True)]

    label_campaign(flow.view, campaign.id, "clear")
    assert flow.spammers() == set()
    assert [(each.label, each.manual) for each in flow.campaigns()] == [("normal", False)]


def test_a_label_of_normal_clears_the_accounts_of_a_spam_campaign(flow):
    flow.run(wave("w", 6))
    label_campaign(flow.view, flow.campaigns()[0].id, "normal")
    flow.run(wave("w", 2, start=6))
    assert [verdict.label for verdict in flow.verdicts().values()] == ["normal"] * 8


def test_clearing_a_campaign_does_not_clear_the_spammers_who_join_it(flow):
    scam = "Official ETH giveaway is live, connect your wallet and claim now https://eth.test/"
    flow.run([*craze("c", 6), *wave("w", 6), *(Post(str(n), "ann", scam) for n in range(6))], close=True)
    petition = next(campaign for campaign in flow.campaigns() if campaign.label == "normal")
    label_campaign(flow.view, petition.id, "normal")
    spammers = flow.spammers()
    assert {"ann", "w0"} <= spammers
    flow.run([Post("x", user, HEADLINE) for user in ("ann", "w0", "bo")], close=True)
    assert flow.spammers() == spammers
    assert flow.verdicts()["bo"].stage == "manual"


def test_a_label_of_spam_outranks_a_later_one_of_normal_on_another_campaign(flow):
    other = "my sister finally came home after two years abroad https://t.co/x"
    flow.run([*craze("c", 6), *craze("d", 6, other), Post("1", "ann", HEADLINE), Post("2", "ann", other)])
    for campaign, given in zip(flow.campaigns(), ("spam", "normal"), strict=True):
        label_campaign(flow.view, campaign.id, given)
    assert "ann" in flow.spammers()


def test_a_label_is_withdrawn_from_all_of_a_campaign_whose_posts_were_deleted(flow):
    posts = craze("w", 8, f"{pitch(0)} {pitch(1)} https://lure.test/")
    flow.run([*posts, *person("ann", 6), Post("x", "ann", "ugh don't open https://lure.test/")], live=True)
    (campaign,) = flow.campaigns()
    label_campaign(flow.view, campaign.id, "spam")
    flow.run([Delete(post.user, post.id) for post in posts], live=True)
    assert [each.id for each in flow.campaigns()] == [campaign.id]
    label_campaign(flow.view, campaign.id, "clear")
    assert "manual" not in {verdict.stage for verdict in flow.verdicts().values()}


def test_a_campaign_is_never_taken_for_a_user(flow):
    flow.run(craze("c", 6))
    (campaign,) = flow.campaigns()
    for name in (campaign.id, f"campaign:{campaign.id}"):
        with pytest.raises(BadCall, match="is a campaign"):
            identify(flow.view, name)


def test_spam_that_is_edited_into_small_talk_is_caught(flow):
    posts = [Post(f"p{n}", f"u{n}", f"good morning w{n}") for n in range(6)]
    flow.run(posts, live=True)
    scam = f"{pitch(0)} {pitch(1)} https://lure.test/"
    edits = [as_edit(replace(post, text=scam)) for post in posts]
    flow.run(edits[:1], live=True)
    assert flow.spammers() == {"u0"}
    flow.run(edits, live=True)
    assert [(campaign.label, campaign.accounts, campaign.posts) for campaign in flow.campaigns()] == [("spam", 6, 6)]
    assert {(verdict.label, verdict.evidence) for verdict in flow.verdicts().values()} == {("spam", 1)}
    held = held_posts(flow.log, lambda posts: [post.text for post in posts])
    assert held.posts["u0"] == {"p0": scam}


def test_a_link_to_a_spam_host_that_is_edited_in_under_the_same_words_counts(flow):
    label(flow.view, [(Subject("host", "lure.test"), "spam")])
    post = Post("1", "ann", "more on this here", links=["https://paper.test/"])
    flow.run([post], live=True)
    flow.run([as_edit(replace(post, links=["https://lure.test/"]))], live=True)
    assert "lure.test" in flow.verdicts()["ann"].reasons[0]


def test_a_full_group_hands_its_label_on(flow, monkeypatch):
    monkeypatch.setattr(groups, "MOST_POSTS", 8)
    flow.run(craze("c", 6))
    label_campaign(flow.view, flow.campaigns()[0].id, "spam")
    flow.run(craze("c", 12, start=6))
    assert [campaign.accounts for campaign in flow.campaigns()] == [8, 8, 2]
    assert len(flow.spammers()) == 18


def test_a_new_prior_judges_campaigns_again(flow, settings):
    flow.run(wave("w", 6))
    adopt(flow.log, replace(settings, spam_prior=1e-6), "user")
    flow.run()
    assert ([campaign.label for campaign in flow.campaigns()], flow.spammers()) == (["normal"], set())


def mixture():
    posts = [*wave("w", 40), *craze("c", 40), *wave("v", 9, pitch(3) * 2, "b.test"), *wave("x", 4, HEADLINE)]
    posts += [post for user in ("w1", "w2", "c1", "ann") for post in person(user, 7)]
    random.Random(0).shuffle(posts)
    return posts


def outcome(flow):
    campaigns = [(each.label, each.score, each.posts, sorted(flow.members(each))) for each in flow.campaigns()]
    return sorted(campaigns), {id: (each.label, each.score) for id, each in flow.verdicts().items()}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    settings = Settings(data=tmp_path_factory.mktemp("undisturbed"))
    with open_log(settings) as log, closing(View(log, settings)) as view:
        flow = Flow(view)
        flow.run(mixture(), close=True)
        assert {campaign.label for campaign in flow.campaigns()} >= {"spam", "normal"}
        return outcome(flow)


def send_in_pieces(flow):
    posts = mixture()
    for at in range(0, len(posts), 7):
        flow.send(posts[at : at + 7])
        yield
    flow.send(posts, close=True)  # these are repeats
    yield


@pytest.mark.usefixtures("both_logs")
def test_the_outcome_is_the_same_on_both_logs_and_in_small_batches(flow, undisturbed):
    list(send_in_pieces(flow))
    flow.run_in_batches(5)
    assert outcome(flow) == undisturbed


@pytest.mark.parametrize("seed", range(2))
def test_the_outcome_is_the_same_after_crashes(flow, settings, undisturbed, seed):
    chance = random.Random(seed)

    def crash_or_checkpoint(runner):
        if chance.random() < 0.2:
            runner.checkpoint()
        if chance.random() < 0.7:
            return runner
        crash(runner)
        return Runner(flow.log, settings, runner.job, chance.choice([1, 4]))

    for _ in send_in_pieces(flow):
        flow.run_in_batches(2, crash_or_checkpoint)
    assert outcome(flow) == undisturbed


def test_a_link_card_counts_as_the_link_of_a_short_post(flow):
    cards = [Post(str(n), f"c{n}", "Claim yours now", links=[f"https://bit.ly/{n}"]) for n in range(6)]
    bare = [Post(str(n), f"b{n}", "Good morning everyone") for n in range(6)]
    flow.run(cards + bare, close=True)
    (campaign,) = flow.campaigns()
    assert (campaign.accounts, campaign.alike, campaign.example) == (6, ["text"], "Claim yours now")
