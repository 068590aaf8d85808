"""Questions asked of what thresher holds: trends, stories, cascades and influence."""
