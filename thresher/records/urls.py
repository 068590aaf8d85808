"""The `urls` topic: what is to be fetched and what has been. It is the truth, and each frontier an index of it."""

import msgspec


class Queued(msgspec.Struct, tag="queued", array_like=True, gc=False):
    url: str
    depth: int = 0  # links from a seed
    referrer: str = ""  # the host that it was found on
    streak: int = 0  # how many pages in a row that led here brought nothing new
    hops: int = 0  # redirects, or sitemap indexes, that led here
    sitemap: bool = False

    @property
    def is_seed(self) -> bool:
        return not self.referrer


class Fetched(msgspec.Struct, tag="fetched", array_like=True, gc=False):
    url: str
    time: float
    status: int  # 0 if no answer came
    outcome: str  # "page", or why it was none
    size: int = 0
    visit: int = 0
    delay: float = 0  # the host's Crawl-delay, for whoever owns it next

    @property
    def failed(self) -> bool:
        """It was given up for a reason that may pass."""
        return self.status in (0, 408, 429) or self.status >= 500


class Forgotten(msgspec.Struct, tag="forgotten", array_like=True):
    host: str


UrlRecord = Queued | Fetched | Forgotten

decode_url_record = msgspec.msgpack.Decoder(UrlRecord).decode
