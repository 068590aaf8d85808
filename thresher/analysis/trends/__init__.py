"""What is rising, and a query's timeline, by the verdicts as they stand. See docs/trends.md."""

from thresher.analysis.trends.detection import rising
from thresher.analysis.trends.snapshot import end_of_data, kinds, latest
from thresher.analysis.trends.timelines import timeline

__all__ = ["end_of_data", "kinds", "latest", "rising", "timeline"]
