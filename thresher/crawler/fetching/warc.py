"""Responses as WARC 1.1, for `crawl --warc`."""

import io
import os
import time
import uuid
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from isal import igzip
from scrapy.http import Response
from warcio import StatusAndHeaders, WARCWriter

from thresher.records.public import iso_time
from thresher.text.opt_outs import WARC_FIELD

_FILE_BYTES = 1 << 30
_TRANSFER_HEADERS = (b"Content-Encoding", b"Transfer-Encoding", b"Content-Length")  # bodies are stored decoded
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Capture(NamedTuple):
    response: Response
    time: float
    is_opted_out: bool = False  # by its site's rules, which an earlier run or another file may hold


class WarcFiles:
    """Each run begins a file of its own, and each batch is one write, so a killed run leaves whole records."""

    def __init__(self, folder: Path, agent: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._agent = agent
        self._path: Path | None = None
        self._size = 0
        self._buffer = io.BytesIO()
        self._writer = WARCWriter(self._buffer, gzip=False, warc_version="1.1")

    def write(self, captures: Sequence[Capture]) -> None:
        """All or none, so that it can be called again once a full disk has room."""
        if self._path is None or self._size > _FILE_BYTES:
            stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime())
            self._path = self._folder / f"thresher-{stamp}-{uuid.uuid4().hex[:8]}.warc.gz"
            self._size = 0
        members = []
        if not self._size:
            about = {"software": self._agent, "format": "WARC File Format 1.1", "robots": "obey"}
            members.append(self._member(self._writer.create_warcinfo_record(self._path.name, about)))
        members += [self._member(self._record(*capture)) for capture in captures]
        self._path.touch()
        try:
            with self._path.open("ab") as file:
                written = file.write(b"".join(members))
        except OSError:
            os.truncate(self._path, self._size)
            raise
        self._size += written

    def _record(self, response: Response, when: float, is_opted_out: bool) -> object:
        headers = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in response.headers.items()
            for value in values
            if name not in _TRANSFER_HEADERS
        ]
        headers.append(("Content-Length", str(len(response.body))))
        status = f"{response.status} {_PHRASES.get(response.status, 'Unknown')}"
        warc_headers = {"WARC-Date": iso_time(when)}
        if "cut" in response.flags:
            warc_headers["WARC-Truncated"] = "length"
        if is_opted_out:
            warc_headers[WARC_FIELD] = "true"
        return self._writer.create_warc_record(
            response.url,
            "response",
            payload=io.BytesIO(response.body),
            length=len(response.body),
            http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1"),
            warc_headers_dict=warc_headers,
        )

    def _member(self, record: object) -> bytes:
        self._buffer.seek(0)
        self._buffer.truncate()
        self._writer.write_record(record)
        return bytes(igzip.compress(self._buffer.getvalue()))
