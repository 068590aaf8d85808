"""Seeds as people write them, onto the `urls` topic."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress

from thresher.errors import BadCall, BadRecord
from thresher.log import Log
from thresher.records.reports import Reject
from thresher.records.topics import URLS, Message
from thresher.records.urls import Queued
from thresher.stream.urls import url_message
from thresher.text.urls import canonical, host_of, is_address, is_handle, origin_of

_BATCH_SIZE = 10_000
_MAX_WARNINGS = 20
_RANK = re.compile(r"^\d+[,;\s]\s*")  # as lists of top sites have before each name
_SCHEME = re.compile(r"[a-zA-Z][\w+-]*:(?!\d+(/|$))")

logger = logging.getLogger(__name__)


def seed_url(text: str) -> str:
    """A bare name means its home page, over https unless it is an address or has a port.

    >>> seed_url("Example.com/news"), seed_url("localhost:8000")
    ('https://example.com/news', 'http://localhost:8000/')
    """
    text = _RANK.sub("", text.strip())
    if len(text.split()) > 1:
        raise BadRecord(f"{text[:200]!r} has a space in it; give one URL a line, and nothing beside it")
    if _SCHEME.match(text):
        return canonical(text)
    with suppress(BadRecord):
        url = canonical(f"http://{text}")
        host = host_of(url)
        has_port = ":" in origin_of(url).removeprefix("http://")
        if is_address(host) or host == "localhost" or ("." in host and has_port):
            return url
        if "." in host and not is_handle(text):
            return canonical(f"https://{text}")
    raise BadRecord(f"{text[:200]!r} is not a URL or a host name")


def publish_seeds(log: Log, seeds: Iterable[tuple[str, str]]) -> None:
    """A bad seed is named and set aside, and the rest go on."""
    messages: list[Message] = []
    good = bad = 0
    for place, text in seeds:
        try:
            messages.append(url_message(Queued(seed_url(text))))
            good += 1
        except BadRecord as error:
            messages.append(Reject(place, str(error), text.encode(errors="replace")).message())
            bad += 1
            if bad <= _MAX_WARNINGS:
                logger.warning("%s: %s", place, error)
        if len(messages) == _BATCH_SIZE:
            log.write(messages)
            messages = []
    log.write(messages)
    if bad > _MAX_WARNINGS:
        logger.warning("%d seeds in all were set aside: see `thresher status --rejects`.", bad)
    if not good and (bad or not any(log.ends(URLS).values())):
        raise BadCall("there is nothing to crawl: give a URL, or a file of them with --seeds")
