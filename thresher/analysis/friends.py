"""Tables of who follows whom."""

from collections import defaultdict

from thresher.analysis.held import Following
from thresher.text.cells import ID
from thresher.text.files import FilePath, name_of, read_blocks
from thresher.text.tables import Column, Table

USER = Column("user", ID, ("user id",))

_ONE_WAY = ("follows", "followee", "followed", "target")
_COLUMNS = (Column("user", ID, ("user id", "follower", "source")), Column("friend", ID, ("friend id", *_ONE_WAY)))


def read_friends(path: FilePath) -> Following:
    """Whom each user hears from. Rows of `user,friend` hold both ways, and rows of `user,follows` one way."""
    table = Table(name_of(path), read_blocks(path), _COLUMNS, headerless=True)
    _, friend_at = table.places
    mutual = table.header[friend_at or 0].lower() not in _ONE_WAY
    following: Following = defaultdict(set)
    for lot in table.lots():
        for _, (user, friend) in lot:
            following[user].add(friend)
            if mutual:
                following[friend].add(user)
    return dict(following)
