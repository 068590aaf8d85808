"""`thresher ingest FILE...`: read, leave out what was ingested before, publish, close everyone seen, and wait."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import cast

from thresher.errors import BadCall, ThresherError
from thresher.files.reading import FilePath, is_pipe
from thresher.ingest.arrivals import arrivals
from thresher.ingest.compliance import erasures_of, status_deletions
from thresher.ingest.files import ReadOptions, Source
from thresher.ingest.fingerprints import FileFingerprints
from thresher.ingest.formats.mastodon import UNKNOWN_AUTHOR
from thresher.ingest.last_seen import LastSeen, keys_in
from thresher.ingest.migration import migrate_mastodon_users
from thresher.ingest.publisher import Publisher, open_publisher
from thresher.ingest.spellings import Spellings
from thresher.ingest.summary import Summary
from thresher.records.control import Forget, Withdraw
from thresher.records.pages import ParsedPage
from thresher.records.posts import Rename
from thresher.records.public import Delete
from thresher.records.reports import Reject
from thresher.records.verdicts import Kind
from thresher.settings import Settings
from thresher.stream.jobs import JUDGES
from thresher.stream.router import Routable, close_messages
from thresher.text.handles import folded
from thresher.view import open_view
from thresher.view.verdicts import current

logger = logging.getLogger(__name__)

_MOST_RECORDS = 20_000  # in one transaction; their fingerprints must fit a Kafka message
_LEAST_RECORDS = 256  # unless they are very large: a commit costs as much as parsing several pages
_MOST_UNEXPLAINED = 1_000_000  # ids that are sought in one pass over the log
_MOST_WAITING = 400  # log records, of a page or a hundred posts each
_MOST_WAITING_CLOSES = 20  # each closes a hundred keys
_MOST_READS = 32  # of about a megabyte each, in one transaction


def ingest_files(settings: Settings, paths: Iterable[FilePath], options: ReadOptions | None = None) -> Summary:
    """Publish the records of files. On the embedded log, everyone in them has a verdict when this returns.

    A file that cannot be read is named in the summary's `failures`, and the others are still read.
    """
    with open_publisher(settings) as publisher, closing(LastSeen()) as last_seen:
        migrate_mastodon_users(publisher)
        run = _Run(publisher, last_seen)
        spellings = Spellings(lambda: _known_by_handle(settings))
        for path in paths:
            batches = readable_batches(Source(path, options or ReadOptions(), spellings), publisher.summary)
            run.awaits_close = not is_pipe(path)
            for batch in _gathered(batches) if run.awaits_close else run.as_they_come(batches):
                for at in range(0, len(batch), _MOST_RECORDS):
                    run.publish(batch[at : at + _MOST_RECORDS])
        run.erase_unexplained()
        run.erase_statuses()
        run.close_all()
        publisher.drain()
        return publisher.summary


def readable_batches(source: Source, summary: Summary) -> Iterator[list[Routable]]:
    """A file's batches. If it is empty or cannot be read, that is told and not raised."""
    try:
        yield from source.batches()
    except BadCall:
        raise
    except (ThresherError, OSError) as error:
        summary.failures.append(str(error) if isinstance(error, ThresherError) else f"{source.name}: {error.strerror}")
    else:
        if source.description == "empty":
            logger.warning("%s is empty.", source.name)


def _known_by_handle(settings: Settings) -> Iterator[str]:
    """With a view of its own, since a pipe is read in another thread."""
    with open_view(settings) as view:
        for verdict in current(view, "user"):
            if verdict.id.startswith("@") or (verdict.handle and folded(verdict.handle) == folded(verdict.id)):
                yield verdict.id


def _gathered(batches: Iterator[list[Routable]]) -> Iterator[list[Routable]]:
    gathered: list[Routable] = []
    for reads, batch in enumerate(batches, 1):
        gathered += batch
        if len(gathered) >= _LEAST_RECORDS or reads % _MOST_READS == 0:
            yield gathered
            gathered = []
    yield gathered


class _Run:
    def __init__(self, publisher: Publisher, last_seen: LastSeen) -> None:
        self.awaits_close = False  # the present source is sure to end, as a pipe is not
        self._publisher = publisher
        self._summary = publisher.summary
        self._last_seen = last_seen
        self._fingerprints = FileFingerprints(publisher.view)
        self._unexplained: set[str] = set()  # ids that are to be erased, and may be a post's or a user's
        self._statuses: set[str] = set()  # the ids of deleted statuses whose authors are not known

    def as_they_come(self, batches: Iterator[list[Routable]]) -> Iterator[list[Routable]]:
        for arrived in arrivals(batches, _MOST_READS):
            yield list(itertools.chain.from_iterable(arrived))
            if len(arrived) < _MOST_READS:  # the pipe is slow, like a feed that may never end
                self.erase_unexplained()
                for kind, ids in self._last_seen.idle(self._publisher.settings.idle_seconds):
                    self._close(kind, ids)

    def publish(self, records: list[Routable]) -> None:
        self._summary.add(records)
        read = self._summary.read
        if read[Rename]:  # it names no key to close, and so would start no processor
            self._publisher.prepare("user")
        if not (read[Reject] or read[Delete] or read[Forget] or read[Withdraw]):
            self._publish_data(records)
            return
        for is_order, run in itertools.groupby(records, lambda record: isinstance(record, Forget)):
            if is_order:
                self._forget(cast(list[Forget], list(run)))
            else:
                self._publish_mixed(run)

    def _publish_mixed(self, records: Iterable[Routable]) -> None:
        data: list[Routable] = []
        rejects = []
        for record in records:
            if isinstance(record, Reject):
                rejects.append(record)
            elif isinstance(record, Delete) and not record.user:
                self._unexplained.add(record.deletes)
            elif isinstance(record, Delete) and record.user == UNKNOWN_AUTHOR:
                self._statuses.add(record.deletes)
            else:
                data.append(record)
        if self._summary.read[Delete]:
            self._publisher.prepare("user")
        self._publish_data(data, rejects)
        if len(self._unexplained) > _MOST_UNEXPLAINED:
            self.erase_unexplained()
        if len(self._statuses) > _MOST_UNEXPLAINED:
            self.erase_statuses()

    def _publish_data(self, records: list[Routable], rejects: Sequence[Reject] = ()) -> None:
        """Those who are seen again are closed too: the run that first saw them may have been killed."""
        keys = keys_in(records)
        for kind in keys:
            self._publisher.prepare(kind)
        self._last_seen.see(keys_in(_without_removals(records)) if "host" in keys else keys)
        fresh, fingerprints = self._fingerprints.sift(records, keys)
        self._summary.repeats += len(records) - len(fresh)
        self._publisher.wait_for_room(_MOST_WAITING)
        self._publisher.write([*fresh, *rejects], fingerprints, awaits_close=self.awaits_close)

    def _forget(self, orders: list[Forget]) -> None:
        """As after `thresher forget`, the users' records count as new if they come again."""
        ids = [order.id for order in orders]
        self._publisher.prepare("user")
        self._last_seen.drop("user", ids)
        self._publisher.write(orders, self._fingerprints.forget("user", ids))

    def erase_unexplained(self) -> None:
        erasures = list(erasures_of(self._publisher.view, self._unexplained)) if self._unexplained else []
        self._unexplained.clear()
        for at in range(0, len(erasures), _MOST_RECORDS):
            batch = erasures[at : at + _MOST_RECORDS]
            self._publisher.write([erasure for erasure in batch if isinstance(erasure, Delete)])
            self._forget([erasure for erasure in batch if isinstance(erasure, Forget)])

    def erase_statuses(self) -> None:
        """This reads the whole log, and a stream deletes unknown statuses all the time. So it waits for the end."""
        deletions = list(status_deletions(self._publisher.view, self._statuses)) if self._statuses else []
        self._statuses.clear()
        for at in range(0, len(deletions), _MOST_RECORDS):
            self._publisher.write(deletions[at : at + _MOST_RECORDS])

    def close_all(self) -> None:
        total = self._summary.closed.total() + len(self._last_seen)
        for kind, ids in self._last_seen.take():
            self._close(kind, ids)
            self._summary.progress.share(f"Giving {kind}s their final verdicts", self._summary.closed.total(), total)

    def _close(self, kind: Kind, ids: list[str]) -> None:
        partitions = self._publisher.log.partitions(JUDGES[kind].topic)
        self._publisher.wait_for_room(_MOST_WAITING_CLOSES)
        self._publisher.write([], close_messages(kind, ids, partitions))
        self._summary.closed[kind] += len(ids)


def _without_removals(records: list[Routable]) -> list[Routable]:
    """A host that only redirects needs no verdict."""
    return [record for record in records if not (isinstance(record, ParsedPage) and record.is_removal)]
