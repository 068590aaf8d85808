"""Decompression that gives every byte before a fault, and then names it.

The libraries' file objects do neither: those of gzip and zstd lose their last buffer, and those of bzip2 and xz take a
damaged second stream for the end of the file.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pkgutil import resolve_name
from typing import Any

_READ_BYTES = 64 << 10
_GZIP = 1  # isal's flag for it
_ZSTD = "thresher.files.zstd:zstd.ZstdDecompressor"
_ZSTD_FRAME = b"\x28\xb5\x2f\xfd"
_DICTIONARY = b"\x5d\x2a\x4d\x18"  # a frame that starts a .warc.zst file, and holds what its streams are packed with
_FRAME_HEADER_BYTES = 8
_MAX_DICTIONARY_BYTES = 32 << 20
_DECOMPRESSORS: dict[bytes, tuple[str, dict[str, Any]]] = {  # by a stream's first bytes; all have one interface
    b"\x1f\x8b": ("isal.igzip_lib:IgzipDecompressor", {"flag": _GZIP}),
    b"BZh": ("bz2:BZ2Decompressor", {}),
    b"\xfd7zXZ": ("lzma:LZMADecompressor", {"memlimit": 1 << 30}),
    _ZSTD_FRAME: (_ZSTD, {}),
    b"\x50\x2a\x4d\x18": (_ZSTD, {}),  # a frame to skip, which pzstd puts before each stream
}


class DamagedStream(Exception):
    """The compressed data cannot be read beyond here."""


def unpacked(read: Callable[[int], bytes], limit: int) -> Iterator[bytes]:
    """What a file holds, compressed or not, in parts of at most `limit` bytes. Streams may follow each other."""
    data = read(_READ_BYTES)
    found = next((found for magic, found in _DECOMPRESSORS.items() if data.startswith(magic)), None)
    if data.startswith(_DICTIONARY):
        dictionary, data = _dictionary(data, read)
        found = (_ZSTD, {"zstd_dict": dictionary})
    if not found:
        yield data
        yield from iter(partial(read, limit), b"")
        return
    name, options = found
    while data:
        if data := data.lstrip(b"\0"):  # padding
            decompressor = resolve_name(name)(**options)
            yield from _one_stream(decompressor, data, read, limit)
            data = decompressor.unused_data
        data = data or read(_READ_BYTES)


def _dictionary(data: bytes, read: Callable[[int], bytes]) -> tuple[object, bytes]:
    """The dictionary in the first frame, which may itself be compressed, and the bytes after it."""
    from thresher.files.zstd import zstd

    end = _FRAME_HEADER_BYTES + int.from_bytes(data[len(_DICTIONARY) : _FRAME_HEADER_BYTES], "little")
    while len(data) <= end <= _MAX_DICTIONARY_BYTES and (more := read(_READ_BYTES)):
        data += more
    if len(data) < end:
        raise DamagedStream(f"its dictionary ends too early, or is over {_MAX_DICTIONARY_BYTES >> 20} MiB long")
    content = data[_FRAME_HEADER_BYTES:end]
    try:
        if content.startswith(_ZSTD_FRAME):
            content = zstd.ZstdDecompressor().decompress(content, _MAX_DICTIONARY_BYTES)
        dictionary = zstd.ZstdDict(content)
        zstd.ZstdDecompressor(dictionary)  # only this checks its tables
    except (zstd.ZstdError, ValueError) as error:
        raise DamagedStream(error) from error
    return dictionary, data[end:]


def _one_stream(decompressor: Any, data: bytes, read: Callable[[int], bytes], limit: int) -> Iterator[bytes]:
    while True:
        try:
            part = decompressor.decompress(data, limit)
        except Exception as error:  # each library has its own
            raise DamagedStream(error) from error
        yield part
        if decompressor.eof:
            return
        data = read(_READ_BYTES) if decompressor.needs_input and not part else b""
        if not (data or part):
            raise DamagedStream("it ends too early")
