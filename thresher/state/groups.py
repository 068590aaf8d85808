"""Groups of posts that share a fingerprint, and their accounts.

A fingerprint has a group once enough accounts have had it, and every post with it belongs there. Groups of text that
have a post in common are one group. Neither rule depends on the order in which posts come.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from thresher.records.campaigns import Likeness
from thresher.records.control import ManualLabel
from thresher.records.verdicts import Label
from thresher.state.recent_posts import PostSketch
from thresher.state.store import Store
from thresher.text.likeness import BANDS, COLUMNS, HAS_LINK, IS_WARNING, LINK_COLUMN, SITE_COLUMN, Fingerprints
from thresher.text.post_links import SHORTENERS, linked_host
from thresher.text.warnings import is_warning

T = TypeVar("T")

MOST_POSTS = 20_000  # in a group. Then a new one takes over its fingerprints and its label
MOST_ALIASES = 100
_MOST_INHERITED = 1000
_FILTER_MASK = (1 << 22) - 1
_ID_LENGTH = 10
NOWHERE = 0  # the destination of a post without a link
HIDDEN = 1  # and of one through a shortener

# In the store:
_GROUP = b"g:"  # before a group's id
_CONTENT = b"c:"  # likewise
_ACCOUNT = b"u:"  # before a user
_FINGERPRINT = b"f:"  # before a fingerprint: the id of its group


class Sign(NamedTuple):
    """One piece of evidence on a group."""

    log_ratio: float
    reason: str = ""


class TextEvidence(msgspec.Struct, array_like=True, gc=False):
    """What the texts of a group's posts show."""

    log_ratio: float | None  # the model's, on average
    signs: list[Sign]
    has_one_link: bool = False  # of a text: its posts have a link, and seldom a second
    is_greeting: bool = False  # of newcomers, who say that they are new and offer nothing


class Judgement(msgspec.Struct, array_like=True, gc=False):
    label: Label
    log_ratio: float
    weight: float  # what it adds to the log ratio of each account
    reasons: list[str]
    example: str
    links: list[str]
    text_evidence: TextEvidence
    is_remark: bool = False  # it was judged as a remark on a harmless link


class Bystanders(msgspec.Struct, array_like=True, gc=False):
    """The accounts of a group that have no part in its campaign, since the others have only copied their words."""

    destinations: list[int]  # where their posts lead
    is_normal: bool  # as they are judged by themselves


class PostGroup(msgspec.Struct, array_like=True, gc=False):
    """All that is small of a group."""

    likeness: Likeness
    born: int  # the number of the post that made it
    merged_into: str = ""
    manual: ManualLabel | None = None
    labelled_at: int = 0  # the offset of the last label or withdrawal, so that the latest wins
    judgement: Judgement | None = None
    campaign: str = ""  # empty unless it is part of one
    campaign_label: tuple[int, ManualLabel] | None = None  # the latest label on any part of its campaign
    expired_evidence: TextEvidence | None = None  # as it stood before the texts expired
    bystanders: Bystanders | None = None
    successor: str = ""  # of one that is in no campaign: the group whose campaign answers to its id
    first_unseen: int = 0  # the number of the first post after its label; 0 if the label holds for any
    seen_destinations: list[int] = []  # of a text: where its posts led when it was labelled

    def take_label_of(self, other: "PostGroup") -> None:
        self.manual = other.manual
        self.labelled_at = other.labelled_at
        self.first_unseen = other.first_unseen
        self.seen_destinations = other.seen_destinations
        self.bystanders = other.bystanders


class GroupContent(msgspec.Struct, array_like=True, gc=False):
    authors: dict[int, str] = {}  # by the post's number
    times: dict[int, int] = {}  # of those that have one
    fingerprints: list[int] = []
    related: set[str] = set()  # groups of another likeness with which it has a post in common
    aliases: list[str] = []  # groups that were merged into it
    parts: list[str] = []  # of the campaign that has this group's id
    destinations: dict[int, int] = {}  # by the post's number, where known; only of a text or a shape
    former_ids: list[str] = []  # of groups of its campaign that have ended

    def destination_of(self, number: int) -> int:
        return self.destinations.get(number, HIDDEN)


class GroupMember(msgspec.Struct, array_like=True, gc=False):
    """An account in one group. The fields from `id` on are those of its first post there."""

    posts: list[int]
    last_received: int  # 0 once a file has given one of them
    id: str
    text: str
    link: str
    time: int
    received: int
    age: int
    flags: int
    text_ratio: float | None = None  # the model's log ratio for the text, once it has been needed
    is_withdrawn: bool = False  # the post was deleted or edited
    addressee: int = 0  # the hash of the account that it is for, if its text does not show that

    def absorb(self, other: "GroupMember") -> "GroupMember":
        first = min(self, other, key=lambda member: member.posts[0])
        last_received = self.last_received and other.last_received and max(self.last_received, other.last_received)
        return msgspec.structs.replace(first, posts=sorted({*self.posts, *other.posts}), last_received=last_received)

    def blank(self, addressee: int) -> None:
        """Its score stays, and the hash of whom it was for, or a wave could clear itself by deleting its posts."""
        self.id = self.text = self.link = ""
        self.addressee = addressee


class GroupedAccount(msgspec.Struct, array_like=True, gc=False):
    groups: dict[str, GroupMember] = {}
    handle: str | None = None
    is_scored: bool = False  # the user processor has sent the two fields below
    log_ratio: float | None = None
    spam_host: str = ""
    membership_digest: int = 0  # of the last record that was sent to the user processor
    participant_digest: int = 0  # and to `participants`


class Table(Generic[T]):
    """Records under one prefix of a store. Those that are read stay decoded, and are written back by `flush`."""

    def __init__(self, store: Store, prefix: bytes, record_type: type[T]) -> None:
        self._store = store
        self._prefix = prefix
        self._decode = msgspec.msgpack.Decoder(record_type).decode
        self._open: dict[str, T | None] = {}
        self._stored: dict[str, bytes | None] = {}

    def get(self, name: str) -> T | None:
        if name not in self._open:
            self.load([name])
        return self._open[name]

    def load(self, names: Iterable[str]) -> None:
        """In one trip to the disk."""
        missing = [name for name in names if name not in self._open]
        values = self._store.get_many([self._prefix + name.encode() for name in missing], keep=False)
        self._stored.update(zip(missing, values, strict=True))
        self._open.update(zip(missing, [self._decode(value) if value else None for value in values], strict=True))

    def __getitem__(self, name: str) -> T:
        record = self.get(name)
        assert record is not None
        return record

    def __setitem__(self, name: str, record: T | None) -> None:
        self._open[name] = record

    def names(self, after: str, count: int) -> list[str]:
        self.flush()
        keys = itertools.islice(self._store.keys(self._prefix, self._prefix + after.encode()), count)
        return [key.removeprefix(self._prefix).decode() for key in keys]

    def flush(self) -> None:
        for name, record in self._open.items():
            value = None if record is None else msgspec.msgpack.encode(record)
            if value != self._stored.get(name, b""):
                self._store.put(self._prefix + name.encode(), value)
        self._open.clear()
        self._stored.clear()


def _warns(post: PostSketch, likeness: Likeness) -> bool:
    """Spam may copy a warning and put its link under it. A warning that people copy only names the site."""
    may_warn = likeness in ("link", "site") or (post.link and "://" not in post.text)
    return bool(may_warn) and is_warning(post.text)


def _destination(post: PostSketch) -> int | None:
    """The fingerprint of a post's site, or of its link to a platform. None if a shortener hides where it leads."""
    if not post.flags & HAS_LINK:
        return NOWHERE
    if site := post.fingerprints[SITE_COLUMN]:
        return site
    is_open = post.link and linked_host(post.link) not in SHORTENERS
    return post.fingerprints[LINK_COLUMN] if is_open else None


class Groups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.groups = Table(store, _GROUP, PostGroup)
        self.contents = Table(store, _CONTENT, GroupContent)
        self.accounts = Table(store, _ACCOUNT, GroupedAccount)
        self.changed_groups: set[str] = set()  # the caller empties these three
        self.changed_accounts: set[str] = set()
        self.ended_campaigns: dict[str, list[str]] = {}  # with their parts
        self._filter = bytearray(_FILTER_MASK + 1)  # a Bloom filter of the fingerprints that have a group
        for key in store.keys(_FINGERPRINT):
            self._filter[int.from_bytes(key.removeprefix(_FINGERPRINT)) & _FILTER_MASK] = 1

    def may_have_group(self, fingerprints: Fingerprints) -> NDArray[np.bool_]:
        places = (fingerprints & np.uint64(_FILTER_MASK)).astype(np.intp)
        return np.asarray(np.frombuffer(self._filter, np.bool_)[places] & (fingerprints != 0))

    def group_of(self, fingerprint: int) -> str:
        """Empty if it has none."""
        if not (fingerprint and self._filter[fingerprint & _FILTER_MASK]):
            return ""
        return (self._store.get(_FINGERPRINT + fingerprint.to_bytes(8)) or b"").decode()

    def _groups_of(self, fingerprints: Iterable[int]) -> set[str]:
        return {self.group_of(each) for each in fingerprints if self._filter[each & _FILTER_MASK]} - {""}

    def resolve(self, id: str) -> str:
        """The group that now holds the posts of one that may have been merged; empty if it is gone."""
        group = self.groups.get(id)
        return (group.merged_into or id) if group else ""

    def existing(self, ids: Iterable[str]) -> set[str]:
        return set(map(self.resolve, ids)) - {""}

    def related(self, id: str) -> set[str]:
        content = self.contents[id]
        content.related = self.existing(content.related)
        return content.related

    def found(self, post: PostSketch, column: int) -> None:
        """Give one of a post's fingerprints a group: a new one, unless its text has one by another band."""
        bands = post.fingerprints[:BANDS] if column < BANDS else ()
        id = next(filter(None, map(self.group_of, bands)), "")
        id = id or self._create(COLUMNS[column], post.fingerprints[column], post.number)
        self._assign([post.fingerprints[column]], id)

    def _create(self, likeness: Likeness, fingerprint: int, number: int) -> str:
        id = xxh3_64_hexdigest(b"%d %d" % (fingerprint, number))[:_ID_LENGTH]
        self.groups[id] = PostGroup(likeness, number)
        self.contents[id] = GroupContent()
        return id

    def _assign(self, fingerprints: list[int], id: str) -> None:
        self.contents[id].fingerprints += fingerprints
        for fingerprint in fingerprints:
            self._filter[fingerprint & _FILTER_MASK] = 1
            self._store.put(_FINGERPRINT + fingerprint.to_bytes(8), id.encode())

    def place(self, post: PostSketch) -> None:
        """Put a post into the group of each of its fingerprints, unless it is there."""
        ids = self._groups_of(post.fingerprints[BANDS:])
        if texts := self._groups_of(post.fingerprints[:BANDS]):
            ids.add(self._merge(texts) if len(texts) > 1 else texts.pop())
        for id in ids:
            content = self.contents[id]
            if len(ids) > 1:
                content.related |= ids - {id}
            if post.number not in content.authors:
                self._join(id, content, post)
                if len(content.authors) >= MOST_POSTS:
                    self._hand_over(id, post.number)
        self.changed_groups |= ids

    def _join(self, id: str, content: GroupContent, post: PostSketch) -> None:
        content.authors[post.number] = post.user
        if post.time:
            content.times[post.number] = post.time
        if self.groups[id].likeness in ("text", "shape") and (destination := _destination(post)) is not None:
            content.destinations[post.number] = destination
        account = self.accounts[post.user] = self.accounts.get(post.user) or GroupedAccount()
        account.handle = (post.handle or "").removeprefix("@") or account.handle
        flags = post.flags | IS_WARNING if _warns(post, self.groups[id].likeness) else post.flags
        first_post = (post.id, post.text, post.link, post.time, post.received, post.age, flags)
        self._enrol(post.user, id, GroupMember([post.number], post.received, *first_post, addressee=post.addressee))

    def _enrol(self, user: str, id: str, member: GroupMember) -> None:
        members = self.accounts[user].groups
        members[id] = members[id].absorb(member) if id in members else member
        self.changed_accounts.add(user)

    def _merge(self, ids: set[str]) -> str:
        """The largest group takes in the others."""
        *others, kept = sorted(ids, key=lambda id: (len(self.contents[id].authors), -self.groups[id].born, id))
        group = self.groups[kept]
        content = self.contents[kept]
        for id in others:
            merged = self.groups[id]
            if merged.labelled_at > group.labelled_at:
                group.take_label_of(merged)
                self.changed_accounts.update(content.authors.values())
            taken = self._take_content(id)
            content.authors |= taken.authors
            content.times |= taken.times
            content.destinations |= taken.destinations
            content.related |= taken.related
            self._inherit_ids(kept, taken.former_ids)
            self._assign(taken.fingerprints, kept)
            for alias in [id, *taken.aliases]:
                content.aliases.append(alias)
                self.groups[alias] = PostGroup(merged.likeness, merged.born, merged_into=kept)
            for user in set(taken.authors.values()):
                self._enrol(user, kept, self.accounts[user].groups.pop(id))
        return kept

    def _take_content(self, id: str) -> GroupContent:
        """Of a group that ends. What remains of its campaign has to be put together again."""
        content = self.contents[id]
        if content.parts:
            self.ended_campaigns[id] = content.parts
        self.changed_groups.add(self.groups[id].campaign)
        self.changed_groups.add(self.groups[id].successor)
        self.contents[id] = None
        return content

    def _hand_over(self, id: str, number: int) -> None:
        """From a full group to a new one."""
        full = self.groups[id]
        fingerprints = self.contents[id].fingerprints
        self.contents[id].fingerprints = []
        self._release(fingerprints)
        heir = self._create(full.likeness, fingerprints[0], number + 1)
        self._assign(fingerprints[:_MOST_INHERITED], heir)
        self.groups[heir].take_label_of(full)
        if full.campaign_label and not full.manual and full.likeness in ("text", "link"):
            self.groups[heir].labelled_at, self.groups[heir].manual = full.campaign_label
            self.groups[heir].first_unseen = 0

    def _release(self, fingerprints: list[int]) -> None:
        for fingerprint in fingerprints:
            self._store.put(_FINGERPRINT + fingerprint.to_bytes(8), None)

    def leave(self, user: str, id: str) -> None:
        """A group ends with its last account, unless it has a label, which holds for those to come."""
        content = self.contents[id]
        for number in self.accounts[user].groups.pop(id).posts:
            del content.authors[number]
            content.times.pop(number, None)
            content.destinations.pop(number, None)
        self.changed_accounts.add(user)
        self.changed_groups.add(id)
        self.end_if_empty(id)

    def end_if_empty(self, id: str) -> None:
        if not (self.contents[id].authors or self.groups[id].manual):
            heirs = self._possible_heirs(id)
            content = self._take_content(id)
            self._release(content.fingerprints)
            for name in [id, *content.aliases]:
                self.groups[name] = None
            if heir := next(filter(None, map(self.resolve, heirs)), ""):
                self._inherit_ids(heir, [id, *content.former_ids, *content.aliases])

    def _possible_heirs(self, id: str) -> list[str]:
        """The parts of a group's campaign, or else its successor."""
        group = self.groups[id]
        if not group.campaign:
            return [group.successor]
        campaign = self.contents.get(group.campaign)
        return campaign.parts if campaign else self.ended_campaigns.get(group.campaign, [])

    def _inherit_ids(self, heir: str, ids: list[str]) -> None:
        content = self.contents[heir]
        content.former_ids = [*ids, *content.former_ids][:MOST_ALIASES]
        self.changed_groups.add(heir)
        self.changed_groups.add(self.groups[heir].successor)

    def members_of(self, users: Iterable[str]) -> Iterator[tuple[str, str, GroupMember]]:
        """Each of these users who has an account here, with each of its groups."""
        users = list(users)
        self.accounts.load(users)
        for user in users:
            account = self.accounts.get(user)
            yield from [(user, id, member) for id, member in account.groups.items()] if account else ()

    def flush(self) -> None:
        for table in (self.groups, self.contents, self.accounts):
            table.flush()
