"""A repost holds a copy of its original's text, and names it only by id. It may lie in any partition."""

from collections.abc import Iterable

from thresher.records.posts import DeletedPosts
from thresher.records.public import Post
from thresher.state.erasures import DELETED_IDS, PendingErasures, RecentDeletions, post_id_subject
from thresher.state.store import Store


class DeletedOriginals:
    """Has the copies erased from the log. Reposts are still counted with their text, so no verdict depends on this."""

    def __init__(self, store: Store, erasures: PendingErasures) -> None:
        self._erasures = erasures
        self._recent = RecentDeletions(store, DELETED_IDS)

    @property
    def subjects(self) -> set[int]:
        """Of the posts that were deleted last."""
        return self._recent.subjects

    def add(self, deleted: DeletedPosts, before: int) -> None:
        self._erasures.add(deleted.subjects, before)
        if not deleted.may_return:
            for subject in deleted.subjects:
                self._recent.add(subject)

    def check_reposts(self, posts: Iterable[Post], before: int) -> None:
        """A repost may come after the deletion of its original."""
        if self._recent.subjects:
            originals = {post_id_subject(post.repost_of) for post in posts if post.repost_of and post.text}
            self._erasures.add(originals & self._recent.subjects, before)
