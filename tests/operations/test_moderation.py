import getpass
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.searching import in_the_files, left_in
from thresher.log import read_all
from thresher.operations.forget import forget
from thresher.operations.label_history import LabelConflict, LabelOrder
from thresher.operations.labels import Subject
from thresher.operations.moderation import label_state, set_label, undo
from thresher.records.control import Forget
from thresher.records.labels import MOST_CHANGES, GivenLabel, LabelChange, Target, history_message
from thresher.records.topics import LABEL_HISTORY
from thresher.settings import Settings
from thresher.stream.jobs import HOSTS, USERS
from thresher.stream.router import control_message
from thresher.stream.runtime.worker import work
from thresher.view import View, open_view
from thresher.view.labels import history_of, label_in_force
from thresher.view.verdicts import verdict_of

HOST = Target("host", "shop.a.example")
DOMAIN = Target("domain", "a.example")


def process(view, job=HOSTS):
    work(view.log, view.settings, [job], until=lambda: True)


def holding(view, target=HOST):
    given = label_in_force(view, target)
    return given and (given.label, given.note, given.by)


@pytest.mark.usefixtures("both_logs")
def test_a_second_moderator_is_told_and_each_undo_restores_what_was_replaced(view, tmp_path):
    first = set_label(view, HOST, "spam", "pills", LabelOrder("ann", seen=[]))
    assert label_state(view, HOST).pending == view.log.is_shared
    with closing(
        View(view.log, Settings(data=tmp_path / "elsewhere" if view.log.is_shared else view.settings.data))
    ) as other:
        with pytest.raises(LabelConflict, match=r"labelled spam by ann at 20.* \(pills\)"):
            set_label(other, HOST, "normal", order=LabelOrder("bo", seen=[]))
        second = set_label(other, HOST, "normal", order=LabelOrder("bo", seen=[first.change]))
    assert (second.replaced, second.note) == (first.outcome, "")
    with pytest.raises(LabelConflict, match="labelled normal by bo"):
        undo(view, HOST, first.change)

    undo(view, HOST, second.change, LabelOrder("bo"))
    assert holding(view) == ("spam", "pills", "ann")
    process(view)
    assert verdict_of(view, *HOST).reasons == ["labelled spam by a person: pills"]
    assert not label_state(view, HOST).pending

    undo(view, HOST, first.change, LabelOrder("ann"))
    assert (holding(view), undo(view, HOST)) == (None, None)
    assert [change.by for change in history_of(view, HOST)] == ["ann", "bo", "bo", "ann"]


def test_a_label_on_the_domain_is_not_overruled_unseen(view):
    set_label(view, DOMAIN, "spam", "a farm", LabelOrder("ann"))
    with pytest.raises(LabelConflict, match="by ann"):
        set_label(view, HOST, "normal", order=LabelOrder("bo", seen=[]))
    set_label(view, HOST, "normal")
    undo(view, HOST)
    assert verdict_of(view, *HOST).reasons == ["labelled spam by a person: a farm"]
    undo(view, DOMAIN)
    assert verdict_of(view, *HOST).stage != "manual"


def test_an_order_that_is_sent_again_changes_nothing(view):
    order = LabelOrder("ann", change="first", seen=[])
    set_label(view, HOST, "spam", order=order)
    set_label(view, HOST, "normal", order=LabelOrder("bo"))
    assert set_label(view, HOST, "spam", order=order).change == "first"
    assert holding(view) == ("normal", "", "bo")


def test_a_note_stays_until_it_is_replaced_or_the_label_is(view):
    notes = [set_label(view, HOST, *given).note for given in [("spam", "pills"), ("spam",), ("spam", ""), ("normal",)]]
    assert notes == ["pills", "pills", "", ""]


def test_labels_of_the_first_release_have_no_author_and_are_restored_and_undone(first_release, settings):
    other = Target("host", "b.example")
    first_release("label", other.id, "spam", "--note", "from before")
    first_release("label", HOST.id, "normal")
    first_release("label", HOST.id, "clear")
    first_release("label", HOST.id, "spam", "--domain", "--note", "from before")
    earlier = GivenLabel("unrecorded", "spam", "from before", None, None)
    with open_view(settings) as view:
        for target, host in [(other, other), (DOMAIN, HOST)]:
            assert set_label(view, target, "normal").replaced == earlier
            undo(view, target)
            assert verdict_of(view, *host).reasons == ["labelled spam by a person: from before"]
            undo(view, target)
            assert verdict_of(view, *host).stage != "manual"


def test_a_file_is_recorded_once_under_the_login_name_and_the_log_alone_holds_it(thresher, settings):
    Path("labels.csv").write_text(f"id,label\n{HOST.id},spam\n")
    for _ in range(2):
        thresher("label", "--file", "labels.csv", "--note", "a list")
    Path("restored").mkdir()
    shutil.copy(settings.data / "log.db", "restored")
    with open_view(Settings(data=Path("restored"))) as view:
        assert [(each.by, each.note) for each in history_of(view, HOST)] == [(getpass.getuser(), "a list")]


def test_a_command_says_whose_label_it_replaces(view, thresher):
    set_label(view, HOST, "spam", "pills", LabelOrder("ann"))
    assert (
        f"replaces the label of {HOST.id}, which was labelled spam by ann"
        in thresher("label", HOST.id, "normal").stderr
    )


def test_a_history_is_bounded(view):
    view.log.write([history_message(HOST, [LabelChange(str(n), "spam", "", "ann", None) for n in range(MOST_CHANGES)])])
    set_label(view, HOST, "normal")
    history = history_of(view, HOST)
    assert (len(history), history[0].change, history[-1].label) == (MOST_CHANGES, "1", "normal")


@pytest.mark.usefixtures("both_logs")
@pytest.mark.parametrize("by_a_feed", [False, True])
def test_the_history_leaves_with_a_forgotten_user(view, by_a_feed):
    user = Target("user", "ann-Qv7xKw2Z")
    set_label(view, user, "spam", "Zq8xWv0Kj7")
    set_label(view, user, "clear")
    if by_a_feed:
        view.log.write([control_message(*user, Forget(user.id))])
    else:
        forget(view, Subject(*user))
    process(view, USERS)
    assert history_of(view, user) == []
    assert not any({record.key: record.value for record in read_all(view.log, LABEL_HISTORY)}.values())
    if not view.log.is_shared:
        assert left_in(in_the_files(view.settings.data), user.id, "Zq8xWv0Kj7") == []


def test_the_command_lists_a_history_and_undoes_it_step_by_step(view, thresher):
    set_label(view, HOST, "spam", "pills", LabelOrder("ann"))
    set_label(view, HOST, "normal", order=LabelOrder("bo"))
    set_label(view, Target("section", f"{HOST.id}/blog/"), "spam", order=LabelOrder("bo"))
    assert "is as it was: labelled spam by ann" in thresher("label", HOST.id, "undo").stdout
    assert "/blog/ has no label now" in thresher("label", f"{HOST.id}/blog/", "undo").stdout
    history = thresher("label", HOST.id, "history").stdout
    assert (len(history.splitlines()), "undone: labelled normal by bo" in history) == (6, True)
    assert verdict_of(view, *HOST).reasons[0] == "labelled spam by a person: pills"


def test_accounts_whose_ids_have_dots_can_be_labelled_before_they_are_seen(thresher):
    table = "kind,id,label\nUser,ann.bsky.social,spam\nuser,bo@social.example,spam\n,http://shop.example/,spam\n"
    thresher("label", "--file", "-", input=table)
    labelled = {(row["kind"], row["id"], row["label"]) for row in thresher.json("verdicts")}
    assert labelled == {
        ("user", "ann.bsky.social", "spam"),
        ("user", "bo@social.example", "spam"),
        ("host", "shop.example", "spam"),
    }
