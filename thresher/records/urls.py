"""The `urls` topic: what is to be fetched and what has been. It is the source of truth for every frontier.

These records are stored by position, so a new field goes last and has a default.
"""

import msgspec

# Outcomes of a fetch. Any other says why it gave no page.
PAGE = "page"
SITEMAP = "sitemap"
UNCHANGED = "unchanged"  # the page or sitemap is as it was at the last visit
REDIRECTS = "redirects to "

MAX_REDIRECTS = 10  # in a row
RATE_LIMITS = (420, 429, 430, 509)  # statuses; all but 429 are some servers' own


class ListedUrl(msgspec.Struct, array_like=True, gc=False):
    """What a sitemap or a feed says of a URL."""

    lastmod: float  # the date that it gives; 0 once it gives none
    changed: float  # a copy that was fetched before this time is out of date
    sitemap: int  # the id of the sitemap's URL; 0 for a feed, whose dates do not follow every change


class Queued(msgspec.Struct, tag="queued", array_like=True, omit_defaults=True, gc=False):
    url: str
    depth: int = 0  # links from a seed
    referrer: str = ""  # the host that it was found on
    streak: int = 0  # how many pages in a row that led here brought nothing new
    hops: int = 0  # redirects, or sitemap indexes, that led here
    sitemap: bool = False  # or a feed
    start: bool = False  # a crawl starts here as at a seed, but no person gave this host
    bare: bool = False  # it is one guess at the URL of a bare name
    retry: bool = False  # fetch it again if it failed or only redirected
    is_news: bool = False  # a revisit found it
    listing: ListedUrl | None = None
    is_variant: bool = False  # it is a known page's path with a query, as a shop's filters are

    @property
    def is_seed(self) -> bool:
        return not (self.referrer or self.start)


class Copy(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """What a revisit needs to know of the last version of a page or a sitemap."""

    digest: int = 0  # of its content; 0 if that is not known
    etag: str = ""
    last_modified: str = ""
    published: float = 0  # when it went to the `pages` topic
    pace: int = 0  # rises with each visit that finds a change, and falls with each other
    withheld: bool = False  # it is left out of the export
    opted_out: bool = False  # its site's rules reserved it
    gone: bool = False


class Fetched(msgspec.Struct, tag="fetched", array_like=True, omit_defaults=True, gc=False):
    url: str
    time: float
    status: int  # 0 if no response came
    outcome: str
    size: int = 0
    visit: int = 0
    delay: float = 0  # the host's Crawl-delay, for whoever owns it next
    copy: Copy | None = None  # None leaves the last one standing
    is_evidence: bool = True  # if a page, it is real content and no repeat of another
    set_cookie: bool = False  # it was a redirect that set a cookie

    @property
    def failed(self) -> bool:
        """It was given up for a reason that may pass."""
        return self.status in (0, 408, *RATE_LIMITS) or self.status >= 500


class Withdrawn(msgspec.Struct, tag="withdrawn", array_like=True, gc=False):
    """A page was taken out of the export without a fetch, since its site has opted out."""

    url: str


class Forgotten(msgspec.Struct, tag="forgotten", array_like=True):
    """It stays in the log, for frontiers that have been away. So it is stored with a digest in place of the name."""

    host: str  # empty in the log, except where release 0.1.0 wrote it
    digest: int = 0


class Unseeded(msgspec.Struct, tag="unseeded", array_like=True):
    """A URL that came from a post has been erased with it. Like `Forgotten`, this stays in the log, as a digest."""

    url: str  # empty in the log
    digest: int = 0


UrlRecord = Queued | Fetched | Withdrawn | Forgotten | Unseeded

decode_url_record = msgspec.msgpack.Decoder(UrlRecord).decode
