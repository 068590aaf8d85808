"""A crawler and microblog ingest that find spam as they go, and turn away from it."""
