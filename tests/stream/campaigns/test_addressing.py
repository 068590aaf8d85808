"""Spam goes to strangers, however a service says whom a post is for. People name their friends, and themselves."""

import pytest
from msgspec.structs import replace

from tests.waves import QUIET_LURE, START, users_of, wave
from tests.web_server import words
from thresher.records.public import Author, Post
from thresher.text.durations import DAY

ADDRESSED = "each address it to someone else"


def reasons(flow):
    return " ".join(reason for campaign in flow.campaigns() for reason in campaign.reasons)


def only_mentions(posts_each, age):
    author = Author(created=START - age)
    return [
        Post(f"{user}-{n}", f"u{user}", " ".join(f"@v{user}x{n}x{each}" for each in range(5)), START, author=author)
        for user in range(12)
        for n in range(posts_each)
    ]


def test_new_accounts_that_post_nothing_but_mentions_are_spam(flow):
    posts = only_mentions(6, DAY)
    tagging = Post("1", "ann", "@mum @dad @sis @bro hello", START, author=Author(created=START - DAY))
    flow.run([*posts, tagging], live=True)
    assert flow.spammers() == users_of(posts)
    assert "post little but several names" in reasons(flow)


@pytest.mark.parametrize(("posts_each", "age"), [(3, DAY), (6, 400 * DAY)], ids=["now and then", "old accounts"])
def test_people_who_tag_their_friends_are_not(flow, posts_each, age):
    flow.run(only_mentions(posts_each, age), live=True)
    assert flow.spammers() == set()


@pytest.mark.parametrize(("addressee", "is_spam"), [("did:plc:v{}", True), ("did:plc:star", False)])
def test_a_reply_is_addressed_without_a_mention(flow, addressee, is_spam):
    text = f"{QUIET_LURE} https://lure.test/"
    flow.run([Post("1", f"did:plc:u{n}", text, addressee=addressee.format(n)) for n in range(12)], live=True)
    assert (ADDRESSED in reasons(flow), len(flow.spammers())) == (is_spam, 12 * is_spam)


def test_people_who_cite_one_source_in_their_replies_are_not_spam(flow):
    texts = [f"{words(n, 5)} https://facts.test/bridge" for n in range(20)]
    flow.run([Post("1", f"did:plc:u{n}", text, addressee=f"did:plc:v{n}") for n, text in enumerate(texts)], live=True)
    assert (flow.spammers(), ADDRESSED in reasons(flow)) == (set(), False)


def test_people_who_say_where_they_have_moved_address_nobody(flow):
    text = "This server is closing, so I have moved. Find me at https://new.test/@name{0} @name{0}@new.test"
    flow.run([Post("1", f"name{n}@old.test", text.format(n)) for n in range(12)], live=True)
    assert (len(flow.campaigns()), flow.spammers()) == (1, set())
    assert ADDRESSED not in reasons(flow)


@pytest.mark.parametrize(
    ("user", "text"), [("{}", "{} RT @news"), ("{}@m.test", "RT @news {}"), ("did:plc:{}", "RT @news {}")]
)
def test_a_wave_does_not_hide_by_posing_as_reposts(flow, user, text):
    posts = [replace(post, user=user.format(post.user), text=text.format(post.text)) for post in wave("w", 12)]
    flow.run(posts, live=True)
    assert [flow.members(campaign) for campaign in flow.campaigns()] == [users_of(posts)]
