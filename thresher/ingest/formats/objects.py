"""The objects in a JSON document of any size, one at a time: an array, indented objects, or an archive's script."""

import re
from collections.abc import Iterable, Iterator

from thresher.errors import BadRecord
from thresher.files.reading import CHUNK_BYTES, MAX_LINE_BYTES

MAX_DEPTH = 1000
_UP_TO_MARK = re.compile(rb'(?:[^"{}]++|"(?:[^"\\\n]++|\\.)*+")*+')  # ends at a brace, or at a quote that is not closed


def split_objects(chunks: Iterable[bytes]) -> Iterator[list[tuple[int, bytes]]]:
    r"""For each chunk, the line and text of the outermost objects that end in it. What lies between them is ignored.

    Only braces and strings are followed, so a fault inside one object does not spoil the next. An object that never
    ends comes last. Raises BadRecord, which starts with the line, at one that is too long or too deep.

    >>> list(split_objects([b'x = [{"a": "}"},\n {"b', b'": {}}]']))
    [[(1, b'{"a": "}"}')], [(2, b'{"b": {}}')]]
    """
    splitter = _Splitter()
    waiting = []
    size = 0
    for chunk in chunks:
        waiting.append(chunk)
        size += len(chunk)
        if len(splitter.text) < CHUNK_BYTES or size > len(splitter.text) // 4:  # a long string is not scanned often
            yield splitter.feed(b"".join(waiting))
            waiting = []
            size = 0
        if len(splitter.text) > MAX_LINE_BYTES or splitter.depth > MAX_DEPTH:
            limits = f"{MAX_LINE_BYTES >> 20} MiB long or {MAX_DEPTH:,} deep"
            raise BadRecord(f"{splitter.line}: an object is over {limits}, or is not closed; the rest was not read")
    last = splitter.feed(b"".join(waiting))
    if splitter.text.strip():
        last.append((splitter.line, splitter.text))
    if last:
        yield last


class _Splitter:
    def __init__(self) -> None:
        self.text = b""  # from the start of the object that is open
        self.line = 1  # where `text` starts
        self.depth = 0
        self._scanned = 0

    def feed(self, more: bytes) -> list[tuple[int, bytes]]:
        text = self.text + more
        at = self._scanned
        found = []
        start = 0  # of the object that is open
        counted = 0  # `self.line` includes the line ends before this
        while self.depth <= MAX_DEPTH and (at := _UP_TO_MARK.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            mark = text[at : at + 1]
            if mark == b'"':
                if (end_of_line := text.find(b"\n", at)) < 0:
                    break
                at = end_of_line
            elif mark == b"{":
                start = start if self.depth else at
                self.depth += 1
            elif self.depth:
                self.depth -= 1
                if not self.depth:
                    self.line += text.count(b"\n", counted, start)
                    counted = start
                    found.append((self.line, text[start : at + 1]))
            at += 1
        start = start if self.depth else at
        self.line += text.count(b"\n", counted, start)
        self.text = text[start:]
        self._scanned = at - start
        return found
