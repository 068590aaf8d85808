"""Judging the groups that have changed, each without its bystanders.

Spam may copy a headline and put its own link under it. The group of that text then holds the headline's readers too.
They are told from the spammers by where their posts lead, and by lacking the evidence that the others show.
"""

import heapq
import math
from collections.abc import Iterable

from msgspec.structs import replace

from thresher.classifiers.campaign_signs import accounts, links, texts
from thresher.classifiers.campaign_signs.shares import Sampled
from thresher.classifiers.campaigns import (
    is_harmless_link,
    judge_group,
    may_have_strangers,
    scored_texts,
)
from thresher.classifiers.users.model import UserModel
from thresher.state.groups import Bystanders, GroupedAccount, GroupMember, Groups, Judgement, PostGroup
from thresher.state.recent_posts import LEAST_ACCOUNTS
from thresher.stream.campaigns.memberships import bearing
from thresher.stream.campaigns.rosters import Rosters, sample_of
from thresher.stream.policy import PartitionPolicy

_MOST_DESTINATIONS = 32  # that are looked at in one group
_NEARLY_ALL = 0.8  # of the accounts of a remark post its link
_SHARERS_TO_A_REMARK = 2  # so many times as many accounts post the link
_ROTATION = 3  # destinations
_LEAST_CONTRAST = 2.0  # in log ratio, between bystanders and the rest

Sample = list[Sampled]


class GroupJudge:
    def __init__(self, groups: Groups, rosters: Rosters, policy: PartitionPolicy) -> None:
        self._state = groups
        self._groups = groups.groups
        self._accounts = groups.accounts
        self._rosters = rosters
        self._policy = policy

    def texts_beside(self, ids: set[str]) -> set[str]:
        """The texts whose judgement may turn on the links among some groups."""
        of_links = [id for id in ids if self._groups[id].likeness == "link"]
        return {id for link in of_links for id in self._state.related(link) if _may_be_remark(self._groups[id])}

    def judge(self, ids: set[str]) -> None:
        former = {id: bearing(self._groups[id]) for id in ids}
        self._judge_by({id: self._rosters.authors(id) for id in ids})
        for id in ids:
            self._groups[id].bystanders = self._find_bystanders(id)
        self._judge_by({id: self._rosters.members(id) for id in ids if self._groups[id].bystanders})
        for id in ids:
            if bearing(self._groups[id]) != former[id]:
                self._state.changed_accounts |= self._rosters.authors(id)

    def find_strangers(self, users: Iterable[str]) -> None:
        """Score the texts that tell whether these accounts belong where they are."""
        members = self._state.members_of(users)
        self._score(member for _, id, member in members if may_have_strangers(self._groups[id]))

    def blank(self, members: list[GroupMember]) -> None:
        """Take their texts, once these have given what outlasts them."""
        self._score(members)
        for member in members:
            member.blank(texts.addressee_hash(member))

    def _judge_by(self, users: dict[str, set[str]]) -> None:
        """A group waits until the user processors have sent the scores of enough of its accounts."""
        samples = {id: self._sample(id, each) for id, each in users.items()}
        ready = {id: each for id, each in samples.items() if len(each) >= LEAST_ACCOUNTS or self._groups[id].manual}
        self._score_texts(ready.values())
        for id in users:
            group = self._groups[id]
            group.judgement = self._judgement(group, ready[id]) if id in ready else None
        for id, sample in ready.items():  # now that their links have been judged
            group = self._groups[id]
            if self._is_remark(id, users[id]):
                group.judgement = self._judgement(group, sample, is_remark=True)

    def _is_remark(self, id: str, users: set[str]) -> bool:
        """Whether a text is one of the things that readers say of a harmless link, such as "you have to see this"."""
        if not _may_be_remark(self._groups[id]):
            return False
        harmless = [other for other in self._state.related(id) if is_harmless_link(self._groups[other])]
        least = _SHARERS_TO_A_REMARK * len(users)
        large = [sharers for sharers in map(self._rosters.authors, harmless) if len(sharers) >= least]
        return any(len(sharers & users) >= _NEARLY_ALL * len(users) for sharers in large)

    def _find_bystanders(self, id: str) -> Bystanders | None:
        """A label holds for the accounts that a person saw, and texts that have expired can show nothing new."""
        group = self._groups[id]
        if group.manual or (group.bystanders and group.expired_evidence):
            return group.bystanders
        if not group.judgement or group.judgement.label == "normal":
            return None
        authors = self._rosters.authors(id)
        users = self._rosters.by_destination(id)
        largest = heapq.nlargest(_MOST_DESTINATIONS, users, key=lambda each: (len(users[each]), each))
        common = [each for each in largest if len(users[each]) >= LEAST_ACCOUNTS]
        unlike = [each for each in common if self._is_unlike_the_rest(id, users[each], authors)]
        if min(len(unlike), len(common) - len(unlike)) >= _ROTATION:  # a wave, some of whose sites are known as spam
            return None
        unlike += self._few_readers(id, users, largest, authors)
        bystanders = set().union(*(users[each] for each in unlike))
        if not bystanders or len(authors - bystanders) < LEAST_ACCOUNTS:
            return None
        # Taken together, the sites through which a wave rotates are spam again.
        label = self._judgement(group, self._scored_sample(id, bystanders)).label
        return None if label == "spam" else Bystanders(sorted(unlike), is_normal=label == "normal")

    def _is_unlike_the_rest(self, id: str, users: set[str], authors: set[str]) -> bool:
        """Links are left out of the comparison, since a wave's rotating sites show in no one of them."""
        if len(authors) - len(users) < LEAST_ACCOUNTS:
            return False
        group = self._groups[id]
        own = self._scored_sample(id, users)
        if len(own) < LEAST_ACCOUNTS or self._judgement(group, own).label == "spam":
            return False
        rest = self._scored_sample(id, authors - users)
        if self._differ_only_in_links(group, own, rest):
            return True
        own_ratio = self._judgement(group, _without_links(own)).log_ratio
        rest_ratio = self._judgement(group, _without_links(rest)).log_ratio
        return len(rest) >= LEAST_ACCOUNTS and rest_ratio - own_ratio >= _LEAST_CONTRAST

    def _few_readers(self, id: str, users: dict[int, set[str]], largest: list[int], authors: set[str]) -> list[int]:
        """The destinations of too few accounts to be judged by themselves. Many such are a wave's rotation."""
        few = [each for each in largest if len(users[each]) < LEAST_ACCOUNTS]
        if len(few) >= _ROTATION:
            few = [each for each in few if len(users[each]) > 1]
        if len(few) >= _ROTATION:
            return []
        group = self._groups[id]
        readers = []
        for destination in few:
            own = self._scored_sample(id, users[destination])
            rest = self._scored_sample(id, authors - users[destination])
            if own and self._differ_only_in_links(group, own, rest):
                readers.append(destination)
        return readers

    def _differ_only_in_links(self, group: PostGroup, own: Sample, rest: Sample) -> bool:
        """Whether the words are harmless, and the rest link to spam or generated sites while these do not."""
        if any(account.spam_host or links.has_generated_site(member) for account, member in own):
            return False
        sites = links.sites_of([member for _, member in rest])
        generated = links.generated_sites(sites, len(rest))
        if generated.log_ratio + accounts.spam_links(rest).log_ratio < _LEAST_CONTRAST:
            return False
        return self._judgement(group, _words_alone(rest)).label == "normal"

    def _judgement(self, group: PostGroup, sample: Sample, *, is_remark: bool = False) -> Judgement:
        return judge_group(group, sample, self._policy.current().spam_prior, is_remark=is_remark)

    def _sample(self, id: str, users: set[str]) -> Sample:
        chosen = sample_of(users)
        self._accounts.load(chosen)
        loaded = map(self._accounts.__getitem__, chosen)
        return [Sampled(account, account.groups[id]) for account in loaded if account.is_scored]

    def _scored_sample(self, id: str, users: set[str]) -> Sample:
        sample = self._sample(id, users)
        self._score_texts([sample])
        return sample

    def _score_texts(self, samples: Iterable[Sample]) -> None:
        self._score(member for sample in samples for member in scored_texts(sample))

    def _score(self, members: Iterable[GroupMember]) -> None:
        unscored = [member for member in members if member.text and member.text_ratio is None]
        if distinct := list({member.text: None for member in unscored}):
            _, model = self._policy.with_model()
            assert isinstance(model, UserModel)
            ratios = dict(zip(distinct, model.campaign_log_ratios(distinct), strict=True))
            for member in unscored:
                member.text_ratio = 0 if math.isnan(ratios[member.text]) else ratios[member.text]


def _may_be_remark(group: PostGroup) -> bool:
    """Of a text that is normal by itself, the question is not asked."""
    judgement = group.judgement
    if group.likeness != "text" or not judgement or not judgement.text_evidence.has_one_link:
        return False
    return judgement.is_remark or judgement.label != "normal"


def _without_links(sample: Sample) -> Sample:
    return [Sampled(account, replace(member, link="")) for account, member in sample]


def _words_alone(sample: Sample) -> Sample:
    """Without the links, and without all that is known of the accounts."""
    return [Sampled(GroupedAccount(), replace(member, link="", age=0)) for _, member in sample]
