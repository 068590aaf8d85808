"""Counts that tell how a page was made and how it earns: where its images come from, its links and its advertising."""

import re

from turbohtml import Element

from thresher.text.page_limits import values_of
from thresher.text.urls import domain_of, host_of

_SAMPLED_IMAGES = 20
_HOST = re.compile(r"^(?:https?:)?//([a-z\d.-]{1,253})", re.MULTILINE)
_STOCK_LIBRARIES = frozenset(
    """
    bing.com bing.net media-amazon.com pexels.com picsum.photos pinimg.com pixabay.com placehold.co placeholder.com
    unsplash.com ytimg.com
    """.split()
)
_AD_NETWORKS = """
    adsterra effectivegate ezoic googlesyndication highperformanceformat histats monetag popads profitable propeller
""".split()
_DEAD_ENDS = ("", "#", "#!")


def image_counts(images: list[Element], url: str) -> dict[str, int]:
    """Of the first images. A page with none has no `alt_text`.

    >>> from turbohtml import parse
    >>> tree = parse("<img src=//cdn.a.test/1 alt=Bread><img src=https://images.unsplash.com/2 alt=Cakes><img src=3>")
    >>> image_counts(tree.find_all("img"), "http://www.a.test/")
    {'own_images': 2, 'hotlinked': 1, 'stock_images': 1, 'alt_text': 3}
    """
    sampled = images[:_SAMPLED_IMAGES]
    sources = "\n".join(source.replace("\n", "") for source in values_of(sampled, "src"))
    domains = list(map(domain_of, _HOST.findall(sources)))
    hotlinked = len(domains) - domains.count(domain_of(host_of(url)))
    counts = {
        "own_images": len(sampled) - hotlinked,
        "hotlinked": hotlinked,
        "stock_images": sum(map(_STOCK_LIBRARIES.__contains__, domains)),
    }
    if sampled:
        counts["alt_text"] = sum(map(len, values_of(sampled, "alt"))) // len(sampled)
    return counts


def link_counts(hrefs: list[str], rels: list[str], targets: list[str]) -> dict[str, int]:
    """From those three attributes of each anchor.

    >>> link_counts(["#", "mailto:me@a.test", "/go", "javascript:;"], ["", "", "nofollow sponsored", ""], ["_blank"])
    {'mail_links': 1, 'phone_links': 0, 'dead_links': 2, 'sponsored': 1, 'new_tabs': 1}
    """
    joined = "\n" + "\n".join(hrefs)
    return {
        "mail_links": joined.count("\nmailto:") + joined.count("/cdn-cgi/l/email-protection"),  # as Cloudflare has them
        "phone_links": joined.count("\ntel:"),
        "dead_links": sum(map(hrefs.count, _DEAD_ENDS)) + joined.count("\njavascript:"),
        "sponsored": "".join(rels).count("sponsored"),
        "new_tabs": targets.count("_blank"),
    }


def ad_networks(scripts: list[Element]) -> int:
    """How many advertising networks the scripts come from."""
    sources = " ".join(values_of(scripts, "src"))
    return sum(map(sources.__contains__, _AD_NETWORKS))
