"""What a document says about itself: its title, its base, its robots rules, and the links that are no anchors."""

import re
from operator import attrgetter

from turbohtml import Document, Element, Namespace

from thresher.text.json_ld import date_in_json_ld
from thresher.text.page_limits import elements, values_of

_ROBOTS_NAMES = ("robots", "thresher")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")
_PUBLICATION_METAS = (
    r"(?:\w++[:.-])?(?:publi(?:sh|shed|cation)[_-]?(?:time|date|at)|pub_?date|date[._]?(?:published|issued|created))"
    r"|(?:dc\.|dcterms\.|citation_)?(?:date|issued|created|publication_date)"
)
_names_publication = re.compile(_PUBLICATION_METAS, re.IGNORECASE).fullmatch
_FEW_TIMES = 2
_LIMIT = re.compile(r"max-[\w-]{1,20} *+: *+[\w-]*+")  # a robots rule with a value
_SEPARATOR = re.compile(r"[,;|]")
_REFRESH = re.compile(r"""\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?["']?([^"']+)""", re.IGNORECASE)
_text = attrgetter("text")


class PageHead:
    def __init__(self, tree: Document, scripts: list[Element], robots_header: str) -> None:
        self.title = next((title.text for title in tree.find_all("title") if title.namespace is Namespace.HTML), "")
        self.base = _value(tree.select_one("base[href]"), "href")
        self.lang = _value(tree.root, "lang").strip()
        self.hrefs: list[str] = []  # of its links
        self.rels: list[str] = []  # likewise
        self.canonicals: list[str] = []  # hrefs
        self.feeds: list[str] = []  # likewise
        self.redirects = 0
        self.description = 0  # its length
        self.keywords = 0  # likewise
        self.robots_rules = 0  # how many <meta> give some
        self.script_length = sum(map(len, map(_text, scripts)))
        self.published = _date_in_scripts(scripts)  # it outranks <meta>, which outranks <time>
        self._rules = _rules_for_us(robots_header)
        for meta in tree.find_all("meta"):
            if name := meta.attr("name") or meta.attr("http-equiv"):
                self._read_meta(name.strip().lower(), _value(meta, "content"))
            if not self.published and _names_publication(name or meta.attr("property") or _value(meta, "itemprop")):
                self.published = _value(meta, "content")
        self.published = self.published or _time_of_publication(tree)
        resources = tree.find_all("link")
        for link, rel in zip(resources, values_of(resources, "rel"), strict=True):
            self._read_link(link, rel.lower())
        for link in elements(tree, ("frame", "area")):
            self._add_link(_value(link, "src") or _value(link, "href"), _value(link, "rel"))

    @property
    def nofollow(self) -> bool:
        return not self._rules.isdisjoint(("nofollow", "none"))

    @property
    def withheld(self) -> bool:
        return not self._rules.isdisjoint(("noindex", "none", "noai"))

    def _add_link(self, href: str, rel: str = "") -> None:
        self.hrefs.append(href)
        self.rels.append(rel)

    def _read_link(self, link: Element, rel: str) -> None:
        if "canonical" in rel:
            self.canonicals.append(_value(link, "href"))
        elif "alternate" in rel and _value(link, "type").lower().startswith(_FEED_TYPES):
            self.feeds.append(_value(link, "href"))
        elif rel == "next":  # a page that scrolls without end may have no anchor to it
            self._add_link(_value(link, "href"))

    def _read_meta(self, name: str, content: str) -> None:
        match name:
            case _ if name in _ROBOTS_NAMES:
                self._rules |= _rules_for_us(content)
                self.robots_rules += 1
            case "tdm-reservation" if content.strip() == "1":
                self._rules.add("noai")
            case "refresh" if target := refresh_target(content):
                self._add_link(target)
                self.redirects += 1
            case "description":
                self.description = len(content)
            case "keywords":
                self.keywords = len(content)


def refresh_target(refresh: str) -> str:
    """The href in a Refresh header or its <meta>. It is empty if the page only reloads."""
    found = _REFRESH.match(refresh)
    return found[1] if found else ""


def _date_in_scripts(scripts: list[Element]) -> str:
    for script, kind in zip(scripts, values_of(scripts, "type"), strict=True):
        if kind == "application/ld+json" and (date := date_in_json_ld(script.text)):
            return date
    return ""


def _time_of_publication(tree: Document) -> str:
    """A <time> that is marked as that, or else the first, unless there are many, as in a list of articles."""
    times = tree.find_all("time", limit=_FEW_TIMES + 1)
    for time in times:
        marks = f"{_value(time, 'itemprop')} {_value(time, 'class')}".lower()
        if "publish" in marks or "pubdate" in time.attrs:
            return _value(time, "datetime") or time.text.strip()
    if 0 < len(times) <= _FEW_TIMES and times[0].closest("footer,aside,nav") is None:
        return _value(times[0], "datetime")
    return ""


def _value(element: Element | None, attribute: str) -> str:
    return (element and element.attr(attribute)) or ""


def _rules_for_us(directives: str) -> set[str]:
    """The robots rules that apply to us. Each line is one header, and may name the crawler that it is meant for.

    >>> sorted(_rules_for_us("NoIndex, max-image-preview: none\\nbingbot: noai, none\\nthresher: nofollow"))
    ['nofollow', 'noindex']
    """
    rules: set[str] = set()
    for line in _LIMIT.sub(" ", directives.lower()).splitlines():
        ours = True
        for directive in _SEPARATOR.split(line):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and (name.startswith("unavailable") or " " in name):  # a rule's value, or a date
                continue
            ours = name in _ROBOTS_NAMES if colon else ours
            if ours:
                rules.update((rest if colon else name).split())
    return rules
