"""Which files of a zip or tar archive are read. An account's archive also holds its owner's private messages."""

import logging
import re
from typing import NamedTuple

from thresher.files.containers import Container
from thresher.text.plurals import counted

logger = logging.getLogger(__name__)


class _Layout(NamedTuple):
    """A known kind of archive. The patterns are of paths from its root, which may be any folder."""

    name: str
    marks: tuple[str, ...]  # it has a file for each
    wanted: str  # its public posts or its pages
    others: str  # the rest of its own files


_LAYOUTS = (
    _Layout(
        "an archive of X",
        marks=(r"(data/(js/)?)?(account|tweets?|tweet_index)\.js",),
        wanted=r"(.*/)?((community-)?tweets?(-part\d+)?\.js|tweets/\d{4}_\d\d\.js)",
        others=r".*\.(js|html)|(.*/)?(\w+_media/.*|README\.txt)|(assets|css|img|lib)/.*|tweets\.csv",
    ),
    _Layout(
        "an archive of Mastodon",
        marks=(r"outbox\.json",),
        wanted=r"outbox\.json",
        others=r"(actor|likes|bookmarks)\.json|(avatar|header)\.\w+|media_attachments/.*",
    ),
    _Layout(
        "a WACZ file",
        marks=(r"datapackage\.json", r"archive/[^/]+\.warc(\.\w+)?"),
        wanted=r"archive/[^/]+",
        others=r"datapackage(-digest)?\.json|(indexes|pages|logs)/.*",
    ),
)


def wanted_members(container: Container) -> list[str]:
    """In the folder of a known archive only its posts or pages are read, and any file of another origin is told of."""
    paths = container.visible_paths()
    wanted = set()
    known = set()
    owners = {}
    for layout in _LAYOUTS:
        roots = _roots(layout, paths)
        for path in paths:
            for inner in _paths_from(roots, path):
                owners[path] = layout.name
                if re.fullmatch(layout.wanted, inner):
                    wanted.add(path)
                elif re.fullmatch(layout.others, inner):
                    known.add(path)
    if strays := sorted(owners.keys() - wanted - known):
        message = "%s: left out %s in the folder of %s, such as %s. Give such a file by itself to have it read."
        logger.warning(message, container.name, counted(len(strays), "other file"), owners[strays[0]], strays[0])
    return [path for path in paths if path in wanted or path not in owners]


def _roots(layout: _Layout, paths: list[str]) -> set[str]:
    """The folders that have all the marks. Each ends in a slash, or is empty."""
    patterns = [re.compile(f"(?P<root>|.*?/)(?:{mark})") for mark in layout.marks]
    folders = [{found["root"] for found in map(pattern.fullmatch, paths) if found} for pattern in patterns]
    return set.intersection(*folders)


def _paths_from(roots: set[str], path: str) -> list[str]:
    """A path as seen from each of the roots that it is under."""
    starts = [0, *(slash.end() for slash in re.finditer("/", path))]
    return [path[start:] for start in starts if path[:start] in roots]
