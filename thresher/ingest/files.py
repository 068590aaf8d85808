"""Files into records."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name

from thresher.errors import BadRecord
from thresher.records.public import Page, decode_posts, decode_public
from thresher.records.reports import Reject
from thresher.stream.router import Routable
from thresher.text.files import FilePath, name_of, read_blocks


def read_records(paths: Iterable[FilePath]) -> Iterator[Routable]:
    """The pages, posts, follows and deletions in files of any known format, and a Reject for each bad record."""
    for path in paths:
        number = 0
        for block in read_blocks(path):
            if posts := decode_posts(block):
                yield from posts
                number += block.count(b"\n")
                continue
            for line in block.splitlines():
                number += 1
                try:
                    if line.strip():
                        record = decode_public(line)
                        yield resolve_name("thresher.text.page:parse_page")(record) if type(record) is Page else record
                except BadRecord as error:
                    yield Reject(f"{name_of(path)}:{number}", str(error), line)
