"""A bare name may respond only over http, or only under `www`. Each guess at its URL is tried when the last fails."""

from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import Entry
from thresher.records.urls import Queued
from thresher.text.urls import domain_of, host_of

_GUESSES = ("https://", "http://", "https://www.", "http://www.")  # an entry's `hops` is its place among them
_WITHOUT_WWW = 2  # so many are tried for a name that is more than a registered domain


def next_guess(entry: Entry) -> Queued | None:
    """None after the last."""
    name_and_path = _as_given(entry)
    name, _, _ = name_and_path.partition("/")
    guesses = len(_GUESSES) if domain_of(name) == name else _WITHOUT_WWW
    following = entry.hops + 1
    if following < guesses:
        return Queued(_GUESSES[following] + name_and_path, hops=following, start=True, bare=True)
    return None


def first_guess_again(entry: Entry, frontier: Frontier) -> Queued | None:
    """No longer `bare`, to be retried as any URL of a host that is down. None if the host has responded."""
    url = _GUESSES[0] + _as_given(entry)
    host = frontier.tables.hosts.get(host_of(url))
    return None if host and host.opened else Queued(url, start=True, retry=True)


def _as_given(entry: Entry) -> str:
    return entry.url.removeprefix(_GUESSES[entry.hops])
