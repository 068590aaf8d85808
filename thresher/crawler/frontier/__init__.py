"""The frontier: which URL to fetch next. It is an index of the log."""
