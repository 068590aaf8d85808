import random

from tests.made import ids, publish, verdict
from thresher.kinds import KINDS
from thresher.records.labels import LabelChange, Target, history_message
from thresher.view import review
from thresher.view.review import review_queue
from thresher.view.verdicts import LABELS


def test_the_nearest_to_even_odds_come_first(view):
    publish(view.log, verdict("sure.example", "spam", 0.99), verdict("near.example", "spam", 0.55))
    publish(view.log, verdict("nearest.example", "normal", 0.49), verdict("ann", "unsure", 0.3, kind="user"))
    assert ids(review_queue(view)) == ["nearest.example", "near.example", "ann", "sure.example"]
    assert ids(review_queue(view, "user")) == ["ann"]


def test_the_labelled_and_the_barely_seen_are_left_out(view):
    publish(view.log, verdict("a.example", score=0.5, stage="manual"), verdict("b.example", "unsure", 0.5, evidence=1))
    assert review_queue(view) == []


def test_a_short_list_of_candidates_still_holds_the_least_certain(view, monkeypatch):
    monkeypatch.setattr(review, "_CANDIDATES", 5)
    chance = random.Random(4)
    made = [verdict(f"id{i}", chance.choice(LABELS), chance.random(), kind=chance.choice([*KINDS])) for i in range(200)]
    publish(view.log, *made)
    assert review_queue(view, limit=5) == sorted(made, key=lambda each: abs(each.score - 0.5))[:5]


def test_a_farm_of_subdomains_does_not_fill_the_queue(view):
    publish(
        view.log, *(verdict(f"{i}.farm.example", score=0.5) for i in range(100)), verdict("other.example", score=0.2)
    )
    assert ids(review_queue(view, limit=3))[1] == "other.example"


def test_a_label_that_no_processor_has_read_yet_takes_its_item_off_the_queue(view):
    publish(view.log, verdict("a.example"), verdict("www.b.example"), verdict("c.example"))
    given = [LabelChange("1", "spam", "", "ann", None)]
    view.log.write([history_message(Target(*key), given) for key in [("host", "a.example"), ("domain", "b.example")]])
    assert ids(review_queue(view, limit=1)) == ["c.example"]
