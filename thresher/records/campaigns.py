"""What the campaign processor publishes: campaigns, and each account's part in them."""

import re
from typing import Literal

import msgspec

from thresher.records.verdicts import Label

PREFIX = "campaign:"  # before an id, where a name could also be a host or a user
is_campaign_id = re.compile("[0-9a-f]{10}").fullmatch

Likeness = Literal["text", "link", "site", "shape"]


class Campaign(msgspec.Struct, gc=False):
    """One record of the `campaigns` topic: plain JSON, keyed by its id."""

    id: str
    label: Label
    score: float
    accounts: int
    posts: int
    first: str | None  # the time of its first post, if any has a time
    last: str | None
    example: str  # empty once its posts have been deleted or have expired
    links: list[str]
    reasons: list[str]
    alike: list[Likeness] = []  # what its posts have in common
    manual: bool = False  # the label is a person's
    aliases: list[str] = []  # the ids of campaigns that have become part of it, or have left it their accounts


class Participation(msgspec.Struct, array_like=True, gc=False):
    """An account's posts in one campaign."""

    campaign: str
    posts: int
    first: float | None
    text: str  # of its first post there; empty if that was deleted, has expired or is unlisted


class Participant(msgspec.Struct, array_like=True, gc=False):
    """One record of the `participants` topic, keyed by the account's id."""

    handle: str | None
    participations: list[Participation]
