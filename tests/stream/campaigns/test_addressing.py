"""Spam goes to strangers, however a service says whom a post is for. People name their friends, and themselves."""

import pytest
from msgspec.structs import replace

from tests.waves import QUIET_LURE, START, users_of, wave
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
    posts = only_mentions(4, DAY)
    flow.run(posts, live=True)
    assert flow.spammers() == users_of(posts)
    assert "post little but several names" in reasons(flow)


@pytest.mark.parametrize(("posts_each", "age"), [(1, DAY), (4, 400 * DAY)], ids=["once", "old accounts"])
def test_people_who_tag_their_friends_are_not(flow, posts_each, age):
    flow.run(only_mentions(posts_each, age), live=True)
    assert flow.spammers() == set()


@pytest.mark.parametrize(("addressee", "is_spam"), [("did:plc:v{}", True), ("did:plc:star", False)])
def test_a_reply_is_addressed_without_a_mention(flow, addressee, is_spam):
    text = f"{QUIET_LURE} https://lure.test/"
    flow.run([Post("1", f"did:plc:u{n}", text, addressee=addressee.format(n)) for n in range(12)], live=True)
    assert (ADDRESSED in reasons(flow), len(flow.spammers())) == (is_spam, 12 * is_spam)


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
