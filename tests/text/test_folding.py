import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.text.folding import fold, fold_all

PLAIN = "Claim a free copy now"


@pytest.mark.parametrize(
    "disguised",
    [
        PLAIN.translate(str.maketrans("Caecopy", "Саесору")),  # Cyrillic, with two words wholly so
        PLAIN.translate(str.maketrans("ao", "αο")),  # Greek
        "Cl\u200baim a fr\u00adee co\u2060py n\u200dow\U000e0041",
        "𝐂𝐥𝐚𝐢𝐦 ⓐ ｆｒｅｅ ᴄᴏᴘʏ 𝓷𝓸𝔀",
        "C\u0336l\u0336a\u0336i\u0336m a free copy now",
        "  Claim\u00a0a \t free\u3164copy   now\n",
        "C l a i m  a  f r e e  c o p y  n o w",
        "Claim a  f.r.e.e c-o-p-y now",
    ],
)
def test_a_disguised_text_folds_to_the_plain_one(disguised):
    assert fold(disguised) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        "Вчера купил новый iPhone, а он не работает",
        "@bob ура",
        "Ο καιρός στο Paris είναι καλός",
        "kırmızı déjà vu, straße",
        "می\u200cخواهم",
        "東 京 は 晴 れ，です",
        "Plan a or b in the U.S.A.\nI'm a fan",
        "see https://p\u0430ypal.example/a-b-c-d-e",
        "",
    ],
)
def test_honest_text_and_the_letters_of_a_link_are_left_alone(text):
    assert fold(text) == text


def test_latin_letters_in_a_russian_word_become_cyrillic():
    assert fold("Быcтpый зapaбoтoк") == "Быстрый заработок"


@given(st.lists(st.text(st.sampled_from("ab .\n\u200bаяο𝐚:/") | st.characters(), max_size=30), max_size=6))
def test_a_text_folds_alike_alone_and_among_others_and_never_grows(texts):
    folded = fold_all(texts)
    assert folded == [fold(text) for text in texts]
    assert all(len(new) <= len(old) for new, old in zip(folded, texts, strict=True))


@given(st.text("ab .-\n'аяé", max_size=20))
def test_the_quick_test_misses_nothing(text):
    assert fold(text) == fold(text + "\u200b")
