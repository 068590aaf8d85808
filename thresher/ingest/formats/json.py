"""JSON Lines and JSON documents. Each object's keys tell its format, so a file may mix them."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import tzinfo

import msgspec

from thresher.errors import BadRecord, ThresherError
from thresher.files.containers import Folder
from thresher.files.reading import MAX_LINE_BYTES, whole_lines
from thresher.ingest.formats import ACCOUNT_EVENTS_OF_X, NOTICES_OF_X, NotPublic
from thresher.ingest.formats.objects import split_objects
from thresher.records.control import Forget
from thresher.records.posts import Rename
from thresher.records.public import Page, PublicRecord, decode_json, decode_posts, decode_public
from thresher.records.reports import Reject
from thresher.stream.router import Routable

Reader = Callable[[bytes], Iterable[PublicRecord | Forget | Rename | BadRecord]]

_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_KEYS_OF_X = {"data", "statuses", "tweet", "author_id", "id_str", "delete", "drop", "errors", "detail"}
_KEYS_OF_X |= {*ACCOUNT_EVENTS_OF_X, *NOTICES_OF_X}
_LISTS_OF_MASTODON = ("ancestors", "statuses", "descendants")  # in a search result, or in a status's context
_OF_WHOLE_FILES = ("x archive", "mastodon outbox")
COMMENTS = (b"//", b"#", b"```")


class JsonFile:
    """`format` holds every object to one format. `folder` has the files beside it, and `head` is its start."""

    def __init__(self, name: str, zone: tzinfo, format: str | None, folder: Folder, head: bytes) -> None:
        self._name = name
        self._forced = format
        self.formats: set[str] = set()  # those that were met
        self._zone = zone
        self._folder = folder
        self._head = head
        self.private = 0  # how many posts were left out
        self._readers: dict[str, Reader] = {}
        self._last_format: str | None = None
        self._has_pages = False

    def read_lines(self, chunks: Iterable[bytes]) -> Iterator[list[Routable]]:
        """A block that holds only valid posts is decoded in one call, and any other line by line."""
        line = 1
        for block in whole_lines(chunks):
            plain = (
                self._forced in (None, "thresher") and self._last_format in (None, "thresher") and not self._has_pages
            )
            count = block.count(b"\n") if plain else 0
            if plain and (posts := decode_posts(block)) and len(posts) == count:
                self.formats.add("thresher")
                yield posts  # type: ignore[misc]
            else:
                lines = io.BytesIO(block).readlines()  # many times as fast as `split` on long lines
                count = len(lines)
                texts = enumerate((text.strip().removeprefix(BOM_UTF8).rstrip(b",") for text in lines), line)
                yield self._read((at, text) for at, text in texts if text and not text.startswith(COMMENTS))
            line += count

    def read_document(self, chunks: Iterable[bytes]) -> Iterator[list[Routable]]:
        try:
            yield from map(self._read, split_objects(chunks))
        except BadRecord as error:
            raise ThresherError(f"{self._name}:{error}") from None

    def _read(self, objects: Iterable[tuple[int, bytes]]) -> list[Routable]:
        records: list[Routable] = []
        for line, data in objects:
            try:
                for record in self._records_in(line, data):
                    if isinstance(record, BadRecord):
                        records.append(Reject(f"{self._name}:{line}", str(record), data))
                    else:
                        records.append(self._parsed(record) if isinstance(record, Page) else record)
            except NotPublic:
                self.private += 1
                self.formats.add(self._last_format or "")
            except BadRecord as error:
                records.append(Reject(f"{self._name}:{line}", str(error), data))
        return records

    def read_object(self, data: bytes) -> list[Routable]:
        """The records of one object. Raises BadRecord if any is bad."""
        records = self._read([(1, data)])
        if reject := next((record for record in records if isinstance(record, Reject)), None):
            raise BadRecord(reject.cause)
        return records

    def _parsed(self, page: Page) -> Routable:
        from thresher.text.page import parse_page

        self._has_pages = True
        return parse_page(page)

    def _records_in(self, line: int, data: bytes) -> Sequence[PublicRecord | Forget | Rename | Reject | BadRecord]:
        """The last object's format is tried first, which spares most objects a second decoding."""
        if len(data) > MAX_LINE_BYTES:
            raise BadRecord(f"the record is over {MAX_LINE_BYTES >> 20} MiB long")
        if self._last_format:
            try:
                records = list(self._readers[self._last_format](data))
                if records and not isinstance(records[0], BadRecord):
                    return records
            except BadRecord:
                pass
        fields = {} if self._forced in _OF_WHOLE_FILES else decode_json(data, _KEYS)
        if self._forced in (None, "mastodon") and _lists_statuses(fields):
            return list(self._statuses_in(line, fields))
        format = self._forced if self._forced in _OF_WHOLE_FILES else _format_of(fields)
        self._last_format = format if not self._forced or format.startswith(self._forced) else self._forced
        if self._last_format not in self._readers:
            self._readers[self._last_format] = self._reader_of(self._last_format)
        records = list(self._readers[self._last_format](data))
        self.formats.add(self._last_format)
        return records

    def _statuses_in(self, line: int, fields: dict[str, msgspec.Raw]) -> Iterator[PublicRecord | Reject]:
        """A bad status is set aside alone, since those beside it may be private."""
        from thresher.ingest.formats.mastodon import read_status

        self.formats.add("mastodon")
        for status in map(bytes, _listed(fields)):
            try:
                yield read_status(status)
            except NotPublic:
                self.private += 1
            except BadRecord as error:
                yield Reject(f"{self._name}:{line}", str(error), status)

    def _reader_of(self, format: str) -> Reader:
        if format == "thresher":
            return lambda data: [decode_public(data, self._zone)]
        from thresher.ingest.formats import bluesky, mastodon, outbox
        from thresher.ingest.formats.x import api, archive, zeeschuimer

        match format:
            case "x":
                return api.read_response
            case "x archive":
                return archive.ArchivedTweets(self._folder)
            case "x by Zeeschuimer":
                return zeeschuimer.read_capture
            case "bluesky":
                return bluesky.Jetstream()
            case "mastodon":
                return lambda data: [mastodon.read_status(data)]
            case "mastodon outbox":
                return outbox.Activities(self._folder, self._head)
        return mastodon.Events()


def _lists_statuses(fields: dict[str, msgspec.Raw]) -> bool:
    """X's search results have `statuses` too, but no list of accounts, and no `account` in a post."""
    if "id" in fields or fields.keys().isdisjoint(_LISTS_OF_MASTODON):
        return False
    if "statuses" not in fields or "accounts" in fields or "hashtags" in fields:
        return True
    first = bytes(next(_listed(fields), b""))
    return first.startswith(b"{") and "account" in decode_json(first, _KEYS)


def _listed(fields: dict[str, msgspec.Raw]) -> Iterator[msgspec.Raw]:
    for name in _LISTS_OF_MASTODON:
        if (value := bytes(fields.get(name, b""))).startswith(b"["):
            yield from decode_json(value, _ITEMS)


def _format_of(fields: dict[str, msgspec.Raw]) -> str:
    is_capture = "source_platform" in fields and "data" in fields
    if is_capture or ("text" not in fields and bytes(fields.get("legacy", b"")).startswith(b"{")):
        return "x by Zeeschuimer"
    user = bytes(fields.get("user", b""))
    if user.startswith(b"{"):
        return "x"
    is_page = "url" in fields and "author_id" not in fields and "id_str" not in fields
    if user or ("url" in fields and "html" in fields) or (is_page and "text" in fields and "content" not in fields):
        return "thresher"
    if "actor" in fields and "object" in fields:
        return "mastodon outbox"
    if "action" in fields and "id" in fields:
        return "x"
    if "account" in fields and "id" in fields:
        return "mastodon"
    if "did" in fields or "$type" in fields:
        return "bluesky"
    if "event" in fields:
        return "mastodon events"
    return "thresher" if is_page or _KEYS_OF_X.isdisjoint(fields) else "x"
