"""Telling a file from a page, whatever its server calls it."""

import codecs
import re

_SNIFFED_BYTES = 1024
_STRAY_BYTES = 3  # that text may have by accident
_SIGNATURES = (
    b"%PDF-",
    b"%!PS",
    b"PK\x03\x04",
    b"\x1f\x8b",
    b"\x89PNG",
    b"GIF8",
    b"\xff\xd8\xff",
    b"RIFF",
    b"\x7fELF",
    b"\0\0\0",
)
_STARTS_OF_TEXT = (b"<", b"\0<", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # as the MIME Sniffing standard has them


def is_binary(body: bytes) -> bool:
    """
    >>> is_binary(b"\\n%PDF-1.4"), is_binary(b"ID3\\x04\\0\\0\\0\\0"), is_binary("Hello <b>".encode("utf-16"))
    (True, True, False)
    """
    start = body[:_SNIFFED_BYTES].removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(_STARTS_OF_TEXT):
        return False
    return start.startswith(_SIGNATURES) or len(_BINARY_BYTE.findall(start)) > _STRAY_BYTES
