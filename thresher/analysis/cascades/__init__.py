"""Cascades: the tree of a post's reposts, and how large it will grow."""
