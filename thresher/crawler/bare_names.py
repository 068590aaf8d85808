"""A bare name may respond only over http, or only under `www`. Each guess at its URL is tried when the last fails."""

from thresher.crawler.frontier.tables import Entry
from thresher.records.urls import Queued
from thresher.text.urls import domain_of

_GUESSES = ("https://", "http://", "https://www.", "http://www.")  # an entry's `hops` is its place among them
_WITHOUT_WWW = 2  # so many are tried for a name that is more than a registered domain


def next_guess(entry: Entry) -> Queued:
    """After the last comes the first again, no longer `bare`, to be retried as any URL of a host that is down."""
    name_and_path = entry.url.removeprefix(_GUESSES[entry.hops])
    name, _, _ = name_and_path.partition("/")
    guesses = len(_GUESSES) if domain_of(name) == name else _WITHOUT_WWW
    following = entry.hops + 1
    if following < guesses:
        return Queued(_GUESSES[following] + name_and_path, hops=following, start=True, bare=True)
    return Queued(_GUESSES[0] + name_and_path, start=True, retry=True)
