"""One module for each format that posts and pages come in. Each turns its bytes into thresher's records."""

# The keys of objects that X sends in the normal course, and that hold no post.
NOTICES_OF_X = {"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "info", "meta"}
