import json

import pytest

from thresher.records.public import MAX_POST_LINKS, Author, decode_posts, decode_public


def line(**fields):
    return json.dumps({"id": "1", "user": "ann", "text": "Hello", **fields}).encode()


def test_author_links_and_unlisted_are_read_alike_on_both_paths():
    author = {"created": 86400, "followers": 0, "following": 7, "posts": 2, "bot": False}
    record = line(author=author, links=["https://example.org/a"], unlisted=True)
    post = decode_public(record)
    assert (post.author, post.links, post.unlisted) == (Author(**author), ["https://example.org/a"], True)
    assert decode_posts(record) == [post]


def test_an_authors_fields_may_be_written_loosely():
    author = {"created": "1970-01-02T00:00:00Z", "followers": "12", "following": 3.0, "posts": "1.2K", "bot": "true"}
    assert decode_public(line(author=author)).author == Author(86400, 12, 3, None, True)


@pytest.mark.parametrize("value", ["Ann Smith", 7, [], {"name": "Ann"}, {"created": "lately", "followers": -1}])
def test_an_author_or_links_of_another_shape_do_not_cost_the_post(value):
    assert decode_public(line(author=value, links=value)) == decode_public(line())


def test_only_the_first_usable_links_are_kept():
    links = [f"https://example.org/{number}" for number in range(50)]
    assert decode_public(line(links=[None, "", "x" * 3000, *links])).links == links[:MAX_POST_LINKS]
