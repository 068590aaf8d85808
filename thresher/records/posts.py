"""Posts, follows and deletions as the `posts` topic holds them: many to a record, all of one partition."""

import re
from collections.abc import Sequence

import msgspec
from xxhash import xxh32_intdigest

from thresher.records.control import Control, ManualLabel, Rescore
from thresher.records.public import Delete, Follow, Post

# The page of a status on its home server, as Mastodon, GoToSocial, Misskey and Pleroma name it, or a boost's address.
_STATUS_FOLDER = r"@[^/]+(?:/statuses)?|notes|notice|objects|(?:ap/)?users/[^/]+/statuses"
_STATUS_URL = re.compile(rf"https://(?P<host>[^/]+)/(?:{_STATUS_FOLDER})/(?P<id>[\w-]+)(?:/activity)?")
_REPOST_PREFIX = re.compile(r"^RT @\S+:\s*")


class Edit(Post):
    """A post whose text has changed. It takes the place of the earlier text, and the post still counts once."""

    versions: list[str] = msgspec.field(default_factory=list)  # the post's further ids, up to that of this version
    edited: float | None = None  # when, if its service says


def as_edit(post: Post, versions: Sequence[str] = (), edited: float | None = None) -> Edit:
    fields = {name: getattr(post, name) for name in Post.__struct_fields__}
    return Edit(**fields, versions=list(versions), edited=edited)


def home_id(post: Post) -> str:
    """What tells a repeat. Each federated server gives a status an id of its own, but its URL has the home server's.

    >>> home_id(Post("907", "ann@home.test", handle="ann@home.test", url="https://home.test/@ann/12"))
    '12'
    >>> home_id(Post("907", "ann@home.test", handle="ann@home.test", url="https://video.test/@ann/12"))
    '907'
    """
    is_remote = post.handle and "@" in post.handle[1:]
    found = _STATUS_URL.fullmatch(post.url or "") if is_remote else None
    return found["id"] if found and post.user.endswith(f"@{found['host']}") else post.id


def is_repost(post: Post) -> bool:
    """Its words are then another user's. They are never shown, since their deletion would not reach them."""
    return bool(post.repost_of) or post.text.startswith("RT @")


def wording_of(text: str, links: Sequence[str] | None) -> int:
    """A hash that a post shares with a faithful repost of it.

    >>> wording_of("RT @ann@home.test: Hello", None) == wording_of("Hello", [])
    True
    """
    parts = [_REPOST_PREFIX.sub("", text), *sorted(links or ())]
    return xxh32_intdigest("\0".join(parts).encode())


class Posts(msgspec.Struct, tag="posts", array_like=True):
    posts: list[Post]
    received: float | None = None  # when a live feed gave them. Posts from files have no such time, and never expire
    server: str = ""  # of a feed whose deletions name only a post, so that its author must be remembered
    versions: list[str] | None = None  # if set, the record holds one post, which is an Edit with these versions
    awaits_close: bool = False  # its users are closed when their file ends, so an early verdict would only be replaced
    edited: float | None = None  # of the Edit

    @property
    def version(self) -> str | float | None:
        """What tells an Edit from the other versions of its post: its own id, or its time. None if it is none."""
        if self.versions is None:
            return None
        return self.versions[-1] if self.versions else self.edited or 0


class Follows(msgspec.Struct, tag="follows", array_like=True):
    """A follow is sent to both its users. `inbound` says that these count for the one who is followed."""

    follows: list[Follow]
    inbound: bool
    received: float | None = None


class Deletes(msgspec.Struct, tag="deletes", array_like=True):
    deletes: list[Delete]
    received: float | None = None
    server: str = ""  # if set, the users are unknown, and the record goes to every partition


class Sweep(msgspec.Struct, tag="sweep", array_like=True):
    """Time has passed for the users of live feeds. A processor reads no clock, so it is told. A time of 0 is never."""

    close_before: float = 0  # a user last heard before this gets a final verdict
    blank_before: float = 0  # sample posts received before this are dropped
    expire_before: float = 0  # a user last heard before this is forgotten
    after: str = ""  # the processor takes a batch of users at a time, and sends itself the id that it reached


class Unfollow(msgspec.Struct, tag="unfollow", array_like=True):
    """Users of another partition were forgotten, so the follows that name them must leave this one too."""

    subjects: list[int]


class DeletedPosts(msgspec.Struct, tag="deleted", array_like=True):
    """Posts of another partition were deleted or forgotten, so their reposts in this one must lose their text."""

    subjects: list[int]  # of their ids alone
    may_return: bool = False  # later reposts keep their text


class EditedPost(msgspec.Struct, tag="edited", array_like=True):
    """A post of another partition was edited, so its reposts in this one must lose their former text.

    Reposts of the new text may be ahead of this record, and are known by their wording.
    """

    subjects: list[int]  # of its ids alone
    wordings: list[int]  # of the new text, with its links and without


class Inherit(msgspec.Struct, tag="inherit", array_like=True):
    """A user's id has changed. The aggregate of the old id replaces that of the new one, if it has more posts."""

    id: str
    aggregate: bytes


class Rename(msgspec.Struct, tag="rename", array_like=True):
    """A user's handle, told apart from any post. It is kept only for a user who is known."""

    user: str
    handle: str
    time: float | None


SHORT_TIMELINE = 20  # posts; a longer one speaks for itself


class Membership(msgspec.Struct, array_like=True, gc=False):
    """What the campaign processor says of a user. While it is `watched`, the user's own scores are sent there."""

    user: str
    watched: bool = False
    campaigns: list[str] = []
    weight: float = 0  # added to the user's log ratio
    reason: str = ""  # for the weight
    manual: ManualLabel | None = None  # on one of the campaigns
    harmless_posts: int = 0  # how many of the user's posts are in normal campaigns, up to SHORT_TIMELINE
    copied_posts: int = 0  # and how many have the text of a spam campaign, likewise
    least_ratio: float = 0  # of the user, if those are all of their posts


class Memberships(msgspec.Struct, tag="memberships", array_like=True):
    memberships: list[Membership]


class HostRatings(msgspec.Struct, tag="ratings", array_like=True):
    """News of the hosts that posts may link to, by entry of a host list, and of their sections, by host and path.

    A rating above 0 is spam, one below is not, and 0 withdraws it. Of those that cover a host, the largest counts.
    The deepest section that covers a link counts instead, unless its rating is smaller.
    """

    ratings: dict[str, int]


class Relink(msgspec.Struct, tag="relink", array_like=True):
    """Look again at the links of the next batch of users. A processor sends it to itself when ratings have changed."""

    prefix: bytes
    after: bytes


OutsideNews = Memberships | HostRatings | Relink
AccountNews = Inherit | Rename
PartitionNews = Unfollow | DeletedPosts | EditedPost
PostsRecord = Posts | Follows | Deletes | Sweep | PartitionNews | AccountNews | OutsideNews | Control
DECODER = msgspec.msgpack.Decoder(PostsRecord)

_CONTINUING = (Rescore, Sweep, Unfollow, DeletedPosts, EditedPost, Relink)
_CONTINUING_TAGS = tuple(msgspec.msgpack.encode(kind.__struct_config__.tag) for kind in _CONTINUING)


def continues_work(value: bytes | None) -> bool:
    """Whether a record is one that a processor sends to its own topic, to go on with work that takes many batches."""
    return bool(value and value.startswith(_CONTINUING_TAGS, 1))  # after the array's header
