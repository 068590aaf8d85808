"""Kinds of file that thresher does not read, known by their first bytes, so that a refusal can name them."""

import re

_AS_TEXT = "save it as JSON Lines or CSV"
_FOREIGN = {
    rb"filedesc://": "an ARC web archive; convert it with `warcio recompress`",
    rb" CDX |!OpenWayback-CDXJ|[\w,-]+\)/\S* \d{14} ": "a CDX index, which holds no pages; give the WARC files",
    rb'\{\s*"log"\s*:\s*\{\s*"version"': "a browser's HAR log; convert it to WARC",
    rb"ZIM\x04": "a ZIM archive; give the WARC files that it was made from",
    rb"(?s).\xa2(?:eroots|gversion)": "a CAR file, such as a Bluesky repository; save its posts as JSON Lines",
    rb"PK\x03\x04": "a workbook or a zip archive; save it as CSV, or unpack it",
    rb"\xd0\xcf\x11\xe0": "a workbook or another Office file; save it as CSV",
    rb"7z\xbc\xaf|Rar!\x1a\x07": "a 7z or RAR archive; unpack it",
    rb"\x04\x22\x4d\x18": "compressed with LZ4; unpack it",
    rb"PAR1\x15": f"Parquet; {_AS_TEXT}",
    rb"ARROW1\0|Obj\x01": f"Arrow or Avro; {_AS_TEXT}",
    rb"SQLite format 3\0": f"an SQLite database; {_AS_TEXT}",
    rb"%PDF-\d": "a PDF",
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a": "an image",
    rb"(?i)\s*<(?:!doctype html|html[ >])": "an HTML page; give it with its URL, as a page record or in a WARC file",
    rb"\s*<\?xml ": f"XML; {_AS_TEXT}",
}


def foreign_kind(start: bytes) -> str | None:
    """What a file is and what to do about it, to follow "is".

    >>> foreign_kind(b"%PDF-1.7"), foreign_kind(b"id,text")
    ('a PDF', None)
    """
    return next((kind for signature, kind in _FOREIGN.items() if re.match(signature, start)), None)
