from hypothesis import given
from hypothesis import strategies as st

from thresher.records.control import Forget
from thresher.records.public import Delete, Follow, Post
from thresher.stream.runs import in_runs

USERS = ["al", "bo", "cy", "di"]
users = st.sampled_from(USERS)
ids = st.sampled_from("123")
records = st.one_of(
    st.builds(Post, ids, users),
    st.builds(Follow, users, users),
    st.builds(Delete, users, ids),
    st.builds(Forget, users),
)


def of_user(user, batch):
    def named(record):
        return {record.id} if isinstance(record, Forget) else {record.user, getattr(record, "follows", None)}

    return [id(record) for record in batch if user in named(record)]


@given(st.lists(records, max_size=30))
def test_each_users_records_keep_their_order(batch):
    ordered = in_runs(batch)
    assert len(ordered) == len(batch)
    for user in USERS:
        assert of_user(user, ordered) == of_user(user, batch)


def test_the_records_of_strangers_make_one_run_of_each_type():
    posts = [Post("1", f"poster{number}") for number in range(5)]
    follows = [Follow(f"fan{number}", f"star{number}") for number in range(5)]
    assert in_runs([record for pair in zip(follows, posts, strict=True) for record in pair]) == posts + follows


def test_a_deletion_that_names_no_user_comes_after_every_post():
    deletion = Delete("", "1")
    assert in_runs([Post("1", "al"), deletion, Follow("al", "bo"), Post("2", "al")])[-1] is deletion
