"""Queries: words, #hashtags, @mentions, linked hosts and "phrases", joined by AND, OR and NOT, with brackets.

AND binds tighter than OR, and is implied between two terms. Any other syntax is refused, never ignored.
Where the stored terms can only approximate a query, `note_on` says how.
"""

import itertools
import re
import string
import unicodedata
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, NoReturn

from thresher.errors import BadCall
from thresher.text.keywords import STOP_TERMS, phrase_hash, term_hash

if TYPE_CHECKING:
    from thresher.text.terms import Terms

MAX_LENGTH = 500
MAX_DEPTH = 16

_TOKEN = re.compile(r'-(?=[^\s)-])|[()]|"[^"]*"?|[^\s()"]+')
_WORD = re.compile(r"(?<!\w)@\w+|(?<!\w)#\d*[^\W\d]\w*|\w+")
_HOST = re.compile(r"(?:https?://)?(?:www\.)?((?:[\w-]+\.)+[^\W\d_][\w-]+)([/:?#]\S*)?", re.IGNORECASE)
_LONG_HANDLE = re.compile(r"(@\w+)(?:[.@-]\w+)+")
_OPERATORS = {"and": "AND", "&": "AND", "&&": "AND", "or": "OR", "|": "OR", "||": "OR", "not": "NOT", "-": "NOT"}
_FOREIGN_OPERATOR = re.compile(r"NEAR|XOR|ADJ|AROUND")
_WILDCARD = re.compile("[*＊]")
_UNPUNCTUATED = f"[^{re.escape(string.punctuation.replace('_', ''))}]+"
_BARE_TERM = re.compile(rf"[#@$]?{_UNPUNCTUATED}(?:[-'.@]{_UNPUNCTUATED})*\.?")  # what needs no quotes
_has_unified_hashtag = re.compile(r"#\w*[\u0131\u0370-\u03ff]").search
_mixes_scripts = re.compile(r"[a-zA-Z][\u0370-\u052f]|[\u0370-\u052f][a-zA-Z]").search
_END_OF_CYRILLIC = "\u0530"


class QueryNode(NamedTuple):
    """FORMAT_1 is an AND that only the posts which were stored in that format can match.

    PAIRS is an OR of the terms that are known to hold one character, which may be thousands, or none.
    """

    operator: Literal["AND", "OR", "NOT", "FORMAT_1", "PAIRS"]
    parts: list["Query"]


Query = QueryNode | int  # a number is the hash of a term
PairFinder = Callable[[str], list[int]]  # gives the pairs that a character of a script without spaces is in


def parse(text: str, pairs_with: PairFinder = lambda _: []) -> Query:
    """Raises BadCall, with what is wrong.

    >>> parse("a1 OR the b1") == QueryNode("OR", [term_hash("a1"), term_hash("b1")])
    True
    """
    return _QueryParser(text, pairs_with).parse()


def note_on(text: str) -> str:
    """How the matches of a query differ from what it asks for. Empty if they do not.

    >>> note_on("MIT police")
    "Ignored 'MIT': it is too common a word to be counted."
    """
    parser = _QueryParser(text, lambda _: [])
    parser.parse()
    return " ".join(dict.fromkeys(parser.notes))


def terms_in(query: Query) -> Iterator[int]:
    if isinstance(query, int):
        yield query
    else:
        for part in query.parts:
            yield from terms_in(part)


class _QueryParser:
    """A recursive descent parser."""

    def __init__(self, text: str, pairs_with: PairFinder) -> None:
        if len(text) > MAX_LENGTH:
            raise BadCall(f"a query is at most {MAX_LENGTH} characters long")
        self.notes: list[str] = []
        self._text = text
        self._pairs_with = pairs_with
        tokens = _TOKEN.findall(re.sub("[“”„]", '"', text))
        self._tokens = [_OPERATORS.get(token.lower(), token) for token in reversed(tokens)]

    def parse(self) -> Query:
        query = self._any_of(0)
        if self._tokens:
            self._fail("a ) has no ( before it")
        return query

    def _any_of(self, depth: int) -> Query:
        parts = [self._all_of(depth)]
        while self._accept("OR"):
            parts.append(self._all_of(depth))
        return _joined("OR", parts)

    def _all_of(self, depth: int) -> Query:
        operands = [(self._peek(), self._operand(depth))]
        while self._accept("AND") or self._peek() not in (None, "OR", ")"):
            operands.append((self._peek(), self._operand(depth)))
        parts = [part for _, terms in operands for part in terms]
        ignored = [token for token, terms in operands if not terms]
        if ignored and all(map(_is_negation, parts)):  # `MIT NOT police` would be nearly every post
            self._fail_as_uncounted(ignored[0])
        return _joined("AND", parts)

    def _operand(self, depth: int) -> list[Query]:
        """What must all hold. That is nothing, for a stop word."""
        if depth > MAX_DEPTH:
            self._fail(f"it is nested more than {MAX_DEPTH} deep")
        if not self._tokens:
            self._fail("a term is missing at the end")
        token = self._tokens.pop()
        if token in ("AND", "OR", ")"):
            self._fail(f"a term is missing before {token}")
        if token == "NOT":
            negated = self._peek()
            if not (parts := self._operand(depth + 1)):
                self._fail_as_uncounted(negated)
            return [QueryNode("NOT", [_joined("AND", parts)])]
        if token == "(":
            inner = self._any_of(depth + 1)
            if not self._accept(")"):
                self._fail("a ( is never closed")
            return [inner]
        return self._term(token)

    def _term(self, token: str) -> list[Query]:
        if token.count('"') == 1:
            self._fail('a " is never closed')
        if _WILDCARD.search(token):
            self._fail(f"{token} has a wildcard, but only whole words are counted; list them with OR")
        text = token.strip('"').strip()
        if host := _HOST.fullmatch(text):
            return [self._host(host)]
        if not token.startswith('"') and (_FOREIGN_OPERATOR.fullmatch(token) or not _BARE_TERM.fullmatch(token)):
            self._fail(f"{token} is no term or operator that trends know; to search for its words, put it in quotes")
        if handle := _LONG_HANDLE.fullmatch(text):
            text = handle[1]
            self.notes.append(f"A mention is counted without its server, so {handle[0]!r} matches any {text!r}.")
        phrase = _phrase(" ".join(text.split()))
        self.notes += _notes_on(phrase)
        if len(phrase.text) == 1 and phrase.words and phrase.words[0].is_unspaced:
            return [QueryNode("PAIRS", [*phrase.terms, *self._pairs_with(phrase.text)])]
        return phrase.terms

    def _host(self, match: re.Match[str]) -> Query:
        """A host stands for the links to it. A name that is no link by itself, such as node.js, is words as well."""
        from thresher.text.post_links import linked_host  # slow to load, and few queries need it
        from thresher.text.text_links import bare_links

        text, host, rest = match.group(0, 1, 2)
        if rest not in (None, "/"):
            self.notes.append(f"A link is counted by its host, so {text!r} matches any link to {host}.")
        if host.lower() in STOP_TERMS:
            self._fail(f"{host} is a link shortener, and links through one are not counted")
        spellings = dict.fromkeys([host.lower(), linked_host(host) or host.lower()])  # as written, and in Punycode
        links = _joined("OR", list(map(term_hash, spellings)))
        if "/" in text or bare_links(text):
            return links
        phrase = _phrase(text)
        if phrase.stop_words or not phrase.terms:
            self.notes.append(f"Only links to {host} are counted, since a part of its name is too common a word.")
            return links
        self.notes.append(f"Besides links, {text!r} matches its words in any place. For links alone, add https://.")
        return QueryNode("OR", [links, _joined("AND", phrase.terms)])

    def _peek(self) -> str | None:
        return self._tokens[-1] if self._tokens else None

    def _accept(self, token: str) -> bool:
        is_next = self._peek() == token
        if is_next:
            self._tokens.pop()
        return is_next

    def _fail_as_uncounted(self, token: str | None) -> NoReturn:
        self._fail(f"{token!r} is too common a word to be counted, or no word at all")

    def _fail(self, cause: str) -> NoReturn:
        raise BadCall(f"cannot read the query {self._text!r}: {cause}")


def _is_negation(query: Query) -> bool:
    return isinstance(query, QueryNode) and query.operator == "NOT"


def _joined(operator: Literal["AND", "OR"], parts: list[Query]) -> Query:
    return parts[0] if len(parts) == 1 else QueryNode(operator, parts)


class _QueryWord(NamedTuple):
    digest: int
    start: int
    end: int
    is_plain: bool  # a word or a number, of which phrases are made
    is_unspaced: bool = False  # of a script that is counted in pairs of characters


class _Phrase(NamedTuple):
    text: str
    words: list[_QueryWord]
    terms: list[Query]  # what must all hold

    @property
    def stop_words(self) -> list[str]:
        spellings = (self.text[word.start : word.end] for word in self.words)
        return [spelling for spelling in spellings if spelling.lower() in STOP_TERMS]


def _notes_on(phrase: _Phrase) -> list[str]:
    text, words, _ = phrase
    if not words:
        return [f"Ignored {text!r}: it is no word."]
    notes = [f"Ignored {word!r}: it is too common a word to be counted." for word in phrase.stop_words]
    ends = text[: words[0].start] + text[words[-1].end :]
    if any(unicodedata.category(character).startswith(("P", "S")) for character in ends):
        notes.append(f"Ignored the punctuation around {text!r}.")
    if len(_counted_terms(text, words)) > 1:
        notes.append(f"The phrase {text!r} is not counted whole, so its parts match in any place.")
    return notes


def _phrase(text: str) -> _Phrase:
    """The terms that a post with this text has. The tokeniser is slow to load, so simple scripts go by a pattern."""
    if all(map(_is_simple, text)) and not (_has_unified_hashtag(text) or _mixes_scripts(text)):
        matches = _WORD.finditer(text)
        words = [_QueryWord(term_hash(word[0]), *word.span(), not word[0].startswith(("#", "@"))) for word in matches]
        return _Phrase(text, words, _counted_terms(text, words))
    from thresher.text.folding import fold
    from thresher.text.hashtag_letters import AS_WRITTEN
    from thresher.text.hashtags import with_whole_hashtags
    from thresher.text.terms import tokenise

    text = unicodedata.normalize("NFC", fold(text))
    pieces = tokenise([text])
    words = _words_of(with_whole_hashtags(pieces))
    terms = _counted_terms(text, words)
    # Stored posts may hold a hashtag by its letters as they were written, or in pieces.
    as_written = _counted_terms(text, _words_of(with_whole_hashtags(pieces, AS_WRITTEN)))
    in_pieces = _counted_terms(text, _words_of(pieces))
    former = []
    if as_written != terms:
        former.append(_joined("AND", as_written))
    if in_pieces and in_pieces != as_written:
        former.append(QueryNode("FORMAT_1", in_pieces))
    return _Phrase(text, words, [QueryNode("OR", [_joined("AND", terms), *former])] if former else terms)


def _is_simple(character: str) -> bool:
    is_mark = unicodedata.category(character).startswith("M")
    return character < _END_OF_CYRILLIC and not is_mark and character != "\N{MIDDLE DOT}"


def _words_of(terms: "Terms") -> list[_QueryWord]:
    from thresher.text.terms import BIGRAM, NUMBER

    spans = (terms.starts - 1, terms.ends - 1)  # less the byte-order mark
    fields = (terms.hashes, *spans, terms.kinds <= NUMBER, terms.kinds == BIGRAM)
    return [_QueryWord(*word) for word in zip(*(field.tolist() for field in fields), strict=True)]


def _counted_terms(text: str, words: list[_QueryWord]) -> list[Query]:
    """Each pair of neighbours that is counted as a phrase, and each word that is in no such pair."""
    words = [word for word in words if text[word.start : word.end].lower() not in STOP_TERMS]
    pairs = [
        (first, second)
        for first, second in itertools.pairwise(words)
        if first.is_plain and second.is_plain and text[first.end : second.start] in (" ", "-")
        if not text[first.start : first.end].isnumeric()
    ]
    alone = [word.digest for word in words if not any(word in pair for pair in pairs)]
    return [*(phrase_hash(first.digest, second.digest) for first, second in pairs), *alone]
