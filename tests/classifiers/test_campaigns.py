"""Whole groups, with the user model's scores given, so that only the signs and their sum are tested."""

import random
import string

import pytest

from thresher.classifiers.campaign_signs.shares import Sampled
from thresher.classifiers.campaigns import SAMPLE, judge_group
from thresher.state.groups import GroupedAccount, GroupMember, PostGroup
from thresher.text.durations import DAY
from thresher.text.likeness import HAS_LINK, HAS_MENTION

WORD_LISTS = [
    "green slow open tall late warm plain".split(),
    "table cloud street pencil mirror island bottle".split(),
    "runs keeps finds makes takes sleeps waits".split(),
    "morning stone music glass sugar paper salt".split(),
]


def fields(chance):
    return {
        "code": "".join(chance.choices(string.ascii_lowercase + string.digits, k=7)),
        "name": "".join(chance.choice("bdklmnrst") + chance.choice("aeiou") for _ in range(4)),
        "filler": " ".join(map(chance.choice, WORD_LISTS)),
        "hobby": chance.choice(WORD_LISTS[1]),
    }


def judged(likeness, template, of_text, of_account=None, age=0):
    chance = random.Random(0)
    sample = []
    for _ in range(SAMPLE):
        text = template.format(**fields(chance))
        link = next((word for word in text.split() if "://" in word), "")
        flags = HAS_LINK * bool(link) | HAS_MENTION * ("@" in text)
        account = GroupedAccount(log_ratio=of_text if of_account is None else of_account)
        sample.append(Sampled(account, GroupMember([0], 0, "1", text, link, 0, 0, age, flags, of_text)))
    return judge_group(PostGroup(likeness, 0), sample, spam_prior=0.1)


@pytest.mark.parametrize(
    ("likeness", "template", "of_text"),
    [
        ("shape", "#Fair {filler} https://{code}.test/", -2),
        ("shape", "#Fair {filler} {code} https://t.co/{code}", -1),
        ("text", "The banks tried to hide this interview https://{code}.test/", -2),
        ("text", "Our shop is closing https://outlet-{code}.test/", -2),
        ("text", "Pray for them, and send to bc1qaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa2a", 0),
        ("text", "@{name} my photos are here https://album.test/{name}", 0),
        ("text", "@{name} you have to see this https://album.test/ ", 0),
    ],
    ids=["filler, sites", "filler, codes", "random sites", "one stem", "wallet", "no share button", "no cause"],
)
def test_a_wave_with_harmless_words_is_spam_by_its_signs(likeness, template, of_text):
    assert judged(likeness, template, of_text).label == "spam"


@pytest.mark.parametrize(
    ("likeness", "template", "of_text"),
    [
        ("text", "Here is my portfolio https://{name}.test/ #PortfolioDay", 0.5),
        ("shape", "We built this today https://{code}.test/ #Hackathon", 0.5),
        ("shape", "#introduction Hello, new here and fond of {hobby} and {name} https://t.co/{code}", 0.5),
        ("text", "Send me anonymous messages https://box.test/{name}", 2),
        ("text", "Join the lobby with code {code} https://game.test/", 0.5),
        ("text", "@{name} please vote for the bill https://rivers.test/act #CleanRivers", -1),
        ("text", "So proud of you {code} #Debut", -1),
    ],
    ids=["own sites", "hosted sites", "a form", "share button", "labelled code", "appeal", "fans' padding"],
)
def test_a_craze_that_resembles_a_wave_is_normal(likeness, template, of_text):
    assert judged(likeness, template, of_text).label == "normal"


def test_old_accounts_speak_a_little_for_a_group_and_unknown_ages_do_not():
    unknown, middling, old = (judged("text", "Free until Friday", 1, age=days * DAY) for days in (0, 100, 1000))
    assert unknown.log_ratio == middling.log_ratio
    assert old.log_ratio == pytest.approx(unknown.log_ratio - 1, abs=0.1)


def test_a_spam_group_outweighs_the_harmless_words_of_its_own_posts():
    judgement = judged("text", "What a day at the fair https://{code}.test/", of_text=-3.5)
    assert judgement.weight - 3.5 >= judgement.log_ratio + 1


def test_the_harmless_words_of_filler_do_not_clear_it():
    harmless, neutral = (judged("shape", "#Fair {filler} {code} https://one.test/", of_text=each) for each in (-4, 0))
    assert (harmless.label, harmless.log_ratio) == ("spam", neutral.log_ratio)


def test_it_does_not_outweigh_the_clean_histories_of_its_accounts():
    judgement = judged("text", "Win a phone", of_text=3, of_account=-4)
    assert judgement.label == "spam"
    assert judgement.weight == round(judgement.log_ratio + 2)


def test_it_does_outweigh_the_scores_of_new_accounts():
    judgement = judged("text", "Win a phone", of_text=0, of_account=-4, age=DAY)
    assert judgement.label == "spam"
    assert judgement.weight > judgement.log_ratio + 4


@pytest.mark.parametrize("likeness", ["text", "link", "site", "shape"])
def test_a_labelled_group_that_has_lost_its_accounts_can_be_judged(likeness):
    assert judge_group(PostGroup(likeness, 0), [], spam_prior=0.1).label == "normal"


@pytest.mark.parametrize(
    ("words", "has_sign"),
    [
        ("WhatsApp passed 100 000 000 users", False),
        ("WhatsApp outage 2026-01-01 10:00", False),
        ("WhatsApp me on +44 7700 900123", True),
        ("WhatsApp 07700 900123", True),
        ("a 10 k\u03a9 resistor at 3 \u03bcamp", False),
        ("a fr\u0435e g\u03bfld coin", True),
    ],
)
def test_dates_amounts_and_units_are_no_phone_numbers_or_disguises(words, has_sign):
    reasons = judged("text", words + " https://news.test/", of_text=-2).reasons
    assert any("private chat" in reason or "look-alike" in reason for reason in reasons) == has_sign
