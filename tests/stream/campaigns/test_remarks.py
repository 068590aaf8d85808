"""What a few readers say of a harmless link is judged with the link."""

import random

import pytest

from tests.waves import HEADLINE, craze, users_of
from thresher.records.public import Post

STORY = "https://paper.test/story"


def remarks():
    return [Post("1", f"r{n}", f"@friend{n} have you seen this {STORY}") for n in range(12)]


def test_by_themselves_the_remarks_are_spam(flow):
    flow.run(remarks())
    assert flow.spammers() == users_of(remarks())


def test_they_are_released_once_most_post_the_link_in_harmless_words(flow):
    flow.run(remarks())
    flow.run(craze("c", 60, f"{HEADLINE} {STORY}"))
    assert flow.spammers() == set()
    assert "spam" not in {campaign.label for campaign in flow.campaigns()}


@pytest.mark.parametrize("seed", range(3))
def test_the_order_makes_no_difference(flow, seed):
    posts = [*remarks(), *craze("c", 60, f"{HEADLINE} {STORY}")]
    for post in random.Random(seed).sample(posts, len(posts)):
        flow.send([post])
    flow.run_in_batches(3)
    assert flow.spammers() == set()


def test_plain_spam_gains_nothing_by_carrying_a_popular_link(flow):
    spam = craze("x", 12, f"Claim your free prize now, win cash on WhatsApp +44 7700 900123 {STORY}")
    flow.run([*craze("c", 60, f"{HEADLINE} {STORY}"), *spam])
    assert flow.spammers() == users_of(spam)


def test_nor_does_quiet_spam_that_puts_a_popular_link_before_its_own(flow):
    spam = [Post("1", post.user, f"{post.text} https://lure.test/") for post in remarks()]
    flow.run([*craze("c", 60, f"{HEADLINE} {STORY}"), *spam])
    assert flow.spammers() == users_of(spam)
