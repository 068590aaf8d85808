"""The user processor: posts, follows and deletions in, verdicts on users out."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.model import Model
from thresher.errors import ThresherError
from thresher.log import Erasure
from thresher.log.decoding import read_decoded
from thresher.records.control import Forget, Policy
from thresher.records.posts import DECODER, Deletes, Follows, Inherit, Posts, Sweep
from thresher.records.public import Post
from thresher.records.topics import POSTS, Message
from thresher.state.arrays import Indices
from thresher.state.erasures import handle_subject, subject_of
from thresher.state.points import FINAL
from thresher.state.users.aggregate import EMPTY, posts_in, profile_of
from thresher.state.users.conversion import USER_AGGREGATES
from thresher.state.users.counting import Gathering
from thresher.state.users.post_runs import PostRun
from thresher.state.users.update import FIRST_POSTS
from thresher.stream.editing import EditingJudge
from thresher.stream.history import post_erasure, posts_expire_before
from thresher.stream.judge import AGGREGATE
from thresher.stream.router import sweep_at
from thresher.stream.scoring import Snapshot
from thresher.text.durations import HOUR

_LAST_SWEEP = b"swept"  # in the store
_SWEEP_SECONDS = 3 * HOUR
_SWEPT_AT_ONCE = 5000


def _declares_bot(post: Post) -> bool:
    return bool(post.author and post.author.bot)


class UserProcessor(EditingJudge):
    kind = "user"
    aggregate_format = USER_AGGREGATES
    data_types = (Posts, Follows)
    decoder = DECODER

    def evidence_in(self, aggregate: bytes) -> int:
        return posts_in(aggregate)

    def count(self, records: Iterable[Any]) -> list[Snapshot]:
        snapshots: list[Snapshot] = []
        for record_type, run in itertools.groupby(records, type):
            if record_type is Posts:
                snapshots += self._add_posts(run)
            else:
                self._add_follows(list(run))
        return snapshots

    def _add_posts(self, records: Iterable[Posts]) -> list[Snapshot]:
        batch = Gathering()
        for record in records:
            self.admit(record)
            batch.add(record.posts, record.received, awaits_close=record.awaits_close)
        posts = batch.posts
        self.note_copies(posts, batch.received)
        self._note_sources(zip((post.user for post in posts), batch.received, strict=True), is_live=any(batch.received))

        counted = batch.count(self.aggregates)
        for id, aggregate in counted.aggregates.items():
            self.store.put(AGGREGATE + id.encode(), aggregate)
        for run, ordinals in batch.runs(counted):
            self._pass_on(run, ordinals)
        return [
            Snapshot(
                posts[place].user,
                count,
                data,
                is_interim=batch.awaits_close[place] and count < FINAL,
                needs_verdict=_declares_bot(posts[place]),
            )
            for place, count, data in self._screened(counted.snapshots, posts)
        ]

    def _pass_on(self, run: PostRun, ordinals: Indices) -> None:
        """To all else that counts posts."""
        fresh = ordinals > 0
        count = int(fresh.sum())
        self.counts.update(posts=count, repeats=len(fresh) - count)
        if count < len(fresh):
            self.note_repeats(list(itertools.compress(run.posts, ~fresh)))
        for at in np.flatnonzero(fresh & (run.received > 0)).tolist():
            self.live.open(run.posts[at].user, float(run.received[at]))
        self.sight(run, ordinals)
        if np.isnan(run.times).all():
            self.trends.add_untimed(count)
        else:
            self.count_in_trends(run, fresh)

    def _screened(self, snapshots: list[tuple[int, int, bytes]], posts: Sequence[Post]) -> list[tuple[int, int, bytes]]:
        """A user's first posts are judged only if they are surely spam. Most are not, and then leave no state.

        The very first of a declared bot is judged too, since trends know a bot only by its verdict.
        """
        kept = []
        starts = []
        for snapshot in snapshots:
            place, count, _ = snapshot
            if count not in FIRST_POSTS or (count == 1 and _declares_bot(posts[place])):
                kept.append(snapshot)
            else:
                starts.append(snapshot)
        if not starts or not (screening := self._screening_model()):
            return kept
        policy, model = screening
        ratios = model.log_ratios([aggregate for _, _, aggregate in starts])
        even_odds = math.log((1 - policy.spam_prior) / policy.spam_prior)
        for at in np.flatnonzero(np.array(ratios) > even_odds).tolist():
            _, count, _ = starts[at]
            _, label = model.thresholds.judge(ratios[at], policy.spam_prior, count, final=False)
            if label == "spam":
                kept.append(starts[at])
        return sorted(kept)

    def _screening_model(self) -> tuple[Policy, Model] | None:
        """A replay does without a model that it lacks, since the verdicts are read back."""
        if not self.is_replaying:
            return self.policy.with_model()
        if self._replays_history and self.policy.is_latest():
            with suppress(ThresherError):
                return self.policy.with_model()
        return None

    def _add_follows(self, records: list[Follows]) -> None:
        others: dict[str, list[tuple[bool, str]]] = defaultdict(list)
        sources = []
        for record in records:
            for follow in record.follows:
                id, other = (follow.follows, follow.user) if record.inbound else (follow.user, follow.follows)
                others[id].append((record.inbound, other))
                sources.append((id, record.received))
            self.counts["follows"] += 0 if record.inbound else len(record.follows)
        self._note_sources(sources, is_live=any(record.received for record in records))
        for id, aggregate in zip(others, self.aggregates(list(others)), strict=True):
            profile = profile_of(aggregate or EMPTY)
            for inbound, other in others[id]:
                profile.link(other, inbound=inbound)
            self.keep_profile(id, aggregate, profile)

    def _note_sources(self, sources: Iterable[tuple[str, float | None]], *, is_live: bool) -> None:
        """Each is a user, and when a feed gave their record, or None if it came from a file."""
        if is_live:
            sources = list(sources)
            heard = {id: received for id, received in sources if received}
            self._start_clocks(min(heard.values()))
            self.live.hear(heard)
        self.live.keep(id for id, received in sources if not received)

    def _start_clocks(self, received: float) -> None:
        """Nothing can have expired before the first live record, so sweeps and erasures are timed from it."""
        if self.store.get(_LAST_SWEEP) is None:
            self.store.put(_LAST_SWEEP, b"%f" % received)
            self.erasures.start_clock(received)

    def obey(self, record: object) -> None:
        match record:
            case Sweep():
                self._sweep(record)
            case Inherit(id, aggregate):
                (own,) = self.snapshots([id])
                if posts_in(aggregate) > own.evidence:
                    self.store.put(AGGREGATE + id.encode(), aggregate)
            case _:
                super().obey(record)

    def tick(self, now: float) -> list[Message]:
        messages = super().tick(now)
        if abs(now - float(self.store.get(_LAST_SWEEP) or 0)) >= _SWEEP_SECONDS:
            messages += self.expire(now)
        return messages

    def expire(self, now: float) -> list[Message]:
        if not self.live.has_any():
            return []
        self.store.put(_LAST_SWEEP, b"%f" % now)
        return [self.to_self(sweep_at(self.context.settings, now, deep=True))]

    def _sweep(self, sweep: Sweep) -> None:
        """Take one batch of live users, and ask for the next through the topic."""
        is_deep = bool(sweep.blank_before or sweep.expire_before)
        if is_deep and not sweep.after:
            self.forward(sweep)
        ids = self.live.next_ids(sweep.after, _SWEPT_AT_ONCE, only_open=not is_deep)
        self.judge_keys(self.live.close_idle(ids, sweep.close_before), final=True)
        silent = self.live.silent(ids, sweep.expire_before)
        if expired := [id for id in silent if not self.verdict_state(id).manual]:  # a manual label does not expire
            self.forget(expired)
            self.counts["expired"] += len(expired)
        if sweep.blank_before and ids:
            if not sweep.after:
                self.trends.expire(sweep.blank_before)
            self._drop_samples(ids, sweep.blank_before)
            self.expire_ids(ids, sweep.blank_before)
            self.erasures.request()
        if len(ids) == _SWEPT_AT_ONCE:
            self.outputs.append(self.to_self(msgspec.structs.replace(sweep, after=ids[-1])))

    def _drop_samples(self, ids: list[str], before: float) -> None:
        changed = []
        for id, aggregate in zip(ids, self.aggregates(ids, keep=False), strict=True):
            profile = profile_of(aggregate or EMPTY)
            if profile.drop_samples(before):
                self.keep_profile(id, aggregate, profile)
                changed.append(id)
        self.republish(changed)

    def expires_before(self, now: float) -> float:
        """Only live records expire, but on Kafka any may be in the archive."""
        may_expire = self.live.has_any() or self.erasures.is_requested or self.context.log.retention_seconds(POSTS)
        return posts_expire_before(self.context.settings, now) if may_expire else 0

    def erasure(self, before: Mapping[int, int], now: float) -> Erasure:
        return post_erasure(before, self.expires_before(now))

    def migrate_first_format(self) -> Iterator[None]:
        self.store.path.with_name("deletions").unlink(missing_ok=True)  # it named the last deleted posts
        self.store.put(_LAST_SWEEP, b"0")
        if not (self.live.has_any() or self.counts["deletes"] or self.counts["forgotten"]):
            return
        ends = {self.context.partition: self.store.offset}
        for (_, offset), record in read_decoded(self.context.log, POSTS, DECODER.decode, ends):
            self.offset = offset
            match record:
                case Posts(posts, None):
                    self.live.keep(post.user for post in posts)
                case Follows(follows, inbound, None):
                    self.live.keep(follow.follows if inbound else follow.user for follow in follows)
                case Deletes(deletes):
                    self.note_deleted(deletes)
                case Forget(id):
                    self.erasures.add([subject_of(id), handle_subject(id)], before=self.offset)
            yield
