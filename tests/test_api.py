import json
import pkgutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import thresher as api
from tests.ingest.samples import commit, status, tweet_v1, tweet_v2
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


def test_importing_and_reading_load_nothing_heavy():
    code = (
        "import sys, thresher; a = set(sys.modules); thresher.verdicts; print('msgspec' in a, 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n"
