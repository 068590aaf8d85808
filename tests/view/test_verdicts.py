import random
from collections import Counter

from tests.made import ids, publish, verdict, withdraw
from thresher.view.verdicts import (
    LABELS,
    VERDICTS_TABLE,
    changed_since,
    counts,
    current,
    find,
    last_change,
    newest,
)


def test_counts_follow_every_change_and_withdrawal(view):
    chance, truth = random.Random(1), {}
    for _ in range(150):
        host = f"h{chance.randrange(12)}.example"
        if label := chance.choice([*LABELS, None]):
            publish(view.log, verdict(host, label))
        else:
            withdraw(view.log, host)
        truth[host] = label
        if chance.random() < 0.5:
            assert counts(view)["host"] == {label: Counter(truth.values())[label] for label in LABELS}


def test_several_labels_are_listed_in_the_usual_order(view):
    publish(view.log, verdict("n.example"), verdict("u.example", "unsure"), verdict("s.example", "spam"))
    assert ids(current(view, label=("normal", "spam"))) == ["s.example", "n.example"]


def test_the_newest_is_the_last_to_change(view):
    for host in ("a.example", "b.example", "c.example", "a.example"):
        publish(view.log, verdict(host))
        counts(view)
    assert ids(newest(view, 2)) == ["a.example", "c.example"]


def test_a_change_after_a_withdrawal_is_not_missed(view):
    publish(view.log, verdict("a.example"))
    seen = last_change(view)
    withdraw(view.log, "a.example")
    assert changed_since(view, seen, 10) == []
    publish(view.log, verdict("b.example"))
    assert [v.id for _, v in changed_since(view, seen, 10)] == ["b.example"]


def test_a_run_of_look_ups_catches_up_once(view):
    publish(view.log, verdict("old.example"))
    with view.caught_up(VERDICTS_TABLE):
        publish(view.log, verdict("new.example"))
        assert find(view, "old.example") and not find(view, "new.example")
    assert find(view, "new.example")
