"""Tables whose header or cells could be read in more than one way."""

import pytest

from tests.ingest.samples import NOON, read
from thresher.ingest.files import ReadOptions, Source
from thresher.records.pages import ParsedPage
from thresher.records.public import Follow, Post

ARTICLES = "url,title,author,date,text\nhttp://a.test/1,Rain,Ann Lee,2024-03-02 12:00,Wet\nhttp://a.test/2,Sun,,,Dry\n"


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (ARTICLES, {}),
        (ARTICLES, {"url": "url", "text": "text"}),
        (ARTICLES.replace("text", "Content"), {}),
        (ARTICLES.replace("url", "link"), {"url": "link"}),
    ],
)
def test_articles_with_a_byline_are_pages(table, columns, caplog):
    first, second = read(table, columns=columns)
    assert (type(first), first.url, first.title, first.time) == (ParsedPage, "http://a.test/1", "Rain", NOON)
    assert second.url == "http://a.test/2"
    assert "--columns user=author" in caplog.text


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("url,title,user,note,text", {}),
        ("url,title,user,note,text", {"url": "url", "text": "text"}),
        ("url,note,author,more,text", {}),
        ("url,title,author,note,text", {"user": "author"}),
        ("url,title,author,post_id,text", {}),
        ("url,title,author,followers,text", {}),
        ("link,note,author,id,text", {"url": "link"}),
        ("link,note,author,more,text", {"url": "link"}),
        ("url,title,author,permalink,body", {}),
    ],
)
def test_posts_with_a_url_stay_posts(header, columns, caplog):
    [post] = read(f"{header}\nhttp://a.test/1,Rain,ann,7,Wet\n", columns=columns)
    assert (type(post), post.user, post.url, caplog.text) == (Post, "ann", "http://a.test/1", "")


def test_articles_with_ids_are_posts_and_a_warning_says_how_to_make_them_pages(caplog):
    table = "id,url,title,author,text\n1,http://a.test/1,Rain,ann,Wet\n"
    assert type(read(table)[0]) is Post
    assert "--columns title=title" in caplog.text
    assert type(read(table, columns={"title": "title"})[0]) is ParsedPage


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("date,time", "2024-03-02,12:00:00"),
        ("Time,Date", "1:00 PM +01:00,2 March 2024"),
        ("date,time", "02.03.2024, 12:00"),
        ("date,time", "20240302,12:00"),
        ("date,time", "2024-03-02 00:00:00,12:00:00"),
        ("date,time", "2024-03-02T12:00:00Z,13:00"),
        ("date,time", "2024-03-02,2024-03-02 12:00"),
        ("time,date", "12:00:00 2024-03-02,2024-03-02"),
        ("date,timestamp", "2024-03-02,12:00"),
        ("created_at,time", "2024-03-02,12:00"),
        ("created_at,date,time", f"{NOON},2024-03-02,13:00"),
    ],
)
def test_a_date_and_a_time_of_day_may_be_two_columns(header, cells):
    assert read(f"id,user,{header},text\n1,ann,{cells},Hi\n") == [Post("1", "ann", "Hi", NOON)]


def test_two_such_columns_settle_the_order_of_days_and_may_have_gaps():
    cells = ["02/03/2024,12:00", "15/03/2024,", ",", ",12:00"]
    *posts, reject = read("user,text,date,time\n" + "".join(f"ann,Hi,{each}\n" for each in cells))
    assert [post.time for post in posts] == [NOON, 1710460800, None]
    assert "not a whole date" in reject.cause
    source = Source("file", ReadOptions())
    list(source.batches())
    assert "time=date+time" in source.description


def test_a_day_number_beside_a_time_of_day_is_not_guessed():
    [reject] = read("user,text,date,time\nann,Hi,45353,12:00\n")
    assert "45353" in reject.cause


def followers(*cells):
    posts = read("user,text,followers\n" + "".join(f'ann,Hi,"{cell}"\n' for cell in cells))
    return [post.author and post.author.followers for post in posts]


@pytest.mark.parametrize(
    "cells",
    [
        ("1200", "15", "1234000"),
        ("1.200E+03", "1.5E+01", "1.234E+06"),
        ("1,200E+03", "1,5E+01", "1,234E+06"),
        ("1,200", "15", "12,34,000"),
        ("1.200", "15", "1.234.000"),
        ("1\u202f200", "+15", "1'234'000"),
        ("1200.000", "15.000", "1234000.000"),
        ("1200,000", "15,000", "1234000,000"),
        ("1.200,00", "15,00", "1.234.000,00"),
        ("1,200.0", "15.0", "1,234,000.0"),
        ("１２００", "１５", "１，２３４，０００"),
        ("1.2K", "15", "1234k"),
    ],
)
def test_a_count_is_the_same_however_it_is_written(cells, caplog):
    assert (followers(*cells), caplog.text) == ([1200, 15, 1234000], "")


def test_round_thousands_are_not_taken_for_decimals():
    assert followers("15.000", "7") == [15000, 7]
    assert followers("15,000", "7,000") == [15000, 7000]


@pytest.mark.parametrize("cells", [("many", "n/a"), ("1.5", "1,234K"), ("15.000", "7.000")])
def test_a_count_that_cannot_be_read_is_unknown_and_is_told_of_once(cells, caplog):
    assert followers(*cells) == [None, None]
    [warning] = caplog.messages
    assert "followers" in warning
    assert cells[0] in warning


@pytest.mark.parametrize(("column", "cell"), [("following", "False"), ("retweet_id", "0"), ("retweet_id", "-1")])
def test_what_an_export_writes_for_nothing_is_nothing(column, cell, caplog):
    assert (read(f"id,user,text,{column}\n1,ann,Hi,{cell}\n"), caplog.text) == ([Post("1", "ann", "Hi")], "")


@pytest.mark.parametrize("null", ["NA", "NULL", "nan", "None", r"\N"])
def test_a_word_for_a_missing_value_is_an_empty_cell_but_in_the_text(null):
    table = "id,user,text,time,retweet_id,screen_name\n1,ann,{text},2024-03-02 12:00,{0},{0}\n{0},bo,Hi,{0},{0},{0}\n"
    posts = read(table.format(null, text=null))
    assert posts == read(table.format("", text=null))
    assert (posts[0].text, posts[0].repost_of) == (null, None)


def test_only_a_visibility_that_is_known_to_be_open_is_read():
    words = ["public", "home", "", "followers", "specified", "Private"]
    posts = read("id,user,text,visibility\n" + "".join(f"{n},ann,Hi,{word}\n" for n, word in enumerate(words)))
    assert [(post.id, post.unlisted) for post in posts] == [("0", False), ("1", True), ("2", False)]


def test_an_id_that_was_kept_as_text_for_a_spreadsheet_is_its_digits():
    users = ['"=""12345678901234567"""', "'12345678901234567", "12345678901234567"]
    posts = read("id,user,text\n" + "".join(f"{n},{user},Hi\n" for n, user in enumerate(users)))
    assert [post.user for post in posts] == 3 * ["12345678901234567"]


def test_a_date_and_a_time_of_day_may_both_be_missing():
    posts = read("user,text,date,time\nann,Hi,2024-03-02,12:00\nbo,Ho,NA,NA\n")
    assert [post.time for post in posts] == [NOON, None]


@pytest.mark.parametrize(
    ("table", "ids"),
    [
        ("id,post_id,user,text\nc1,p1,ann,a\nc2,p1,bo,b\n", ["c1", "c2"]),
        ("post_id,comment_id,user,text\np1,c1,ann,a\np1,c2,ann,b\n", ["c1", "c2"]),
        ("id,post_id,user,text\n1,p1,ann,a\n2,p1,ann,a\n3,p2,ann,b\n", ["p1", "p1", "p2"]),
        ("post_id,user,text\n1,ann,a\n1,bo,b\n", ["1", "1"]),
    ],
)
def test_a_comment_is_not_known_by_the_post_that_it_stands_under(table, ids):
    assert [post.id for post in read(table)] == ids


def test_comments_with_no_id_of_their_own_stay_apart():
    first, second = read("post_id,user,text\np1,ann,a\np1,ann,b\n")
    assert first.id != second.id


@pytest.mark.parametrize(
    ("table", "cause"),
    [("id;user;text\n1,76400E+18;ann;a\n", "lost digits"), ("user;text\n{'id': 12, 'followers': 5};a\n", "object")],
)
def test_a_cell_that_cannot_be_an_id_is_set_aside(table, cause):
    (reject,) = read(table)
    assert cause in reject.cause


def test_stray_quotes_in_a_table_with_tabs_swallow_no_rows():
    table = 'id\tuser\ttext\n1\tann\t"Hello\n2\tbo\tHi\n3\tcy\tI am 6 feet 2"\n4\tdi\t"Two\nlines"\n'
    assert [post.text for post in read(table)] == ['"Hello', "Hi", 'I am 6 feet 2"', "Two\nlines"]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("date,time,timezone", "2024-03-02,17:30:00,+0530"),
        ("date,time,timezone", "2024-03-02,12:00,Hawaii"),
        ("date,time", "2024-03-02,1200"),
        ("Date,Time (UTC)", "2024-03-02,12:00"),
        ("created_utc", f"{NOON}"),
        ("publishedAt", "2024-03-02T12:00:00Z"),
    ],
)
def test_no_part_of_a_time_is_dropped(names, cells):
    (post,) = read(f"user,text,{names}\nann,a,{cells}\n")
    assert post.time == NOON


def test_a_post_is_unlisted_unless_its_cell_says_no():
    posts = read("user,text,unlisted,repost_of\n" + "".join(f"ann,a,{cell},FALSE\n" for cell in ("t", "WAHR", "f", "")))
    assert [post.unlisted for post in posts] == [True, True, False, False]
    assert {post.repost_of for post in posts} == {None}


@pytest.mark.parametrize(
    ("table", "other"),
    [
        ("user_id,source,target_id\nann,web,bo\n", "source"),
        ("user_id,source_id,followed_id\nann,7,bo\n", "source_id"),
        ("user_id,source,target\n7,ann,bo\n", "user_id"),
        ("user_id,source_id,target_id\n7,ann,bo\n", "user_id"),
    ],
)
def test_source_is_the_follower_only_beside_its_own_target_and_a_warning_names_the_other_choice(table, other, caplog):
    assert read(table) == [Follow("ann", "bo")]
    assert f"--columns user={other}" in caplog.text


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("source,target_id\nann,bo\n", {}),
        ("follower,source,user_id,target\nann,web,7,bo\n", {}),
        ("user_id,source,target_id\n7,ann,bo\n", {"user": "source"}),
    ],
)
def test_a_follower_that_is_beyond_doubt_gets_no_warning(table, columns, caplog):
    assert (read(table, columns=columns), caplog.text) == ([Follow("ann", "bo")], "")
