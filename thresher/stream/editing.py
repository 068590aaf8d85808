"""The part of the user processor that edits and deletes posts, and sees that their text is erased."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from thresher.records.control import Forget, Withdraw
from thresher.records.posts import (
    DeletedPosts,
    Deletes,
    Edit,
    EditedPost,
    Posts,
    Rename,
    Unfollow,
    home_id,
    is_repost,
    wording_of,
)
from thresher.records.public import Delete, Post
from thresher.records.topics import EVIDENCE, POSTS, Message
from thresher.records.verdicts import Evidence, key_of
from thresher.state.arrays import Flags
from thresher.state.deleted_originals import DeletedOriginals
from thresher.state.erasures import (
    DELETED_POSTS,
    RecentDeletions,
    handle_subject,
    hashed_id_subject,
    loose_subjects,
    post_id_subject,
    post_subject,
    repository_subject,
    subject_of,
    version_subject,
    wording_subject,
)
from thresher.state.live_users import LiveUsers
from thresher.state.post_versions import PostVersions, Recency
from thresher.state.status_copies import StatusCopies
from thresher.state.users.aggregate import EMPTY, Profile, id_hashes, posts_in, profile_of, term_keys, with_profile
from thresher.state.users.counting import with_new_terms
from thresher.state.users.post_runs import PostRun
from thresher.stream.campaigns.tied_judge import TiedJudge
from thresher.stream.judge import AGGREGATE
from thresher.stream.router import PACK
from thresher.stream.runtime.processor import Context
from thresher.stream.scoring import explanations

_SUBJECTS_AT_ONCE = 1000  # in one record

_pack = msgspec.msgpack.Encoder().encode


class EditingJudge(TiedJudge):
    """An edit or a deletion may come before its post, and name it by the id of another version or another server."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.live = LiveUsers(self.store, AGGREGATE)
        self._deleted = RecentDeletions(self.store, DELETED_POSTS)
        self._originals = DeletedOriginals(self.store, self.erasures)
        self._versions = PostVersions(self.store)
        self._copies = StatusCopies(self.store)

    def _run_type(self, record: object) -> type | None:
        is_edit = isinstance(record, Posts) and record.versions is not None
        return Edit if is_edit else super()._run_type(record)

    def admit(self, record: Posts) -> None:
        """Before its posts are counted."""
        if self._deleted.subjects:
            record.posts = list(map(self._unless_deleted, record.posts))
        if record.server and record.received:
            self.live.remember_authors(record.server, record.posts, record.received)

    def note_copies(self, posts: list[Post], received: list[float | None]) -> None:
        """Other servers' copies of a status, and reposts, hold text that a deletion has to reach."""
        self._copies.add(posts, received)
        self._originals.check_reposts(posts, before=self.end)

    def note_repeats(self, repeats: Sequence[Post]) -> None:
        """A post's first version may come after an edit of it."""
        outdated = self._versions.edited_among(repeats)
        self.erasures.add((version_subject(post.user, post.id, None) for post in outdated), before=self.end)

    def count_in_trends(self, run: PostRun, fresh: Flags | None = None) -> None:
        self.trends.add_posts(run.posts, run.terms, fresh, run.received, self._originals.subjects)

    def expire_ids(self, users: list[str], before: float) -> None:
        """A post whose text has expired need not be found by a deletion."""
        self.live.drop_authored(users, before)
        self._copies.expire(users, before)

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

    def obey_run(self, records: Mapping[int, Any]) -> None:
        if isinstance(next(iter(records.values())), Deletes):
            self.offset = max(records)
            deletes = [delete for record in records.values() for delete in self._with_users(record)]
            self._delete(deletes)
            unattributed = [delete for record in records.values() if record.server for delete in record.deletes]
            self.obey(DeletedPosts(_id_subjects(unattributed)))  # only a repost may have been seen
        else:
            super().obey_run(records)

    def obey(self, record: object) -> None:
        match record:
            case Posts():
                self._edit(record)
            case Unfollow(subjects):
                self.erasures.add(subjects, before=self.offset)
            case DeletedPosts(subjects):
                self._originals.add(record, before=self.offset)
                self.trends.delete_reposts(subjects)
            case EditedPost(subjects, wordings):
                spared = [wording_subject(subject, wording) for subject in subjects for wording in wordings]
                self.erasures.add(subjects + spared, before=self.offset)
            case Rename():
                self._rename(record)
            case Forget(id):
                self._note_spellings(id)
                if not record.is_renamed:
                    self._blank_reposts_of_user(id, may_return=isinstance(record, Withdraw))
                super().obey(record)
            case _:
                super().obey(record)

    def _rename(self, rename: Rename) -> None:
        """The former handle may pass to another user, so a verdict that shows it is given again."""
        (aggregate,) = self.aggregates([rename.user], keep=False)
        profile = profile_of(aggregate or EMPTY)
        if not aggregate or (rename.time and rename.time < profile.renamed):
            return
        is_news = profile.handle != rename.handle
        profile.handle = rename.handle
        profile.renamed = rename.time or profile.renamed
        self.keep_profile(rename.user, aggregate, profile)
        state = self.verdict_state(rename.user)
        if is_news and state.published and not self.is_replaying:
            self.reissue({rename.user: state})

    def _note_spellings(self, id: str) -> None:
        """A bad record may spell a user's id in another way, or have only the handle."""
        (aggregate,) = self.aggregates([id], keep=False)
        handle = profile_of(aggregate or EMPTY).handle
        names = [id, handle] if handle and "@" not in id else [id]  # on Mastodon a bare handle is many users'
        self.erasures.add(map(handle_subject, names), before=self.offset)

    def _blank_reposts_of_user(self, user: str, *, may_return: bool) -> None:
        (aggregate,) = self.aggregates([user], keep=False)
        further_ids = self._versions.all_ids(user) + self._copies.all_ids(user)
        subjects = [*map(hashed_id_subject, id_hashes(aggregate or EMPTY)), *map(post_id_subject, further_ids)]
        for start in range(0, len(subjects), _SUBJECTS_AT_ONCE):
            self._obey_everywhere(DeletedPosts(subjects[start : start + _SUBJECTS_AT_ONCE], may_return))
        if user.startswith("did:"):
            self._obey_everywhere(DeletedPosts([repository_subject(user)], may_return=True))  # the user may post again

    def _edit(self, record: Posts) -> None:
        """A post that is not known yet is counted as any other. Of one that is, only the text is replaced."""
        (post,) = record.posts
        versions = record.versions or []
        recency = self._note_version(post, record)
        if recency == "overtaken":
            self.erasures.add([version_subject(post.user, post.id, record.version)], before=self.offset + 1)
        if any(post_subject(post.user, id) in self._deleted.subjects for id in versions):
            self._delete([Delete(post.user, post.id)])
        counted = self.counts["posts"]
        self.judge(self.count([record]), final=False)
        if recency == "overtaken" or self.counts["posts"] > counted or self._is_deleted(post):
            return
        ids = self._copies.ids_of(post.user, post.id)
        if recency == "new" or not versions:  # a repeat with no id of its own may be another server's copy
            self._replace_text(post, ids, record.received)
        if recency == "new":
            self._blank_reposts(post, ids, versions[-1:])

    def _note_version(self, post: Post, record: Posts) -> Recency:
        if record.versions:
            return self._versions.add(post.user, post.id, record.versions)
        if record.edited and not self._is_deleted(post):
            return self._versions.add_time(post.user, home_id(post), record.edited)
        return "new"

    def _replace_text(self, post: Post, ids: list[str], received: float | None) -> None:
        deletes = [Delete(post.user, id) for id in ids]
        self.erasures.add((post_subject(post.user, id) for id in ids), before=self.offset)
        self.trends.delete(deletes)
        self.forward(Deletes(deletes))
        run = PostRun.of([post], [received])
        if post.time:
            self.count_in_trends(run)
        (stored,) = self.aggregates([post.user])
        aggregate = stored or EMPTY
        profile = profile_of(aggregate)
        if any(sample.id in ids for sample in profile.samples):
            profile.hide(ids)
            if not is_repost(post):
                profile.show(post.id, post.text, received)
            aggregate = self.keep_profile(post.user, aggregate, profile)
        self.republish([post.user])
        self._count_new_terms(post.user, aggregate, run)

    def _blank_reposts(self, edit: Post, ids: list[str], new_ids: list[str]) -> None:
        """Those so far have copied a former text, unless they name the id of the edit itself or say what it says."""
        copies = [Delete(edit.user, id) for id in ids]
        former = [each for each in copies + self._versions.other_versions(copies) if each.deletes not in new_ids]
        wordings = {wording_of(edit.text, edit.links), wording_of(edit.text, None)}
        self._obey_everywhere(EditedPost(_id_subjects(former), sorted(wordings)))

    def _count_new_terms(self, id: str, former: bytes, run: PostRun) -> None:
        """Otherwise spam could be posted as small talk, and edited in."""
        aggregate = with_new_terms(former, run.terms)
        ordinals = np.array([posts_in(aggregate)])
        if len(term_keys(aggregate)) == len(term_keys(former)):
            self.note_links(run, ordinals)
            return
        self.store.put(AGGREGATE + id.encode(), aggregate)
        self.sight(run, ordinals)
        self.judge_keys([id], final=None)

    def _with_users(self, record: Deletes) -> list[Delete]:
        if not record.server:
            return record.deletes
        authors = [self.live.author_of(record.server, delete.deletes) for delete in record.deletes]
        return [Delete(user, delete.deletes) for user, delete in zip(authors, record.deletes, strict=True) if user]

    def _delete(self, deletes: list[Delete]) -> None:
        """Evidence is published again whether or not the post is a sample now: it may have been one then."""
        self.counts["deletes"] += len(deletes)
        deletes = list(self._copies.delete(deletes + self._versions.other_versions(deletes)))
        self._versions.drop_times(deletes)
        self.trends.delete(deletes)
        for start in range(0, len(deletes), PACK):
            pack = deletes[start : start + PACK]
            self.forward(Deletes(pack))
            self._to_other_partitions(DeletedPosts(_id_subjects(pack)))
        self.note_deleted(deletes)
        ids_of: dict[str, set[str]] = defaultdict(set)
        for delete in deletes:
            ids_of[delete.user].add(delete.deletes)
        for user, aggregate in zip(ids_of, self.aggregates(list(ids_of)), strict=True):
            if aggregate:
                profile = profile_of(aggregate)
                profile.hide(ids_of[user])
                self.keep_profile(user, aggregate, profile)
        self.republish(list(ids_of))

    def note_deleted(self, deletes: list[Delete]) -> None:
        subjects = [post_subject(delete.user, delete.deletes) for delete in deletes]
        loose = [subject for delete in deletes for subject in loose_subjects(delete.user, delete.deletes)]
        self.erasures.add(subjects + loose, before=self.offset)
        self.obey(DeletedPosts(_id_subjects(deletes)))
        for subject in subjects:
            self._deleted.add(subject)

    def forget(self, ids: Sequence[str]) -> None:
        super().forget(ids)
        self.live.forget(ids)
        self._versions.forget(ids)
        self._copies.forget(ids)
        self._to_other_partitions(Unfollow(list(map(subject_of, ids))))

    def _obey_everywhere(self, record: msgspec.Struct) -> None:
        self.obey(record)
        self._to_other_partitions(record)

    def _to_other_partitions(self, record: msgspec.Struct) -> None:
        value = _pack(record)
        others = set(range(self.context.log.partitions(POSTS))) - {self.context.partition}
        self.outputs += [Message(POSTS, value, route=partition) for partition in sorted(others)]

    def aggregates(self, ids: list[str], *, keep: bool = True) -> list[bytes | None]:
        return self.store.get_many([AGGREGATE + id.encode() for id in ids], keep=keep)

    def keep_profile(self, id: str, aggregate: bytes | None, profile: Profile) -> bytes:
        changed = with_profile(aggregate or EMPTY, profile)
        self.store.put(AGGREGATE + id.encode(), changed)
        return changed

    def republish(self, ids: list[str]) -> None:
        """Replace all that shows these users' posts: their evidence, and a verdict that quotes them."""
        states = {id: state for id, state in self.verdict_states(ids).items() if state.published}
        if self.is_replaying or not states:
            return
        quoting = {id: state for id, state in states.items() if state.may_quote_posts}
        states = {id: state for id, state in states.items() if id not in quoting}
        for state in quoting.values():
            state.is_redacted = True
        self.reissue(quoting)  # a verdict comes with its evidence
        _, model = self.policy.with_model()
        labels = [state.published.label or "unsure" for state in states.values() if state.published]
        for id, explanation in zip(states, explanations(model, self.snapshots(list(states)), labels), strict=True):
            evidence = _pack(Evidence.of(explanation, states[id].history))
            self.outputs.append(Message(EVIDENCE, evidence, key_of(self.kind, id)))


def _id_subjects(deletes: Iterable[Delete]) -> list[int]:
    return [post_id_subject(delete.deletes) for delete in deletes]
