"""Signs that each copy of a text has random characters added, to get past filters for duplicates."""

import re
from collections import Counter
from typing import NamedTuple

from thresher.classifiers.campaign_signs.shares import may_be_common, sign_of
from thresher.classifiers.campaign_signs.texts import may_be_feed, posts_often
from thresher.state.groups import GroupMember, Sign
from thresher.text.likeness import HAS_LINK

_MANY_CODES = 2
_LABEL_SHARE = 0.45  # of a group's codes, beside which one word stands
_MANY_SCRAPS = 8  # different ones of a single character; people's own are longer, but for a few such as x
_RARE_SHARE = 0.25  # of the posts, that one scrap may be in

# Log ratios.
_RANDOM_ENDINGS = 5.0
_RANDOM_CODES = 3.0
_RANDOM_SCRAPS = 5.0
_FANS_PADDING = 1.5  # fans pad their posts too, to make a hashtag trend

_CODE = re.compile(r"(?=.*\d)[a-zA-Z\d]{5,16}")
_INTERLEAVED = re.compile(r"[a-zA-Z]\d+[a-zA-Z]|\d[a-zA-Z]+\d")
_LETTER = re.compile(r"[^\W\d_]")
_SHORT_WORD = re.compile(r"[a-z\d]{3,12}")
_UNPRONOUNCEABLE = re.compile(r"^[^aeiou\d]+$|[a-z]\d+[a-z]+\d|\d[a-z]+\d+[a-z]")
_NAME_OR_LINK = re.compile(r"[@#][\w.@-]+|https?://\S+", re.ASCII)
_SCRAP = r"(?!-)[!-~]{1,4}|[\u2500-\u257f\u3105-\u318e]"  # or a box's piece, or a lone jamo
_FIRST_SCRAP = re.compile(rf"({_SCRAP})(?![!-~\u00c0-\u024f])")
_LAST_SCRAP = re.compile(rf"(?<![!-~\u00c0-\u024f])({_SCRAP})$")
_DIGIT_OR_MARK = re.compile(r"[!-@\[-`{-~]")
_NO_WORD = re.compile(r"[^aeiouyA-Z]{1,3}")


class _Code(NamedTuple):
    text: str
    neighbours: set[str]  # the words before and after it
    has_link: bool  # its post


def padding(members: list[GroupMember]) -> Sign:
    return max(random_endings(members), random_codes(members), random_scraps(members))


def random_endings(members: list[GroupMember]) -> Sign:
    """A few letters after a link.

    Some such strings look like words, so all count that are as long as the plainly random ones.
    """
    last_words = [(member.text.rpartition(" ")[2], member) for member in members if member.flags & HAS_LINK]
    endings = [word for word, member in last_words if _SHORT_WORD.fullmatch(word) and not may_be_feed(member)]
    lengths = Counter(map(len, filter(_UNPRONOUNCEABLE.search, set(endings))))
    count = sum(lengths[len(ending)] >= _MANY_CODES for ending in endings)
    return sign_of(_RANDOM_ENDINGS, count, len(members), "end it with random letters")


def random_codes(members: list[GroupMember]) -> Sign:
    """Letters and digits, anywhere in a post.

    A code that people need, for a game or a booking, stands beside a word that says what it is.
    """
    if not may_be_common(_first_code, members):
        return Sign(0)
    codes = {code.text: code for code in map(_first_code, members) if code}
    lengths = Counter(map(len, filter(_INTERLEAVED.search, codes)))
    random = [code for code in codes.values() if lengths[len(code.text)] >= _MANY_CODES]
    labels = Counter(word for code in random for word in code.neighbours)
    if max(labels.values(), default=0) > _LABEL_SHARE * len(random):
        return Sign(0)
    linked = sum(code.has_link for code in random)
    weight = _RANDOM_CODES if linked > len(random) / 2 else _FANS_PADDING
    return sign_of(weight, len(random), len(members), "pad it with random letters and digits")


def _first_code(member: GroupMember) -> _Code | None:
    tokens = member.text.split()
    for at, token in enumerate(tokens):
        if not token.isalpha() and _CODE.fullmatch(token):
            beside = [*tokens[:at][-1:], *tokens[at + 1 : at + 2]]
            return _Code(token, set(filter(_is_word, beside)), bool(member.flags & HAS_LINK))
    return None


def _is_word(token: str) -> bool:
    return token[0] not in "#@" and "/" not in token and bool(_LETTER.search(token))


def random_scraps(members: list[GroupMember]) -> Sign:
    """A character or two at either end. A unit, a smiley or an abbreviation is the same in many posts."""
    if not may_be_common(_scraps_of, members):
        return Sign(0)
    scraps = list(map(_scraps_of, members))
    uses = Counter(scrap for own in scraps for scrap in own)
    rare = {scrap for scrap, count in uses.items() if count <= _RARE_SHARE * len(members)}
    if sum(len(scrap) == 1 and bool(_NO_WORD.match(scrap)) for scrap in rare) < _MANY_SCRAPS:
        return Sign(0)
    is_tagged = 2 * sum("#" in member.text for member in members) > len(members)
    count = sum(not rare.isdisjoint(own) for own in scraps)
    return sign_of(_FANS_PADDING if is_tagged else _RANDOM_SCRAPS, count, len(members), "add a random character or two")


def _scraps_of(member: GroupMember) -> set[str]:
    """Only their letters, if they are too few to be a word. Those after a dash are a signature."""
    if posts_often(member):
        return set()
    text = _NAME_OR_LINK.sub(" ", member.text).strip()
    ends = filter(None, (_FIRST_SCRAP.match(text), _LAST_SCRAP.search(text[-5:])))
    letters = (_DIGIT_OR_MARK.sub("", found[1]) for found in ends)
    return {each for each in letters if 0 < len(each) <= 2 or _NO_WORD.fullmatch(each)}
