"""Which label holds for a URL: that of the deepest section that covers it, or else its host's.

>>> sections = [Section("/blog/", "spam", 0.99, 12), Section("/blog/ann/", "normal", 0.02, 7)]
>>> [label_for(f"http://a.test{path}", "unsure", sections) for path in ("/blog?page=2", "/blog/ann/1", "/blogs")]
['spam', 'normal', 'unsure']
"""

from collections.abc import Iterable

from thresher.records.verdicts import Label, Section


def path_of(url: str) -> str:
    """The path of a canonical URL, without its query."""
    return url[url.index("/", len("https://")) :].partition("?")[0]


def section_of(url: str, sections: Iterable[Section] | None) -> Section | None:
    """The deepest section that covers a canonical URL. `/blog/` covers `/blog` too."""
    if not sections:
        return None
    path = path_of(url) + "/"
    covering = [section for section in sections if path.startswith(section.path)]
    return max(covering, key=lambda section: len(section.path), default=None)


def label_for(url: str, host_label: Label, sections: Iterable[Section] | None) -> Label:
    """A section may be spam on a normal host, or normal on a spam one."""
    section = section_of(url, sections)
    return section.label if section else host_label
