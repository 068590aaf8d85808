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
from thresher.records.posts import (
    DECODER,
    DeletedPosts,
    Deletes,
    Edit,
    Follows,
    Inherit,
    Posts,
    Sweep,
    Unfollow,
    Withdraw,
    home_id,
)
from thresher.records.public import Delete, Post
from thresher.records.topics import EVIDENCE, POSTS, Message
from thresher.records.verdicts import Evidence, key_of
from thresher.state.arrays import Indices
from thresher.state.deleted_originals import DeletedOriginals
from thresher.state.erasures import (
    DELETED_POSTS,
    RecentDeletions,
    handle_subject,
    post_id_subject,
    post_subject,
    subject_of,
)
from thresher.state.live_users import LiveUsers
from thresher.state.points import FINAL
from thresher.state.post_versions import PostVersions
from thresher.state.status_copies import StatusCopies
from thresher.state.users.aggregate import EMPTY, Profile, posts_in, profile_of, term_keys, with_profile
from thresher.state.users.conversion import USER_AGGREGATES
from thresher.state.users.counting import Gathering, with_new_terms
from thresher.state.users.post_runs import PostRun
from thresher.state.users.update import FIRST_POSTS
from thresher.stream.campaigns.tied_judge import TiedJudge
from thresher.stream.history import post_erasure, posts_expire_before
from thresher.stream.judge import AGGREGATE
from thresher.stream.router import PACK, sweep_at
from thresher.stream.runtime.processor import Context
from thresher.stream.scoring import Snapshot, explanations
from thresher.text.durations import HOUR

_LAST_SWEEP = b"swept"  # in the store
_SWEEP_SECONDS = 3 * HOUR
_SWEPT_AT_ONCE = 5000

_pack = msgspec.msgpack.Encoder().encode


class UserProcessor(TiedJudge):
    kind = "user"
    aggregate_format = USER_AGGREGATES
    data_types = (Posts, Follows)
    decoder = DECODER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._live = LiveUsers(self.store, AGGREGATE)
        self._deleted = RecentDeletions(self.store, DELETED_POSTS)
        self._originals = DeletedOriginals(self.store, self.erasures)
        self._versions = PostVersions(self.store)
        self._copies = StatusCopies(self.store)

    def evidence_in(self, aggregate: bytes) -> int:
        return posts_in(aggregate)

    def _run_type(self, record: object) -> type | None:
        is_edit = isinstance(record, Posts) and record.versions is not None
        return Edit if is_edit else super()._run_type(record)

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
            if self._deleted.subjects:
                record.posts = list(map(self._unless_deleted, record.posts))
            if record.server and record.received:
                self._live.remember_authors(record.server, record.posts, record.received)
            batch.add(record.posts, record.received, awaits_close=record.awaits_close)
        posts = batch.posts
        self._copies.add(posts, batch.received)
        self._originals.check_reposts(posts, before=self.end)
        self._note_sources(zip((post.user for post in posts), batch.received, strict=True), is_live=any(batch.received))

        counted = batch.count(self._aggregates)
        for id, aggregate in counted.aggregates.items():
            self.store.put(AGGREGATE + id.encode(), aggregate)
        for run, ordinals in batch.runs(counted):
            self._pass_on(run, ordinals)
        return [
            Snapshot(posts[place].user, count, data, is_interim=batch.awaits_close[place] and count < FINAL)
            for place, count, data in self._screened(counted.snapshots)
        ]

    def _pass_on(self, run: PostRun, ordinals: Indices) -> None:
        """To all else that counts posts."""
        fresh = ordinals > 0
        count = int(fresh.sum())
        self.counts.update(posts=count, repeats=len(fresh) - count)
        for at in np.flatnonzero(fresh & (run.received > 0)).tolist():
            self._live.open(run.posts[at].user, float(run.received[at]))
        self.sight(run, ordinals)
        if np.isnan(run.times).all():
            self.trends.add_untimed(count)
        else:
            self.trends.add_posts(run.posts, run.terms, fresh, run.received)

    def _screened(self, snapshots: list[tuple[int, int, bytes]]) -> list[tuple[int, int, bytes]]:
        """A user's first posts are judged only if they are surely spam. Most are not, and then leave no state."""
        kept = [snapshot for snapshot in snapshots if snapshot[1] not in FIRST_POSTS]
        starts = [snapshot for snapshot in snapshots if snapshot[1] in FIRST_POSTS]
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

    def _unless_deleted(self, post: Post) -> Post:
        """Of a post that comes after its deletion only the count is kept."""
        if not self._is_deleted(post):
            return post
        self.erasures.add([post_subject(post.user, post.id)], before=self.end)
        return Post(home_id(post), post.user)

    def _is_deleted(self, post: Post) -> bool:
        deleted = self._deleted.subjects
        if post_subject(post.user, post.id) in deleted:
            return True
        return "@" in post.user and post_subject(post.user, home_id(post)) in deleted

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
        for id, aggregate in zip(others, self._aggregates(list(others)), strict=True):
            profile = profile_of(aggregate or EMPTY)
            for inbound, other in others[id]:
                profile.link(other, inbound=inbound)
            self._keep_profile(id, aggregate, profile)

    def _note_sources(self, sources: Iterable[tuple[str, float | None]], *, is_live: bool) -> None:
        """Each is a user, and when a feed gave their record, or None if it came from a file."""
        if is_live:
            sources = list(sources)
            heard = {id: received for id, received in sources if received}
            self._start_clocks(min(heard.values()))
            self._live.hear(heard)
        self._live.keep(id for id, received in sources if not received)

    def _start_clocks(self, received: float) -> None:
        """Nothing can have expired before the first live record, so sweeps and erasures are timed from it."""
        if self.store.get(_LAST_SWEEP) is None:
            self.store.put(_LAST_SWEEP, b"%f" % received)
            self.erasures.start_clock(received)

    def _aggregates(self, ids: list[str], *, keep: bool = True) -> list[bytes | None]:
        return self.store.get_many([AGGREGATE + id.encode() for id in ids], keep=keep)

    def _keep_profile(self, id: str, aggregate: bytes | None, profile: Profile) -> bytes:
        changed = with_profile(aggregate or EMPTY, profile)
        self.store.put(AGGREGATE + id.encode(), changed)
        return changed

    def obey_run(self, records: Mapping[int, Any]) -> None:
        if isinstance(next(iter(records.values())), Deletes):
            self.offset = max(records)
            deletes = [delete for record in records.values() for delete in self._with_users(record)]
            self._delete(deletes)
            unattributed = [delete for record in records.values() if record.server for delete in record.deletes]
            self._originals.add(_id_subjects(unattributed), before=self.offset)  # only a repost may have been seen
        else:
            super().obey_run(records)

    def obey(self, record: object) -> None:
        if isinstance(record, Forget):
            self._note_spellings(record.id)
        match record:
            case Posts():
                self._edit(record)
            case Withdraw(id):
                label = self.verdict_state(id).manual
                super().obey(record)
                self._take_labels([label] if label else [])
            case Sweep():
                self._sweep(record)
            case Unfollow(subjects):
                self.erasures.add(subjects, before=self.offset)
            case DeletedPosts(subjects):
                self._originals.add(subjects, before=self.offset)
            case Inherit(id, aggregate):
                (own,) = self.snapshots([id])
                if posts_in(aggregate) > own.evidence:
                    self.store.put(AGGREGATE + id.encode(), aggregate)
            case _:
                super().obey(record)

    def _note_spellings(self, id: str) -> None:
        """A bad record may spell a user's id in another way, or have only the handle."""
        (aggregate,) = self._aggregates([id], keep=False)
        handle = profile_of(aggregate or EMPTY).handle
        names = [id, handle] if handle and "@" not in id else [id]  # on Mastodon a bare handle is many users'
        self.erasures.add(map(handle_subject, names), before=self.offset)

    def _edit(self, record: Posts) -> None:
        """A post that is not known yet is counted as any other. Of one that is, only the text is replaced."""
        (post,) = record.posts
        versions = record.versions or []
        is_latest = not versions or self._versions.add(post.user, post.id, versions)
        if any(post_subject(post.user, id) in self._deleted.subjects for id in versions):
            self._delete([Delete(post.user, post.id)])
        counted = self.counts["posts"]
        self.judge(self.count([record]), final=False)
        if is_latest and self.counts["posts"] == counted and not self._is_deleted(post):
            self._replace_text(post, record.received)

    def _replace_text(self, post: Post, received: float | None) -> None:
        ids = self._copies.ids_of(post.user, post.id)
        deletes = [Delete(post.user, id) for id in ids]
        self.erasures.add((post_subject(post.user, id) for id in ids), before=self.offset)
        self.trends.delete(deletes)
        self.forward(Deletes(deletes))
        run = PostRun.of([post], [received])
        if post.time:
            self.trends.add_posts(run.posts, run.terms, None, run.received)
        (stored,) = self._aggregates([post.user])
        aggregate = stored or EMPTY
        profile = profile_of(aggregate)
        if any(sample.id in ids for sample in profile.samples):
            profile.hide(ids)
            profile.show(post.id, post.text, received)
            aggregate = self._keep_profile(post.user, aggregate, profile)
        self._republish([post.user])
        self._count_new_terms(post.user, aggregate, run)

    def _count_new_terms(self, id: str, former: bytes, run: PostRun) -> None:
        """Otherwise spam could be posted as small talk, and edited in."""
        aggregate = with_new_terms(former, run.terms)
        if len(term_keys(aggregate)) == len(term_keys(former)):
            return
        self.store.put(AGGREGATE + id.encode(), aggregate)
        self.sight(run, np.array([posts_in(aggregate)]))
        self.judge_keys([id], final=None)

    def _with_users(self, record: Deletes) -> list[Delete]:
        if not record.server:
            return record.deletes
        authors = [self._live.author_of(record.server, delete.deletes) for delete in record.deletes]
        return [Delete(user, delete.deletes) for user, delete in zip(authors, record.deletes, strict=True) if user]

    def _delete(self, deletes: list[Delete]) -> None:
        """Evidence is published again whether or not the post is a sample now: it may have been one then."""
        self.counts["deletes"] += len(deletes)
        deletes = list(self._copies.delete(deletes + self._versions.other_versions(deletes)))
        self.trends.delete(deletes)
        for start in range(0, len(deletes), PACK):
            pack = deletes[start : start + PACK]
            self.forward(Deletes(pack))
            self._to_other_partitions(DeletedPosts(_id_subjects(pack)))
        self._note_deleted(deletes)
        ids_of: dict[str, set[str]] = defaultdict(set)
        for delete in deletes:
            ids_of[delete.user].add(delete.deletes)
        for user, aggregate in zip(ids_of, self._aggregates(list(ids_of)), strict=True):
            if aggregate:
                profile = profile_of(aggregate)
                profile.hide(ids_of[user])
                self._keep_profile(user, aggregate, profile)
        self._republish(list(ids_of))

    def _note_deleted(self, deletes: list[Delete]) -> None:
        subjects = [post_subject(delete.user, delete.deletes) for delete in deletes]
        self.erasures.add(subjects, before=self.offset)
        self._originals.add(_id_subjects(deletes), before=self.offset)
        for subject in subjects:
            self._deleted.add(subject)

    def forget(self, ids: Sequence[str]) -> None:
        super().forget(ids)
        self._live.forget(ids)
        self._versions.forget(ids)
        self._copies.forget(ids)
        self._to_other_partitions(Unfollow(list(map(subject_of, ids))))

    def _to_other_partitions(self, record: msgspec.Struct) -> None:
        value = _pack(record)
        others = set(range(self.context.log.partitions(POSTS))) - {self.context.partition}
        self.outputs += [Message(POSTS, value, route=partition) for partition in sorted(others)]

    def tick(self, now: float) -> list[Message]:
        messages = super().tick(now)
        if abs(now - float(self.store.get(_LAST_SWEEP) or 0)) >= _SWEEP_SECONDS and self._live.has_any():
            self.store.put(_LAST_SWEEP, b"%f" % now)
            messages.append(self.to_self(sweep_at(self.context.settings, now, deep=True)))
        return messages

    def _sweep(self, sweep: Sweep) -> None:
        """Take one batch of live users, and ask for the next through the topic."""
        is_deep = bool(sweep.blank_before or sweep.expire_before)
        if is_deep and not sweep.after:
            self.forward(sweep)
        ids = self._live.next_ids(sweep.after, _SWEPT_AT_ONCE, only_open=not is_deep)
        self.judge_keys(self._live.close_idle(ids, sweep.close_before), final=True)
        silent = self._live.silent(ids, sweep.expire_before)
        if expired := [id for id in silent if not self.verdict_state(id).manual]:  # a manual label does not expire
            self.forget(expired)
            self.counts["expired"] += len(expired)
        if sweep.blank_before and ids:
            if not sweep.after:
                self.trends.expire(sweep.blank_before)
            self._drop_samples(ids, sweep.blank_before)
            self._live.drop_authored(ids, sweep.blank_before)
            self._copies.expire(ids, sweep.blank_before)
            self.erasures.request()
        if len(ids) == _SWEPT_AT_ONCE:
            self.outputs.append(self.to_self(msgspec.structs.replace(sweep, after=ids[-1])))

    def _drop_samples(self, ids: list[str], before: float) -> None:
        changed = []
        for id, aggregate in zip(ids, self._aggregates(ids, keep=False), strict=True):
            profile = profile_of(aggregate or EMPTY)
            if profile.drop_samples(before):
                self._keep_profile(id, aggregate, profile)
                changed.append(id)
        self._republish(changed)

    def _republish(self, ids: list[str]) -> None:
        """Replace all that shows these users' posts: their evidence, and a verdict that quotes them."""
        states = {id: state for id, state in self.verdict_states(ids).items() if state.published}
        if self.is_replaying or not states:
            return
        quoting = {id: state for id, state in states.items() if state.may_quote_posts}
        states = {id: state for id, state in states.items() if id not in quoting}
        self.redact(quoting)  # a verdict comes with its evidence
        _, model = self.policy.with_model()
        labels = [state.published.label or "unsure" for state in states.values() if state.published]
        for id, explanation in zip(states, explanations(model, self.snapshots(list(states)), labels), strict=True):
            evidence = _pack(Evidence.of(explanation, states[id].history))
            self.outputs.append(Message(EVIDENCE, evidence, key_of(self.kind, id)))

    def expires_before(self, now: float) -> float:
        """Only live records expire, but on Kafka any may be in the archive."""
        may_expire = self._live.has_any() or self.erasures.is_requested or self.context.log.retention_seconds(POSTS)
        return posts_expire_before(self.context.settings, now) if may_expire else 0

    def erasure(self, before: Mapping[int, int], now: float) -> Erasure:
        return post_erasure(before, self.expires_before(now))

    def migrate_first_format(self) -> Iterator[None]:
        self.store.path.with_name("deletions").unlink(missing_ok=True)  # it named the last deleted posts
        self.store.put(_LAST_SWEEP, b"0")
        if not (self._live.has_any() or self.counts["deletes"] or self.counts["forgotten"]):
            return
        ends = {self.context.partition: self.store.offset}
        for (_, offset), record in read_decoded(self.context.log, POSTS, DECODER.decode, ends):
            self.offset = offset
            match record:
                case Posts(posts, None):
                    self._live.keep(post.user for post in posts)
                case Follows(follows, inbound, None):
                    self._live.keep(follow.follows if inbound else follow.user for follow in follows)
                case Deletes(deletes):
                    self._note_deleted(deletes)
                case Forget(id):
                    self.erasures.add([subject_of(id), handle_subject(id)], before=self.offset)
            yield


def _id_subjects(deletes: Iterable[Delete]) -> list[int]:
    return [post_id_subject(delete.deletes) for delete in deletes]
