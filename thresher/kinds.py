"""The kinds of thing that get verdicts, and how each differs from the others."""

from collections.abc import Callable
from typing import NamedTuple

from thresher.records.topics import PAGES, POSTS, Topic
from thresher.records.verdicts import Kind
from thresher.text.urls import domain_of, host_named


class KindRules(NamedTuple):
    topic: Topic  # of its evidence and its control records
    group: str  # of the workers that read that topic
    unit: str  # what one piece of evidence is called
    owner_of: Callable[[str], str]  # the ids of one owner share a partition, and a turn in the review queue
    id_named: Callable[[str], str]  # the id that a person means by a name; raises BadRecord
    has_domain: bool  # so it can be labelled by its domain, stand in a block list, and have link scores
    has_handle: bool


KINDS: dict[Kind, KindRules] = {
    "host": KindRules(
        PAGES, "hosts", "page", owner_of=domain_of, id_named=host_named, has_domain=True, has_handle=False
    ),
    "user": KindRules(POSTS, "users", "post", owner_of=str, id_named=str, has_domain=False, has_handle=True),
}
