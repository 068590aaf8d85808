import unicodedata

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thresher.text.keywords import STOP_TERMS, phrase_hash, term_hash
from thresher.text.terms import tokenise
from thresher.trending.extraction import EXAMPLE_LENGTH, MAX_TERMS, TermBatch
from thresher.trending.rows import TERM

HOSTS = {"http://www.Site.org/a": "site.org", "https://t.co/x": "t.co", "http://a.b.test:80?q": "a.b.test"}
TOKENS = ["cat", "Dog", "dog", "the", "19", "#cat", "@dog", *HOSTS]


def extract(texts):
    return TermBatch.of(
        np.ones((5, len(texts)), np.uint32), tokenise(texts), np.arange(len(texts)), np.ones(len(texts), bool)
    )


def plainly(tokens):
    """Each token comes with what stands before it."""
    found, previous = [], ""
    for gap, token in tokens:
        if (term := HOSTS.get(token, token)) not in STOP_TERMS:
            found.append(term_hash(term))
            if previous.isalpha() and previous not in STOP_TERMS and gap == " " and token.isalnum():
                found.append(phrase_hash(term_hash(previous), term_hash(token)))
        previous = token
    return list(dict.fromkeys(found))


@given(st.lists(st.lists(st.tuples(st.sampled_from([" ", ", ", "\n"]), st.sampled_from(TOKENS))), min_size=1))
def test_a_post_is_its_distinct_terms_and_phrases_without_stop_words(texts):
    posts = extract(["".join(gap + token for gap, token in tokens) for tokens in texts]).posts
    assert [terms.tolist() for terms in np.split(posts.values, posts.bounds[1:-1])] == list(map(plainly, texts))


@given(st.lists(st.text(max_size=20) | st.text(min_size=300), min_size=1, max_size=4))
def test_an_example_is_the_opening_of_its_text(texts):
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    batch = extract(texts)
    examples, _ = batch.examples_and_spellings(np.zeros(len(batch.posts.values), np.uint8), every_example=True)
    assert list(map(examples.text, range(len(texts)))) == [text[:EXAMPLE_LENGTH].partition("\0")[0] for text in texts]


def test_words_numbers_hashtags_and_hosts_are_spelt_at_their_first_use():
    batch = extract(["Big Cat, 19 @dog #Tag http://www.site.org/x 🔥 http://cut.o… " + "long" * 20])
    _, spellings = batch.examples_and_spellings(np.full(len(batch.posts.values), 1, np.uint8), every_example=False)
    assert list(map(spellings.text, range(len(spellings.columns[TERM])))) == [
        "Big",
        "Cat",
        "19",
        "#Tag",
        "site.org",
    ]


def test_a_huge_text_is_cut():
    assert MAX_TERMS - 2 <= len(extract([" ".join(f"w{n}" for n in range(100_000))]).posts.values) <= MAX_TERMS
