"""The other ids to which a campaign answers, so that one which was shown goes on working.

Which groups have been shown depends on the batches. So each group that is not shown lends its id to the campaign that
has its accounts, whether it was ever shown or not.
"""

import itertools
from collections import Counter
from collections.abc import Callable

from thresher.state.groups import MOST_ALIASES, Groups
from thresher.stream.campaigns.rosters import Rosters, sample_of

_LEAST_COMMON = 3  # sampled accounts, of a group and its successor


class Aliases:
    def __init__(self, groups: Groups, rosters: Rosters, is_shown: Callable[[str], bool]) -> None:
        self._state = groups
        self._groups = groups.groups
        self._contents = groups.contents
        self._rosters = rosters
        self._is_shown = is_shown

    def appoint_successors(self, changed: set[str]) -> set[str]:
        """Give the groups that have become a successor, or ceased to be one."""
        concerned = set()
        for id in changed.union(*map(self._state.related, changed)):
            group = self._groups[id]
            successor = "" if self._is_shown(id) else self._successor(id)
            if successor != group.successor:
                concerned |= {group.successor, successor}
                group.successor = successor
        return self._state.existing(concerned)

    def _successor(self, id: str) -> str:
        """The related group that is shown and has most of its sampled accounts; empty if none has a few."""
        related = self._state.related(id)
        users = sample_of(self._rosters.members(id)) if related else []
        self._state.accounts.load(users)
        shared = [(user, other) for user in users for other in self._state.accounts[user].groups.keys() & related]
        shown = [(user, other) for user, other in shared if self._is_shown(other)]
        counts = Counter(other for user, other in shown if not self._rosters.is_bystander(user, other))
        best = min(counts, key=lambda other: (-counts[other], self._groups[other].born, other), default="")
        return best if counts[best] >= min(_LEAST_COMMON, len(users)) else ""

    def of(self, parts: list[str]) -> list[str]:
        """A campaign is named after its oldest group, so the oldest are the likeliest to have been shown."""
        related = set().union(*map(self._state.related, parts))
        retired = [id for id in related if self._groups[id].successor in parts]
        groups = sorted([*parts, *retired], key=lambda id: (self._groups[id].born, id))
        contents = [self._contents[id] for id in groups]
        former = [id for content in contents for id in content.former_ids]
        merged = [id for content in contents for id in content.aliases]
        groups.remove(parts[0])
        turns = itertools.zip_longest(groups, former, merged)
        return [id for turn in turns for id in turn if id][:MOST_ALIASES]
