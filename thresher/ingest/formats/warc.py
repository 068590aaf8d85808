"""Web archives: the HTML pages that were served, the URLs that are gone, and the text conversions of a WET file."""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus

from fastwarc.warc import ArchiveIterator, HeaderMap, WarcRecord, WarcRecordType

from thresher.errors import BadRecord
from thresher.files.reading import CutShort
from thresher.ingest.formats.warc_opt_outs import ArchivedOptOuts, is_rules_file
from thresher.ingest.formats.warc_requests import RecordContent, ids_in, is_submission, without_form_responses
from thresher.records.fields import unix_time
from thresher.records.pages import GONE_OR_MOVED_STATUSES, ParsedPage
from thresher.records.public import Page
from thresher.records.reports import Reject
from thresher.stream.router import Routable
from thresher.text.binary import is_binary
from thresher.text.opt_outs import WARC_FIELD, waives_reservation
from thresher.text.page import parse_page
from thresher.text.page_headers import parse_response
from thresher.text.page_limits import MAX_BYTES
from thresher.text.urls import canonical

_SLACK = 64  # bytes between two records that are only line ends and padding
_BATCH_SIZE = 256
_MAX_HEADER_BYTES = 1 << 20  # a browser's archive may name an image by a data: URL
_CUT_SHORT = "the record is cut short"
_WITH_PAGES = (WarcRecordType.response, WarcRecordType.resource, WarcRecordType.conversion)
_CODINGS = ("Content-Encoding", "Transfer-Encoding")  # in the order in which a server applies them
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16})[ \t]*(?:;[^\r\n]*)?(?:\r?\n|\r?\Z)")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class _Stream:
    """Chunks as a file. Damage to the compression looks like the end, and is kept to be told afterwards."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._chunk = io.BytesIO()
        self._position = self.chunks_read = 0
        self.damage: CutShort | None = None

    def read(self, size: int = -1) -> bytes:
        while not (data := self._chunk.read(size)):
            try:
                self._chunk = io.BytesIO(next(self._chunks))
            except StopIteration:
                break
            except CutShort as error:
                self.damage = error
            self.chunks_read += 1
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position


def read_warc(name: str, chunks: Iterable[bytes], opt_outs: ArchivedOptOuts | None = None) -> Iterator[list[Routable]]:
    """Batches of pages. A record's place is its byte in the unpacked archive. Archives may share their `opt_outs`."""
    stream = _Stream(chunks)
    batch: list[Routable] = []
    chunks_read = 1
    for outcome in without_form_responses(_outcomes(name, stream, opt_outs or ArchivedOptOuts())):
        batch.append(outcome)
        if stream.chunks_read > chunks_read or len(batch) == _BATCH_SIZE:
            yield batch
            batch = []
            chunks_read = stream.chunks_read
    yield batch
    if stream.damage:
        raise stream.damage


def _outcomes(name: str, stream: _Stream, opt_outs: ArchivedOptOuts) -> Iterator[RecordContent | Reject]:
    end = 0
    try:
        for record in _records_in(stream):
            if record.stream_pos - end > _SLACK:
                yield Reject(f"{name}@{end}", f"{record.stream_pos - end:,} bytes here are no WARC record")
            end = record.stream_pos + record.headers.write(io.BytesIO()) + record.content_length
            try:
                outcome = RecordContent(ids_in(record), is_submission(record), _pages(record, opt_outs))
                if not outcome.pages:
                    _skip(record)
                yield outcome
            except (BadRecord, OSError) as error:
                if not stream.damage:
                    yield Reject(f"{name}@{record.stream_pos}", str(error), _url(record).encode(errors="replace"))
    except OSError as error:
        if error.errno:
            raise
        yield Reject(f"{name}@{end}", f"the archive cannot be read from here on ({error})")
    else:
        if stream.tell() - end > (_SLACK if end else 0) and not stream.damage:
            yield Reject(f"{name}@{end}", "the archive ends in something that is no record")


def _records_in(stream: _Stream) -> ArchiveIterator:
    return ArchiveIterator(
        stream,  # type: ignore[arg-type]
        parse_http=False,
        quirks_mode=True,
        stream_detect=False,
        max_header_len=_MAX_HEADER_BYTES,
    )


def _skip(record: WarcRecord) -> None:
    if record.reader.tell() + record.consume() < record.content_length:
        raise BadRecord(_CUT_SHORT)


def _url(record: WarcRecord) -> str:
    return (record.headers.get("WARC-Target-URI") or "").strip("<>")


def _pages(record: WarcRecord, opt_outs: ArchivedOptOuts) -> list[ParsedPage]:
    """Its page, or the withdrawal of earlier ones."""
    url = _url(record)
    if "Content-Length" not in record.headers:
        raise BadRecord("the record's header is cut short, or gives no length")
    if record.record_type not in _WITH_PAGES or url[:4].lower() != "http":
        return []
    time = unix_time(record.headers.get("WARC-Date"))
    if record.record_type == WarcRecordType.conversion:
        converted = parse_page(Page(url, text=_payload(record).decode(errors="replace"), time=time))
        opt_outs.apply(converted, is_waived=False)
        return [converted]
    record.parse_http("none", max_header_len=_MAX_HEADER_BYTES, quirks_mode=True)
    headers = record.http_headers if record.is_http else record.headers
    header = partial(_header, headers)
    status = headers.status_code if record.is_http else None
    content_type = header("Content-Type")
    has_rules = is_rules_file(url)
    if has_rules and status in range(300, 400):
        return _redirect_rules(url, header("Location"), opt_outs)
    if status in GONE_OR_MOVED_STATUSES and not has_rules:
        return _gone(url, header("Location"), status, time)
    is_whole = not status or (200 <= status < 300 and status != HTTPStatus.PARTIAL_CONTENT)
    if not is_whole or (content_type and "html" not in content_type.lower() and not has_rules):
        return []
    codings = ",".join(headers.get(name) or "" for name in _CODINGS).lower().replace(",", " ").split()
    stored = _payload(record)
    body = _decoded(stored, codings)
    if has_rules:
        return opt_outs.read(canonical(url), body)
    if is_binary(body) or not (content_type or body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")):
        return []
    page = parse_response(url, body, header, status=status, time=time)
    page.cut |= "WARC-Truncated" in record.headers or len(stored) > MAX_BYTES
    page.withheld |= WARC_FIELD in record.headers
    opt_outs.apply(page, is_waived=waives_reservation(header))
    return [page]


def _gone(url: str, location: str, status: int, time: float | None) -> list[ParsedPage]:
    """A redirect that only spells its URL in another way leaves the page where it is."""
    with suppress(BadRecord):
        if not location or canonical(location, url) != canonical(url):
            return [ParsedPage(canonical(url), "", time=time, status=status)]
    return []


def _redirect_rules(url: str, location: str, opt_outs: ArchivedOptOuts) -> list[ParsedPage]:
    with suppress(BadRecord):
        return opt_outs.redirect(canonical(url), canonical(location, url))
    return []


def _header(headers: HeaderMap, name: str) -> str:
    return "\n".join(headers.get_multiple(name))


def _payload(record: WarcRecord) -> bytes:
    wanted = min(record.content_length, MAX_BYTES + 1)
    if len(payload := record.reader.read(wanted)) < wanted:
        raise BadRecord(_CUT_SHORT)
    return payload


def _decoded(body: bytes, codings: list[str]) -> bytes:
    """Undo chunking and compression, as far as a truncated body goes.

    Many archivers store the decoded body under the original headers, so markup that fails to decode is kept.
    """
    for coding in reversed(codings):
        try:
            body = _unchunked(body) if coding == "chunked" else _decompressed(body, coding)
        except (OSError, zlib.error) as error:
            if not _is_markup(body):
                raise BadRecord(f"the body cannot be decoded ({error})") from None
    return body


def _is_markup(body: bytes) -> bool:
    return b"<" in body[:1024] and b"\0" not in body[:1024]


def _unchunked(body: bytes) -> bytes:
    r"""fastwarc and warcio both give up on a body that ends inside a chunk.

    >>> _unchunked(b"3\r\n<p>\r\nff\r\ncut"), _unchunked(b"<p>plain")
    (b'<p>cut', b'<p>plain')
    """
    chunks = []
    at = 0
    while (header := _CHUNK_SIZE.match(body, at)) and (size := int(header[1], 16)):
        at = min(header.end() + size, len(body))
        chunks.append(body[header.end() : at])
    return b"".join(chunks) if chunks or header else body


def _decompressed(body: bytes, coding: str) -> bytes:
    if coding == "identity":
        return body
    if coding in ("gzip", "x-gzip", "deflate"):
        has_header = body.startswith(b"\x1f\x8b") or (body[:1] == b"x" and int.from_bytes(body[:2]) % 31 == 0)
        if not has_header and body.lstrip().startswith(b"<") and _is_markup(body):
            return body
        return zlib.decompressobj(_GZIP_OR_ZLIB if has_header else -zlib.MAX_WBITS).decompress(body, MAX_BYTES + 1)
    copy = WarcRecord()  # since a failure in the record itself would end the reading of the archive
    copy.init_headers(WarcRecordType.response)
    copy.is_http = True
    copy.set_bytes_content(f"HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\n\r\n".encode(errors="replace") + body)
    copy.parse_http("all")
    return copy.reader.read(MAX_BYTES + 1)
