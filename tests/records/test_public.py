import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.errors import BadRecord
from thresher.records.public import Delete, Follow, Page, Post, decode_posts, decode_public


@pytest.mark.parametrize(
    ("text", "record"),
    [
        ('{"id": 1149825924029980674, "user": 7.0, "text": "a", "links": 3}', Post("1149825924029980674", "7", "a")),
        ('{"id": "1", "user": "u", "repost_of": "9", "text": null}', Post("1", "u", repost_of="9")),
        ('{"id": "1", "user": "u", "text": "cut \\ud83d", "time": ""}', Post("1", "u", "cut ?")),
        ('{"id": "1", "user": "u", "text": "", "time": "1970-01-02 00:00:00"}', Post("1", "u", "", 86400)),
        ('{"id": "1", "user": "u", "text": "a", "time": 1700000000000}', Post("1", "u", "a", 1.7e9)),
        ('{"user": "u", "follows": 12}', Follow("u", "12")),
        ('{"user": "u", "deletes": "1"}', Delete("u", "1")),
        ('{"url": "http://a.test", "text": "a", "status": "200"}', Page("http://a.test", text="a", status=200)),
        ('{"url": "http://a.test", "text": "a", "status": 404.0}', Page("http://a.test", text="a", status=404)),
        ('{"id": "1", "user": "u", "text": "a: NaN", "time": NaN}', Post("1", "u", "a: NaN")),
    ],
)
def test_records_are_read_as_loosely_as_is_safe(text, record):
    assert decode_public(text.encode()) == record


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"id": 1.1498259240299807e18, "user": "u", "text": "a"}', "lost digits"),
        (b'{"id": "1", "user": " ", "text": "a"}', "id is empty"),
        (b'{"id": "1", "user": "u"}', "a post needs text"),
        (b'{"user": "u", "text": "a"}', "a post needs an id"),
        (b'{"id": "1", "user": "u", "text": "a", "time": "soon"}', "neither ISO 8601 nor Unix seconds"),
        (b'{"id": "1", "user": "u", "text": "a", "time": "nan"}', "not a time"),
        (b'{"id": "1", "user": "u", "text": "\xe9"}', "UTF-8"),
        pytest.param(b'{"id": "1", "user": "u", "text": "%b"}' % (b"a" * 100_001), "over 100,000", id="long"),
        pytest.param(b'{"deep": ' + b"[" * 100_000, "nested too deeply", id="deep"),
        (b'{"user": "u", "follows": ["a"]}', "follows must be one id"),
        (b'{"url": "http://a.test"}', "html or text"),
        (b'{"url": "http://a.test", "html": 3}', r"\$.html"),
        (b"[1]", "Expected `object`"),
    ],
)
def test_a_bad_record_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadRecord, match=cause):
        decode_public(data)


IDS = st.sampled_from(["a", "1", "a.b", "é", " a", "12.0", "1.5E+18", "", 7])
POSTS = st.fixed_dictionaries(
    {"id": st.just("1") | IDS, "user": st.just("u") | IDS},
    optional={
        "text": st.sampled_from(["", "hi"]),
        "time": st.sampled_from([None, -1, 0, 1.5, 2e12]),
        "repost_of": IDS,
        "follows": IDS,
    },
)


@given(st.lists(POSTS, min_size=1, max_size=2))
def test_the_fast_way_gives_what_the_slow_way_does_or_nothing(posts):
    lines = [json.dumps(post).encode() for post in posts]
    fast = decode_posts(b"\n".join(lines))
    assert fast is None or fast == list(map(decode_public, lines))
