"""Signs in how a group's posts are written."""

import re
from collections import Counter

from xxhash import xxh32_intdigest

from thresher.classifiers.campaign_signs.shares import count_if_common, sign_of
from thresher.state.groups import GroupMember, Sign
from thresher.text.likeness import HAS_LINK, HAS_MENTION, IS_ONLY_MENTIONS
from thresher.text.post_links import plain_link

_MANY_HASHTAGS = 4
_FEW_POSTS = 3  # of an account in one group
_FLOOD_POSTS = 5  # likewise
_LEAST_WORDS = 4  # of a post of filler
_LEAST_SHUFFLED = 12  # posts, since among fewer too few words recur
_RECURRING_SHARE = 0.75  # of its words

# Log ratios.
_UNASKED_MENTIONS = 3.0
_APPEALS = 1.5
_MENTION_FLOODS = 6.0
_DISGUISE = 4.0
_STRAY_HASHTAGS = 3.0
_SHUFFLED_WORDS = 2.5

_NAME = r"@[\w.@-]*\w"
_MENTION = re.compile(rf"(?<![\w/]){_NAME}")
_OPENING_MENTION = re.compile(rf"\W?({_NAME})")
_CLOSING_MENTION = re.compile(rf"(?<!via)(?<!by) ({_NAME})\s*$")
_GREEK_LOOK_ALIKES = "αικνορυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"  # the other letters stand in units and formulas
_FOREIGN = f"[{_GREEK_LOOK_ALIKES}\u0400-\u0481]"  # or Cyrillic
_INVISIBLE = "[\u200b-\u200d\u2060\ufeff]"
_SUSPECT = re.compile(f"{_FOREIGN}|{_INVISIBLE}")  # much faster to rule out than what follows
_HAN = "[\u4e00-\u9fff]"  # no joiner shapes these, though a space of no width may let a line break between them
_DISGUISED = re.compile(f"[a-z]{_FOREIGN}|{_FOREIGN}[a-z]{{2}}|[a-z]{_INVISIBLE}[a-z]|{_HAN}[\u200c\u200d]{_HAN}")
_HASHTAG = re.compile(r"#(?<![\w/&]#)(\w+)")
_NUMBER = re.compile(r"(?:^|[\s#(])\d")
_NEWCOMER = re.compile(
    r"new ?here|just (?:joined|setting up)|first ?(?:post|toot|tweet|skeet)|hello,? ?world|#introduc|neu ?hier"
    r"|erster (?:post|tröt)|nuev[oa] (?:por )?aquí|nov[oa] (?:por )?aqui|nouve(?:au|lle) ici|nuov[oa] qui|nieuw hier"
    r"|prim(?:er|eiro|o) (?:post|toot|tuit|tweet)|premier (?:post|pouet|tweet)|#pr[eé]sentation|初投稿|はじめまして"
)


def unasked_mentions(members: list[GroupMember], *, with_replies: bool) -> Sign:
    """A share button names one account in every post. Spam takes its link or contact to another each time.

    People cite one source in their replies, so a reply that names nobody counts only where its words are copied too.
    """
    addressed = [member for member in members if member.flags & HAS_MENTION or (with_replies and member.addressee)]
    mentions = list(map(_names_in, addressed))
    uses = Counter(name for names in mentions for name in names)
    count = 0
    for member, names in zip(addressed, mentions, strict=True):
        addressee = _addressee_of(member)
        has_lure = member.flags & HAS_LINK or any(uses[name] > 2 for name in names)
        count += bool(addressee and uses[addressee] == 1 and has_lure)
    weight = _APPEALS if count and _is_appeal(members) else _UNASKED_MENTIONS
    return sign_of(weight, count, len(members), "each address it to someone else")


def _names_in(member: GroupMember) -> set[str | int]:
    return {*_MENTION.findall(member.text.lower()), member.addressee} - {0}


def _addressee_of(member: GroupMember) -> str | int | None:
    """A name whose profile the post links to is what it offers, as when its author has moved."""
    text = member.text.lower()
    found = _OPENING_MENTION.match(text) or _CLOSING_MENTION.search(text)
    if member.addressee or not found:
        return member.addressee
    name = found[1][1:].partition("@")[0]
    return None if member.link.lower().endswith(f"/@{name}") else found[1]


def addressee_hash(member: GroupMember) -> int:
    """What is kept of it once the text is gone. It is 0 for a post to nobody."""
    addressee = _addressee_of(member)
    return xxh32_intdigest(addressee.encode()) if isinstance(addressee, str) else addressee or 0


def mention_floods(members: list[GroupMember]) -> Sign:
    """Such spam has its message in an image. A person who tags some friends does not go on doing nothing else."""
    count = sum(bool(member.flags & IS_ONLY_MENTIONS) and len(member.posts) >= _FLOOD_POSTS for member in members)
    return sign_of(_MENTION_FLOODS, count, len(members), "post little but several names, again and again")


def only_tags_friends(member: GroupMember) -> bool:
    is_bare = member.flags & (IS_ONLY_MENTIONS | HAS_LINK) == IS_ONLY_MENTIONS
    return is_bare and len(member.posts) < _FLOOD_POSTS


def are_greetings(members: list[GroupMember]) -> bool:
    """Apps suggest a first post, and newcomers copy each other's. It says that they are new, and leads nowhere."""
    return 2 * count_if_common(_is_greeting, members) > len(members)


def _is_greeting(member: GroupMember) -> bool:
    leads_somewhere = member.flags & (HAS_LINK | HAS_MENTION) or member.addressee
    return not leads_somewhere and bool(_NEWCOMER.search(member.text.lower()))


def _is_appeal(members: list[GroupMember]) -> bool:
    """A cause has one page and one hashtag, which its supporters send to their representatives or their friends."""
    pages = Counter(plain_link(member.link) for member in members if member.link)
    hashtags = Counter(hashtag for member in members for hashtag in set(_HASHTAG.findall(member.text.lower())))
    return all(max(uses.values(), default=0) > len(members) / 2 for uses in (pages, hashtags))


def disguise(members: list[GroupMember]) -> Sign:
    suspects = [member.text for member in members if not member.text.isascii() and _SUSPECT.search(member.text)]
    count = sum(bool(_DISGUISED.search(text)) for text in suspects)
    return sign_of(_DISGUISE, count, len(members), "put look-alike or invisible characters into words")


def stray_hashtags(members: list[GroupMember]) -> Sign:
    """A craze has its own hashtag. Spam takes one text and a link to whichever are trending."""
    tagged = [member for member in members if member.flags & HAS_LINK and "#" in member.text]
    hashtags = [_hashtags_beside(member.text.lower()) for member in tagged if not may_be_feed(member)]
    uses = Counter(hashtag for own in hashtags for hashtag in own)
    strays = {hashtag for hashtag, count in uses.items() if count <= len(members) / 2}
    count = sum(not strays.isdisjoint(own) for own in hashtags) if len(strays) >= _MANY_HASHTAGS else 0
    return sign_of(_STRAY_HASHTAGS, count, len(members), "post it with a link under changing hashtags")


def may_be_feed(member: GroupMember) -> bool:
    """A feed of jobs or earthquakes tags each item anew. It posts often, or fills in numbers."""
    return posts_often(member) or bool(_NUMBER.search(member.text))


def posts_often(member: GroupMember) -> bool:
    return len(member.posts) > _FEW_POSTS


def _hashtags_beside(text: str) -> set[str]:
    """Those that the rest of the text does not spell, as a feed's tag for a town or a band does."""
    letters = _HASHTAG.sub("", text).replace(" ", "")
    return {hashtag for hashtag in _HASHTAG.findall(text) if hashtag not in letters}


def shuffled_words(members: list[GroupMember]) -> Sign:
    """Filler is drawn from a short list of words, so its words recur and its phrases do not.

    In what people write neither recurs. In a form that they fill in, the words that recur are in most of the posts.
    """
    if len(members) < _LEAST_SHUFFLED:
        return Sign(0)
    posts = [list(filter(str.isalpha, member.text.lower().split())) for member in members]
    word_uses = Counter(word for words in posts for word in set(words))
    listed = {word for word, uses in word_uses.items() if 1 < uses <= len(members) / 2}
    wordy = [words for words in posts if len(words) >= _LEAST_WORDS]
    drawn = [words for words in wordy if sum(map(listed.__contains__, words)) >= _RECURRING_SHARE * len(words)]
    phrases = [set(zip(words, words[1:], words[2:], strict=False)) for words in drawn]
    phrase_uses = Counter(phrase for own in phrases for phrase in own)
    count = sum(sum(phrase_uses[phrase] > 1 for phrase in own) <= len(own) / 2 for own in phrases)
    return sign_of(_SHUFFLED_WORDS, count, len(members), "post the same few words in changing combinations")
