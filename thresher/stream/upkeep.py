"""Keeping the embedded log small, and erasing from it. On Kafka the broker's retention and compaction do this."""

from thresher.records.verdicts import Kind
from thresher.stream.view import View


def erase(view: View, kind: Kind, id: str) -> None:
    """Wipe what the log holds of a key that has been forgotten."""
