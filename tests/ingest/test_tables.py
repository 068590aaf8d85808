"""Tables whose header or cells could be read in more than one way."""

import pytest

from tests.ingest.samples import NOON, read
from thresher.records.pages import ParsedPage
from thresher.records.public import Post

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
