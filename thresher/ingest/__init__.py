"""Files and live feeds into records."""
