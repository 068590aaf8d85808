import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from tests.posting import bot, labelled, person
from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path
from thresher.classifiers.users import UserModel
from thresher.classifiers.users.training.corpus import count
from thresher.classifiers.users.training.ensemble import train
from thresher.classifiers.users.vocabulary import UserVocabulary
from thresher.errors import ThresherError
from thresher.records.public import Follow, Post
from thresher.state.users.aggregate import Joined

DEFAULT = ModelFile.load(default_path("user"))


def aggregates(*timelines):
    return list(count([post for posts in timelines for post in posts], ()).aggregates.values())


def test_a_score_and_its_reasons_do_not_depend_on_who_else_is_scored():
    model, users = (
        UserModel(DEFAULT),
        aggregates(*(kind(f"{kind}{n}", n) for n in range(1, 40) for kind in (bot, person))),
    )
    assert model.log_ratios(users * 8) == [model.log_ratios([user])[0] for user in users] * 8
    assert model.explain(users * 8, ["spam"] * 8 * len(users)) == [model.explain([u], ["spam"])[0] for u in users] * 8


def test_an_unseen_language_is_given_the_benefit_of_the_doubt():
    greek = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϙρστθωϝχυζ")
    users = aggregates([replace(post, text=post.text.translate(greek)) for post in person("ann", 60)])
    model = UserModel(DEFAULT)
    assert model.log_ratios(users)[0] <= 0
    assert "few of its words are known" in model.explain(users, ["normal"])[0].reasons[-1]


def test_the_default_vocabulary_holds_no_handle_or_address():
    spellings = UserVocabulary.from_arrays(DEFAULT.arrays).spellings
    assert len(spellings) > 1000
    assert not [word for word in spellings if set(word) & set("@_/.0123456789")]


def test_a_vector_is_the_log_counts_by_idf_at_unit_length():
    vocabulary = UserVocabulary.from_arrays(DEFAULT.arrays)
    values, terms, _, _ = vocabulary.vectors(Joined.of(aggregates([Post("1", "a", "Love love the zzqx @the")])))
    plain = np.log1p([{"love": 2, "the": 1}[vocabulary.spellings[term]] for term in terms]) * vocabulary.idf[terms]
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
        names = [renamed.get(name, name) for name in DEFAULT.header["features"]]
        return UserModel(ModelFile("user", DEFAULT.header | {"features": names}, DEFAULT.arrays)).log_ratios(users)

    assert ratios({"followers": "no longer measured"}) == ratios({})
    assert ratios({"links a post": "commas a post", "commas a post": "links a post"}) != ratios({})


def test_a_model_with_parts_missing_is_refused():
    with pytest.raises(ThresherError, match="not a whole user model"):
        UserModel(ModelFile("user", DEFAULT.header, {}))
