"""Rebuild the lexicon: the commonest words of many languages, grouped into senses by a multilingual encoder.

    pip install '.[lexicon]'
    python -m training.host_lexicon

It reads no web page and no label, so nothing of a test fold can reach it. It takes about six minutes.
"""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from thresher.classifiers.hosts.lexicon import SHIPPED, Lexicon
from thresher.text.terms import BIGRAM, WORD, tokenise

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORDS = {
    "en": 30_000,
    **dict.fromkeys(("zh", "ja", "ru"), 15_000),
    **dict.fromkeys(("de", "es", "fr", "id", "it", "ko", "pl", "pt", "tr", "ar"), 10_000),
    **dict.fromkeys(("nl", "vi", "uk", "fa"), 5_000),
    **dict.fromkeys(("bg", "bn", "cs", "da", "el", "fi", "he", "hi", "hu", "nb", "ro", "sh", "sk", "sv", "ur"), 2_500),
}

DIMENSIONS = 128
SENSE_CANDIDATES = 40_000
SAME_SENSE = 0.8  # this and the next are cosines
NEAR_SENSE = 0.75
THEME_FROM = 0.75  # the cosine to a theme's nearest seed at which a word counts 0
THEME_FULL = 0.92  # and at which it counts 1
THEMES = {
    "gambling": "casino casinos betting gambling slots jackpot poker roulette bookmaker wager lottery blackjack bets",
    "pills and supplements": "viagra pills supplement supplements pharmacy capsules dosage erectile keto",
    "sex and dating": "porn sex nude xxx escort erotic dating naked sexy",
    "loans and trading": "loan loans forex bitcoin crypto trading broker payday mortgage invest withdrawal deposit",
    "deals and coupons": "coupon coupons discount promo voucher cheap deals bonus cheapest offers",
    "rankings and reviews": "best top review reviews rated recommended pros cons comparison ultimate guide",
    "buying": "buy price amazon affiliate purchase",
    "downloads": "download free crack apk torrent keygen unblocked streaming vpn iptv pdf printable",
    "essays": "essay essays homework dissertation plagiarism",
    "celebrities": "celebrity biography girlfriend husband wife actress leaked",
    "sales talk": (
        "seamless enhance crucial unlock essential comprehensive ensure discover explore reliable exceptional"
    ),
    "call-out trades": "quote licensed emergency repair contractor plumbing locksmith",
    "pictures": "wallpaper images pictures photos template templates ideas",
    "the writer": "my me myself",
    "the writers": "we our us",
    "the reader": "you your yourself",
    "dates": "january february march april june july august september october november december monday friday",
    "social networks": "facebook twitter instagram linkedin youtube github rss",
    "an organisation": "team careers events news members conference partners volunteer history projects community",
    "a blog's archive": "archive archives tags categories posts comments blog",
    "legal notices": "privacy disclaimer dmca terms copyright policy",
    "programming": "code function api install python javascript config documentation",
}


def vocabulary(sizes: dict[str, int] = WORDS) -> dict[str, dict[str, float]]:
    """For each term, the words that it stands for, with their frequencies. Only a bigram stands for several."""
    import wordfreq

    terms: dict[str, dict[str, float]] = defaultdict(dict)
    for language, size in sizes.items():
        words = wordfreq.top_n_list(language, size)
        frequencies = wordfreq.get_frequency_dict(language)
        split = tokenise(words)
        for word, start, end in zip(words, split.bounds, split.bounds[1:], strict=False):
            for i in range(start, end):
                term = split.spelling(i)
                if len(term) > 1 and (split.kinds[i] == BIGRAM or (split.kinds[i] == WORD and term == word)):
                    terms[term][word] = max(terms[term].get(word, 0), frequencies[word])
    for seed in " ".join(THEMES.values()).split():
        terms[seed].setdefault(seed, 1e-7)
    return terms


class Encoder:
    """The encoder's forward pass (BERT, mean pooling), for texts so short that a framework would only add weight."""

    LAYERS = HEADS = 12

    def __init__(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        self.weights = load_file(hf_hub_download(ENCODER, "model.safetensors"))
        tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
        tokenizer.padding = None
        self.tokenizer = tokenizer.compile()

    def encode(self, words: list[str]) -> np.ndarray:
        pieces = [self.tokenizer.encode(word).ids for word in words]
        lengths = np.array(list(map(len, pieces)))
        vectors = np.zeros((len(words), 384), np.float32)
        for length in np.unique(lengths):
            (alike,) = np.nonzero(lengths == length)
            for rows in np.array_split(alike, len(alike) // 128 + 1):
                vectors[rows] = self._forward(np.array([pieces[row] for row in rows]))
        return vectors

    def _forward(self, ids: np.ndarray) -> np.ndarray:
        word, place, kind = (
            self.weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type")
        )
        x = self._norm("embeddings", word[ids] + place[: ids.shape[1]] + kind[0]).reshape(ids.size, -1)
        for layer in (f"encoder.layer.{n}" for n in range(self.LAYERS)):
            query, key, value = (
                self._dense(f"{layer}.attention.self.{name}", x).reshape(*ids.shape, self.HEADS, -1).swapaxes(1, 2)
                for name in ("query", "key", "value")
            )
            attention = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
            attention = np.exp(attention - attention.max(-1, keepdims=True))
            mixed = (attention / attention.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)
            x = self._norm(f"{layer}.attention.output", x + self._dense(f"{layer}.attention.output.dense", mixed))
            wide = self._dense(f"{layer}.intermediate.dense", x)
            wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
            x = self._norm(f"{layer}.output", x + self._dense(f"{layer}.output.dense", wide))
        return x.reshape(*ids.shape, -1).mean(1)

    def _dense(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, name: str, x: np.ndarray) -> np.ndarray:
        x = x - x.mean(-1, keepdims=True)
        x /= np.sqrt((x * x).mean(-1, keepdims=True) + 1e-12)
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


def unit_vectors(terms: dict[str, dict[str, float]], encode: Callable[[list[str]], np.ndarray]) -> np.ndarray:
    """A row for each term: the mean of its words' vectors, along the main axes of all the rows."""
    words = sorted({word for stands_for in terms.values() for word in stands_for})
    by_word = dict(zip(words, encode(words), strict=True))
    rows = np.array([np.average([by_word[w] for w in t], 0, list(t.values())) for t in terms.values()], np.float32)
    rows -= rows.mean(0)
    rows = rows @ np.linalg.eigh(rows.T @ rows)[1][:, -DIMENSIONS:]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def senses(vectors: np.ndarray, by_rank: np.ndarray) -> np.ndarray:
    """Going down the ranks, a word founds a sense unless one is near. Then each word joins its nearest, or none."""
    candidates = by_rank[:SENSE_CANDIDATES]
    founders = []
    taken = np.zeros(len(candidates), bool)
    pool = vectors[candidates]
    for place, word in enumerate(candidates):
        if not taken[place]:
            founders.append(word)
            taken[place:] |= pool[place:] @ pool[place] > SAME_SENSE
    cosines = (rows @ vectors[founders].T for rows in np.array_split(vectors, 50))
    return np.concatenate([np.where(rows.max(1) > NEAR_SENSE, rows.argmax(1), -1) for rows in cosines])


def build(terms: dict[str, dict[str, float]], encode: Callable[[list[str]], np.ndarray]) -> Lexicon:
    words = list(terms)
    vectors = unit_vectors(terms, encode)
    rows = {word: row for row, word in enumerate(words)}
    ranks = np.argsort([-sum(terms[word].values()) * (1 if word.isascii() else 0.01) for word in words], kind="stable")
    sense = senses(vectors, ranks)
    sense[sense < 0] = sense.max() + 1 + np.arange((sense < 0).sum())
    seeds = [vectors[[rows[word] for word in theme.split()]] for theme in THEMES.values()]
    nearness = np.column_stack([(vectors @ theme.T).max(1) for theme in seeds])
    strengths = ((nearness.max(1) - THEME_FROM) / (THEME_FULL - THEME_FROM)).clip(0, 1)
    order = sorted(range(len(words)), key=lambda row: (sense[row], words[row]))  # which packs best
    return Lexicon(
        " ".join(words[row] for row in order),
        np.diff(sense[order], prepend=-1) > 0,
        (nearness.argmax(1) * (strengths > 0))[order].astype(np.uint8),
        (strengths[order] * 15).round().astype(np.uint8),
        list(THEMES),
    )


if __name__ == "__main__":
    build(vocabulary(), Encoder().encode).save(SHIPPED)
