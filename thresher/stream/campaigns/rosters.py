"""Who counts in each group: its accounts, less the bystanders whose words the others have copied."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from thresher.classifiers.campaigns import BROAD, SAMPLE
from thresher.state.erasures import subject_of
from thresher.state.groups import NOWHERE, GroupMember, Groups, PostGroup


def sample_of(users: Iterable[str]) -> list[str]:
    """Those with the smallest hashes, which are the same in whatever order they came."""
    return heapq.nsmallest(SAMPLE, users, key=subject_of)


def _stops_label(group: PostGroup) -> bool:
    """Of a group that has joined a campaign since it was labelled. It passes on `spam` only if the model agrees."""
    if group.likeness in BROAD:
        return True
    is_labelled_spam = group.campaign_label is not None and group.campaign_label[1].label == "spam"
    return is_labelled_spam and not (group.judgement and group.judgement.label == "spam")


class Rosters:
    """Answers are cached until `clear`."""

    def __init__(self, groups: Groups) -> None:
        self._groups = groups.groups
        self._contents = groups.contents
        self._members: dict[str, set[str]] = {}

    def authors(self, id: str) -> set[str]:
        """Members and bystanders."""
        return set(self._contents[id].authors.values())

    def members(self, id: str) -> set[str]:
        if id not in self._members:
            self._members[id] = self.authors(id) - self._bystanders(id)
        return self._members[id]

    def _bystanders(self, id: str) -> set[str]:
        bystanders = self._groups[id].bystanders
        if not bystanders:
            return set()
        users = self.by_destination(id)
        return set().union(*(users.get(destination, ()) for destination in bystanders.destinations))

    def is_bystander(self, user: str, id: str) -> bool:
        """Of one of the group's authors."""
        return self._groups[id].bystanders is not None and user not in self.members(id)

    def escapes_label(self, member: GroupMember, id: str) -> bool:
        """Whether an account has too little in common with those that a person saw for their label to hold.

        Strangers come to share a site or a shape, and spam copies a harmless text to put its own link under it.
        """
        group = self._groups[id]
        if not group.manual:
            return _stops_label(group)
        unseen = [number for number in member.posts if 0 < group.first_unseen <= number]
        if group.likeness in BROAD:
            return unseen == member.posts
        if group.likeness != "text" or group.manual.label != "normal":
            return False
        destinations = set(map(self._contents[id].destination_of, unseen))
        return bool(destinations.difference([NOWHERE], group.seen_destinations))

    def by_destination(self, id: str) -> dict[int, set[str]]:
        """The accounts whose posts in a group all lead to one known place."""
        content = self._contents[id]
        destinations: dict[str, int | None] = {}
        for number, user in content.authors.items():
            destination = content.destinations.get(number)
            if destinations.setdefault(user, destination) != destination:
                destinations[user] = None
        users = defaultdict(set)
        for user, destination in destinations.items():
            if destination is not None:
                users[destination].add(user)
        return users

    def posts(self, id: str) -> set[int]:
        """The numbers of its members' posts."""
        authors = self._contents[id].authors
        if not self._groups[id].bystanders:
            return set(authors)
        members = self.members(id)
        return {number for number, user in authors.items() if user in members}

    def clear(self) -> None:
        self._members.clear()
