"""The `sketches` topic: what the user processors tell the campaign processor, and the labels on campaigns."""

import msgspec

from thresher.records.control import Forget, ManualLabel, Policy, Rescore
from thresher.records.posts import Deletes, Sweep


class PostSketches(msgspec.Struct, tag="sketches", array_like=True, gc=False):
    """Posts that others could resemble, column by column."""

    rows: bytes  # of `thresher.state.recent_posts.ROW`: the fingerprints, and the other numbers
    users: list[str]
    ids: list[str]
    texts: list[str]
    handles: list[str | None]
    links: list[str]  # the one that has a fingerprint, or empty
    addressees: dict[int, int] = {}  # as hashes, by the place of each post that has one


class OwnScore(msgspec.Struct, array_like=True, gc=False):
    """What an account's posts say of it, apart from any campaign."""

    user: str
    log_ratio: float | None
    spam_host: str  # one that it links to, or empty


class OwnScores(msgspec.Struct, tag="scores", array_like=True, gc=False):
    scores: list[OwnScore]


DECODER = msgspec.msgpack.Decoder(PostSketches | OwnScores | Deletes | Forget | Sweep | Policy | Rescore | ManualLabel)
