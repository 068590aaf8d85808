"""What the frontier knows of a host and of its domain, and the order in which hosts are served."""

from enum import IntEnum
from functools import lru_cache

import msgspec

from thresher.records.links import RuleName
from thresher.records.sections import label_for, section_of
from thresher.records.verdicts import Section
from thresher.settings import Settings

MAX_STALE_RUN = 20  # pages in a row with nothing new; then a host goes last
MAX_FAILURES = 5  # in a row; then a host is left for a while, or for the next run
_SAME_DOMAIN_FACTOR = 20  # Under --same-domain no other domain can raise a budget by linking to it.
HOSTS_PER_LINKING_DOMAIN = 25


class Tier(IntEnum):
    OPENED = 0  # only its robots.txt has been fetched, and that request should not be wasted
    FIRST = 1  # a seed not yet fetched, or a host of a preferred kind
    UNDER_WAY = 2  # so that hosts reach a verdict before new ones are begun
    PROMISING = 3
    NEW = 4
    DOUBTFUL = 5
    LAST = 6  # waits until all the tiers above are empty
    PARKED = 7  # sampled now and then, so that a wrong verdict can be corrected
    PARKED_BY_LABEL = 8  # labelled spam by a person, and never sampled
    EXCLUDED = 9  # blocked, out of scope, or at its limit of pages


class Host(msgspec.Struct):
    """The fields are the columns of its table."""

    name: str
    domain: str
    part: int  # its partition of the `urls` topic
    seeded: bool = False  # a person gave it, so it may be private
    in_scope: bool = False  # it is seeded, or stands in for a seed
    admitted: bool = False  # it has taken a place in its domain's budget
    opened: bool = False  # its robots.txt has been read

    queued: int = 0
    fetches: int = 0
    errors: int = 0
    pages: int = 0  # URLs that gave one
    published: int = 0  # pages, and later versions of them
    closed: int = 0  # how many it had published when it last ran out
    parked: int = 0  # URLs in its spam sections
    revisiting: bool = False  # its queue holds revisits, which its limit of pages does not stop
    moved_to: str = ""  # the host that it redirected to before it gave any page
    stale_run: int = 0  # grows with each stale page, and is halved by any other
    trouble: str = ""  # why its last URL gave no page

    turns: bytes = b""  # counts of its URLs by folder
    evidence: int = 0  # pages that count towards its verdict
    folder: str = ""  # the URL of the first folder that gave one
    in_folder: int = 0  # how many came from there
    last_outside: int = 0  # its evidence when one last came from elsewhere

    due: float = 0  # politeness allows no request before this time
    delay: float = 0  # its Crawl-delay
    responded: float = 0  # when it last did
    failures: int = 0  # in a row
    waiting: float = 0  # at a scoring point: when the page that reached it was fetched

    label: str = ""
    manual: bool = False
    sections: bytes = b""  # those of its verdict, packed
    traits: str = ""  # its genre, topic and so on, between commas
    promise: int = 0  # from link scores: -1, 0 or 1
    tainted: bool = False  # every host that is known to link to it is spam

    tier: int = Tier.NEW  # these three are derived from the other fields
    ready: float | None = None  # when it may be served; None if it has nothing to fetch, or may not
    closing: bool = False

    def is_full(self, settings: Settings) -> bool:
        return 0 < settings.max_pages_per_host <= self.pages

    @property
    def is_down(self) -> bool:
        return self.failures >= MAX_FAILURES

    def take_verdict(self, domain: "Domain", label: str, manual: bool, sections: bytes, traits: str) -> None:
        domain.spam += (label == "spam") - (self.label == "spam")
        domain.normal += (label == "normal") - (self.label == "normal")
        self.label = label
        self.manual = manual
        self.sections = sections
        self.traits = traits

    def has_parked_section_at(self, url: str) -> bool:
        """Whether a URL is spam on a host that is served. A host that is spam throughout is parked whole instead."""
        if not self.sections or (self.label == "spam" and not self.has_open_section):
            return False
        return self.is_spam_at(url)

    def is_spam_at(self, url: str) -> bool:
        return label_for(url, "spam" if self.label == "spam" else "unsure", _unpack_sections(self.sections)) == "spam"

    @property
    def paths_found_spam(self) -> set[str]:
        """By the model. The root stands for the host."""
        sections = _unpack_sections(self.sections)
        paths = {section.path for section in sections if section.label == "spam" and not section.is_manual}
        return paths | {"/"} if self.label == "spam" and not self.manual else paths

    def is_labelled_at(self, url: str) -> bool:
        """Whether a URL has its label from a person."""
        section = section_of(url, _unpack_sections(self.sections))
        return section.is_manual if section else self.manual

    @property
    def spam_parts(self) -> tuple[bool, list[tuple[str, bool]]]:
        """All of its verdict that `has_parked_section_at` depends on."""
        sections = [(section.path, section.label == "spam") for section in _unpack_sections(self.sections)]
        return self.label == "spam", sections

    @property
    def has_open_section(self) -> bool:
        return any(section.label != "spam" for section in _unpack_sections(self.sections))


@lru_cache(1024)
def _unpack_sections(packed: bytes) -> list[Section]:
    return msgspec.msgpack.decode(packed, type=list[Section]) if packed else []


class Domain(msgspec.Struct):
    name: str
    part: int
    active: bool = False  # its partition is this crawler's
    seeded: bool = False
    linking: int = 0  # how many other domains link to it
    admitted: int = 0  # hosts
    normal: int = 0
    spam: int = 0

    due: float = 0
    leased: bool = False  # a request is in flight, or its result is not yet in the log

    host: str | None = None  # the one to serve next; these three are derived from the other fields
    tier: int | None = None
    ready: float | None = None

    def remove(self, host: Host) -> None:
        self.admitted -= host.admitted
        self.normal -= host.label == "normal"
        self.spam -= host.label == "spam"
        if self.host == host.name:
            self.host = self.tier = None
            self.leased = True  # so that the next run chooses another

    def has_room(self, settings: Settings) -> bool:
        """Whether one more host may be begun. One judged normal gives its place back; endless subdomains do not."""
        budget = settings.hosts_per_domain * (_SAME_DOMAIN_FACTOR if settings.same_domain else 1)
        return not budget or self.admitted - self.normal < budget + HOSTS_PER_LINKING_DOMAIN * self.linking


def tier_of(host: Host, domain: Domain, rules: set[RuleName], settings: Settings, *, looks_further: bool) -> Tier:
    """`rules` are the manual labels and blocks on the host's name and its parent domains.

    With `looks_further`, the model's verdict of spam does not park the host yet.
    """
    if "block" in rules or (host.is_full(settings) and not host.revisiting):
        return Tier.EXCLUDED
    if (settings.same_domain and not domain.seeded) or (settings.same_host and not host.in_scope):
        return Tier.EXCLUDED
    steered = _tier_by_verdicts(host, rules, settings) if settings.steer else None
    if steered == Tier.PARKED and looks_further:
        steered = None
    if host.stale_run >= MAX_STALE_RUN:
        return max(Tier.LAST, steered or Tier.LAST)
    if host.failures:
        return max(Tier.DOUBTFUL, steered or Tier.DOUBTFUL)
    if steered is not None:
        return steered
    if host.opened and not host.fetches:
        return Tier.OPENED
    if host.pages or host.fetches > host.errors:
        return Tier.UNDER_WAY
    return Tier.FIRST if host.in_scope else Tier.NEW


def _tier_by_verdicts(host: Host, rules: set[RuleName], settings: Settings) -> Tier | None:
    if not host.manual and "spam" in rules:
        return Tier.PARKED_BY_LABEL
    if host.label == "spam" and host.has_open_section:
        return None  # The scheduler parks its other URLs one by one.
    if host.label == "spam":
        return Tier.PARKED_BY_LABEL if host.manual else Tier.PARKED
    if host.label == "normal":
        if not settings.prefer or not host.traits:
            return None
        preferred = {name.lower() for name in settings.prefer}
        return Tier.LAST if preferred.isdisjoint(host.traits.split(",")) else Tier.FIRST
    if host.in_scope or "normal" in rules:
        return None
    if host.tainted:
        return Tier.LAST
    if host.promise and not host.opened:
        return Tier.PROMISING if host.promise > 0 else Tier.DOUBTFUL
    return None


def tier_within(domain: Domain, tier: int, settings: Settings) -> int:
    """A host that is not yet begun is ranked by the verdicts on its domain's other hosts."""
    if settings.steer and tier in (Tier.PROMISING, Tier.NEW) and domain.spam != domain.normal:
        return Tier.DOUBTFUL if domain.spam > domain.normal else Tier.PROMISING
    return tier
