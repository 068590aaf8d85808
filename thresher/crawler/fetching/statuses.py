"""What a crawl takes HTTP's status codes to mean."""

from thresher.records.urls import RATE_LIMITS

ACCEPTED = 202  # some firewalls send their challenges with it
NOT_MODIFIED = 304
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
PASSING_STATUSES = (302, 303, 307, *range(400, 410), *range(411, 500))  # a page may yet come in their place
REFUSED_STATUSES = (401, 403)
BUSY_STATUSES = (*RATE_LIMITS, 503)
DOWN_STATUSES = (*BUSY_STATUSES, 502, 504, *range(520, 531))  # the whole host, not one URL
