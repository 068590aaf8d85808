"""Blocks, and manual labels on whole domains."""

import msgspec

from thresher.records.links import DomainRule, RuleName, rule_key
from thresher.records.topics import DOMAINS, RATINGS
from thresher.view import View, keyed_table

DOMAINS_TABLE = keyed_table("domains", DOMAINS)
RATINGS_TABLE = keyed_table("ratings", RATINGS)  # what the user processors have been told of hosts


def rules(view: View) -> list[DomainRule]:
    view.catch_up(DOMAINS_TABLE)
    rows = view.db.execute("SELECT value FROM domains ORDER BY key")
    return [msgspec.msgpack.decode(value, type=DomainRule) for (value,) in rows]


def blocked(view: View) -> set[str]:
    """The blocked names. Test a host with `not blocked.isdisjoint(names_over(host))`."""
    return {rule.name for rule in rules(view) if rule.rule == "block"}


def label_rule(view: View, domain: str) -> RuleName | None:
    """The manual label on a whole domain."""
    view.catch_up(DOMAINS_TABLE)
    value = view.db.execute("SELECT value FROM domains WHERE key = ?", (rule_key(domain, block=False),)).get
    return msgspec.msgpack.decode(value, type=DomainRule).rule if value else None
