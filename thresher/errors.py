"""The failures that a user can act on. Their messages name the place and the cause."""


class ThresherError(Exception):
    """The work cannot be done. The command line prints the message alone and exits with status 1."""


class BadCall(ThresherError):
    """An argument or a setting is wrong. The command line exits with status 2."""


class BadRecord(ThresherError, ValueError):
    """One record or URL is unusable. Whoever reads many of them sets it aside and goes on."""
