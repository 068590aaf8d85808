"""What a document says about itself: its title, its base, its robots rules, and the links that are no anchors."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_ROBOTS_NAMES = ("robots", "thresher")
_REFRESH = re.compile(r"""\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?["']?([^"']+)""", re.IGNORECASE)


class Head:
    def __init__(self, tree: LexborHTMLParser, robots_header: str) -> None:
        self.title: str | None = None
        self.base: str | None = None
        self.targets: list[tuple[str, str]] = []  # the href and the rel of each link
        self.redirects = self.description = self.keywords = self.script_length = 0  # all but the first are lengths
        self._rules = _rules_for_us(robots_header)
        for node in tree.css("meta,base[href],title,frame,area,script"):
            match node.tag:
                case "meta":
                    self._read_meta(node)
                case "script":
                    self.script_length += len(node.text())
                case "title" if self.title is None and not _in_picture(node):
                    self.title = node.text()
                case "base" if self.base is None:
                    self.base = node.attrs.sget("href")
                case "frame" | "area":
                    self.targets.append((node.attrs.sget("src") or node.attrs.sget("href"), node.attrs.sget("rel")))

    @property
    def nofollow(self) -> bool:
        return not self._rules.isdisjoint(("nofollow", "none"))

    @property
    def withheld(self) -> bool:
        return not self._rules.isdisjoint(("noindex", "none", "noai"))

    def _read_meta(self, node: LexborNode) -> None:
        attribute = node.attrs.sget
        match (attribute("name") or attribute("http-equiv")).strip().lower():
            case name if name in _ROBOTS_NAMES:
                self._rules |= _rules_for_us(attribute("content"))
            case "tdm-reservation" if attribute("content").strip() == "1":
                self._rules.add("noai")
            case "refresh" if found := _REFRESH.match(attribute("content")):
                self.targets.append((found[1], ""))
                self.redirects += 1
            case "description":
                self.description = len(attribute("content"))
            case "keywords":
                self.keywords = len(attribute("content"))


def _in_picture(title: LexborNode) -> bool:
    return title.parent is not None and title.parent.tag in ("svg", "symbol", "g", "path", "use")


def _rules_for_us(directives: str) -> set[str]:
    """The robots rules that bind us. Each line is one header, and may name the crawler that it is meant for.

    >>> sorted(_rules_for_us("NoIndex, max-image-preview: none\\nbingbot: noai, none\\nthresher: nofollow"))
    ['nofollow', 'noindex']
    """
    rules: set[str] = set()
    for line in directives.lower().splitlines():
        ours = True
        for directive in line.split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and (name.startswith(("max-", "unavailable")) or " " in name):  # a rule's value, or a date
                continue
            ours = name in _ROBOTS_NAMES if colon else ours
            if ours:
                rules.update((rest if colon else name).split())
    return rules
