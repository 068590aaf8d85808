"""From groups to campaigns: judge the groups that have changed, join them up, and tell of what is new.

A campaign is the groups that have posts and accounts in common, and that are judged alike. So a wave with several
texts and links is one campaign, and spam that copies a headline stays apart from the people who shared it.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from xxhash import xxh3_64_intdigest

from thresher.classifiers.campaigns import BROAD
from thresher.classifiers.model import probability
from thresher.log import Log
from thresher.records.campaigns import Campaign, Participant, Participation
from thresher.records.control import ManualLabel
from thresher.records.public import iso_time
from thresher.records.topics import CAMPAIGNS, PARTICIPANTS, POSTS, Message
from thresher.state.groups import GroupedAccount, GroupMember, Groups, Judgement
from thresher.state.recent_posts import IS_UNLISTED
from thresher.stream.campaigns.aliases import Aliases
from thresher.stream.campaigns.judging import GroupJudge
from thresher.stream.campaigns.memberships import WHAT_THEY_DO, membership_of
from thresher.stream.campaigns.rosters import Rosters
from thresher.stream.policy import PartitionPolicy
from thresher.stream.router import membership_messages

_LEAST_COMMON = 3  # accounts, of two groups of one campaign
_ECLIPSED = 0.8
_MOST_LINKS = 10

_pack = msgspec.msgpack.Encoder().encode


class CampaignPublisher:
    def __init__(self, groups: Groups, policy: PartitionPolicy, log: Log) -> None:
        self._state = groups
        self._groups = groups.groups
        self._contents = groups.contents
        self._accounts = groups.accounts
        self._policy = policy
        self._log = log
        self._rosters = Rosters(groups)
        self._judge = GroupJudge(groups, self._rosters, policy)
        self._aliases = Aliases(groups, self._rosters, self._is_shown)
        self._shown: dict[str, bool] = {}  # of the groups that have been looked at in this call

    def publish(self) -> list[Message]:
        for user in self._state.changed_accounts:  # a group is judged by what else its accounts take part in, too
            self._state.changed_groups.update(self._accounts[user].groups)
        changed = self._state.existing(self._state.changed_groups)
        changed |= self._judge.texts_beside(changed)
        spam = set(filter(self._is_spam, changed))
        self._judge.judge(changed)
        for id in spam.union(filter(self._is_spam, changed)):
            changed |= self._state.related(id)  # it may have come to eclipse them, or ceased to
        changed |= self._aliases.appoint_successors(changed)
        messages = [*self._campaign_messages(changed), *self._account_messages()]
        self._state.changed_groups.clear()
        self._state.changed_accounts.clear()
        self._state.ended_campaigns.clear()
        self._rosters.clear()
        self._shown.clear()
        return messages

    def blank(self, members: list[GroupMember]) -> None:
        self._judge.blank(members)

    def _campaign_messages(self, changed: set[str]) -> Iterator[Message]:
        """Every campaign that a changed group was or is part of is put together anew."""
        former = set(self._state.ended_campaigns)
        waiting = changed | self._state.existing(
            part for parts in self._state.ended_campaigns.values() for part in parts
        )
        seen: set[str] = set()
        campaigns = []
        while waiting:
            parts = sorted(self._connected(waiting.pop()), key=lambda part: (self._groups[part].born, part))
            seen.update(parts)
            campaigns.append(parts)
            for id in {self._groups[part].campaign for part in parts} - former - {""}:
                former.add(id)
                waiting |= self._state.existing(self._contents[id].parts) - seen
                self._contents[id].parts = []
            waiting.difference_update(parts)
        for parts in sorted(campaigns):
            if not self._is_shown(parts[0]):
                self._assign(parts[0], "", None)
                continue
            former.discard(parts[0])
            yield Message(CAMPAIGNS, msgspec.json.encode(self._assemble(parts)), parts[0].encode())
        yield from (Message(CAMPAIGNS, None, id.encode()) for id in sorted(former))

    def _is_spam(self, id: str) -> bool:
        judgement = self._groups[id].judgement
        return judgement is not None and judgement.label == "spam"

    def _is_shown(self, id: str) -> bool:
        """That many people link to one site, or use a hashtag in the same way, is no news unless it is spam."""
        if id not in self._shown:
            group = self._groups[id]
            is_news = group.manual or self._is_spam(id) or (group.likeness not in BROAD and not self._is_eclipsed(id))
            self._shown[id] = bool(group.judgement and is_news)
        return self._shown[id]

    def _is_eclipsed(self, id: str) -> bool:
        """Whether it is only the milder side of a spam group, which has nearly all its accounts."""
        users = self._rosters.members(id)
        spam = filter(self._is_spam, self._state.related(id))
        return any(len(users & self._rosters.members(other)) >= _ECLIPSED * len(users) for other in spam)

    def _connected(self, first: str) -> set[str]:
        parts = {first}
        waiting = [first] if self._is_shown(first) else []
        while waiting:
            id = waiting.pop()
            linked = [other for other in self._state.related(id) - parts if self._belong_together(id, other)]
            parts.update(linked)
            waiting += linked
        return parts

    def _belong_together(self, id: str, other: str) -> bool:
        """Groups that were labelled as one stay one, so that the label can be withdrawn from all."""
        if not self._is_shown(other):
            return False
        first = self._groups[id]
        second = self._groups[other]
        if first.manual and first.labelled_at == second.labelled_at:
            return True
        if self._judgement(id).label != self._judgement(other).label:
            return False
        common = len(self._rosters.members(id) & self._rosters.members(other))
        return common >= _LEAST_COMMON and self._may_spread(id, other, common) and self._may_spread(other, id, common)

    def _may_spread(self, id: str, other: str, common: int) -> bool:
        """A label that the model disagrees with reaches only a group that has mostly the same accounts."""
        label = self._groups[id].manual
        own = self._groups[other].manual
        if label and own:
            return label.label == own.label
        if not label or label.label == self._judgement(other).label:
            return True
        return 2 * common > len(self._rosters.members(other))

    def _judgement(self, id: str) -> Judgement:
        judgement = self._groups[id].judgement
        assert judgement
        return judgement

    def _assign(self, id: str, campaign: str, label: tuple[int, ManualLabel] | None) -> None:
        group = self._groups[id]
        if (group.campaign, group.campaign_label) != (campaign, label):
            group.campaign = campaign
            group.campaign_label = label
            self._state.changed_accounts |= self._rosters.authors(id)

    def _assemble(self, parts: list[str]) -> Campaign:
        """It has the id of its oldest part."""
        id = parts[0]
        labels = [(group.labelled_at, group.manual) for group in map(self._groups.__getitem__, parts) if group.manual]
        label = max(labels, key=lambda pair: pair[0], default=None)
        self._contents[id].parts = parts
        for part in parts:
            self._assign(part, id, label)
        campaign = self._describe(parts)
        if label:
            _, manual = label
            campaign.label = "spam" if manual.label == "spam" else "normal"
            campaign.score = float(manual.label == "spam")
            campaign.reasons = [manual.reason, campaign.reasons[0]]
            campaign.manual = True
        return campaign

    def _describe(self, parts: list[str]) -> Campaign:
        contents = [self._contents[part] for part in parts]
        sizes = {part: max(len(self._rosters.members(part)), 1) for part in parts}
        by_size = sorted(parts, key=lambda part: (-sizes[part], self._groups[part].likeness in BROAD))
        judgements = list(map(self._judgement, by_size))
        log_ratio = math.fsum(self._judgement(part).log_ratio * sizes[part] for part in parts) / sum(sizes.values())
        accounts = len(set().union(*map(self._rosters.members, parts)))
        posts = set().union(*map(self._rosters.posts, parts))
        times = [time for content in contents for number, time in content.times.items() if number in posts]
        likenesses = {self._groups[part].likeness for part in parts}
        alike = [likeness for likeness in WHAT_THEY_DO if likeness in likenesses]
        return Campaign(
            id=parts[0],
            label=judgements[0].label,
            score=probability(log_ratio, self._policy.current().spam_prior),
            accounts=accounts,
            posts=len(posts),
            first=iso_time(min(times)) if times else None,
            last=iso_time(max(times)) if times else None,
            example=next((each.example for each in judgements if each.example), ""),
            links=list(dict.fromkeys(link for each in judgements for link in each.links))[:_MOST_LINKS],
            reasons=[f"its accounts {' or '.join(map(WHAT_THEY_DO.__getitem__, alike))}", *judgements[0].reasons],
            alike=alike,
            aliases=self._aliases.of(parts),
        )

    def _account_messages(self) -> Iterator[Message]:
        users = sorted(self._state.changed_accounts)
        self._accounts.load(users)
        self._judge.find_strangers(users)
        memberships = []
        for user in users:
            account = self._accounts[user]
            apart = {id for id in account.groups if self._rosters.is_bystander(user, id)}
            unlabelled = {id for id, member in account.groups.items() if self._rosters.escapes_label(member, id)}
            membership = membership_of(user, account, self._groups, apart, unlabelled)
            digest = xxh3_64_intdigest(_pack(membership)) if membership.watched else 0
            if digest != account.membership_digest:
                account.membership_digest = digest
                memberships.append(membership)
            participant = self._participant(account, apart)
            value = _pack(participant) if participant.participations else None
            digest = xxh3_64_intdigest(value) if value else 0
            if digest != account.participant_digest:
                account.participant_digest = digest
                yield Message(PARTICIPANTS, value, user.encode())
            if not account.groups:
                self._accounts[user] = None
        if memberships:
            yield from membership_messages(memberships, self._log.partitions(POSTS))

    def _participant(self, account: GroupedAccount, apart: set[str]) -> Participant:
        by_campaign: dict[str, list[GroupMember]] = defaultdict(list)
        for id, member in account.groups.items():
            if id not in apart and (campaign := self._groups[id].campaign):
                by_campaign[campaign].append(member)
        participations = []
        for campaign, members in sorted(by_campaign.items()):
            first = min(members, key=lambda member: member.posts[0])
            posts = len({number for member in members for number in member.posts})
            text = "" if first.flags & IS_UNLISTED else first.text
            participations.append(Participation(campaign, posts, first.time or None, text))
        return Participant(account.handle, participations)
