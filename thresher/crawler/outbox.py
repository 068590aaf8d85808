"""What the spider has found and the log does not hold yet."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from thresher.crawler.frontier.traps import without_session
from thresher.records.topics import Message
from thresher.records.urls import Queued
from thresher.stream.urls import url_digest, url_message

if TYPE_CHECKING:
    from thresher.crawler.fetching.warc import Capture

FULL_BYTES = 32 << 20
_MESSAGE_BYTES = 200  # of memory, apart from its value
_RECENT_URLS = 100_000
_NOT_PAGES = frozenset(
    "7z aac apk avi bin bmp bz2 css csv deb dmg doc docx eot epub exe flac flv gif gz ico iso jar jpeg jpg json m4a "
    "m4v mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png pps ppt pptx ps psd rar rpm rss svg swf tar tgz tif "
    "tiff ttf wav webm webp wma wmv woff woff2 xls xlsx xz zip".split()
)


class Outbox:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.captures: list[Capture] = []
        self.size = 0
        self._depths: dict[str, int] = {}  # of recent links: most of a page's links were on the pages before it

    def new_links(self, urls: Iterable[str], depth: int) -> list[str]:
        """Those that may be pages, and were not sent lately at so small a depth. The index drops other repeats."""
        if len(self._depths) > _RECENT_URLS:
            self._depths.clear()
        depths = self._depths
        new = [url for url in urls if depths.get(url, depth + 1) > depth]
        depths.update(dict.fromkeys(new, depth))
        # In the order of their ids, so that a host's first pages are a fair sample and not just its menu.
        return sorted((without_session(url) for url in new if not names_a_file(url)), key=url_digest)

    def is_new_sitemap(self, url: str, depth: int) -> bool:
        key = f"sitemap {url}"
        is_new = self._depths.get(key, depth + 1) > depth
        if is_new:
            self._depths[key] = depth
        return is_new

    def queue(self, links: Iterable[Queued]) -> None:
        for link in links:
            self.add(url_message(link))

    def add(self, message: Message) -> None:
        self.messages.append(message)
        self.size += len(message.value or b"") + _MESSAGE_BYTES

    def capture(self, capture: "Capture") -> None:
        self.captures.append(capture)
        self.size += len(capture.response.body)

    def take(self) -> tuple[list[Message], list["Capture"]]:
        taken = self.messages, self.captures
        self.messages = []
        self.captures = []
        self.size = 0
        return taken


def names_a_file(url: str) -> bool:
    """Judged by the extension of its path."""
    before_query, _, _ = url.partition("?")
    _, _, extension = before_query.rpartition(".")
    return extension.lower() in _NOT_PAGES
