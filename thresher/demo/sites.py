"""A small made-up web. Honest sites write about a pastime; spam sites stamp one template on many keywords."""

import random
from typing import NamedTuple


class SitePage(NamedTuple):
    path: str
    html: str


_HONEST_TOPICS = {
    "allotment": "beans compost frost seedlings greenhouse slugs rhubarb mulch shed harvest pond apples hedge soil",
    "sourdough": "starter crumb oven rye flour loaf crust banneton dough levain scales steam kitchen spelt",
    "birdwatch": "heron estuary warbler hide binoculars marsh migration nest tide curlew notebook reeds dawn owl",
    "compilers": "parser lexer tests allocator bytecode register debugger grammar linker patch stack macro trace",
    "ringers": "tower belfry method practice rope peal clapper steeple band learners tenor changes stairs vicar",
    "oldbikes": "frame hub spokes saddle derailleur chain workshop brakes paint bearings lamp pedals rim tyres",
}
_OPENINGS = (
    "Last {day} I finally got round to the {a}|We spent most of {day} on the {a}|"
    "I had meant to write about the {a} sooner|My neighbour asked me about the {a}|"
    "It rained all {day}, so I looked at the {a}|Nobody warned me about the {a}|"
    "After three attempts the {a} began to make sense|In {year} my father showed me his {a}|"
    "A reader wrote in about the {a}|I was wrong about the {a}|"
    "There is an old photograph of the {a} in our archive|The {a} went better than last time"
).split("|")
_ENDINGS = (
    "and it turned out that the {b} was to blame|though I still don't understand the {b}|"
    "which left no time for the {b}|but then I remembered what happened to the {b}|"
    "so my notes on the {b} are below|and we argued about the {b} over tea|"
    "because the {b} had been bothering me since {month}|although my first idea was to move the {b}|"
    "and I think the {b} deserves a post of its own|until somebody pointed at the {b} and laughed"
).split("|")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = ("January", "March", "April", "June", "August", "October", "November")

_SPAM_KEYWORDS = {
    "lucky-slots": "online casino|slot bonus|free spins|betting site|casino app|poker bonus",
    "best-gear-picks": "air fryer|robot vacuum|standing desk|gaming chair|protein powder|mattress topper",
    "coupon-heaven": "coupon code|promo code|discount code|gift card deal|free trial offer|cashback deal",
    "fast-cash-loans": "payday loan|bad credit loan|cash advance|title loan|instant loan|credit repair",
}
_ANGLES = (
    "for Beginners|Under $100|Near Me|for Seniors|in Texas|in Ohio|in Florida|on a Budget|for Women|for Students|"
    "With No Deposit|That Actually Work|for Small Spaces|Reddit Loves|Ranked|Compared|in Canada|in the UK|Today|"
    "Online"
).split("|")
_PITCHES = (
    "Looking for the best {k}? Our ultimate {k} guide compares the top-rated options so you can save money today.",
    "Whether you need a cheap {k} or a premium {k}, these expert picks offer the best value for your budget.",
    "Check price and availability now to get the best {k} deal before this exclusive offer expires.",
    "Pros: affordable, reliable and easy to use. Cons: limited stock. Verdict: the best {k} overall.",
    "As an affiliate we earn a commission from qualifying purchases of any {k}, at no extra cost to you.",
    "Is a {k} worth it? Yes! Choosing the right {k} is essential, and our comprehensive reviews make it easy.",
    "Claim your {k} bonus today, compare features and prices, and discover why customers trust our top pick.",
)

HONEST_HOSTS = [f"{name}.test" for name in _HONEST_TOPICS]
SPAM_HOSTS = [f"{name}.test" for name in _SPAM_KEYWORDS]
TRACKER = "tracker.test"  # it has no pages


def honest_site(number: int, pages: int, links: tuple[str, ...] = ()) -> list[SitePage]:
    name, nouns = list(_HONEST_TOPICS.items())[number]
    rng = random.Random(name)
    words = nouns.split()

    def sentence() -> str:
        a, b = rng.sample(words, 2)
        day = rng.choice(_DAYS)
        month = rng.choice(_MONTHS)
        year = rng.randrange(1970, 2020)
        template = f"{rng.choice(_OPENINGS)}, {rng.choice(_ENDINGS)}."
        return template.format(a=a, b=b, day=day, month=month, year=year)

    paths = ["/", *(f"/{2012 + n % 12}/{words[n % len(words)]}-{n}.html" for n in range(1, pages))]
    made = []
    for n, path in enumerate(paths):
        title = " and ".join(rng.sample(words, 2)).capitalize()
        text = "".join(
            f"<p>{' '.join(sentence() for _ in range(rng.randint(1, 4)))}</p>" for _ in range(rng.randint(1, 6))
        )
        posted = f"<time>Posted {rng.randint(1, 28)} {rng.choice(_MONTHS)} {2012 + n % 12}</time>"
        nav = _anchors([*paths[3 * n + 1 : 3 * n + 4], *(links if n == 0 else ())], "older post")
        footer = '<a href="/">Archive</a> <a href="mailto:me@example.org">Email me</a> <a href="/feed.rss">RSS</a>'
        made.append(SitePage(path, _page(title, f"{posted}{text}{nav}<footer>{footer}</footer>")))
    return made


def spam_site(number: int, pages: int, links: tuple[str, ...] = ()) -> list[SitePage]:
    name, keywords = list(_SPAM_KEYWORDS.items())[number]
    rng = random.Random(name)
    topics = [(keyword, angle) for angle in _ANGLES for keyword in keywords.split("|")][:pages]
    paths = [
        "/",
        *(f"/best-{keyword}-{angle}/".lower().replace(" ", "-").replace("$", "") for keyword, angle in topics[1:]),
    ]
    made = []
    for path, (keyword, angle) in zip(paths, topics, strict=True):
        title = f"10 Best {keyword.title()} {angle} (2026 Reviews & Buying Guide)"
        buy = f'<a rel="sponsored nofollow" href="http://{TRACKER}/go?tag=aff-20">Check Price</a>'
        picks = "".join(
            f"<h2>{rank}. Best {keyword.title()} {angle}</h2><p>{' '.join(rng.sample(_PITCHES, 4))}</p>{buy}"
            for rank in range(1, 8)
        ).format(k=f"{keyword} {angle.lower()}")
        related = _anchors([*(paths if path == "/" else rng.sample(paths, min(8, pages))), *links], f"best {keyword}")
        made.append(
            SitePage(path, _page(title, f"{picks}{related}<footer>Affiliate Disclosure | Privacy Policy</footer>"))
        )
    return made


def web() -> dict[str, str]:
    """The HTML of each URL. Every host can be reached from the first honest one."""
    homes = tuple(f"http://{host}/" for host in HONEST_HOSTS + SPAM_HOSTS)
    honest, spam = homes[: len(HONEST_HOSTS)], homes[len(HONEST_HOSTS) :]
    sites = [honest_site(n, 20 + 4 * n, homes if n == 0 else honest[:2]) for n in range(len(honest))]
    sites += [spam_site(n, 120, spam) for n in range(len(spam))]
    return {home + path[1:]: html for home, site in zip(homes, sites, strict=True) for path, html in site}


def _anchors(urls: list[str], text: str) -> str:
    return "<ul>" + "".join(f'<li><a href="{url}">{text}</a></li>' for url in urls) + "</ul>"


def _page(title: str, body: str) -> str:
    head = f'<head><meta charset="utf-8"><title>{title}</title></head>'
    return f'<!doctype html><html lang="en">{head}<body><h1>{title}</h1>{body}</body></html>'
