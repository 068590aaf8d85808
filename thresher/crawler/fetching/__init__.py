"""Requests and responses: downloading, robots.txt, sitemaps and WARC."""
