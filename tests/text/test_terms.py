import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from thresher.text.keywords import term_hash
from thresher.text.terms import STABLE_BLOCKS, tokenise


def hashes(text):
    return tokenise([text]).hashes.tolist()


@given(st.text("abZé9_ .,-\n", max_size=60))
def test_words_are_runs_of_letters_and_digits(text):
    terms = tokenise([text])
    assert [terms.spelling(i) for i in range(len(terms.hashes))] == re.findall(r"\w+", text)


@given(st.lists(st.text(st.characters() | st.sampled_from("#@h:/東"), max_size=20), max_size=5))
def test_a_text_has_the_same_terms_alone_and_among_others(texts):
    together = tokenise(texts)
    spans = zip(together.bounds, together.bounds[1:], strict=False)
    assert [together.hashes[start:end].tolist() for start, end in spans] == list(map(hashes, texts))


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("#İΣςＣ𐐀"), max_size=20))
def test_a_query_and_the_tokeniser_give_a_term_the_same_hash(text):
    terms = tokenise([text])
    assert terms.hashes.tolist() == [term_hash(terms.spelling(i)) for i in range(len(terms.hashes))]


def test_case_width_and_composition_do_not_change_a_term():
    assert hashes("CAFÉ Ｃafé cafe\u0301") == hashes("café") * 3


def test_hashes_never_change_since_models_and_stores_hold_them():
    assert hashes("spam #spam 東京") == [3074512466, 2816834289, 2705295570]


def test_no_character_that_is_taken_to_be_stable_can_be_changed_by_composition():
    stable = "".join(chr(point) for block in STABLE_BLOCKS for point in range(*block))
    decompositions = (unicodedata.normalize("NFD", chr(point)) for point in range(0x30000))
    joining = {character for decomposition in decompositions for character in decomposition[1:]}
    assert unicodedata.normalize("NFC", stable) == stable
    assert joining.isdisjoint(stable) and not any(map(unicodedata.combining, stable))
