"""All else that can change a verdict. These lie in `pages` and `posts`, in order with the data."""

from typing import Literal

import msgspec


class Policy(msgspec.Struct, tag="policy", array_like=True, frozen=True):
    """From here on, judge by this model and prior. It is the first record of every partition."""

    model: str
    spam_prior: float


class Rescore(msgspec.Struct, tag="rescore", array_like=True):
    """Score again the next batch of keys after this id. A processor sends it to itself when the policy changes."""

    after: str


class Close(msgspec.Struct, tag="close", array_like=True):
    """No more is expected of these keys for now: give each a final verdict."""

    ids: list[str]


class ManualLabel(msgspec.Struct, tag="label", array_like=True):
    """A person's label, which outranks the model until it is cleared."""

    id: str
    label: Literal["spam", "normal", "clear"]
    note: str = ""
    domain: bool = False  # `id` is a registered domain, and the label holds for all its hosts
    campaign: bool = False  # `id` is a campaign, whose label this is to one of its accounts
    section: str = ""  # the label holds only for this path of the host, which has a slash at each end

    @property
    def reason(self) -> str:
        whose = f"one of the accounts of campaign {self.id}, which is " if self.campaign else ""
        return f"{whose}labelled {self.label} by a person" + (f": {self.note}" if self.note else "")


class SectionLabels(msgspec.Struct, tag="sections", array_like=True):
    """Labels on sections of one host. Its verdict lists them all, and so is given once, after the last."""

    host: str
    labels: list[ManualLabel]


class Forget(msgspec.Struct, tag="forget", array_like=True):
    id: str
    at_once: bool = False  # by `forget`, which has erased the history of its labels, and wants the rest erased now
    is_renamed: bool = False  # a user's posts go on under another id, so their reposts stay as they are


class Withdraw(Forget, tag="withdraw"):
    """Forget all but a manual label, as of an account that has left public view and may come back."""


Control = Policy | Rescore | Close | ManualLabel | Forget | Withdraw
