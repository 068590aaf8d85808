"""The language of a text, as a bare ISO 639 code."""

import re
from functools import cache

from turbohtml.detect import LanguageDetection, detect_language

# The languages that the detector knows, by ISO 639-3, each with its code in ISO 639-1.
_CODES = dict(
    pair.split(":")
    for pair in """
    afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de ell:el eng:en
    epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja kan:kn kat:ka
    khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:no ori:or pan:pa pes:fa pol:pl
    por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr
    ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu
    """.split()
)
# It takes these for other languages (Serbian when it is in Latin letters), so a page that claims one is believed.
_UNDETECTED = set("as ast bo bs ckb eu fo fy ga gd gl ha ig is kk ku ky lb lo mg mi mn ms mt nn oc ps so sq sr".split())
_UNDETECTED |= set("su sw tg tt ug xh yo".split())
_BY_TAG = {code: code for code in (*_CODES.values(), *_UNDETECTED)} | _CODES
_BY_TAG |= {"nb": "no", "iw": "he", "in": "id", "fil": "tl"}
# Where it is in doubt, the choice is narrowed to those that are common on the web.
_COMMON = frozenset("ar cs da de el en es fa fi fr he hi hu id it ja ko nl no pl pt ro ru sv th tr uk vi zh".split())
_PRIMARY_TAG = re.compile(r"\s*([a-z]{2,3})(?:[-_,\s]|\Z)")
_SAMPLE = 240  # characters from each of three places
_QUICK_SAMPLE = 60  # likewise. It is enough to confirm a page's claim, at half of the cost.
_SHORTEST = 25  # bytes. Of a word or two, the detector can be sure and wrong.
_SURE = 0.9  # the confidence at which the detector overrules the page
_PLAUSIBLE = 0.1  # and at which it is believed if the page says nothing
_DENSE_SCRIPT = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
_RUSSIAN_LETTERS = re.compile("[ыэё]")  # Bulgarian and Macedonian, for which short Russian is taken, have none
_LATIN_WORDS = re.compile(r"[A-Za-z]+")
_DENSE_SHARE = 0.12  # one such character says as much as several letters


def language_of(text: str, claim: str = "") -> str | None:
    """`claim` is the page's own, which decides where the text is too short to tell.

    >>> language_of("Der Zug fährt heute nicht, weil die Strecke gesperrt ist.", "en-US")
    'de'
    >>> language_of("Taxi", "pt-BR")
    'pt'
    """
    claimed = claimed_language(claim)
    if claimed and _is_confirmed(claimed, text):
        return claimed
    sample = _sample(text, _SAMPLE)
    if len(sample.encode()) < _SHORTEST:
        return claimed
    detected, confidence = _detected(sample)
    if confidence < _SURE or (detected in ("bg", "mk") and _RUSSIAN_LETTERS.search(sample)):
        detected, confidence = _detected(sample, _COMMON | {claimed})
    if not claimed:
        return detected if confidence >= _PLAUSIBLE else None
    if not detected or detected == claimed or (claimed in _UNDETECTED and detected != "en"):
        return claimed
    if confidence < _SURE:
        detected, confidence = _detected(sample, frozenset([detected, claimed]))
    return detected if confidence >= _SURE else claimed


def claimed_language(claim: str) -> str | None:
    primary_tag = _PRIMARY_TAG.match(claim.lower())
    return _BY_TAG.get(primary_tag[1]) if primary_tag else None


def _is_confirmed(claimed: str, text: str) -> bool:
    detected, confidence = _detected(_sample(text, _QUICK_SAMPLE))
    return detected == claimed and confidence >= _SURE


def _detected(sample: str, among: frozenset[str | None] | None = None) -> tuple[str | None, float]:
    found = detect_language(sample, _limited_to(among) if among else None)
    return _CODES.get(found.language or "", found.language), found.confidence


@cache
def _limited_to(codes: frozenset[str | None]) -> LanguageDetection:
    return LanguageDetection(allowed=frozenset(name for name, code in _CODES.items() if code in codes))


def _sample(text: str, length: int) -> str:
    """The detector goes by the commonest script, so names in Latin letters would outvote Chinese around them."""
    if len(text) > 3 * length:
        starts = [(len(text) - length) * eighths // 8 for eighths in (1, 4, 7)]
        text = " ".join(text[start : start + length] for start in starts)
    if not text.isascii() and len(_DENSE_SCRIPT.findall(text)) > _DENSE_SHARE * len(text):
        return _LATIN_WORDS.sub(" ", text)
    return text
