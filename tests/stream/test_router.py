from tests.posting import interleaved, person
from thresher.records.posts import DECODER, without_text
from thresher.records.public import Delete, Follow, Post
from thresher.records.topics import partition_of
from thresher.stream.router import route


def test_each_users_posts_reach_one_partition_in_order():
    posts = interleaved(*(person(f"user{n}", 150) for n in range(7)))
    found = {partition: [] for partition in range(3)}
    for message in route(posts, 3):
        found[message.partition(3)] += DECODER.decode(message.value).posts
    assert found == {part: [post for post in posts if partition_of(post.user.encode(), 3) == part] for part in found}


def test_a_follow_reaches_both_its_users():
    sent = {DECODER.decode(message.value).inbound: message.partition(12) for message in route([Follow("al", "bo")], 12)}
    assert sent == {False: partition_of(b"al", 12), True: partition_of(b"bo", 12)}


def test_text_is_removed_by_post_by_user_or_from_all_that_is_live():
    posts = [Post("1", "al", "one", 5.0, handle="Al"), Post("2", "al", "two"), Post("1", "bo", "three")]
    (filed,), (live,), (other,) = route(posts, 1), route(posts, 1, live=True), route([Delete("al", "1")], 1)

    def left(message, *goes, live=False):
        return DECODER.decode(without_text(message.value, *goes, live=live)).posts

    assert left(filed, lambda post: post == posts[0]) == [Post("1", "al", time=5.0), *posts[1:]]
    assert [post.text for post in left(filed, lambda post: post.user == "al")] == ["", "", "three"]
    assert [post.text for post in left(live, live=True)] == ["", "", ""]
    assert left(filed, live=True) == posts
    assert [without_text(value, bool) for value in (other.value, b"junk")] == [other.value, b"junk"]
