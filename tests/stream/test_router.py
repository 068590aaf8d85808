from tests.posting import interleaved, person
from thresher.records.posts import DECODER
from thresher.records.public import Follow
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
