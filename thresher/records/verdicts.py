"""What the processors publish about a host or a user."""

from typing import Literal

import msgspec

Kind = Literal["host", "user"]
Label = Literal["spam", "normal", "unsure"]
Stage = Literal["early", "final", "manual"]

SCHEMA = 1
DECLARED_BOT = 1.0  # the `automated` of an account that says it is a bot, and of no other

TELLING_WORDS = "telling words: "  # starts the one reason that quotes a user's posts
REDACTED = "its words are no longer quoted, since a post was deleted, was edited or has expired"  # takes its place


class Section(msgspec.Struct, frozen=True, gc=False):
    """A folder that is judged apart from its host. `thresher.records.sections` says which URLs it covers."""

    path: str  # as in a canonical URL, with a slash at each end
    label: Label
    score: float
    evidence: int

    @property
    def is_manual(self) -> bool:
        """Only a person's label gives a section a score of 0 or 1."""
        return self.score in (0, 1)


class Verdict(msgspec.Struct, omit_defaults=True, gc=False):
    """One record of the `verdicts` topic: plain JSON, keyed `kind:id`."""

    schema: int
    kind: Kind
    id: str
    label: Label
    score: float
    stage: Stage
    evidence: int
    reasons: list[str]
    model: str
    version: int
    time: str
    handle: str | None = None
    automated: float | None = None  # of a user: the probability that a program runs the account
    campaigns: list[str] | None = None  # of a user: those that it takes part in, the weightiest first
    genre: str | None = None
    topic: str | None = None
    quality: float | None = None
    classes: dict[str, float] | None = None  # the probability of each further class that a user trained
    sections: list[Section] | None = None  # of a host, in order of path


class Scoring(msgspec.Struct, array_like=True, gc=False):
    """One step of a key's history. `label` is None where the step gave no new verdict."""

    evidence: int
    score: float
    stage: Stage
    label: Label | None


class Explanation(msgspec.Struct, array_like=True, gc=False):
    """Why a model scored an aggregate as it did."""

    reasons: list[str]
    terms: dict[str, float] = {}  # the weightiest terms; a positive weight points to spam
    features: dict[str, float] = {}
    samples: list[str] = []
    traits: dict[str, str | float | dict[str, float]] = {}  # further fields of the verdict, by name


class Evidence(msgspec.Struct, array_like=True, gc=False):
    """One record of the `evidence` topic, keyed like the verdict that it stands behind."""

    explanation: Explanation
    history: list[Scoring]

    @classmethod
    def of(cls, explanation: Explanation, history: list[Scoring]) -> "Evidence":
        """Without the reasons and the traits, which the verdict has."""
        return cls(Explanation([], explanation.terms, explanation.features, explanation.samples), history)


def key_of(kind: Kind, id: str) -> bytes:
    """The key of a verdict and of its evidence."""
    return f"{kind}:{id}".encode()
