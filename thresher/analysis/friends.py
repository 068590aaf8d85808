"""Tables of who follows whom."""

from collections import defaultdict

from thresher.analysis.held import Following
from thresher.files.cells import ID
from thresher.files.reading import FilePath, name_of, read_blocks
from thresher.files.tables import Column, TableReader

USER = Column("user", ID, ("user id",))

_FOLLOWERS = ("user id", "follower", "follower id", "source", "source id")
_FOLLOWED = ("friend id", "follows", "followee", "followee id", "followed", "followed id", "target", "target id")
_COLUMNS = (Column("user", ID, _FOLLOWERS), Column("friend", ID, _FOLLOWED))


def read_friends(path: FilePath, *, unnamed: str = "friend") -> Following:
    """Whom each user follows. Rows of `user,friend` hold both ways, and rows of `user,follows` one way.

    `unnamed` is the second column of a table with no header.
    """
    table = TableReader(name_of(path), read_blocks(path), _COLUMNS, headerless=True)
    _, friend_at = table.places
    mutual = "friend" in (table.header[friend_at or 0] or unnamed).lower()
    following: Following = defaultdict(set)
    for batch in table.batches():
        for _, (user, friend) in batch:
            following[user].add(friend)
            if mutual:
                following[friend].add(user)
    return dict(following)
