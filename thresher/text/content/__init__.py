"""What an export makes of a stored page: its main content, its language and its date. None of it runs in a crawl."""
