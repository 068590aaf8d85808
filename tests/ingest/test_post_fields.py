"""What each reader makes of a post's author, links, audience and time."""

from pathlib import Path

import pytest

from tests.ingest.samples import NOON, as_v2, commit, lines, outcomes, read, status, tweet_v1, tweet_v2
from thresher.records.public import Author

CREATED = "2024-03-02T12:00:00.000Z"
URLS = [
    {"url": "https://t.co/a", "expanded_url": "https://short.test/1", "unwound_url": "https://pills.test/x"},
    {"url": "https://t.co/ab", "expanded_url": "https://twitter.com/ann/status/1/photo/1"},
]


def test_each_version_of_x_tells_of_the_author():
    old = {"id": 7, "created_at": "Sat Mar 02 12:00:00 +0000 2024"}
    old |= {"followers_count": 0, "friends_count": 2, "statuses_count": 3}
    counts = {"followers_count": 0, "following_count": 2, "tweet_count": 3}
    new = {"id": "7", "created_at": CREATED, "public_metrics": counts}
    records = [
        tweet_v1(1) | {"user": old},
        {"data": tweet_v2(2), "includes": {"users": [new]}},
        tweet_v2(3, author=new),
    ]
    assert [post.author for post in read(lines(*records))] == [Author(NOON, 0, 2, 3)] * 3


def test_the_short_links_of_x_are_written_out_in_posts_and_reposts():
    original = tweet_v1(1, "Buy https://t.co/a https://t.co/ab https://t.co/abc", entities={"urls": URLS})
    written, repost = read(lines(original, tweet_v1(2, "RT @name7: Buy…", retweeted_status=original)))
    assert written.text == "Buy https://short.test/1 https://twitter.com/ann/status/1/photo/1 https://t.co/abc"
    assert (repost.text, repost.links, written.links) == (f"RT @name7: {written.text}", *[["https://pills.test/x"]] * 2)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("@bo congrats https://t.co/photo", "@bo congrats"),
        ("@bo look https://t.co/quote https://t.co/photo", "@bo look"),
        ("Buy https://t.co/shop https://t.co/quote", "Buy https://shop.test/status/1"),
        ("https://t.co/photo", ""),
        ("Follow https://t.co/profile", "Follow https://x.com/cy"),
    ],
)
def test_the_media_and_the_quoted_post_of_x_are_no_links(text, shown):
    targets = {
        "photo": "https://x.com/ann/status/1/photo/1",
        "quote": "https://twitter.com/cy/status/5?s=20",
        "shop": "https://shop.test/status/1",
        "profile": "https://x.com/cy",
    }
    urls = [{"url": f"https://t.co/{name}", "expanded_url": target} for name, target in targets.items()]
    [post] = read(lines(tweet_v1(1, text, entities={"urls": urls})))
    assert post.text == shown


def test_the_attachments_of_a_status_are_no_links():
    [post] = read(lines(status(1, "<p>Look</p>", media_attachments=[{"type": "gifv", "url": "https://m.test/a.mp4"}])))
    assert (post.text, post.links) == ("Look", None)


def test_a_status_tells_of_its_author_and_its_links():
    account = {"id": "7", "acct": "ann", "created_at": CREATED, "bot": True}
    account |= {"followers_count": -1, "following_count": 2, "statuses_count": 3}
    content = (
        '<p class="quote-inline">RE: <a href="https://m.test/@bo/1">https://m.test/@bo/1</a></p>'
        '<p><a href="https://m.test/@cy">@<span>cy</span></a> <a href="https://a.test/?b&amp;c">here</a></p>'
    )
    [post] = read(lines(status(1, content, account=account, card={"url": "https://card.test/"})))
    assert (post.text, post.author) == ("@cy here", Author(NOON, None, 2, 3, True))
    assert post.links == ["https://a.test/?b&c", "https://card.test/"]


def test_private_statuses_are_left_out_and_shy_ones_are_unlisted():
    shy = [status(4, account={"id": "7", **wish}) for wish in ({"indexable": False}, {"noindex": True})]
    audiences = [status(1, visibility=audience) for audience in ("direct", "private", "public", "unlisted")]
    assert [post.unlisted for post in read(lines(*audiences, *shy))] == [False, True, True, True]


@pytest.mark.parametrize("wrap", [dict, lambda embed: {"media": embed, "record": {}}])
def test_a_link_card_of_bluesky_is_a_link_with_or_without_a_quote(wrap):
    facet = {"index": {"byteStart": 0, "byteEnd": 4}, "features": [{"uri": "https://a.test/"}]}
    record = {"text": "Look", "facets": [facet], "embed": wrap({"external": {"uri": "https://b.test/"}})}
    [post] = read(lines(commit(1, record)))
    assert (post.text.split()[1:], post.links) == (["https://a.test/", "https://b.test/"],) * 2


def with_card(text, uri, title):
    [post] = read(lines(commit(1, {"text": text, "embed": {"external": {"uri": uri, "title": title}}})))
    return post.text, post.links


@pytest.mark.parametrize("text", ["", "@bo.test congrats"])
@pytest.mark.parametrize("gif", ["media.tenor.com/ZAAAAC/hug.gif", "static.klipy.com/ii/4e/7b/hug.gif"])
def test_a_gif_from_the_picker_of_bluesky_is_no_link(text, gif):
    assert with_card(text, f"https://{gif}?hh=280&ww=498", "A hug") == (text, None)


@pytest.mark.parametrize("uri", ["https://media.tenor.com.evil.test/a.gif", "https://media.tenor.com@evil.test/a.gif"])
def test_a_card_that_only_resembles_a_picked_gif_is_a_link(uri):
    assert with_card("Look", uri, "") == (f"Look {uri}", [uri])


@pytest.mark.parametrize(
    ("text", "title", "shown"),
    [
        ("", "Claim it", "Claim it "),
        (" \n", "Claim it", "Claim it "),
        ("👇 @bo.test", "Claim it", "Claim it 👇 @bo.test "),
        ("Look", "Claim it", "Look "),
        ("", "", ""),
        ("", 7, ""),
        pytest.param("", "a" * 100_000, "a" * 300 + " ", id="long"),
    ],
)
def test_the_title_of_a_card_is_the_text_of_a_post_that_has_no_words(text, title, shown):
    assert with_card(text, "https://gift.test/", title) == (f"{shown}https://gift.test/", ["https://gift.test/"])


def test_a_status_has_the_title_of_its_card_and_the_options_of_its_poll():
    carded = status(1, "<p>👇</p>", card={"url": "https://gift.test/", "title": "Claim it"})
    polling = status(2, "<p>Which?</p>", poll={"options": [{"title": "Tea"}, {"title": "Win at gift.test"}]})
    assert [post.text for post in read(lines(carded, polling))] == ["Claim it 👇", "Which?\nTea\nWin at gift.test"]


@pytest.mark.parametrize(
    ("parent", "addressee"),
    [
        ("at://did:plc:bo/app.bsky.feed.post/1", "did:plc:bo"),
        ("at://did:plc:ann/app.bsky.feed.post/1", None),
        ("", None),
    ],
    ids=["another's post", "a thread", "no address"],
)
def test_a_reply_on_bluesky_is_addressed_to_the_author_of_its_parent(parent, addressee):
    [post] = read(lines(commit(2, {"text": "Look", "reply": {"parent": {"uri": parent}}})))
    assert post.addressee == addressee


@pytest.mark.parametrize("poll", [[], [1], {"options": None}, {"options": [{"title": None}]}])
def test_an_odd_poll_does_not_cost_its_status(poll):
    assert [post.text for post in read(lines(status(1, poll=poll)))] == ["Hello"]


def test_a_record_may_name_its_addressee():
    records = [{"id": n, "user": 7, "text": "Look", "addressee": each} for n, each in enumerate([8, "bo", "", None])]
    assert [post.addressee for post in read(lines(*records))] == ["8", "bo", None, None]


def test_a_repository_that_is_sent_again_keeps_its_own_times():
    sync = {"$type": "message", "payload": {"did": "did:plc:ann", "time": CREATED, "sync": {"rev": "3k"}}}
    written = [{"text": "a", "createdAt": time} for time in ("1970-01-02T00:00:00Z", "2099-01-01T00:00:00Z", "?")]
    events = [*(as_v2(commit(1, record)) for record in written), as_v2(commit(1, written[0], did="did:plc:bo"))]
    assert [post.time for post in read(lines(sync, *events))] == [86_400, NOON, None, NOON]


def test_a_table_may_tell_of_authors_links_and_audiences():
    table = (
        "id,user,text,author.created_at,Followers,friends_count,author_bot,urls,visibility\n"
        f"1,7,Hi,{CREATED},\"1,200\",2,True,\"['https://a.test/b,c', 'https://d.test']\",public\n"
        "2,7,Hi,long ago,many,,,,unlisted\n"
        "3,7,Secret,,,,,,direct\n"
    )
    first, second = read(table)
    assert (first.author, first.links) == (
        Author(NOON, 1200, 2, None, True),
        ["https://a.test/b,c", "https://d.test"],
    )
    assert (first.unlisted, second.unlisted, second.author) == (False, True, None)


@pytest.mark.parametrize(("column", "mark", "count"), [("screen_name", "", 1), ("user", "@", 1), ("user_id", "", 4)])
def test_the_spellings_of_a_handle_are_one_account_and_those_of_an_id_are_not(column, mark, count):
    rows = "".join(f"{mark}{name},Hi\n" for name in ("Zoë", "zoë", "ZOE\u0308", "ｚoë"))
    users = [post.user for post in read(f"{column},text\n{rows}")]
    assert (users[0], len(set(users))) == (f"{mark}Zoë", count)


def test_a_handle_keeps_the_spelling_of_an_earlier_run(thresher):
    for number, name in enumerate(["Ann", "@ANN"]):
        Path("posts.csv").write_text(f"id,username,text\n{number},{name},Hi\n")
        thresher("ingest", "posts.csv")
    assert outcomes(thresher) == {"Ann": ("final", 2)}


def test_a_link_on_mastodon_that_reads_like_a_hashtag_is_a_link():
    anchors = [
        '<a href="https://coin.test/win">#giveaway</a>',
        '<a href="https://coin.test/@win">@support</a>',
        '<a href="https://m.test/tags/rain">#rain</a>',
        '<a href="https://elsewhere.test/bo" class="u-url mention">@bo</a>',
    ]
    (post,) = read(lines(status(1, f"<p>{' '.join(anchors)}</p>")))
    assert post.links == ["https://coin.test/win", "https://coin.test/@win"]
