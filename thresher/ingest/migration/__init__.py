"""Release 0.1.0 knew a Mastodon user by a number that holds on one server only. This gives them their addresses."""

from contextlib import closing
from pathlib import Path

from thresher.ingest.publisher import Publisher, open_publisher
from thresher.records.topics import POSTS
from thresher.settings import Settings
from thresher.system.sqlite import connect
from thresher.view import sources

_DONE = sources.MIGRATED + b"mastodon users"


def migrate_mastodon_users(publisher: Publisher) -> None:
    """Call it before anything is ingested. It works once for each log, and goes on after a kill."""
    log = publisher.log
    folder = publisher.settings.data / "feeds"
    if _DONE not in sources.heads(publisher.view, sources.MIGRATED):
        if any(log.ends(POSTS).values()):
            from thresher.ingest.migration.moving import move_users

            move_users(publisher, folder)
        log.write([sources.SourceRecord(b"").message(_DONE)])
    for path in folder.glob("authors-*.db*"):
        path.unlink(missing_ok=True)


def migrate_now(settings: Settings) -> None:
    """For a command that has to find a user by their address."""
    with open_publisher(settings) as publisher:
        migrate_mastodon_users(publisher)
        publisher.drain()


def forget_unmigrated(data: Path, user: str) -> None:
    """Until the migration has run, the files in which release 0.1.0 noted each status's author are still there."""
    for path in data.glob("feeds/authors-*.db"):
        with closing(connect(path)) as db:
            db.execute("DELETE FROM authors WHERE user = ?", (user,))
