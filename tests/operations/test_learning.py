from contextlib import closing

import msgspec
import pytest

from tests.hosts import WORDS, site
from tests.made import publish, verdict
from tests.posting import person
from tests.stream.hosting import closes, honest, process, spam
from tests.waves import Flow, wave
from thresher.classifiers.hosts.residual import ResidualModels
from thresher.errors import ThresherError
from thresher.log import open_log
from thresher.operations import learning, user_learning
from thresher.operations.labels import Subject, label, label_campaign
from thresher.operations.learning import learn
from thresher.operations.switching import Choice, use
from thresher.records.control import ManualLabel
from thresher.stream.jobs import HOSTS
from thresher.stream.router import control_message, page_message
from thresher.stream.runtime.runner import Runner
from thresher.view import View
from thresher.view.verdicts import VERDICTS_TABLE

BELLS = "tower belfry method practice rope peal clapper steeple band learners tenor"


def crawl(log, settings, labelled):
    words = {
        f"{name}{n}.test": text for name, text in (("bells", BELLS), ("garden", WORDS["normal"])) for n in range(4)
    }
    pages = [page_message(page) for host, text in words.items() for page in site(host, text)]
    labels = [control_message("host", host, ManualLabel(host, "normal")) for host in labelled]
    return {v.id: v for v in process(log, settings, [*pages, *closes(log, *words), *labels])}


def tuned(log, settings):
    with closing(View(log, settings)) as view:
        return learn(view)


@pytest.mark.usefixtures("both_logs")
def test_labels_carry_over_to_like_hosts_and_no_others_while_a_worker_holds_its_files(log, settings):
    settings = msgspec.structs.replace(settings, spam_prior=0.8)
    before = crawl(log, settings, ["bells0.test", "bells1.test", "bells2.test"])
    with closing(Runner(log, settings, HOSTS)) as worker:
        worker.step()
        file, (result,) = tuned(log, settings)
    use(log, settings, Choice("host", file.to_bytes()))
    after = {v.id: v for v in process(log, settings)}
    assert before["bells3.test"].label == after["garden3.test"].label == "spam"  # made sites are heaps of words
    assert after["bells3.test"].label == "normal" and "a person labelled normal" in after["bells3.test"].reasons[0]
    assert after["bells3.test"].topic == before["bells3.test"].topic is not None
    assert (result.after < result.before).all()


def test_a_section_that_is_labelled_spam_is_not_learnt_as_its_normal_host(log, settings):
    for host in ("a.test", "b.test"):
        labels = [ManualLabel(host, "normal"), ManualLabel(host, "spam", section="/deals/")]
        pages = honest(host, 6) + spam(host, 30, under="/deals")
        process(log, settings, [*pages, *(control_message("host", host, each) for each in labels)])
    _, (result,) = tuned(log, settings)
    assert (result.before < 0).all()


def test_a_residual_model_replaces_the_last_from_the_same_data_and_joins_those_from_other_data(log, settings, tmp_path):
    crawl(log, settings, ["bells0.test", "bells1.test"])
    first, (result,) = tuned(log, settings)
    use(log, settings, Choice("host", first.to_bytes()))
    again, (same,) = tuned(log, settings)
    assert len(ResidualModels(again.arrays).models) == 1 and same.before.tolist() == result.before.tolist()
    with open_log(elsewhere := type(settings)(data=tmp_path / "elsewhere")) as other:
        use(other, elsewhere, Choice("host", first.to_bytes()))
        crawl(other, elsewhere, ["garden0.test"])
        assert len(ResidualModels(tuned(other, elsewhere)[0].arrays).models) == 2


@pytest.mark.parametrize(("labelled", "said"), [([], "has been labelled"), (["unseen.test"], "has a page with text")])
def test_nothing_to_learn_from_is_said(log, settings, labelled, said):
    crawl(log, settings, labelled)
    with pytest.raises(ThresherError, match=said):
        tuned(log, settings)


def test_past_the_limit_every_domain_keeps_a_label(monkeypatch, view):
    monkeypatch.setattr(learning, "MOST_LABELS", 4)
    labels = {f"h{n}.farm.test": "spam" for n in range(50)} | {"a.test": "normal", "b.test": "normal"}
    publish(view.log, *map(verdict, labels))
    view.catch_up(VERDICTS_TABLE)
    never_seen = {f"listed{n}.test": "spam" for n in range(50)}
    assert sorted(learning._at_most(view, labels | never_seen).values()) == ["normal", "normal", "spam", "spam"]


def test_past_the_limit_neither_a_block_list_nor_a_campaign_crowds_out_accounts_own_labels(monkeypatch, view):
    monkeypatch.setattr(user_learning, "MOST_LABELS", 8)
    flow = Flow(view)
    people = [f"person{n}" for n in range(6)]
    flow.run([*wave("w", 40), *(post for name in people for post in person(name, 6))], close=True)
    label_campaign(view, max(flow.campaigns(), key=lambda each: each.label == "spam").id, "spam")
    label(view, [(Subject("user", name), "normal") for name in people])
    _, result = user_learning.learn_users(view, {f"listed{n}": "spam" for n in range(100)})
    assert sorted(result.truth.tolist()) == [False] * 6 + [True] * 2
