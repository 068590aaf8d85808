"""Which label holds for a URL: that of the deepest section that covers it, or else its host's.

>>> sections = [Section("/blog/", "spam", 0.99, 12), Section("/blog/ann/", "normal", 0.02, 7)]
>>> [label_for(f"http://a.test{path}", "unsure", sections) for path in ("/blog?page=2", "/blog/ann/1", "/blogs")]
['spam', 'normal', 'unsure']
"""

import re
from collections.abc import Iterable

from thresher.records.verdicts import Label, Section

ROOT = "/"
DEEPEST = 3  # no deeper folder is told apart from its parent
_LONGEST_PATH = 200
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_is_plain = re.compile(r"[\w.~@-]", re.ASCII).match


def path_of(url: str) -> str:
    """The path of a canonical URL, without its query."""
    return url[url.index("/", len("https://")) :].partition("?")[0]


def parent_of(folder: str) -> str:
    """
    >>> parent_of("/a/b/"), parent_of("/a/")
    ('/a/', '/')
    """
    return folder[: folder.rindex("/", 0, -1) + 1]


def paths_over(folder: str) -> list[str]:
    """
    >>> paths_over("/a/b/"), paths_over("/")
    (['/a/b/', '/a/'], [])
    """
    return [] if folder == ROOT else [folder, *paths_over(parent_of(folder))]


def within_limits(folder: str) -> str:
    """The nearest folder that can be a section, or else the root.

    >>> within_limits("/a/b/c/d/e/"), within_limits(f"/a/{'b' * 200}/")
    ('/a/b/c/', '/a/')
    """
    while folder.count("/") > DEEPEST + 1 or len(folder) > _LONGEST_PATH:
        folder = parent_of(folder)
    return folder


def normalised(path: str) -> str:
    """What the spellings of a path have in common. It is for comparing them: URLs and sections keep their own.

    >>> normalised("/%40lucky/%7eann/caf%c3%a9/a%2Fb")
    '/@lucky/~ann/caf%C3%A9/a%2Fb'
    """
    return _ESCAPE.sub(_normalised_escape, path) if "%" in path else path


def _normalised_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _is_plain(character) else escape[0].upper()


def section_of(url: str, sections: Iterable[Section] | None) -> Section | None:
    """The deepest section that covers a canonical URL. `/blog/` covers `/blog` too."""
    if not sections:
        return None
    path = normalised(path_of(url)) + "/"
    covering = [section for section in sections if path.startswith(normalised(section.path))]
    return max(covering, key=lambda section: len(normalised(section.path)), default=None)


def label_for(url: str, host_label: Label, sections: Iterable[Section] | None) -> Label:
    """A section may be spam on a normal host, or normal on a spam one."""
    section = section_of(url, sections)
    return section.label if section else host_label


def reason_on(section: Section) -> str:
    """How the reason starts that a host's verdict gives for one of its sections."""
    return f"its section {section.path} "
