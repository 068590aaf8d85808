"""A host's folders take turns in its queue, so that no one folder decides its verdict."""

from xxhash import xxh3_64_intdigest

from thresher.state.points import POINTS
from thresher.text.urls import origin_of

_PAGES_IN_A_TURN = 3  # the fewest by which a folder can be judged apart from its host
_MAX_COUNT = 255
MAX_TURN = _MAX_COUNT // _PAGES_IN_A_TURN
_COUNTERS = 64
_ENOUGH_PAGES = 20  # By then the other folders have had their turns.

# Under these, each subfolder is usually another person's or another program's.
_SHARED_FOLDERS = frozenset(
    "author blogs c channel groups member members people profile profiles r site sites u user users wp-content".split()
)


def folder_of(url: str) -> str:
    """The URL of the top folder that holds a URL, or "" for a page at the top of its site.

    >>> [folder_of(f"http://a.test{path}") for path in ("/about?a/b", "/news/2020/x", "/users/ann/1")]
    ['', 'http://a.test/news/', 'http://a.test/users/ann/']
    """
    origin = origin_of(url)
    path, _, _ = url[len(origin) + 1 :].partition("?")
    *folders, _ = path.split("/", 2)
    if not folders:
        return ""
    depth = 2 if folders[0] in _SHARED_FOLDERS else 1
    return f"{origin}/{'/'.join(folders[:depth])}/"


def take_turn(counters: bytes, url: str) -> tuple[int, bytes]:
    """The turn of a URL, by how many of its folder came before it, and the new counters.

    The counters are a count-min sketch with conservative update, so a host with a million folders costs no more.

    >>> counters = b""
    >>> for number in range(3):
    ...     _, counters = take_turn(counters, f"http://a.test/news/{number}")
    >>> take_turn(counters, "http://a.test/news/3")[0], take_turn(counters, "http://a.test/shop/1")[0]
    (1, 0)
    """
    counts = bytearray(counters or _COUNTERS)
    digest = xxh3_64_intdigest(folder_of(url).encode())
    first = digest % _COUNTERS
    second = (digest >> 32) % _COUNTERS
    count = min(counts[first], counts[second])
    if count < _MAX_COUNT:
        counts[first] = max(counts[first], count + 1)
        counts[second] = max(counts[second], count + 1)
    return count // _PAGES_IN_A_TURN, bytes(counts)


def last_scoring_point(pages: int) -> int:
    return max((point for point in POINTS if point <= pages), default=0)


def is_one_sided(pages: int, in_folder: int) -> bool:
    """Whether a host's last verdict may rest on the one folder that gave `in_folder` of its pages."""
    return POINTS[0] <= pages < _ENOUGH_PAGES and 2 * in_folder >= last_scoring_point(pages)
