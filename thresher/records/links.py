"""Links between hosts, and what people say of whole domains."""

from typing import Literal

import msgspec

RuleName = Literal["block", "spam", "normal"]


class Edge(msgspec.Struct, tag="edge", array_like=True, gc=False):
    """A host vouches for a host of another domain. Published once, to `edges` and to the target's `pages`."""

    source: str
    target: str

    @property
    def key(self) -> bytes:
        return f"{self.source} {self.target}".encode()


class DomainRule(msgspec.Struct, array_like=True):
    """A record of `domains`. It covers the name and every host under it."""

    name: str
    rule: RuleName


def rule_key(name: str, *, block: bool) -> bytes:
    """A name has at most one block and one label, and each is withdrawn apart from the other."""
    return f"{'block' if block else 'label'}:{name}".encode()
