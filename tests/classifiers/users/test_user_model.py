import re
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from tests.posting import bot, labelled, person, weather_bot
from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path
from thresher.classifiers.users import UserModel
from thresher.classifiers.users.features import NAMES, behaviour
from thresher.classifiers.users.model import AUTOMATION, SPAM, part_of, with_part
from thresher.classifiers.users.reasons import UserExplainer
from thresher.classifiers.users.training.corpus import FORMS, count, fingerprint_keys, is_original
from thresher.classifiers.users.training.ensemble import Recipe, train
from thresher.classifiers.users.vocabulary import Pulls, UserVocabulary
from thresher.demo import posts as demo_posts
from thresher.errors import ThresherError
from thresher.records.public import Author, Follow, Post
from thresher.records.verdicts import TELLING_WORDS
from thresher.state.users.aggregate import Joined, profile_of, with_profile
from thresher.state.users.habits import HOST
from thresher.state.users.table import KEY_SHIFT
from thresher.text.terms import tokenise

DEFAULT = ModelFile.load(default_path("user"))
MODEL = UserModel(DEFAULT)
ENSEMBLE = ModelFile("user", *part_of(DEFAULT, AUTOMATION))  # laid out as `train users` has always written a file
SCAM = "Official giveaway is live, connect your wallet and claim a free bonus https://scam.example/a"


def aggregates(*timelines):
    return list(count([post for posts in timelines for post in posts], ()).aggregates.values())


def ratio_of(*texts, **fields):
    return MODEL.log_ratios(aggregates([Post(str(n), "ann", text, **fields) for n, text in enumerate(texts)]))[0]


def label_of(posts, *, final=True):
    return MODEL.thresholds.judge(MODEL.log_ratios(aggregates(posts))[0], 0.1, len(posts), final=final)[1]


def keys_of(*words):
    return (tokenise(words).hashes >> KEY_SHIFT).tolist()


def test_a_harmless_bot_is_normal_and_automated():
    timelines = weather_bot("Leeds", 40), bot("bo", 40), person("ann", 40)
    assert list(map(label_of, timelines)) == ["normal", "spam", "normal"]
    assert [automated > 0.9 for automated in MODEL.automated(aggregates(*timelines))] == [True, True, False]


def posts_of(*texts):
    return [Post(str(n), "ann", text) for n, text in enumerate(texts)]


def test_a_support_desk_is_normal_and_a_fake_one_is_spam():
    desk = posts_of(
        "Sorry to hear that! Please DM us your order number and we'll look into it.",
        "Thanks for reaching out. Please send us a DM with your account email so we can help.",
        "We apologise for the delay! DM us your details and our team will check.",
        "Hi there, please DM us your booking reference and we will assist you.",
    )
    fake = posts_of("@bo Sorry for the trouble, kindly DM our support team to validate your wallet https://a.example/x")
    assert (label_of(desk), label_of(fake)) == ("normal", "spam")


def test_a_fundraiser_with_a_link_is_not_spam():
    appeal = posts_of("Help us raise money for Sam's medical bills, please donate and share https://fund.example/sam")
    assert label_of(appeal) == "unsure"


def test_a_warning_that_quotes_a_scam_is_not_spam_and_its_terms_say_why():
    lure = "your account is locked, verify your password and card details to claim a refund"
    warning = posts_of(f"Beware of a phishing scam that says {lure}. Do not click https://police.example/a")
    assert (label_of(posts_of(f"{lure} https://bank.example/a")), label_of(warning)) == ("spam", "unsure")
    (explanation,) = MODEL.explain(aggregates(warning), ["normal"])
    assert explanation.terms["scam"] < 0


def test_the_words_of_a_warning_do_not_make_a_scam_look_like_chatter():
    assert ratio_of(f"{SCAM} Warning, beware: scam, phishing, fake, do not click") > -1.5


def test_ordinary_posts_between_its_scams_do_not_clear_an_account():
    ordinary = [post.text for post in person("ann", 5)]
    scams = [
        SCAM,
        "DM me to recover your stolen crypto, fast and guaranteed",
        "Join my free signals group and earn daily profit https://t.example/a",
        "You have won a gift card, click to claim https://gift.example/b",
        "Airdrop is open, claim your tokens now https://drop.example/c",
    ]
    assert (label_of(posts_of(*ordinary)), label_of(posts_of(*ordinary, *scams))) == ("normal", "spam")


def test_a_fan_who_repeats_a_greeting_is_not_spam():
    posts = [Post(str(n), "ann", "Happy birthday to our star, thank you so much 🎁 #JunDay", n + 1e9) for n in range(3)]
    assert label_of(posts) == "normal"


def test_an_account_that_says_it_is_a_bot_is_automated_and_no_more_spam_for_that():
    plain, declared = aggregates(person("ann", 9)) + aggregates(person("ann", 9, author=Author(bot=True)))
    assert MODEL.automated([declared]) == [1]
    assert MODEL.log_ratios([declared]) == MODEL.log_ratios([plain])


def test_a_habit_that_is_just_the_usual_one_is_no_reason():
    timeline = [post for post in demo_posts.posts(1.7e9) if post.user == demo_posts.WEATHER_BOT]
    timeline = [replace(post, author=Author(created=1.4e9)) for post in timeline]
    (explanation,) = MODEL.explain(aggregates(timeline), ["normal"])
    assert len(explanation.reasons) > 1
    assert not [reason for reason in explanation.reasons if reason.endswith(": 0.00 (median normal account: 0.00)")]


def test_a_reason_says_what_is_counted_and_what_it_is_compared_with_and_features_keep_their_names():
    post = Post("1", "ann", SCAM, author=Author(followers=2000, following=1500))
    (explanation,) = MODEL.explain(aggregates([post]), ["spam"])
    assert "posts with a link: 100% (median normal account: 0%)" in explanation.reasons
    assert any(
        re.fullmatch(r"accounts it follows: 1,500 \(median normal account: \d+\)", r) for r in explanation.reasons
    )
    assert explanation.features["accounts it follows"] == pytest.approx(1500, abs=0.01)


def test_a_pause_is_given_in_seconds():
    posts = [Post(str(n), "ann", "hello", time=1.7e9 + 600 * n) for n in range(3)]
    rows = behaviour(Joined.of(aggregates(posts)), None)
    pulls = np.array([[name == "log seconds between posts" for name in NAMES]], float)
    explainer = UserExplainer("spam", np.full(len(NAMES), np.nan, np.float32))
    profiles = list(map(profile_of, aggregates(posts)))
    (explanation,) = explainer.explain(
        ["spam"], profiles, rows, lambda shown: Pulls(pulls, np.zeros(len(shown.keys), "f4"))
    )
    assert explanation.reasons[1:] == ["typical seconds between posts: 600"]


def test_telling_words_are_no_pairs_of_kana():
    post = Post("1", "ann", "キャンペーン！ボーナスをプレゼント、いますぐクリック")
    (explanation,) = MODEL.explain(aggregates([post]), ["spam"])
    assert any(weight > 0 for weight in explanation.terms.values())
    assert TELLING_WORDS not in str(explanation.reasons)


def test_telling_words_are_no_function_words_though_those_keep_their_weights():
    post = Post("1", "ann", "Your account is suspended, verify your wallet now and DM us")
    (explanation,) = MODEL.explain(aggregates([post]), ["spam"])
    words = explanation.reasons[1].removeprefix(TELLING_WORDS).split(", ")
    assert len(words) == 4 and set(words) <= {"account", "suspended", "verify", "wallet", "dm"}
    assert explanation.terms["your"] > 0
    (explanation,) = MODEL.explain(aggregates([Post("1", "ann", "your")]), ["spam"])
    assert TELLING_WORDS not in str(explanation.reasons)


def test_one_post_can_be_spam_but_never_normal():
    assert label_of([Post("1", "ann", SCAM)], final=False) == "spam"
    assert label_of([Post("1", "ann", "why is the train always late when it rains")]) == "unsure"


def test_look_alike_letters_invisible_characters_and_spacing_change_nothing():
    words, link = SCAM.rsplit(" ", 1)
    spaced_out = " ".join(words)
    disguises = words.translate(str.maketrans("aeoc", "аеос")), "\u200b".join(words), spaced_out
    for disguised in disguises:
        assert ratio_of(f"{disguised}   {link}") == ratio_of(SCAM)
        in_timeline = ratio_of(f"{disguised}   {link}", "and again")
        slack = 0.05 * (disguised == spaced_out)  # a blank stays before the comma, and counts in the length
        assert in_timeline == pytest.approx(ratio_of(SCAM, "and again"), rel=0, abs=slack)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda text: text.replace(" ", "\u200b"),
        lambda text: " ".join(f"{word[:2]}\u200a{word[2:]}" for word in text.split()),
        lambda text: text.translate(str.maketrans("aeiou", "áéíóú")),
        lambda text: text.translate(str.maketrans("aeiou", "ạẹịọụ")),
        lambda text: text.replace("o", "0"),
        lambda text: text.replace("l", "I"),
    ],
)
def test_narrow_spaces_accents_and_stand_ins_change_no_score(disguise):
    words, link = SCAM.rsplit(" ", 1)
    assert ratio_of(f"{disguise(words)} {link}") == ratio_of(SCAM)


def test_fields_that_are_missing_are_no_evidence_and_those_that_are_known_count():
    bare = ratio_of(SCAM)
    assert ratio_of(SCAM, author=Author(), time=1.7e9) == bare
    assert ratio_of(SCAM, author=Author(created=1.7e9)) == bare  # a post without a time gives no age
    assert ratio_of(SCAM, author=Author(created=1.7e9), time=1.7e9 + 600) > bare
    assert ratio_of(SCAM, author=Author(1.4e9, 300, 80, 9000), time=1.7e9) < bare


def test_following_nobody_does_not_clear_a_throwaway_account():
    assert ratio_of(SCAM, author=Author(followers=0, following=0, posts=1)) >= ratio_of(SCAM)


def test_a_person_without_reposts_and_replies_is_still_a_person():
    posts = list(filter(is_original, person("ann", 60)))
    assert label_of(posts) == "normal"
    assert MODEL.automated(aggregates(posts))[0] < 0.9


def test_the_absence_of_reposts_and_replies_is_calibrated_as_no_sign_of_a_bot():
    users = aggregates(list(filter(is_original, person("ann", 60))), person("bo", 60))
    uncalibrated = ModelFile("user", ENSEMBLE.header | {"originals_calibration": None}, ENSEMBLE.arrays)
    public, whole = np.subtract(UserModel(ENSEMBLE).log_ratios(users), UserModel(uncalibrated).log_ratios(users))
    assert public < 0 == whole


def test_a_group_of_texts_scores_as_an_account_that_posted_them():
    scam, empty, chatter = MODEL.text_log_ratios([[SCAM, SCAM], [], ["see you at lunch"]])
    assert (scam, chatter) == (ratio_of(SCAM, SCAM), ratio_of("see you at lunch"))
    assert np.isnan(empty)


def test_the_terms_shown_are_the_accounts_own_and_speak_for_both_sides():
    text = "Claim your free bonus now, haha it rains in 東京"
    (explanation,) = MODEL.explain(aggregates([Post("1", "ann", text)]), ["spam"])
    assert all(term in text.lower() for term in explanation.terms)
    assert explanation.terms["claim"] > 0 > explanation.terms["haha"]
    assert "claim" in explanation.reasons[1] and "haha" not in explanation.reasons[1]


def test_words_that_decide_alone_are_shown_with_their_own_weights():
    posts = [Post(id, "ann", SCAM) for id in "12"]
    header, arrays = part_of(DEFAULT, SPAM)
    model = UserModel(with_part(DEFAULT, SPAM, header | {"stacking": header["stacking"] | {"offset": -20.0}}, arrays))
    (once,), (twice,) = (model.explain(aggregates(own), ["spam"]) for own in (posts[:1], posts))
    assert list(twice.terms) == list(once.terms)
    factors = [twice.terms[term] / once.terms[term] for term in once.terms]
    assert factors == pytest.approx([factors[0]] * len(factors), rel=0.01)


def test_no_word_of_a_deleted_post_is_shown():
    (aggregate,) = aggregates([Post("1", "ann", "claim the giveaway"), Post("2", "ann", "free bonus")])
    profile = profile_of(aggregate)
    profile.hide({"1"})
    aggregate = with_profile(aggregate, profile)
    assert MODEL.explain([aggregate], ["spam"])[0].terms.keys() == {"free", "bonus"}
    assert b"giveaway" not in aggregate


def test_a_score_and_its_reasons_do_not_depend_on_who_else_is_scored():
    model, users = (
        UserModel(DEFAULT),
        aggregates(*(kind(f"{kind}{n}", n) for n in range(1, 40) for kind in (bot, person))),
    )
    assert model.log_ratios(users * 8) == [model.log_ratios([user])[0] for user in users] * 8
    assert model.explain(users * 8, ["spam"] * 8 * len(users)) == [model.explain([u], ["spam"])[0] for u in users] * 8


def test_an_unseen_language_is_given_the_benefit_of_the_doubt():
    greek = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωϝχυζ")
    posts = [replace(post, text=post.text.lower().translate(greek)) for post in person("ann", 60)]
    assert label_of(posts) == "normal"
    assert MODEL.automated(aggregates(posts))[0] < 0.9


def test_the_default_model_spells_no_word_and_knows_no_mention_or_link():
    assert not [name for name in DEFAULT.arrays if "spelling" in name]
    known = set(MODEL.vocabulary.keys.tolist())
    assert known >= set(keys_of("free", "gratis", "бесплатно"))
    assert known.isdisjoint(keys_of("@user", "https://link.example/1", "2009"))


def test_the_default_model_knows_public_services_as_hosts_and_nobodys_own_site():
    links = ["http://bit.ly/a", "http://twitpic.com/a", "http://link.example/a", "http://topgearonline.com/a"]
    assert np.isin(fingerprint_keys(links)[:, HOST], MODEL.vocabulary.keys).tolist() == [True, True, False, False]


def test_a_vector_is_the_log_counts_by_idf_at_unit_length():
    vocabulary = UserVocabulary.from_arrays(part_of(DEFAULT, SPAM)[1])
    is_word = np.isin(vocabulary.keys, keys_of("love", "the", "zzqx", "@the"))  # and not a key of the post's form
    vocabulary = UserVocabulary(vocabulary.keys[is_word], vocabulary.idf[is_word])
    values, terms, _, _ = vocabulary.vectors(Joined.of(aggregates([Post("1", "a", "Love love the zzqx @the")])))
    counts = dict(zip(keys_of("love", "the"), (2, 1), strict=True))
    plain = np.log1p([counts[key] for key in vocabulary.keys[terms].tolist()]) * vocabulary.idf[terms]
    assert (len(terms), values) == (2, pytest.approx(plain / np.linalg.norm(plain)))


def test_serving_does_not_import_scikit_learn():
    check = "import sys, thresher.stream.users, thresher.classifiers.users; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_five_labels_of_each_class_make_a_model_and_the_same_one_again():
    posts, labels = labelled(5)
    file = train(count(posts, labels), labels)
    new_bot, new_person = UserModel(file).log_ratios(aggregates(bot("b", 12), person("p", 12)))
    assert new_person < 0 < new_bot
    assert file.to_bytes() == train(count(posts, labels), labels).to_bytes()


def test_a_recipe_adds_a_perceptron_and_forms_which_are_not_common_words():
    posts, labels = labelled(5)
    forms = set(fingerprint_keys([post.text for post in posts])[:, FORMS].ravel().tolist())
    file = train(count(posts, labels), labels, recipe=Recipe(form_keys=forms, has_perceptron=True))
    model = UserModel(file)
    new_bot, new_person = model.log_ratios(aggregates(bot("b", 12), person("p", 12)))
    is_form = np.isin(model.vocabulary.keys, list(forms))
    assert new_person < 0 < new_bot
    assert file.header["perceptron_weight"] > 0
    assert is_form.any() and not model.vocabulary.is_common[is_form].any()


def test_fewer_labels_get_a_plain_message():
    posts, labels = labelled(4)
    with pytest.raises(ThresherError, match="5 spam and 5 normal users at least, and the files have 4 and 4"):
        train(count(posts, labels), labels)


def test_timing_and_follows_are_learnt_and_their_absence_is_no_evidence():
    def timed(user, is_spam):
        pauses = [600] * 20 if is_spam else np.random.default_rng(len(user) + int(user[1:])).exponential(9000, 20)
        return [replace(post, time=float(t)) for post, t in zip(person(user, 20), np.cumsum(pauses), strict=True)]

    labels = {f"u{n}": "spam" if n % 2 else "normal" for n in range(80)}
    posts = [post for id, label in labels.items() for post in timed(id, label == "spam")]
    follows = [Follow(id, f"idol{n}") for id, label in labels.items() for n in range(30 if label == "spam" else 2)]
    model = UserModel(train(count(posts + follows, labels), labels))
    spammer, normal = model.log_ratios(aggregates(timed("v1", True), timed("v2", False)))
    untimed = model.log_ratios(aggregates(*(person(f"w{n}", 20) for n in range(20))))
    assert normal < 0 < spammer
    assert abs(np.mean(untimed)) < 1.5


def test_a_model_takes_its_features_by_name_and_one_that_is_not_measured_is_missing():
    users = aggregates(bot("b", 12), person("p", 12))

    def ratios(renamed):
        names = [renamed.get(name, name) for name in ENSEMBLE.header["features"]]
        return UserModel(ModelFile("user", ENSEMBLE.header | {"features": names}, ENSEMBLE.arrays)).log_ratios(users)

    assert ratios({"followers": "no longer measured"}) == ratios({})
    assert ratios({"links a post": "words a post", "words a post": "links a post"}) != ratios({})


def test_a_model_with_parts_missing_is_refused():
    with pytest.raises(ThresherError, match="not a whole user model"):
        UserModel(ModelFile("user", DEFAULT.header, {}))
