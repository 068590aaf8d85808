"""The campaign processor: the fingerprints of all partitions' posts in; campaigns and their accounts out."""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.campaigns import BROAD
from thresher.log import Record
from thresher.log.decoding import decoded
from thresher.records.control import Forget, ManualLabel, Policy, Rescore
from thresher.records.posts import Deletes, Sweep
from thresher.records.sketches import DECODER, OwnScores, PostSketches
from thresher.records.topics import Message
from thresher.state.groups import GroupMember, Groups
from thresher.state.recent_posts import ROW, WINDOW, RecentPosts
from thresher.stream.campaigns.publisher import CampaignPublisher
from thresher.stream.policy import PartitionPolicy
from thresher.stream.router import sketches_message
from thresher.stream.runtime.processor import Context, Processor

_ACCOUNTS_AT_ONCE = 5000
_MOST_SEEN = 32  # destinations


class CampaignProcessor(Processor):
    """What it has published is a function of its state, so a replay in other batches comes to the same."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._policy = PartitionPolicy(self.store, context.log, context.settings, "user")
        self._recent = RecentPosts(self.store)
        self._groups = Groups(self.store)
        self._publisher = CampaignPublisher(self._groups, self._policy, context.log)
        self._outputs: list[Message] = []

    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        self._outputs = []
        values = {record.offset: record.value or b"" for record in records}
        for record_type, pairs in itertools.groupby(decoded(records, DECODER.decode), lambda pair: type(pair[1])):
            run = dict(pairs)
            if record_type is Forget:
                self._forget(list(run.values()))
            elif record_type is Deletes:
                self._delete(list(run.values()))
            else:
                for offset, record in run.items():
                    self._take(record, offset, values[offset])
        self._outputs += self._publisher.publish()
        self._groups.flush()
        return self._outputs

    def _take(self, record: Any, offset: int, packed: bytes) -> None:
        match record:
            case PostSketches():
                self._add_posts(record, packed)
            case OwnScores():
                self._add_scores(record)
            case ManualLabel():
                self._label(record, offset)
            case Sweep():
                self._sweep(record)
            case Policy():
                if self._policy.replace(record):
                    self._rescore("")
            case Rescore(after):
                self._rescore(after)

    def _add_posts(self, pack: PostSketches, packed: bytes) -> None:
        """A post that matches nothing never reaches Python."""
        start = self._recent.next
        is_shared = self._recent.add(pack, packed)
        may_match = is_shared | self._groups.may_have_group(np.frombuffer(pack.rows, ROW)["fingerprints"])
        rows = np.flatnonzero(may_match.any(axis=1))
        self._groups.accounts.load([pack.users[row] for row in rows.tolist()])
        for row, shared in zip(rows.tolist(), is_shared[rows].tolist(), strict=True):
            post = self._recent.sketch(start + row)
            earlier: set[int] = set()
            for column, fingerprint in itertools.compress(enumerate(post.fingerprints), shared):
                if not self._groups.group_of(fingerprint):
                    self._groups.found(post, column)
                    earlier.update(self._recent.sharing(fingerprint, post.number))
            for number in sorted(earlier - {post.number}):
                self._groups.place(self._recent.sketch(number))
            self._groups.place(post)
        if start // WINDOW != self._recent.next // WINDOW:
            self.erasures.request()  # the topic is only a way in, and need not keep what the state has

    def _add_scores(self, record: OwnScores) -> None:
        self._groups.accounts.load([score.user for score in record.scores])
        for score in record.scores:
            account = self._groups.accounts.get(score.user)
            news = (True, score.log_ratio, score.spam_host)
            if account and news != (account.is_scored, account.log_ratio, account.spam_host):
                if account.spam_host not in ("", score.spam_host):
                    self.erasures.request()  # the host may have been forgotten
                account.is_scored, account.log_ratio, account.spam_host = news
                self._groups.changed_groups.update(account.groups)

    def _label(self, label: ManualLabel, offset: int) -> None:
        """Every part of the campaign takes the label, and keeps it if the campaign should fall apart."""
        self._outputs += self._publisher.publish()
        id = self._groups.resolve(label.id)
        campaign = self._groups.groups[id].campaign if id else ""
        parts = list(self._groups.contents[campaign].parts if campaign else filter(None, [id]))
        is_broad = all(self._groups.groups[part].likeness in BROAD for part in parts)
        for part in parts:
            group = self._groups.groups[part]
            self._note_seen(part, holds_for_any=is_broad and group.likeness == "site")
            group.manual = None if label.label == "clear" else label
            group.labelled_at = offset
            self._groups.changed_groups.add(part)
            self._groups.end_if_empty(part)

    def _note_seen(self, id: str, *, holds_for_any: bool) -> None:
        """What the person who labels a group has seen of it. Among very many destinations, one more is no news."""
        group = self._groups.groups[id]
        content = self._groups.contents[id]
        seen = sorted(set(map(content.destination_of, content.authors))) if group.likeness == "text" else []
        holds_for_any |= len(seen) > _MOST_SEEN
        group.first_unseen = 0 if holds_for_any else self._recent.next
        group.seen_destinations = [] if holds_for_any else seen

    def _delete(self, records: list[Deletes]) -> None:
        posts = {(delete.user, delete.deletes) for record in records for delete in record.deletes}
        self._recent.delete(posts)
        members = self._groups.members_of({user for user, _ in posts})
        deleted = [(user, member) for user, _, member in members if (user, member.id) in posts]
        self._blank(deleted)
        for _, member in deleted:
            member.is_withdrawn = True
        self.erasures.request()

    def _blank(self, members: list[tuple[str, GroupMember]]) -> None:
        """Each comes with its user."""
        self._publisher.blank([member for _, member in members])
        self._groups.changed_accounts.update(user for user, _ in members)

    def _forget(self, records: list[Forget]) -> None:
        users = {record.id for record in records}
        self._recent.forget(users)
        for user, id, _ in self._groups.members_of(users):
            self._groups.leave(user, id)
            self._groups.accounts[user].membership_digest = 0  # the user processor has forgotten it already
        self._outputs += self._publisher.publish()
        self.erasures.request(urgent=any(record.at_once for record in records))

    def _sweep(self, sweep: Sweep) -> None:
        """Take one batch of accounts, and ask for the next through the topic."""
        if not sweep.after:
            self._recent.expire(max(sweep.blank_before, sweep.expire_before))
        self._outputs += self._publisher.publish()  # so that each group's judgement is up to date
        users = self._groups.accounts.names(sweep.after, _ACCOUNTS_AT_ONCE)
        expired = []
        for user, id, member in self._groups.members_of(users):
            if 0 < member.last_received < sweep.expire_before:
                self._groups.leave(user, id)
            elif 0 < member.received < sweep.blank_before and (member.id or member.text):
                group = self._groups.groups[id]
                group.expired_evidence = group.judgement.text_evidence if group.judgement else None
                expired.append((user, member))
        self._blank(expired)
        self.erasures.request()
        if len(users) == _ACCOUNTS_AT_ONCE:
            self._outputs.append(sketches_message(msgspec.structs.replace(sweep, after=users[-1])))

    def _rescore(self, after: str) -> None:
        """Likewise, for a new model or prior."""
        users = self._groups.accounts.names(after, _ACCOUNTS_AT_ONCE)
        for user, id, member in self._groups.members_of(users):
            if member.text:
                member.text_ratio = None
            self._groups.changed_groups.add(id)
            self._groups.changed_accounts.add(user)
        if len(users) == _ACCOUNTS_AT_ONCE:
            self._outputs.append(sketches_message(Rescore(users[-1])))

    def tick(self, now: float) -> list[Message]:
        missed = self._policy.missed()
        return [sketches_message(missed)] if missed else []
