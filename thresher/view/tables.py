"""Every table of the view. A writer keeps them fresh, so that no query has a backlog to take in first."""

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
