"""Queries: words, #hashtags, @mentions, linked hosts and "phrases", joined by AND, OR and NOT, with brackets.

AND binds tighter than OR, and is implied between two terms.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple, NoReturn

from thresher.errors import BadCall
from thresher.text.keywords import STOP_TERMS, phrase_hash, term_hash

MAX_LENGTH, MAX_DEPTH = 500, 16

_TOKEN = re.compile(r'-(?=[^\s)-])|[()]|"[^"]*"?|[^\s()"]+')
_WORD = re.compile(r"(?<!\w)@\w+|(?<!\w)#\d*[^\W\d]\w*|\w+")
_HOST = re.compile(r"(?:https?://)?(?:www\.)?((?:[\w-]+\.)+[^\W\d_][\w-]+)(?:[/:?#]\S*)?", re.IGNORECASE)
_OPERATORS = {"and": "AND", "&": "AND", "&&": "AND", "or": "OR", "|": "OR", "||": "OR", "not": "NOT", "-": "NOT"}
_END_OF_CYRILLIC = "\u0530"


class Node(NamedTuple):
    operator: Literal["AND", "OR", "NOT"]
    parts: list["Query"]


Query = Node | int  # a number is the hash of a term


def parse(text: str) -> Query:
    """Raises BadCall, with what is wrong.

    >>> parse("(a1 OR the b1) c1") == Node("AND", [Node("OR", [term_hash("a1"), term_hash("b1")]), term_hash("c1")])
    True
    """
    if len(text) > MAX_LENGTH:
        raise BadCall(f"a query is at most {MAX_LENGTH} characters long")
    return _Parser(text).whole()


def terms_in(query: Query) -> Iterator[int]:
    if isinstance(query, int):
        yield query
    else:
        for part in query.parts:
            yield from terms_in(part)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        tokens = _TOKEN.findall(re.sub("[“”„]", '"', text))
        self._tokens = [_OPERATORS.get(token.lower(), token) for token in reversed(tokens)]

    def whole(self) -> Query:
        query = self._any_of(0)
        if self._tokens:
            self._fail("a ) has no ( before it")
        return query

    def _any_of(self, depth: int) -> Query:
        parts = [self._all_of(depth)]
        while self._take("OR"):
            parts.append(self._all_of(depth))
        return _joined("OR", parts)

    def _all_of(self, depth: int) -> Query:
        first = self._tokens[-1:]
        parts = self._operand(depth)
        while self._take("AND") or (self._tokens and self._tokens[-1] not in ("OR", ")")):
            parts += self._operand(depth)
        if not parts:
            self._fail(f"{first[0]!r} is too common a word to be counted, or no word at all")
        return _joined("AND", parts)

    def _operand(self, depth: int) -> list[Query]:
        """What must all hold. That is nothing, for a stop word."""
        if depth > MAX_DEPTH:
            self._fail(f"it is nested more than {MAX_DEPTH} deep")
        if not self._tokens or self._tokens[-1] in ("AND", "OR", ")"):
            self._fail(f"a term is missing {f'before {self._tokens[-1]}' if self._tokens else 'at the end'}")
        token = self._tokens.pop()
        if token == "NOT":
            return [Node("NOT", [_joined("AND", parts)])] if (parts := self._operand(depth + 1)) else []
        if token == "(":
            inner = self._any_of(depth + 1)
            if not self._take(")"):
                self._fail("a ( is never closed")
            return [inner]
        if token.count('"') == 1:
            self._fail('a " is never closed')
        return _terms(token.strip('"').strip())

    def _take(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _fail(self, cause: str) -> NoReturn:
        raise BadCall(f"cannot read the query {self._text!r}: {cause}")


def _joined(operator: Literal["AND", "OR"], parts: list[Query]) -> Query:
    return parts[0] if len(parts) == 1 else Node(operator, parts)


def _terms(text: str) -> list[Query]:
    """A host stands for the links to it. Without http it may be words as well, as node.js is."""
    if not (host := _HOST.fullmatch(text)):
        return _phrase(" ".join(text.split()))
    linked: list[Query] = [] if host[1].lower() in STOP_TERMS else [term_hash(host[1])]
    words = [] if "/" in text or not linked else _phrase(text)
    return [Node("OR", [*linked, _joined("AND", words)])] if words else linked


class _Word(NamedTuple):
    digest: int
    start: int
    end: int
    is_plain: bool  # a word or a number, of which phrases are made


def _phrase(text: str) -> list[Query]:
    """Each pair of neighbours that was counted as a phrase, and each word that is in no such pair."""
    words = [word for word in _words(text) if text[word.start : word.end].lower() not in STOP_TERMS]
    pairs = [
        (one, two)
        for one, two in itertools.pairwise(words)
        if one.is_plain and two.is_plain and text[one.end : two.start] in (" ", "-")
        if not text[one.start : one.end].isnumeric()
    ]
    alone = [word.digest for word in words if not any(word in pair for pair in pairs)]
    return [*(phrase_hash(one.digest, two.digest) for one, two in pairs), *alone]


def _words(text: str) -> list[_Word]:
    """The tokeniser's words. It is slow to load, so for the simplest scripts a pattern stands in for it."""
    if all(character < _END_OF_CYRILLIC and unicodedata.category(character)[0] != "M" for character in text):
        return [_Word(term_hash(word[0]), *word.span(), word[0][0] not in "#@") for word in _WORD.finditer(text)]
    from thresher.text.terms import NUMBER, tokenise

    terms = tokenise([text])
    fields = (terms.hashes, terms.starts - 1, terms.ends - 1, terms.kinds <= NUMBER)
    return [_Word(*word) for word in zip(*(field.tolist() for field in fields), strict=True)]
