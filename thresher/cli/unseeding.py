"""Every command that erases posts also checks the links that `crawl --from-posts` has seeded.

A worker cannot do it by itself, since it knows nothing of the crawler's files.
"""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from thresher.errors import ThresherError
from thresher.settings import Settings
from thresher.text.durations import HOUR

_POLL_SECONDS = 300
_PERIOD_SECONDS = 4 * HOUR  # between two checks beside a running worker

logger = logging.getLogger(__name__)


def check_posted_links(settings: Settings, when: Literal["now", "at the end", "periodically"] = "now") -> None:
    """A check reads every post. So unless it is wanted `now`, it is left out if no post can have gone."""
    from thresher.stream.posted_links import PostedLinks
    from thresher.view import open_view

    with open_view(settings) as view:
        posted = PostedLinks(view)
        may_wait = when == "periodically" or view.log.is_shared  # a later check is sure to come
        checked_since = time.time() - _PERIOD_SECONDS if may_wait else math.inf
        if posted.ids and (when == "now" or posted.may_be_outdated(checked_since)):
            from thresher.crawler.unseeding import unseed

            unseed(view, posted)


@contextmanager
def checking_posted_links(settings: Settings) -> Iterator[None]:
    """Around a command that runs the user processor: every few hours, and at its end."""
    from thresher.log import may_have_log

    ended = threading.Event()
    thread = threading.Thread(target=_check_until, args=(settings, ended), name="unseeding", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
    thread.join()
    if may_have_log(settings):
        check_posted_links(settings, "at the end")


def _check_until(settings: Settings, ended: threading.Event) -> None:
    from thresher.system.sqlite import plain_storage_errors

    while not ended.wait(_POLL_SECONDS):
        try:
            with plain_storage_errors():
                check_posted_links(settings, "periodically")
        except (ThresherError, OSError) as error:
            logger.warning("The links that were seeded from posts were not checked: %s.", error)
