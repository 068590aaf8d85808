"""Each old user is moved in one transaction, which ends by forgetting them, so a second run finds only the rest."""

import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from msgspec.structs import replace

from thresher.ingest.fingerprints import FileFingerprints
from thresher.ingest.formats.mastodon import FEED_PREFIX, host_in, user_id
from thresher.ingest.last_seen import keys_in
from thresher.ingest.migration.stored import (
    SERVER_ID,
    StoredPost,
    StoredUsers,
    holds_statuses,
    is_remote_boost,
    web_host,
)
from thresher.ingest.publisher import Publisher
from thresher.operations.recount import Recount, recount
from thresher.records.control import Close, Forget
from thresher.records.fields import unix_time
from thresher.records.posts import Follows, Inherit, Posts
from thresher.records.public import Follow, Post
from thresher.records.topics import Message
from thresher.state.users.aggregate import profile_of
from thresher.stream.router import PACK, Routable, control_message
from thresher.text.plurals import counted
from thresher.view import sources
from thresher.view.verdicts import verdict_of

logger = logging.getLogger(__name__)

_FINGERPRINTS_AT_ONCE = 20_000


def move_users(publisher: Publisher, feeds_folder: Path) -> None:
    feeds = [key.removeprefix(sources.CURSOR).decode() for key in sources.heads(publisher.view, sources.CURSOR)]
    if not any(feed.startswith(FEED_PREFIX) for feed in feeds) and not holds_statuses(publisher.log):
        return
    logger.info("Giving Mastodon's users ids that hold on every server. This is done once.")
    with FileLock(publisher.settings.data / "migration.lock"), closing(StoredUsers(publisher.log, feeds_folder)) as old:
        mover = _Mover(publisher, old, feeds)
        mover.write_fingerprints()
        moved = 0
        for users in recount(publisher.log, publisher.settings, "user"):
            moves = [mover.messages(user) for user in users if SERVER_ID.fullmatch(user.id)]
            publisher.write([], list(itertools.chain.from_iterable(moves)))
            moved += sum(map(bool, moves))
    publisher.prepare("user")
    logger.info("Moved %s.", counted(moved, "user"))


class _Mover:
    def __init__(self, publisher: Publisher, old: StoredUsers, feeds: list[str]) -> None:
        self._view = publisher.view
        self._old = old
        self._servers = [feed.removeprefix(FEED_PREFIX) for feed in feeds if feed.startswith(FEED_PREFIX)]
        self._only_server = self._servers[0] if len(self._servers) == 1 and "X" not in feeds else None

    def write_fingerprints(self) -> None:
        """So that a file is still known when its posts come under the new ids."""
        fingerprints = FileFingerprints(self._view)
        accounts = ((post, self._account(StoredPost(post, None, None))) for post in self._old.posts_from_files())
        renamed: Iterator[Routable] = (replace(post, user=account) for post, account in accounts if account)
        while posts := list(itertools.islice(renamed, _FINGERPRINTS_AT_ONCE)):
            _, messages = fingerprints.sift(posts, keys_in(posts))
            if messages:
                self._view.log.write(messages)

    def messages(self, user: Recount) -> list[Message]:
        """Nothing for a user who is not Mastodon's."""
        handle = profile_of(user.aggregate).handle
        stored = self._old.posts_of(user.id)
        owners = self._owners(stored)
        shown = self._shown_owner(user.id, handle, stored, owners)
        accounts = dict.fromkeys(filter(None, [*owners, shown]))
        if not shown or list(accounts) == [user.id]:
            return []
        is_whole = len(accounts) == 1 and len(self._old.servers_of(user.id)) <= 1

        messages = [control_message("user", user.id, Forget(user.id, is_renamed=True))]
        if is_whole:
            stored = stored or [self._stand_in(user.id, handle)]
            owners = [shown] * len(stored)
        messages += self._post_messages(user.id, stored, owners)
        messages += self._follow_messages(user.id, user.id if user.id in accounts else shown)
        if is_whole:
            messages.append(control_message("user", shown, Inherit(shown, user.aggregate)))
        if (label := user.state.manual) and not self._is_labelled(shown, user.id):
            messages.append(control_message("user", shown, replace(label, id=shown)))
            if not is_whole:
                logger.warning("The user %s was several accounts. Its label goes to %s alone.", user.id, shown)
        return messages + [control_message("user", account, Close([account])) for account in accounts]

    def _is_labelled(self, new_id: str, old_id: str) -> bool:
        """A label that was given by the new id is the later one."""
        verdict = verdict_of(self._view, "user", new_id)
        return new_id != old_id and verdict is not None and verdict.stage == "manual"

    def _account(self, stored: StoredPost) -> str | None:
        """The new id of a post's user, if the post itself shows that it is a status."""
        post = stored.post
        if not post.handle:
            return None
        if host := web_host(post):
            return user_id(post.handle, host)
        is_live_status = stored.server or (stored.received and self._servers and "@" in post.handle[1:])
        return self._by_handle(post.handle, stored.server) if is_live_status or is_remote_boost(post) else None

    def _by_handle(self, handle: str, server: str | None) -> str | None:
        """A server leaves its own domain out of a handle."""
        domain = handle.partition("@")[2]
        host = self._old.web_hosts.get(domain) or host_in(f"https://{domain or server or ''}")
        return user_id(handle, host) if host else None

    def _owners(self, stored: list[StoredPost]) -> list[str | None]:
        """Each post's id from now on: a new one, the old one if it is no status, or None if it was blanked."""
        accounts = list(map(self._account, stored))
        by_handle = {each.post.handle: account for each, account in zip(stored, accounts, strict=True) if account}
        owners = []
        for (post, _, _), account in zip(stored, accounts, strict=True):
            is_of_x = (post.url or "").startswith("https://x.com/")
            namesake = None if is_of_x else by_handle.get(post.handle)
            owners.append(account or namesake or (post.user if post.text or post.handle else None))
        return owners

    def _shown_owner(
        self, id: str, handle: str | None, stored: list[StoredPost], owners: list[str | None]
    ) -> str | None:
        """The account that the user's verdict named, which is that of the last post with a handle."""
        known = [(each.post.handle == handle, owner) for each, owner in zip(stored, owners, strict=True) if owner]
        if known:
            return max(reversed(known), key=lambda pair: pair[0])[1]
        if not handle or not self._servers or not all(each.received for each in stored):
            return None
        servers = self._old.servers_of(id)
        return self._by_handle(handle, servers[0] if len(servers) == 1 else self._only_server)

    def _stand_in(self, id: str, handle: str | None) -> StoredPost:
        """For a user whose posts have all expired. It tells the processor that the user is live, and so may expire."""
        verdict = verdict_of(self._view, "user", id)
        heard = unix_time(verdict.time) if verdict else None
        return StoredPost(Post("0", id, handle=handle), heard or time.time(), None)

    def _post_messages(self, id: str, stored: list[StoredPost], owners: list[str | None]) -> Iterator[Message]:
        def source(pair: tuple[StoredPost, str | None]) -> tuple[str | None, float | None, str | None]:
            each, owner = pair
            return owner, each.received, each.server or self._only_server

        for (owner, received, server), run in itertools.groupby(zip(stored, owners, strict=True), source):
            if owner:
                feed = FEED_PREFIX + server if server and received and owner != id else ""
                posts = [replace(each.post, user=owner) for each, _ in run]
                for at in range(0, len(posts), PACK):
                    yield control_message("user", owner, Posts(posts[at : at + PACK], received, feed))

    def _follow_messages(self, old: str, new: str) -> Iterator[Message]:
        """Forgetting the old id erases its follows."""
        for former, received in self._old.follows_of(old):
            follow = Follow(*(new if id == old else id for id in (former.user, former.follows)))
            yield control_message("user", follow.user, Follows([follow], False, received))
            yield control_message("user", follow.follows, Follows([follow], True, received))
        self._old.rename_in_follows(old, new)
