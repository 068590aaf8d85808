"""Signs in how a group's posts are written."""

import re
from collections import Counter

from thresher.classifiers.campaign_signs.shares import sign_of
from thresher.state.groups import GroupMember, Sign
from thresher.text.likeness import HAS_LINK, HAS_MENTION

_MANY_HASHTAGS = 4
_MANY_ENDINGS = 2
_FEW_POSTS = 3  # of an account in one group

# Log ratios.
_UNASKED_MENTIONS = 3.0
_DISGUISE = 4.0
_STRAY_HASHTAGS = 3.0
_RANDOM_ENDINGS = 5.0

_NAME = r"@[\w.@-]*\w"
_MENTION = re.compile(rf"(?<![\w/]){_NAME}")
_OPENING_MENTION = re.compile(rf"\W?({_NAME})")
_CLOSING_MENTION = re.compile(rf"(?<!via)(?<!by) ({_NAME})\s*$")
_FOREIGN = "[\u0370-\u0481]"  # Greek and Cyrillic
_INVISIBLE = "[\u200b-\u200d\u2060\ufeff]"
_SUSPECT = re.compile(f"{_FOREIGN}|{_INVISIBLE}")  # much faster to rule out than what follows
_DISGUISED = re.compile(f"[a-z]{_FOREIGN}|{_FOREIGN}[a-z]{{2}}|[a-z]{_INVISIBLE}[a-z]")
_HASHTAG = re.compile(r"#(?<![\w/&]#)(\w+)")
_NUMBER = re.compile(r"(?:^|[\s#(])\d")
_SHORT_WORD = re.compile(r"[a-z\d]{3,12}")
_UNPRONOUNCEABLE = re.compile(r"^[^aeiou\d]+$|[a-z]\d+[a-z]+\d|\d[a-z]+\d+[a-z]")


def unasked_mentions(members: list[GroupMember]) -> Sign:
    """A share button names one account in every post. Spam takes its link or contact to another each time."""
    texts = [(member.text.lower(), member.flags & HAS_LINK) for member in members if member.flags & HAS_MENTION]
    mentions = [set(_MENTION.findall(text)) for text, _ in texts]
    uses = Counter(name for names in mentions for name in names)
    count = 0
    for (text, has_link), names in zip(texts, mentions, strict=True):
        addressee = _OPENING_MENTION.match(text) or _CLOSING_MENTION.search(text)
        has_lure = has_link or any(uses[name] > 2 for name in names)
        count += bool(addressee and uses[addressee[1]] == 1 and has_lure)
    return sign_of(_UNASKED_MENTIONS, count, len(members), "each address it to someone else")


def disguise(members: list[GroupMember]) -> Sign:
    suspects = [member.text for member in members if not member.text.isascii() and _SUSPECT.search(member.text)]
    count = sum(bool(_DISGUISED.search(text)) for text in suspects)
    return sign_of(_DISGUISE, count, len(members), "put look-alike or invisible characters into words")


def stray_hashtags(members: list[GroupMember]) -> Sign:
    """A craze has its own hashtag. Spam takes one text and a link to whichever are trending."""
    tagged = [member for member in members if member.flags & HAS_LINK and "#" in member.text]
    hashtags = [_hashtags_beside(member.text.lower()) for member in tagged if not _may_be_feed(member)]
    uses = Counter(hashtag for own in hashtags for hashtag in own)
    strays = {hashtag for hashtag, count in uses.items() if count <= len(members) / 2}
    count = sum(not strays.isdisjoint(own) for own in hashtags) if len(strays) >= _MANY_HASHTAGS else 0
    return sign_of(_STRAY_HASHTAGS, count, len(members), "post it with a link under changing hashtags")


def _may_be_feed(member: GroupMember) -> bool:
    """A feed of jobs or earthquakes tags each item anew. It posts often, or fills in numbers."""
    return len(member.posts) > _FEW_POSTS or bool(_NUMBER.search(member.text))


def _hashtags_beside(text: str) -> set[str]:
    """Those that the rest of the text does not spell, as a feed's tag for a town or a band does."""
    letters = _HASHTAG.sub("", text).replace(" ", "")
    return {hashtag for hashtag in _HASHTAG.findall(text) if hashtag not in letters}


def random_endings(members: list[GroupMember]) -> Sign:
    """Spam adds a few random letters to each copy, to get past filters for duplicates.

    Some such strings look like words, so all count that are as long as the plainly random ones.
    """
    last_words = [(member.text.rpartition(" ")[2], member) for member in members if member.flags & HAS_LINK]
    endings = [word for word, member in last_words if _SHORT_WORD.fullmatch(word) and not _may_be_feed(member)]
    lengths = Counter(map(len, filter(_UNPRONOUNCEABLE.search, set(endings))))
    count = sum(lengths[len(ending)] >= _MANY_ENDINGS for ending in endings)
    return sign_of(_RANDOM_ENDINGS, count, len(members), "end it with random letters")
