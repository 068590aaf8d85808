import inspect
import json
import pkgutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow
import pytest

import thresher as api
from tests.ingest.samples import commit, status, tweet_v1, tweet_v2
from thresher.analysis.cascades.forecast import forecast
from thresher.analysis.cascades.trees import held_cascades
from thresher.analysis.recommend.posts import held_history
from thresher.analysis.recommend.recommender import Recommender
from thresher.classifiers.names import default_path
from thresher.demo.sites import spam_site

PAGES = [{"url": f"http://spam.test{page.path}", "html": page.html} for page in spam_site(0, 12)]
PAGES += [PAGES[0], {"url": "http://spam.test/gone", "html": "Not found", "status": 404}]
POSTS = [{"id": n % 14, "user": "ann", "text": f"Win #{n} http://a.test/{n}", "time": 1e9 + 60 * n} for n in range(16)]


def test_no_package_hides_a_function_of_the_api():
    assert {module.name for module in pkgutil.iter_modules(api.__path__)}.isdisjoint(api.__all__)


def test_scores_are_those_of_the_stream_and_the_data_can_be_read(thresher):
    Path("records.jsonl").write_text("\n".join(map(json.dumps, PAGES + POSTS)))
    thresher("ingest", "records.jsonl")
    for verdict, score in zip(api.verdicts(), (api.score_host(PAGES), api.score_user(iter(POSTS))), strict=True):
        for field in ("label", "score", "evidence", "reasons", "model"):
            assert getattr(score, field) == getattr(verdict, field)
    assert [verdict.id for verdict in api.verdicts(Path("thresher-data"), kind="user")] == ["ann"]
    assert api.explain("http://spam.test/any").verdict.evidence == 12
    assert len(list(api.pages(label=("spam", "normal")))) == 12
    assert api.timeline("win", end=datetime(2001, 9, 10, tzinfo=UTC), include_spam=True).total.count == 14
    assert api.trends(window="10m") == api.trends(window=600) == api.trends(window=timedelta(minutes=10))
    assert api.trends(window="10m").trends == []


def test_what_the_api_gives_and_the_commands_take_is_taken_here_too(thresher):
    thresher("ingest", "-", input="\n".join(map(json.dumps, [*PAGES, {"id": 1, "user": 42, "text": "Hello"}])))
    score = api.score_host(api.pages(label="spam"), model="default")
    assert (score.label, score.evidence) == ("spam", 12)
    assert api.explain(42).verdict.id == "42"
    assert api.__version__ in thresher("--version").stdout
    with pytest.raises(api.BadRecord, match="page 1: a record is a dict of its fields, not 'http"):
        api.score_host(["http://a.test/"])


def test_one_page_gives_a_score_and_no_label():
    url, html = PAGES[0].values()
    score = api.score_page(url, html)
    assert (score.label, score.evidence) == ("unsure", 1)
    assert api.score_page(url, html.encode()) == score
    assert api.score_page(url, html, spam_prior=0.01).score < score.score


def test_nothing_to_go_on_is_the_prior():
    for score in (api.score_host([]), api.score_user([])):
        assert (score.label, score.score, score.evidence) == ("unsure", 0.1, 0)


def test_bare_texts_are_posts():
    assert api.score_user(["Hello", "Hello", "Half an emoji \ud83d"]).evidence == 3


def test_a_service_s_objects_are_scored_as_ingest_reads_them():
    whole = "The whole of a long post"
    plain = api.score_user([{"text": whole, "time": datetime(2024, 3, 2, 12, tzinfo=UTC)}])
    shapes = [
        tweet_v1(1, "Cut…", extended_tweet={"full_text": whole}),
        {"data": [tweet_v2(1, "Cut…", note_tweet={"text": whole})]},
        status(1, f"<p>{whole}</p>"),
        commit(1, {"text": whole}),
    ]
    assert [api.score_user([shape]).score for shape in shapes] == [plain.score] * 4
    with pytest.raises(api.ThresherError, match="post 1: it is a record of another kind"):
        api.score_user([{"user": "ann", "follows": "bo"}])


def test_empty_fields_are_missing_ones_as_in_a_file():
    posts = [{"text": None, "repost_of": 7}, {"text": "Hello", "repost_of": ""}]
    assert api.score_user(posts) == api.score_user([{"repost_of": 7}, "Hello"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.score_user("one string"), "a list of posts"),
        (lambda: api.score_user(["fine", float("nan")]), "post 2"),
        (lambda: api.score_user([POSTS[0], POSTS[1] | {"user": "bob"}]), "ann and of bob"),
        (lambda: api.score_host([PAGES[0], {"url": "http://b.test/", "text": ""}]), "one host"),
        (lambda: api.score_host([PAGES[0], {"url": "ftp://spam.test/", "text": ""}]), "page 2"),
        (lambda: api.score_page("http://a.test/"), "html"),
        (lambda: api.score_host(PAGES, model=default_path("user")), "model of users"),
        (lambda: api.score_host(PAGES, spam_prior=1), "spam_prior"),
        (lambda: list(api.verdicts(kind="hosts")), "'hosts'"),
        (lambda: list(api.verdicts("slip")), "slip holds no data"),
    ],
)
def test_a_wrong_call_names_its_fault(call, message):
    with pytest.raises(api.ThresherError, match=message):
        call()


VALID = {
    "score_page": {"url": "http://a.test/"},
    "score_host": {"pages": PAGES},
    "score_user": {"posts": POSTS},
    "explain": {"id": "ann"},
    "timeline": {"query": "rain"},
    "campaign": {"id": "1"},
    "accounts": {"what": "rain"},
}
FUNCTIONS = [name for name in api.__all__ if name.islower()]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_argument_of_the_wrong_type_is_named_at_the_call(function):
    call = getattr(api, function)
    for name in inspect.signature(call).parameters:
        with pytest.raises(api.BadCall, match=f"^{name} must be "):
            call(**VALID.get(function, {}) | {name: object()})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.trends(top="3"), "top must be a whole number; not '3'"),
        (lambda: api.trends(top=2.5), "top must"),
        (lambda: api.trends(at=True), "at must"),
        (lambda: api.trends(at="soon"), "at: "),
        (lambda: api.trends(window="long"), "window: "),
        (lambda: api.trends(include_spam="no"), "include_spam must be True or False"),
        (lambda: api.verdicts(kind=["host"]), "kind must"),
        (lambda: api.verdicts(label=["spam", "ham"]), "label must"),
        (lambda: api.pages(label=iter(["spam"])), "label must"),
        (lambda: api.explain(None), "id must"),
        (lambda: api.score_user(["Hello"], spam_prior="0.3"), "spam_prior must be a number"),
        (lambda: api.score_user(pyarrow.table({"text": ["Hello"]})), "posts must be a list of posts; not a table"),
        (lambda: held_history("thresher-data"), "view must be a View"),
        (lambda: held_cascades("thresher-data"), "log must be a Log"),
        (lambda: forecast([], "60"), "observe must be a number"),
        (lambda: forecast(["a"], 60), "cascades must be a list in which each is a Cascade"),
        (lambda: Recommender("history.csv"), "history must be a History"),
    ],
)
def test_a_usual_slip_is_named(call, message):
    with pytest.raises(api.BadCall, match=message):
        call()


def test_numpys_values_and_a_bare_date_are_arguments_too(thresher, settings):
    thresher("ingest", "-", input=json.dumps(POSTS[0] | {"user": 7}))
    for at in (date(2001, 9, 9), np.datetime64("2001-09-09"), np.float64(1e9)):
        assert api.trends(settings.data, at=at, top=np.int64(3), include_spam=np.True_).trends == []
    assert api.explain(np.int64(7), settings.data).verdict.id == "7"
    labels = np.array(["normal", "unsure"])
    assert [verdict.id for verdict in api.verdicts(settings.data, label=labels)] == ["7"]
    assert [*api.pages(settings.data, label=labels), *api.campaigns(settings.data, label=labels)] == []


def test_nan_is_a_missing_field():
    times = [np.datetime64("2024-01-31T10:00:00", "ns"), np.datetime64("NaT"), np.nan]
    pages = [{"url": f"http://a.test/{n}", "text": f"Loaf {n}", "title": np.nan, "time": times[n]} for n in range(3)]
    assert api.score_host(pages).evidence == 3
    assert api.score_user([{"id": np.nan, "text": f"Day {n}", "time": times[n]} for n in range(3)]).evidence == 3


def test_importing_and_reading_load_nothing_heavy():
    code = (
        "import sys, thresher; a = set(sys.modules); thresher.verdicts; print('msgspec' in a, 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n"


def test_bytes_are_refused_as_a_post_and_numpy_may_give_a_status():
    with pytest.raises(api.BadRecord, match="not bytes"):
        api.score_user([{"text": b"Hello"}])
    assert api.score_host([{"url": "http://a.test/", "text": "Fresh bread", "status": np.int64(200)}]).evidence == 1
