import pytest

from tests.made import publish, verdict, withdraw
from thresher.errors import ThresherError
from thresher.view.follow import Removal, changes


def test_an_erasure_is_a_removal_from_the_list_of_its_own_kind(both_logs, view):
    hosts = changes(view, "host", None, removals=True)
    users = changes(view, "user", None, removals=True)
    withdraw(view.log, "gone.example")
    withdraw(view.log, "did:plc:ann", "user")
    assert next(hosts) == Removal("host", "gone.example", "erased")
    assert next(users) == Removal("user", "did:plc:ann", "erased")


def test_a_follower_that_has_missed_an_erasure_says_so(view):
    told = changes(view, None, None, removals=True)
    plain = changes(view, None, None, removals=False)
    withdraw(view.log, "gone.example")
    view.log.compact("all")
    publish(view.log, verdict("new.example"))
    assert next(plain).id == "new.example"
    with pytest.raises(ThresherError, match="list the verdicts again"):
        next(told)
