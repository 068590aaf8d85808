"""The part of the user processor that talks to the campaign processor, and weighs what it hears."""

import itertools
from collections.abc import Sequence

import msgspec

from thresher.records.control import Forget, ManualLabel, Policy
from thresher.records.posts import SHORT_TIMELINE, HostRatings, Memberships, Relink
from thresher.records.sketches import OwnScore, OwnScores
from thresher.state.arrays import Indices
from thresher.state.users.post_runs import PostRun
from thresher.state.verdicts import VERDICT_STATE, OutsideEvidence, VerdictState
from thresher.stream.campaigns.sketching import sketch
from thresher.stream.campaigns.ties import Ties, UserTies
from thresher.stream.judge import AGGREGATE, Judge
from thresher.stream.router import PACK, sketches_message
from thresher.stream.runtime.processor import Context
from thresher.stream.scoring import Snapshot, log_ratios

_AT_ONCE = 1000
_LEAST_OTHER_POSTS = 3
_NO_TIES = UserTies()


class TiedJudge(Judge):
    """Evidence from other keys comes in no fixed order, so a user whom it bears on is judged as they stand now."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ties = Ties(self.store)
        self._touched: dict[str, None] = {}  # users to look at again at the end of the batch
        self._own_scores: dict[str, OwnScore] = {}

    def forward(self, record: msgspec.Struct) -> None:
        """Send a record to the campaign processor."""
        if not self.is_replaying:
            self.outputs.append(sketches_message(record))

    def sight(self, run: PostRun, ordinals: Indices) -> None:
        """Posts have been counted. The users of a file need no look at each post, since they are closed after it."""
        packs, links = sketch(run, ordinals)
        for pack in packs:
            self.forward(pack)
        if links:
            self._touch(self._ties.link(links))
        if run.received.any():
            live = self._ties.of({post.user: None for post in itertools.compress(run.posts, run.received.tolist())})
            self._touch([user for user, ties in live.items() if ties.membership or ties.spam_host])

    def note_links(self, run: PostRun, ordinals: Indices) -> None:
        """The posts have been compared already, and only where they lead may be new."""
        self._touch(self._ties.link(sketch(run, ordinals).links))

    def _touch(self, users: list[str]) -> None:
        self._touched |= dict.fromkeys(users)

    def obey(self, record: object) -> None:
        match record:
            case Memberships():
                self._join(record)
            case HostRatings(ratings):
                self.outputs += map(self.to_self, self._ties.rate(ratings))
                if not all(ratings.values()):
                    self.erasures.request()  # the host may have been forgotten
            case Relink():
                changed, following = self._ties.relink(record)
                self._touch(changed)
                self.outputs += [self.to_self(following)] if following else []
            case Forget(id, at_once=True):
                self.forward(Forget(id, at_once=True))
                super().obey(record)
            case Policy():
                self.forward(record)
                super().obey(record)
            case _:
                super().obey(record)

    def _join(self, record: Memberships) -> None:
        aggregates = self.store.get_many([AGGREGATE + each.user.encode() for each in record.memberships])
        memberships = [each for each, aggregate in zip(record.memberships, aggregates, strict=True) if aggregate]
        if len(memberships) < len(aggregates):
            self.erasures.request()  # the record names a user who was forgotten while it was on its way
        self._ties.join(memberships)
        self._touch([membership.user for membership in memberships])

    def forget(self, ids: Sequence[str]) -> None:
        super().forget(ids)
        self._ties.forget(ids)
        for id in ids:
            self._touched.pop(id, None)
            self._own_scores.pop(id, None)
            self.forward(Forget(id))

    def manual_label(self, id: str, state: VerdictState) -> ManualLabel | None:
        """A user's own label outranks a campaign's. One who mostly posts other things is not cleared with it."""
        membership = self._ties.membership_of(id)
        if state.manual or not (membership and membership.manual):
            return state.manual
        if membership.manual.label == "normal":
            (snapshot,) = self.snapshots([id])
            others = min(snapshot.evidence, SHORT_TIMELINE) - membership.harmless_posts
            if others >= _LEAST_OTHER_POSTS and others > membership.harmless_posts:
                return None
        return membership.manual

    def outside_evidence(self, snapshots: Sequence[Snapshot]) -> list[OutsideEvidence]:
        known = self._ties.of(snapshot.id for snapshot in snapshots)
        nothing = OutsideEvidence()
        return [known[each.id].evidence(each.evidence) if each.id in known else nothing for each in snapshots]

    def note_ratios(self, snapshots: Sequence[Snapshot], ratios: Sequence[float]) -> None:
        known = self._ties.of(snapshot.id for snapshot in snapshots)
        for snapshot, ratio in zip(snapshots, ratios, strict=True):
            if (ties := known.get(snapshot.id)) and ties.membership:
                self._own_scores[snapshot.id] = ties.own_score(snapshot.id, ratio)

    def end_batch(self) -> None:
        touched = list(self._touched)
        self._touched.clear()
        for at in range(0, len(touched), _AT_ONCE):
            self._look_again(touched[at : at + _AT_ONCE])
        scores = list(self._own_scores.values())
        self._own_scores.clear()
        for at in range(0, len(scores), PACK):
            self.forward(OwnScores(scores[at : at + PACK]))

    def _look_again(self, users: list[str]) -> None:
        """Those whose verdict it may change are judged. The others are only scored, for their groups' sake."""
        known = self._ties.of(users)
        self.store.get_many([VERDICT_STATE + user.encode() for user in users])  # one trip to the disk
        judged: list[Snapshot] = []
        scored: list[Snapshot] = []
        for snapshot in self.snapshots(users):
            is_due = self._may_change(snapshot, known.get(snapshot.id, _NO_TIES))
            (judged if is_due else scored).append(snapshot)
        self.judge(judged, final=None)
        if scored and not self.is_replaying:
            _, model = self.policy.with_model()
            self.note_ratios(scored, log_ratios(model, scored))

    def _may_change(self, snapshot: Snapshot, ties: UserTies) -> bool:
        evidence = ties.evidence(snapshot.evidence)
        if evidence.weight > 0 or (ties.membership and ties.membership.manual):
            return True
        state = self.verdict_state(snapshot.id)
        return state.had_outside_evidence or bool(evidence.campaigns and state.published)
