"""What a crawl takes HTTP's status codes to mean."""

ACCEPTED = 202  # some firewalls send their challenges with it
NOT_MODIFIED = 304
REDIRECT_STATUSES = (301, 302, 303, 307, 308)
REFUSED_STATUSES = (401, 403)
BUSY_STATUSES = (429, 503)
DOWN_STATUSES = (*BUSY_STATUSES, 502, 504, *range(520, 531))  # the whole host, not one URL
