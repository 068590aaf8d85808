"""One module for each format that posts and pages come in. Each turns its bytes into thresher's records."""

# The keys under which X tells that an account has left public view.
ACCOUNT_EVENTS_OF_X = ("user_delete", "user_protect", "user_suspend")

# The keys of objects that X sends in the normal course, and that ask nothing of us.
NOTICES_OF_X = {
    *("limit", "disconnect", "warning", "info", "meta"),
    *("scrub_geo", "withheld", "status_withheld", "user_withheld", "tweet_edit", "post_edit", "undrop"),
    *("user_undelete", "user_unprotect", "user_unsuspend", "user_profile_modification"),
}


class NotPublic(Exception):
    """A post for chosen readers only. It is left out, and not set aside, since that would store its text."""
