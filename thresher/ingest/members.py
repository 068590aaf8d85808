"""Which files of a zip or tar archive are read. An account's archive also holds its owner's private messages."""

import re

from thresher.errors import ThresherError
from thresher.files.containers import Container

_WORKBOOK = re.compile(r"xl/workbook\.(xml|bin)|content\.xml|word/document\.xml")
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")
_KNOWN_ARCHIVES = (  # a file that marks each, and the files with its public posts or its pages
    (r"(account|tweets?|tweet_index)\.js", r"(community-)?tweets?(-part\d+)?\.js|tweets/\d{4}_\d\d\.js"),
    (r"outbox\.json", r"outbox\.json"),
    (r"archive/[^/]+\.warc(\.\w+)?", r"archive/[^/]+"),
)


def wanted_members(container: Container) -> list[str]:
    if any(map(_WORKBOOK.fullmatch, container.paths)):
        raise ThresherError(f"{container.name} is a workbook or a document; save it as CSV")
    paths = [path for path in container.paths if not _HIDDEN.search(path)]
    known = [wanted for mark, wanted in _KNOWN_ARCHIVES if any(_ends_in(path, mark) for path in paths)]
    return [path for path in paths if not known or any(_ends_in(path, wanted) for wanted in known)]


def _ends_in(path: str, names: str) -> bool:
    return bool(re.search(f"(^|/)({names})$", path))
