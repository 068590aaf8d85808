import random

import numpy as np
import pytest

from thresher.text.likeness import BANDS, FIRST_SHAPE, fingerprints, flags_of
from thresher.text.terms import tokenise


def rows(*texts):
    terms = tokenise(texts)
    return fingerprints(terms, flags_of(terms), np.arange(len(texts)))


@pytest.mark.parametrize("common", [6, 12, 18])
def test_two_texts_agree_in_a_band_as_often_as_the_three_smallest_pairs_are_common(common):
    chance = random.Random(0)
    texts = []
    for _ in range(400):
        words = [f"w{chance.getrandbits(40)}" for _ in range(42 - common)]
        texts += [" ".join(words[:21]), " ".join(words[: common + 1] + words[22:])]
    bands = rows(*texts)[:, :BANDS]
    expected = np.prod([(common - n) / (40 - common - n) for n in range(3)])
    assert (bands[::2] == bands[1::2]).mean() == pytest.approx(expected, abs=0.03)


def test_mentions_numbers_links_hashtags_and_emoji_do_not_change_a_text():
    first, second = rows(
        "@a send 5 coins to double them today http://a.test/1", "Send 70 coins 🚀 to double them #now today"
    )
    assert first[:BANDS].all()
    assert (first[:BANDS] == second[:BANDS]).all()


def test_a_script_without_spaces_has_bands():
    first, second = rows("恭喜您获得大奖请点击领取 1", "恭喜您获得大奖请点击领取 22")
    assert first[0] == second[0] != 0


def test_a_shape_is_the_order_of_the_parts_under_one_hashtag():
    texts = ["@a one two #x http://a/", "@b three 4 five #X http://b/", "@a one #y http://a/", "one @a #x http://a/"]
    same, also_same, other_tag, other_order, plain = rows(*texts, "one two #x")[:, FIRST_SHAPE]
    assert same == also_same
    assert len({same, other_tag, other_order, plain}) == 4
    assert plain == 0


def test_a_shape_with_no_link_or_mention_needs_four_parts():
    first, second, plain = rows("deal 🔥 today #x #y", "big sale 🎁 now #x #z", "big sale 🎁 #x")[:, FIRST_SHAPE]
    assert first == second != 0
    assert plain == 0
