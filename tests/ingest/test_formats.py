import json
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.samples import NOON, as_v2, commit, lines, post, read, status, tweet_v1, tweet_v2
from thresher.errors import ThresherError
from thresher.ingest.formats import json as json_format
from thresher.ingest.formats.objects import split_objects
from thresher.ingest.labels import read_labels
from thresher.records.public import Delete, Follow, Post
from thresher.records.reports import Reject

TWO = [post(1, text="a {b}"), post(2, text='c "d"')]


@pytest.mark.parametrize(
    "text",
    [
        lines(*TWO),
        "\ufeff// a note\r\n" + lines(*TWO).replace("\n", ",\r\n \r\n"),
        lines(*TWO).replace("\n", "\r"),
        lines(*TWO).encode("utf-16"),
        json.dumps(TWO),
        json.dumps(TWO, indent=2),
        "".join(json.dumps(record, indent=1) for record in TWO),
        f"```json\n{json.dumps(TWO, indent=2)}\n```",
        'ID;User;Text\n1;ann;a {b}\n2;ann;"c ""d"""',
    ],
)
def test_the_same_posts_are_read_however_they_are_laid_out(text):
    assert read(text) == [Post("1", "ann", "a {b}"), Post("2", "ann", 'c "d"')]


@pytest.mark.parametrize("broken", ['{"id": "9", "user": "a', '"user": "a"}', "{}", "12", '{"id": "9", "user": "a"}'])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_broken_line_is_set_aside_with_its_place(broken, at):
    text = lines(*TWO).splitlines()
    text.insert(at, broken)
    records = read("\n".join(text))
    reject = records.pop(at)
    assert (reject.place, reject.record) == (f"file:{at + 1}", broken.encode())
    assert [record.id for record in records] == ["1", "2"]


def test_lines_are_counted_across_blocks():
    *_, reject = read(lines(*map(post, range(30_000))) + "\nbroken\n")
    assert reject.place == "file:30002"


def test_a_record_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(json_format, "MAX_LINE_BYTES", 1 << 20)
    reject, kept = read(lines({"url": "http://a.test", "html": "a" * (2 << 20)}, post(1)))
    assert (reject.cause[:24], kept.id) == ("the record is over 1 MiB", "1")


def test_a_document_keeps_what_lies_around_a_fault_and_before_a_cut():
    first, bad, third, cut = read('[\n{"id": "1", "user": "a", "text": "x"},\n{"id": oops},\n' + json.dumps(TWO)[1:-9])
    assert (first.id, bad.place, third.id, cut.place) == ("1", "file:3", "1", "file:4")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"data": [' + "{}," * 501 + "{}]}", "over 500 of its posts"),
        ('{"a": [' + "[]," * 10**6 + "1]}", "1,000,000 braces"),
    ],
    ids=["faults", "containers"],
)
def test_a_small_file_cannot_ask_for_much_memory(text, cause):
    [reject] = read(text)
    assert cause in reject.cause


def test_a_document_that_cannot_be_followed_fails_at_its_line():
    with pytest.raises(ThresherError, match=r"file:2: an object is over .* 1,000 deep"):
        read("[\n" + '{"a":' * 2000)


JSON = st.recursive(
    st.text('{}"\\\n a'), lambda inner: st.lists(inner) | st.dictionaries(st.text('{"a'), inner), max_leaves=5
)


@given(st.lists(st.dictionaries(st.text("a}"), JSON, max_size=2), max_size=4), st.integers(1, 30))
def test_objects_do_not_depend_on_where_chunks_end(objects, size):
    data = json.dumps(objects, indent=1).encode()
    found = [
        pair for batch in split_objects(data[at : at + size] for at in range(0, len(data), size)) for pair in batch
    ]
    assert [json.loads(text) for _, text in found] == objects
    assert all(data.splitlines()[line - 1].startswith(b" {") for line, _ in found)


def test_a_file_may_mix_formats():
    page = {"url": "http://a.test/", "html": "<title>T</title>"}
    mixed = [
        tweet_v1(1),
        post(2),
        status(3),
        page,
        tweet_v2(4),
        commit(5, {"text": "hi"}),
        {"user": "a", "follows": "b"},
    ]
    assert [type(record).__name__ for record in read(lines(*mixed))] == [
        "Post",
        "Post",
        "Post",
        "ParsedPage",
        "Post",
        "Post",
        "Follow",
    ]


def test_v1_gives_the_whole_text_of_long_posts_and_of_reposts():
    long = tweet_v1(1, "Fish &amp; ch…", extended_tweet={"full_text": "Fish &amp; chips"})
    repost = tweet_v1(2, "RT @name7: Fish…", user=8, retweeted_status=long)
    deletion = {"delete": {"status": {"id": 1, "id_str": "1", "user_id": 7, "user_id_str": "7"}}}
    assert read(lines({"statuses": [long]}, {"limit": {"track": 5}}, repost, deletion)) == [
        Post("1", "7", "Fish & chips", NOON, "An app", "name7", "https://x.com/name7/status/1"),
        Post("2", "8", "RT @name7: Fish & chips", NOON, "An app", "name8", "https://x.com/name8/status/2", "1"),
        Delete("7", "1"),
    ]


@pytest.mark.parametrize("word", ["tweet", "post"])
def test_v2_gives_the_same_post_in_a_page_a_stream_and_flattened(word):
    original, user = tweet_v2(1, "Cut…", 6, **{f"note_{word}": {"text": "Whole"}}), {"id": "7", "username": "ann"}
    repost = tweet_v2(2, "RT @bo: Cu…", **{f"referenced_{word}s": [{"type": "retweeted", "id": "1"}]})
    includes = {"users": [user], f"{word}s": [original]}
    flat = repost | {"author": user, f"referenced_{word}s": [{"type": "retweeted"} | original]}
    text = lines(
        {"data": [repost], "includes": includes},
        {"meta": {"result_count": 0}},
        {"data": repost, "includes": includes},
        flat,
    )
    assert read(text) == [Post("2", "7", "RT @bo: Whole", NOON, None, "ann", "https://x.com/ann/status/2", "1")] * 3


def test_errors_of_x_are_set_aside_and_the_posts_around_them_kept():
    error = {"errors": [{"title": "operational-disconnect"}]}
    page = {"data": [{"id": "1", "text": "no author"}, tweet_v2(2)], "errors": [{"title": "Not Found Error"}]}
    compliance = {"data": {"delete": {"tweet": {"id": "2", "author_id": "7"}, "event_at": "2024-03-02T12:00:00Z"}}}
    disconnect, nameless, kept, deletion = read(lines(error, page, compliance))
    assert "operational-disconnect" in disconnect.cause
    assert "author_id" in nameless.cause
    assert (kept.id, deletion) == ("2", Delete("7", "2"))


def test_a_field_of_the_wrong_type_costs_a_page_of_x_only_the_posts_that_it_bears_on():
    users = [{"id": "7", "username": "ann"}, {"id": "8", "username": 8, "protected": True}]
    page = {"data": [tweet_v2(1), tweet_v2(2, entities=[]), tweet_v2(3, user=8)], "includes": {"users": users}}
    kept, bad_post, bad_account = read(lines(page))
    assert (kept.id, kept.handle) == ("1", "ann")
    assert bad_post.cause == "item 2 of data: Expected `object | null`, got `array` - at `$.entities`"
    assert bad_account.cause.startswith("item 2 of users: ")
    assert json.loads(bad_account.record) == page


def test_an_archive_belongs_to_the_account_beside_it(caplog):
    entries = [
        {"tweet": {"id_str": id, "full_text": "Hi", "created_at": "Sat Mar 02 12:00:00 +0000 2024"}} for id in "12"
    ]
    script = "window.YTD.tweets.part0 = " + json.dumps(entries, indent=2)
    assert {record.user for record in read(script, "tweets.js")} == {"archive-1"}
    Path("account.js").write_text('window.YTD.account.part0 = [{"account" : {"username" : "ann", "accountId" : "7"}}]')
    assert [(r.id, r.user, r.handle, r.time) for r in read(script, "tweets.js")] == [
        (id, "7", "ann", NOON) for id in "12"
    ]


def test_a_status_becomes_the_text_that_its_author_wrote():
    link = (
        '<a href="https://a.test/long"><span class="invisible">https://</span><span>a.test/</span><span>long</span></a>'
    )
    first = status(1, f"<p>One &amp; <a>#<span>two</span></a></p><p>three<br />{link}</p>", spoiler_text="Warning")
    written, boost = read(json.dumps([first, status(2, "", user=8, reblog=status(1))]))
    assert (written.user, written.handle, written.time) == ("name7@m.test", "name7@m.test", NOON)
    assert written.text.split() == ["Warning", "One", "&", "#two", "three", "https://a.test/long"]
    assert (boost.user, boost.text, boost.repost_of) == ("name8@m.test", "RT @name7@m.test: Hello", "1")


@pytest.mark.parametrize("before", [[], [tweet_v1(9)], [status(9)], [post(9)], [commit(9, {"text": "Hi"})]])
@pytest.mark.parametrize(
    "response",
    [
        {"accounts": [status(1)["account"]], "statuses": [status(1), status(2)], "hashtags": [{"name": "rain"}]},
        {"statuses": [status(1), status(2)]},
        {"ancestors": [status(1)], "descendants": [status(2)]},
    ],
    ids=["search", "statuses alone", "context"],
)
def test_mastodons_search_results_and_contexts_give_their_statuses(before, response):
    empty = {"accounts": [], "statuses": [], "hashtags": []}
    *records, tweet = read(lines(*before, response, empty, {"statuses": [tweet_v1(3)]}))
    assert records[len(before) :] == read(lines(status(1), status(2)))
    assert (tweet.id, tweet.user) == ("3", "7")


@pytest.mark.parametrize("format", [None, "mastodon"])
def test_a_private_or_bad_status_in_a_context_is_left_out_alone(format):
    context = {"ancestors": [status(1, "secret", visibility="direct"), {"id": "2"}], "descendants": [status(3)]}
    reject, kept = read(json.dumps(context), format=format)
    assert (reject.record, kept.id) == (b'{"id": "2"}', "3")


def test_a_mastodon_deletion_finds_its_author():
    events = [{"event": "update", "payload": json.dumps(status(1))}, {"event": "filters_changed"}]
    _, deletion = read(lines(*events, {"event": "delete", "payload": "1"}))
    assert deletion == Delete("name7@m.test", "1")


@pytest.mark.parametrize("version", [dict, as_v2])
def test_jetstream_gives_posts_reposts_follows_and_deletions(version):
    facet = {"index": {"byteStart": 3, "byteEnd": 14}, "features": [{"uri": "https://a.test/long"}]}
    address = "at://did:plc:ann/app.bsky.feed.post/1"
    events = [
        commit(1, {"text": "é a.test/l...", "createdAt": "1999-01-01T00:00:00Z", "facets": [facet]}),
        commit(2, {"subject": {"uri": address}}, "feed.repost"),
        commit(3, {"subject": {"uri": address}}, "feed.like"),
        commit(4, {"subject": "did:plc:bo"}, "graph.follow"),
        commit(4, None, "graph.follow"),
        commit(1),
    ]
    identity = {"did": "did:plc:ann", "kind": "identity", "identity": {"handle": "ann.test"}}
    rename, written, repost, *rest = read(lines(identity, *map(version, events)))
    assert (rename.user, rename.handle) == ("did:plc:ann", "ann.test")
    assert (written.id, written.text, written.time, written.handle) == (
        address,
        "é https://a.test/long",
        NOON,
        "ann.test",
    )
    assert repost.repost_of == address
    assert rest == [Follow("did:plc:ann", "did:plc:bo"), Delete("did:plc:ann", address)]


def test_a_table_prefers_the_stable_id_and_shows_the_handle():
    text = "tweet_id,screen_name,user_id,full_text,Created At\n1,ann,7,Hi,2024-03-02 13:00\n2,ann,,Hi,\n"
    kept, reject = read(text, zone=ZoneInfo("Europe/Paris"))
    assert kept == Post("1", "7", "Hi", NOON, handle="ann")
    assert reject == Reject("file:3", "column user: the cell is empty", b"2,ann,,Hi,")


def test_odd_tables_are_read_by_the_columns_given():
    with pytest.raises(ThresherError, match="--columns"):
        read("id,was\nann,Hi\n")
    [named] = read("id,was\nann,Hi\n", columns={"user": "id", "text": "was"})
    assert (named.user, named.text, named.id[:4]) == ("ann", "Hi", "row0")
    assert read("1\tx\tann\tHi\n", columns=["id", "", "user", "text"]) == [Post("1", "ann", "Hi")]
    with pytest.raises(ThresherError, match="no header names the column when"):
        read("user,text\nann,Hi\n", columns={"time": "when"})


def test_posts_without_ids_are_told_apart_though_they_say_the_same():
    assert len({record.id for record in read("user,text\n" + "ann,Buy\n" * 3)}) == 3


def test_tables_hold_follows_and_pages_too():
    assert read("follower,followee\na,b\n") == [Follow("a", "b")]
    assert [page.title for page in read("url,html\nhttp://a.test,<title>T</title>\n")] == ["T"]


def test_labels_name_hosts_in_any_spelling_and_may_not_disagree():
    Path("labels.csv").write_text("URL;Label\nhttps://A.test/x;Spam\na.test;spam\nb.test;non-spam\n")
    assert read_labels("labels.csv", "host") == {"a.test": "spam", "b.test": "normal"}
    for rows, message in [
        ("a,spam\na,normal", ":3: a is labelled normal here"),
        ("a,1", "'1' is not one of spam, normal"),
    ]:
        Path("labels.csv").write_text(f"id,label\n{rows}")
        with pytest.raises(ThresherError, match=message):
            read_labels("labels.csv", "user")


@pytest.mark.parametrize("id", ["b2d5748083d6", "did:plc:ann", "ann"])
@pytest.mark.parametrize(
    "rows",
    ["{},Non-spam\nbo,spam\n", "normal;{}\nspam;bo\n", "sep=,\n{},normal.\nbo,ｓｐａｍ", "```\n{} ham\nbo spam\n```"],
)
def test_a_file_of_labels_needs_no_header_whatever_its_ids_look_like(id, rows):
    Path("labels.csv").write_text(rows.format(id))
    assert read_labels("labels.csv", "user") == {id: "normal", "bo": "spam"}
