"""Undoing a response's Content-Encoding as its bytes arrive.

aiohttp's own decoding loses a whole body to any bytes after its end, which browsers ignore.
"""

from collections.abc import Callable
from typing import Any

import aiohttp
import brotli
from isal import isal_zlib

from thresher.files.zstd import zstd

ACCEPTED = "gzip, deflate, br, zstd"
_MAX_STREAMS = 1000  # that follow each other in one body
_GZIP_WINDOW = 31
_ZLIB_WINDOW = 15
_NO_HEADER_WINDOW = -15
_DEFLATE_METHOD = 8  # in the low four bits of a zlib header


class _Brotli:
    """With the interface of zlib's decompressors."""

    unused_data = b""

    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def decompress(self, data: bytes, max_length: int) -> bytes:
        return bytes(self._stream.process(data, output_buffer_limit=max_length))

    @property
    def eof(self) -> bool:
        return bool(self._stream.is_finished())


def _deflate(first: bytes) -> Any:
    """Some servers leave out the zlib header that the standard asks for."""
    return isal_zlib.decompressobj(_ZLIB_WINDOW if first[0] & 0xF == _DEFLATE_METHOD else _NO_HEADER_WINDOW)


_DECOMPRESSORS: dict[str, Callable[[bytes], Any]] = {  # each is given a stream's first bytes
    "gzip": lambda _: isal_zlib.decompressobj(_GZIP_WINDOW),
    "deflate": _deflate,
    "br": lambda _: _Brotli(),
    "zstd": lambda _: zstd.ZstdDecompressor(),
}
_FIRST_BYTE = {"gzip": b"\x1f", "zstd": b"\x28"}  # of a further stream, in the formats that allow one


class BodyDecoder:
    """An encoding that is not known, such as `none` or `utf-8`, is taken for no encoding."""

    def __init__(self, content_encoding: str) -> None:
        self._encoding = content_encoding.strip().lower().removeprefix("x-")
        self._stream: Any = None
        self._streams = 0
        self.is_cut_short = False  # if no more comes
        self.has_ended = False  # what follows is no part of the body

    def decode(self, data: bytes, limit: int) -> bytes:
        """The next part of the body. Once about `limit` bytes have been given, the rest is lost."""
        if self._encoding not in _DECOMPRESSORS:
            return data
        parts = []
        while data and limit > 0 and not self.has_ended:
            parts.append(self._decompress(data, limit))
            limit -= len(parts[-1])
            if self.has_ended or not self._stream.eof:
                self.is_cut_short |= bool(parts[-1]) or (self._streams == 1 and not self.has_ended)
                break
            self.is_cut_short = False
            data = self._stream.unused_data
            self._stream = None
        return b"".join(parts)

    def _decompress(self, data: bytes, limit: int) -> bytes:
        if self._stream is None:
            if self._streams and data[:1] != _FIRST_BYTE.get(self._encoding):
                self.has_ended = True
                return b""
            if self._streams == _MAX_STREAMS:
                raise aiohttp.ClientPayloadError(f"the body has more than {_MAX_STREAMS} compressed streams")
            self._stream = _DECOMPRESSORS[self._encoding](data)
            self._streams += 1
        try:
            return bytes(self._stream.decompress(data, limit))
        except Exception as error:  # each library has its own
            if self._streams == 1:
                raise aiohttp.ClientPayloadError(f"the body is not valid {self._encoding}") from error
            self.has_ended = True
            return b""
