import unicodedata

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
        PLAIN.replace("i", "ı"),
        PLAIN.translate(str.maketrans("imo", "ıмо")),
        "Cl\u200baim a fr\u00adee co\u2060py n\u200dow\U000e0041",
        "𝐂𝐥𝐚𝐢𝐦 ⓐ ｆｒｅｅ ᴄᴏᴘʏ 𝓷𝓸𝔀",
        "C\u0336l\u0336a\u0336i\u0336m a free copy now",
        "  Claim\u00a0a \t free\u3164copy   now\n",
        "C l a i m  a  f r e e  c o p y  n o w",
        "Claim a  f.r.e.e c-o-p-y now",
        PLAIN.replace(" ", "\u200b"),
        PLAIN.replace(" ", "\u2060\u2060"),
        PLAIN.replace(" ", "\u2009"),
        "\u200b".join(PLAIN),
        "Cl\u200aaim a fr\u2009ee co\u200a\u200apy no\u202fw",
        "Cláím á fréé cópy nów",
        "Clạịm ạ frẹẹ cọpy nọw",
        unicodedata.normalize("NFD", "Cläïm ä frëë cöpy nöw"),
        "Claim a free c0py n0w",
        "CIaim a free copy now",
        "CIaim\u200ba\u200bfr\u0435e\u200bc0py\u200bn\uff10w",  # five at once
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
        "Nasılsın",
        "kız",
        "Bu yıl sınav zor olacak",
        "Kadıköy'de yemek yaparken vapuru kaçırdım, yarınki ders kalırken yapıyorum",
        "#HayırlıCumalar Ankara'nın Twitter'ı Irmak",
        "The Walking Dead hayranı",
        "Qarabağ xalqı yaxşıdır",
        "Мама там, а кот так и тут",
        "Купил Samsung, там такт",
        "free bitcoin at https://bıtcoın.example/thıs",
        "می\u200cخواهم",
        "東 京 は 晴 れ，です",
        "Plan a or b in the U.S.A.\nI'm a fan",
        "see https://p\u0430ypal.example/a-b-c-d-e",
        "",
        "Chúc các bé có giấc ngủ ngon, tôi đã về nhà rồi",
        "Příliš žluťoučký kůň úpěl ďábelské ódy",
        "L'été dernier, Zoé a préféré déménager à Orléans",
        "Hyvää päivää, äläkä höpötä yötä päivää",
        "Gördüğün üçüncü gözlüğü düşürdüm",
        "Ẹ káàárọ̀, ṣé àlàáfíà ni ẹ wà",
        "LinkedIn and OpenAI on an iPhone, says McIntyre in PartII",
        "use userId, signIn and getItem",
        "DIos te bendiga",
        "eth0 is up at 10am, 0x00ff, a0b1c2, SKU B0CX",
        "@j0hn #w0w bit.ly/xIab0c key=aIe0b a0b.example",
        "one n00b took my spot",
    ],
)
def test_honest_text_and_the_letters_of_a_link_are_left_alone(text):
    assert fold(text) == text


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("วันนี้\u200bอากาศ\u200bดีมาก\u200bเลย", "วันนี้อากาศดีมากเลย"),
        ("Donau\u00addampf\u00adschiff\u00adfahrt", "Donaudampfschifffahrt"),
        ("the giv\u200beaw\u200bay sta\u200brts tod\u200bay", "the giveaway starts today"),
        ("Quoi\u202f? 10\u202f000\u202f€\u202f! Oui\u202f: 5\u2009km", "Quoi ? 10 000 € ! Oui : 5 km"),
        ("Police\u200amay\u200aquiz GP again over deaths", "Police may quiz GP again over deaths"),
    ],
)
def test_honest_narrow_spaces_neither_part_nor_join_words(text, folded):
    assert fold(text) == folded


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("Win\u200bbig\u200bhttps://a.example/x\u200btoday\u200bonly", "Win big https://a.example/x today only"),
        ("G0 t0 y0ur B0NUS 0f 100 at 10am @j0e t.co/a0b", "Go to your BONUS of 100 at 10am @j0e t.co/a0b"),
        ("It wiII Iink, I say: AI waIIet In LinkedIn", "It will link, I say: AI wallet In LinkedIn"),
        ("cláím yóúr fréé mónéy át https://café.example", "claim your free money at https://café.example"),
    ],
)
def test_a_disguised_text_keeps_its_links_numbers_and_capitals(text, folded):
    assert fold(text) == folded


@pytest.mark.parametrize("letters", [("i", "ı"), ("kmt", "кмт"), ("ikmtaeo", "ıкмтаео")])
@pytest.mark.parametrize(
    "text",
    [
        "Win a free gift, click this link to take it #Bitcoin",
        "When a man controls his temper",
        "Don't miss it, I'm making 5k a week",
        "Gana dinero gratis desde tu casa con criptomonedas",
    ],
)
def test_a_dotless_i_and_cyrillic_small_capitals_change_nothing(text, letters):
    assert fold(text.translate(str.maketrans(*letters))) == text


def test_disguised_turkish_keeps_its_dotless_i():
    assert fold("Hızlı раrа каzаnın") == "Hızlı para kazanın"


def test_latin_letters_in_a_russian_word_become_cyrillic():
    assert fold("Быcтpый зapaбoтoк") == "Быстрый заработок"


@given(
    st.lists(st.text(st.sampled_from("ab .\n\u200bаяο𝐚:/\u200a0Iá\u0301") | st.characters(), max_size=30), max_size=6)
)
def test_a_text_folds_alike_alone_and_among_others_and_never_grows(texts):
    folded = fold_all(texts)
    assert folded == [fold(text) for text in texts]
    assert all(len(new) <= len(old) for new, old in zip(folded, texts, strict=True))


@given(st.text("ab .-\n'аяéı0I@", max_size=20))
def test_the_quick_test_misses_nothing(text):
    assert fold(text) == fold(text + "\u200b")
