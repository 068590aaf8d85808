"""The demo: a real crawl of a made-up web on loopback, and made-up posts, judged by the default models."""
