"""HTML to page, text to terms, URL to host and domain."""
