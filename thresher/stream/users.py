"""The user processor: posts, follows and deletions in, verdicts on users out."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from thresher.records.posts import DECODER, Deletes, Follows, Posts, Sweep
from thresher.records.topics import EVIDENCE, POSTS, Message
from thresher.records.verdicts import Evidence, key_of
from thresher.state.users.aggregate import EMPTY, Profile, posts_in, profile_of, with_profile
from thresher.state.users.counting import Gathering
from thresher.stream.judge import AGGREGATE, Judge, Snapshot

_HEARD, _OPEN = b"h:", b"o:"  # when a live user was last heard of, and when one who awaits closing last posted
_SWEPT_AT_ONCE = 5000
_pack, _unpack_time = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(float).decode


class UserProcessor(Judge):
    kind = "user"
    topic = POSTS
    decoder = DECODER

    def evidence_in(self, aggregate: bytes) -> int:
        return posts_in(aggregate)

    def count(self, records: Iterable[Any]) -> list[Snapshot]:
        looks: list[Snapshot] = []
        for kind, run in itertools.groupby(records, type):
            if kind is Posts:
                looks += self._add_posts(run)
            elif kind is Follows:
                self._add_follows(list(run))
            else:  # these publish, and so come after the verdicts that are due
                self.judge(looks, final=False)
                looks = []
                for record in run:
                    (self._delete if kind is Deletes else self._sweep)(record)
        return looks

    def _stored(self, ids: list[str]) -> list[bytes | None]:
        return self.store.get_many([AGGREGATE + id.encode() for id in ids])

    def _add_posts(self, records: Iterable[Posts]) -> list[Snapshot]:
        batch = Gathering()
        for record in records:
            batch.add(record.posts, record.received)
        posts, live = batch.posts, any(batch.received)
        aggregates, looks, fresh = batch.count(self._stored)
        for id, aggregate in aggregates.items():
            self.store.put(AGGREGATE + id.encode(), aggregate)
        for post, time in itertools.compress(zip(posts, batch.received, strict=True), fresh) if live else ():
            self._hear(post.user, time, _HEARD, _OPEN)
        untimed = count = int(fresh.sum())
        for run, terms in batch.timed:
            received = np.array([time or 0 for time in batch.received[run]]) if live else None
            self.trends.add_posts(posts[run], terms, fresh[run], received)
            untimed -= int(fresh[run].sum())
        self.trends.add_untimed(untimed)
        self.tally.update(posts=count, repeats=len(posts) - count)
        return [Snapshot(posts[place].user, count, aggregate) for place, count, aggregate in looks]

    def _hear(self, id: str, received: float | None, *prefixes: bytes) -> None:
        if received:
            for prefix in prefixes:
                self.store.put(prefix + id.encode(), _pack(received))

    def _add_follows(self, records: list[Follows]) -> None:
        others: dict[str, list[tuple[bool, str]]] = defaultdict(list)
        for record in records:
            for follow in record.follows:
                id, other = (follow.follows, follow.user) if record.inbound else (follow.user, follow.follows)
                others[id].append((record.inbound, other))
                self._hear(id, record.received, _HEARD)
            self.tally["follows"] += 0 if record.inbound else len(record.follows)
        for id, aggregate in zip(others, self._stored(list(others)), strict=True):
            profile = profile_of(aggregate or EMPTY)
            for inbound, other in others[id]:
                profile.link(other, inbound=inbound)
            self._keep(id, aggregate, profile)

    def _keep(self, id: str, aggregate: bytes | None, profile: Profile) -> None:
        self.store.put(AGGREGATE + id.encode(), with_profile(aggregate or EMPTY, profile))

    def _delete(self, record: Deletes) -> None:
        """Evidence is published again whether or not the post is a sample now: it may have been one then."""
        self.trends.delete(record.deletes)
        self.tally["deletes"] += len(record.deletes)
        self.store.has_erased = True
        for delete in record.deletes:
            (aggregate,) = self._stored([delete.user])
            profile = profile_of(aggregate or EMPTY)
            profile.hide(delete.deletes)
            self._keep(delete.user, aggregate, profile)
            if not aggregate:
                self._hear(delete.user, record.received, _HEARD)
        self._republish([delete.user for delete in record.deletes])

    def _sweep(self, sweep: Sweep) -> None:
        """Take one lot of live users, and ask for the next through the topic."""
        prefix = _HEARD if sweep.blank_before or sweep.expire_before else _OPEN
        keys = itertools.islice(self.store.keys(prefix, prefix + sweep.after.encode()), _SWEPT_AT_ONCE)
        ids = [key.removeprefix(prefix).decode() for key in keys]
        idle = self._last_before(_OPEN, ids, sweep.close_before)
        for id in idle:
            self.store.put(_OPEN + id.encode(), None)
        self.judge_keys(idle, final=True)
        for id in self._last_before(_HEARD, ids, sweep.expire_before):
            if not self.standing(id).word:  # a person's label does not expire
                self.forget(id)
                self.tally["expired"] += 1
        if sweep.blank_before:
            if not sweep.after:
                self.trends.expire(sweep.blank_before)
            self._blank(ids, sweep.blank_before)
            self.store.has_erased |= bool(ids)
        if len(ids) == _SWEPT_AT_ONCE:
            rest = msgspec.structs.replace(sweep, after=ids[-1])
            self.outputs.append(Message(POSTS, _pack(rest), route=self.context.partition))

    def _last_before(self, prefix: bytes, ids: list[str], limit: float) -> list[str]:
        times = self.store.get_many([prefix + id.encode() for id in ids])
        return [id for id, time in zip(ids, times, strict=True) if time and _unpack_time(time) < limit]

    def _blank(self, ids: list[str], before: float) -> None:
        blanked = []
        for id, _, aggregate in self.snapshots(ids):
            profile = profile_of(aggregate or EMPTY)
            if profile.drop_samples(before):
                self._keep(id, aggregate, profile)
                blanked.append(id)
        self._republish(blanked)

    def _republish(self, ids: list[str]) -> None:
        """Replace the evidence of those who have a verdict, and with it the samples that it shows."""
        standings = {id: standing for id in ids if (standing := self.standing(id)).published}
        if standings:
            aggregates = [aggregate or EMPTY for aggregate in self._stored(list(standings))]
            labels = [standing.published.label or "unsure" for standing in standings.values() if standing.published]
            for id, explanation in zip(standings, self.in_force()[1].explain(aggregates, labels), strict=True):
                evidence = _pack(Evidence(explanation, standings[id].history))
                self.outputs.append(Message(EVIDENCE, evidence, key_of(self.kind, id)))

    def forget(self, id: str) -> None:
        super().forget(id)
        for prefix in (_HEARD, _OPEN):
            self.store.put(prefix + id.encode(), None)
