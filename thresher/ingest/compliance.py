"""The results of X's compliance jobs, and Mastodon's deletions, give only an id. It is sought in the log."""

from collections.abc import Collection, Iterator

from thresher.ingest.formats.mastodon import UNKNOWN_AUTHOR
from thresher.log.decoding import read_decoded
from thresher.records.control import Forget
from thresher.records.posts import DECODER, Posts, home_id
from thresher.records.public import Delete
from thresher.records.topics import POSTS
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE, verdict_of


def erasures_of(view: View, ids: Collection[str]) -> Iterator[Delete | Forget]:
    """A deletion for each id of a post or of a repost's original, and an order to forget for each of a user."""
    deletions: dict[str, Delete] = {}
    users = set()
    for _, record in read_decoded(view.log, POSTS, DECODER.decode, view.log.ends(POSTS)):
        for post in record.posts if isinstance(record, Posts) else ():
            if post.user in ids:
                users.add(post.user)
            if post.repost_of and post.repost_of in ids:
                deletions.setdefault(post.repost_of, Delete(UNKNOWN_AUTHOR, post.repost_of))
            for id in (post.id, *(record.versions or ())):
                if id in ids:
                    deletions[id] = Delete(post.user, post.id)
    yield from deletions.values()
    with view.caught_up(VERDICTS_TABLE):
        yield from (Forget(id) for id in ids if id not in deletions and (id in users or verdict_of(view, "user", id)))


def status_deletions(view: View, ids: Collection[str]) -> Iterator[Delete]:
    """A deletion for each post that has one of the ids, and whose user is named as Mastodon's are.

    The id may be that of the status's home server, though only another server gave it. Or it may be that of a status
    that was seen only inside a boost.
    """
    for _, record in read_decoded(view.log, POSTS, DECODER.decode, view.log.ends(POSTS)):
        for post in record.posts if isinstance(record, Posts) else ():
            if "@" not in post.user[1:]:
                continue
            if post.id in ids or home_id(post) in ids:
                yield Delete(post.user, post.id)
            if post.repost_of and post.repost_of in ids:
                yield Delete(UNKNOWN_AUTHOR, post.repost_of)
