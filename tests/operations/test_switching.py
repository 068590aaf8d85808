from contextlib import closing

import msgspec
import pytest

from tests.models import contrary, default
from tests.stream.hosting import closes, honest, pages, process, spam
from tests.waves import Flow, craze, wave
from thresher.analysis.held import held_posts
from thresher.classifiers.files import ModelFile
from thresher.classifiers.users.model import AUTOMATION, part_of
from thresher.demo.posts import posts
from thresher.demo.sites import honest_site
from thresher.errors import ThresherError
from thresher.log import open_log
from thresher.operations.diff import diff
from thresher.operations.forget import forget
from thresher.operations.labels import Subject, label
from thresher.operations.recount import recount
from thresher.operations.switching import Choice, choose, use
from thresher.records.control import Forget, ManualLabel
from thresher.records.sections import label_for
from thresher.records.topics import PAGES
from thresher.settings import Settings
from thresher.stream import judge
from thresher.stream.jobs import HOSTS, USERS, lag
from thresher.stream.policy import adopt, history, trait_names
from thresher.stream.router import close_messages, control_message, route
from thresher.stream.runtime.runner import Runner
from thresher.stream.runtime.worker import settle, work
from thresher.system.scratch import scratch_folder
from thresher.view import View
from thresher.view.verdicts import current

on_both_logs = pytest.mark.usefixtures("both_logs")
CONTRARY = Choice("host", contrary().to_bytes())


def crawl(log):
    """Closed hosts, one that is under way, one too small to have been scored, one labelled and one forgotten."""
    closed = [f"{name}{n}.test" for name in ("good", "bad") for n in range(3)]
    messages = [page for host in closed for page in (honest if "good" in host else spam)(host, 6)]
    messages += [*spam("open.test", 7), *spam("small.test", 2), *spam("told.test", 5), *spam("gone.test", 5)]
    told, gone = ManualLabel("told.test", "spam"), Forget("gone.test")
    return [*messages, *closes(log, *closed), *(control_message("host", word.id, word) for word in (told, gone))]


def labels(view):
    return {verdict.id: verdict.label for verdict in current(view)}


def test_new_verdicts_are_out_when_use_returns_however_many_batches_they_take(log, settings, view, monkeypatch):
    monkeypatch.setattr(judge, "_RESCORED_AT_ONCE", 2)
    process(log, settings, crawl(log))
    before = labels(view)
    ((former, *_),) = use(log, settings, CONTRARY)
    assert {v.model for v in current(view) if v.stage != "manual"} == {CONTRARY.id}
    assert [labels(view)[host] for host in ("good2.test", "bad2.test", "told.test")] == ["spam", "normal", "spam"]
    use(log, settings, *choose(settings, former.model))
    assert labels(view) == before
    assert [(row["id"], row["in_force"]) for row in history(log)] == [(former.model, True), (CONTRARY.id, False)]


@on_both_logs
def test_a_crash_in_mid_rescore_ends_as_an_undisturbed_run(log, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "_RESCORED_AT_ONCE", 1)
    with open_log(calm := Settings(data=tmp_path / "calm")) as other:
        process(other, calm, crawl(other))
        use(other, calm, CONTRARY)
        undisturbed = process(other, calm)

    def crash(_, snapshots, *, final):
        if [snapshot.id for snapshot in snapshots] == ["good1.test"]:
            raise MemoryError
        judging(_, snapshots, final=final)

    process(log, settings, crawl(log))
    adopt(log, settings, "host", CONTRARY.data)
    judging = judge.Judge.judge
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(judge.Judge, "judge", crash)
        with closing(Runner(log, settings, HOSTS)) as runner:
            while lag(log, HOSTS):
                runner.step(0.1)
    use(log, settings, CONTRARY)
    assert sorted(process(log, settings), key=lambda v: v.id) == sorted(undisturbed, key=lambda v: v.id)


@on_both_logs
def test_a_changed_prior_scores_again_and_then_stays(log, settings):
    (*_, before) = process(log, settings, [*honest("good.test", 3), *closes(log, "good.test")])
    (*_, after) = process(log, msgspec.structs.replace(settings, spam_prior=0.999))
    assert after.score > before.score and (after.version, after.model) == (before.version + 1, before.model)
    assert process(log, settings)[-1] == after


@on_both_logs
def test_diff_foretells_what_use_does_and_changes_nothing(log, settings, view):
    process(log, settings, crawl(log))
    before, ends = labels(view), log.ends(PAGES)
    found = diff(view, CONTRARY)
    assert (labels(view), log.ends(PAGES), found.unknown) == (before, ends, 0)
    use(log, settings, CONTRARY)
    process(log, settings)
    changed = {(v.id, before.get(v.id), v.label, v.score) for v in current(view) if v.label != before.get(v.id)}
    assert len(changed) == 7 and {(c.id, c.label, c.new_label, c.new_score) for c in found.changes} == changed
    assert not diff(view, CONTRARY).changes


def test_diff_foretells_the_sections_that_change_and_covers_a_host_that_is_all_sections(log, settings, view):
    def pages_labels():
        (verdict,) = (each for each in current(view) if each.id == "a.test")
        return {path: label_for(f"http://a.test{path}", verdict.label, verdict.sections) for path in ("/", "/deals/")}

    messages = honest("a.test", 30) + spam("a.test", 10, under="/deals") + spam("b.test", 12, under="/@lucky")
    process(log, settings, messages + closes(log, "a.test", "b.test"))
    assert pages_labels() == {"/": "normal", "/deals/": "spam"}
    found = diff(view, CONTRARY)
    use(log, settings, CONTRARY)
    process(log, settings)
    (change,) = (each for each in found.changes if each.id == "a.test/deals/")
    assert (change.label, change.new_label, change.evidence) == ("spam", pages_labels()["/deals/"], 10)
    back = diff(view, Choice("host", default().to_bytes()))
    assert (back.unknown, back.compared) == (0, 2)
    assert {each.id for each in back.changes if each.new_label == "spam"} == {"a.test/deals/", "b.test/@lucky/"}


def test_diff_knows_that_a_published_section_stays_among_many_folders(log, settings, view):
    site = list(honest_site(1, 300))
    others = [page for n, (_, html) in enumerate(site) for page in pages("a.test", [("/p", html)], f"/f{n}")]
    process(log, settings, honest("a.test", 30) + spam("a.test", 10, under="/deals") + others + closes(log, "a.test"))
    assert [section.path for verdict in current(view) for section in verdict.sections] == ["/deals/"]
    with closing(View(log, msgspec.structs.replace(settings, spam_prior=0.1001))) as other:
        assert diff(other, Choice("host", default().to_bytes())) == ([], 1, 0)


def test_diff_covers_users_whose_posts_have_left_the_log(log, settings, view):
    made = [post for post in posts(1.8e9) if post.user.startswith(("person", "deals"))]
    live, kept = ([post for post in made if post.user.endswith(ending)] for ending in ("11", "12"))
    users = sorted({post.user for post in live + kept})
    adopt(log, settings, "user")
    log.write([*route(live, 1, live=True), *route(kept, 1), *close_messages("user", users, 1)])
    settle(log, settings, USERS)
    header, arrays = part_of(default("user"), AUTOMATION)
    timid = Choice("user", ModelFile("user", header | {"least_evidence": 10**6}, arrays).to_bytes())
    assert {change.id for change in diff(view, timid).changes} == set(users)
    work(log, msgspec.structs.replace(settings, post_retention_days=1e-12), [USERS], until=lambda: True)
    assert held_posts(log, list).posts.keys() == {post.user for post in kept}
    found = diff(view, timid)
    assert ({change.id for change in found.changes}, found.unknown) == (set(users), 0)


@on_both_logs
def test_diff_foretells_what_campaigns_will_do_to_their_accounts(log, settings, view):
    flow = Flow(view)
    flow.run([*craze("c", 30), *wave("w", 8)], close=True)
    before = flow.verdicts()
    suspicious = msgspec.structs.replace(settings, spam_prior=0.999)
    (same_model,) = choose(settings, "default", "user")
    with closing(View(log, suspicious)) as trial:
        foretold = {change.id: (change.new_label, change.new_score) for change in diff(trial, same_model).changes}
    assert flow.verdicts() == before

    use(log, suspicious, same_model)
    flow.run()
    changed = {id: (now.label, now.score) for id, now in flow.verdicts().items() if now.label != before[id].label}
    assert len(changed) == 30
    assert foretold == changed


def test_a_label_and_forget_leave_the_prior_as_it_is(log, settings, view):
    adopt(log, settings, "user")
    with closing(View(log, msgspec.structs.replace(settings, spam_prior=0.9))) as other:
        label(other, [(Subject("user", "ann"), "normal")])
        forget(other, Subject("user", "bo"))
    assert [row["spam_prior"] for row in history(log)] == [0.1]


def test_the_copy_that_a_killed_recount_has_left_is_erased_and_one_in_use_is_not(log, settings, view):
    with scratch_folder(settings.data) as in_use:
        with scratch_folder(settings.data) as abandoned:
            pass
        abandoned.mkdir()
        forget(view, Subject("user", "ann"))
        assert (in_use.exists(), abandoned.exists()) == (True, False)


def test_a_recount_is_the_same_when_it_spills_to_disk(log, settings):
    process(log, settings, [page for n in range(150) for page in honest(f"h{n}.test", 2)])
    whole, spilt = (
        [key for batch in recount(log, msgspec.structs.replace(settings, memory_mb=mb), "host") for key in batch]
        for mb in (256, 0)
    )
    assert len(whole) == 150 and spilt == whole


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: b"",
        lambda file: file.to_bytes()[:100_000],
        lambda file: ModelFile("user", file.header, file.arrays).to_bytes(),
        lambda file: ModelFile("host", file.header, file.arrays | {"term_weights": file.arrays["gamma"]}).to_bytes(),
        lambda file: ModelFile(
            "host", file.header, file.arrays | {"gamma": file.arrays["gamma"] * float("nan")}
        ).to_bytes(),
    ],
)
def test_a_damaged_file_is_refused_by_name(settings, tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage(default()))
    with pytest.raises(ThresherError, match=r"bad\.npz"):
        choose(settings, "bad.npz")


def test_the_names_that_a_crawl_can_prefer_are_known_before_the_first_page(log):
    names = trait_names(log)
    assert {"forum", "health", "quality"} < set(names) and len(set(names)) == len(names)
    assert all(name.isalpha() and name.islower() for name in names)
