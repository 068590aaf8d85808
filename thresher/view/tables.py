"""Every table of the view, and those that a writer keeps fresh so that no query has a backlog to take in first."""

import time

from thresher.system.sqlite import release_free_pages
from thresher.text.durations import HOUR
from thresher.view import Projection, View
from thresher.view.campaigns import CAMPAIGNS_TABLE, PARTICIPANTS_TABLE
from thresher.view.domains import DOMAINS_TABLE, RATINGS_TABLE
from thresher.view.label_history import LABEL_HISTORY_TABLE
from thresher.view.labels import LABELS_TABLE
from thresher.view.links import EDGES_TABLE, LINKS_TABLE
from thresher.view.reports import COUNTERS_TABLE, REJECTS_TABLE
from thresher.view.trends import SPAMMERS_TABLE, TRENDS_TABLE
from thresher.view.verdicts import EVIDENCE_TABLE, VERDICTS_TABLE

PROJECTIONS = (
    *(VERDICTS_TABLE, EVIDENCE_TABLE, REJECTS_TABLE, COUNTERS_TABLE, DOMAINS_TABLE, RATINGS_TABLE, LABELS_TABLE),
    LABEL_HISTORY_TABLE,
    *(EDGES_TABLE, LINKS_TABLE, TRENDS_TABLE, SPAMMERS_TABLE, CAMPAIGNS_TABLE, PARTICIPANTS_TABLE),
)
# Large, and of no use to someone who only reads verdicts. The first query that needs one builds it.
_ON_DEMAND = (EVIDENCE_TABLE, TRENDS_TABLE, SPAMMERS_TABLE, PARTICIPANTS_TABLE)
_REFRESH_SECONDS = 4 * HOUR


def kept_fresh(view: View) -> list[Projection]:
    """The queries of a shared log may all be made elsewhere, so there every table is built on demand."""
    built = view.built(PROJECTIONS)
    if view.log.is_shared:
        return built
    return [projection for projection in PROJECTIONS if projection in built or projection not in _ON_DEMAND]


def refresh(view: View) -> None:
    """What has been erased from the log leaves the file too."""
    view.catch_up(*kept_fresh(view))
    release_free_pages(view.db)


def refresh_if_stale(view: View) -> None:
    """No worker need run beside the view of a shared log, and a table that no query reads would keep what is erased."""
    period = int(time.time() // _REFRESH_SECONDS)
    if view.log.is_shared and view.db.pragma("user_version") != period:
        refresh(view)
        view.db.pragma("user_version", period)
