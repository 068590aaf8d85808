"""What is remembered of a user. Training, evaluation and the stream all count through `counting.add_posts`."""

from thresher.state.users.conversion import USER_AGGREGATES

__all__ = ["USER_AGGREGATES"]
