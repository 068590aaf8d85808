"""Articles about an error or a bot check, which share their titles with the pages that they describe.

An article names its subject in running prose, and comes back to it. A stand-in may explain itself too, but it first
tells the visitor what has happened or what to do.
"""

import re

from thresher.records.pages import ParsedPage
from thresher.records.sections import path_of
from thresher.text import non_content_phrases as phrases
from thresher.text.page_parts import Role, own_parts

_SHORTEST_ARTICLE = 250  # characters
_SHORTEST_SENTENCE = 40  # a shorter one may be a label
_LEAST_MENTIONS = 2  # one of which may be in the URL

_TERMS = re.compile(r"captcha|\b[45]\d\d\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[。！？\n]")


def is_article_on_error(page: ParsedPage, names: list[str]) -> bool:
    """`names` are the parts of the page's title and its main headings, in lower case."""
    subjects = _subjects_in(names)
    if not subjects or any(map(_addresses_visitor, names)):
        return False
    prose = _prose(page, subjects)
    if len(prose) < _SHORTEST_ARTICLE:
        return False
    sentences = _SENTENCE_END.split(prose)
    mentions = [at for at, text in enumerate(sentences) if len(text) >= _SHORTEST_SENTENCE and _names(text, subjects)]
    is_in_url = _names(re.sub(r"[-_]", " ", path_of(page.url).lower()), subjects)
    if len(mentions) + is_in_url < _LEAST_MENTIONS:
        return False
    *preamble, lead = sentences[: mentions[0] + 1]
    return not (_gives_notice(". ".join(preamble)) or _addresses_visitor(lead))


def _subjects_in(names: list[str]) -> set[str]:
    subjects = {term for name in names for term in _TERMS.findall(name)}
    for name in names:
        if phrases.is_not_found_title(name):
            subjects |= {name, "404"}
        elif phrases.is_challenge_title(name) or phrases.is_notice_title(name):
            subjects.add(name)
    return subjects


def _prose(page: ParsedPage, subjects: set[str]) -> str:
    """The page's own text in lower case, without headings. If the first names a subject, it starts there."""
    if not page.outline:
        return page.text.lower()
    parts = [(role, text.lower()) for role, text in own_parts(page) if role is not Role.HIDDEN]
    headings = (at for at, (role, _) in enumerate(parts) if role is Role.HEADING)
    first_heading = next(headings, 0)
    start = first_heading if parts and _names(parts[first_heading][1], subjects) else 0
    return " ".join("\n" if role is Role.HEADING else text for role, text in parts[start:])


def _names(text: str, subjects: set[str]) -> bool:
    return any(subject in text for subject in subjects)


def _gives_notice(text: str) -> bool:
    tests = (phrases.has_not_found_phrase, phrases.has_challenge_phrase, phrases.has_notice_phrase, _addresses_visitor)
    return any(test(text) for test in tests)


def _addresses_visitor(text: str) -> bool:
    return bool(phrases.has_address_to_visitor(phrases.supposition.sub("", text)))
