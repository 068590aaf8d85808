import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from thresher.records.sketches import PostSketches
from thresher.state import recent_posts
from thresher.state.recent_posts import LEAST_ACCOUNTS, ROW, RecentPosts
from thresher.state.store import Store

WINDOW = 16
FINGERPRINTS = [1, 1 + 8 * WINDOW, 2]  # the first two share a chain
POSTS = st.tuples(st.sampled_from("abcdefg"), st.sampled_from(FINGERPRINTS))


def pack_of(posts):
    rows = np.zeros(len(posts), ROW)
    rows["fingerprints"][:, 3] = [fingerprint for _, fingerprint in posts]
    blank = [""] * len(posts)
    return PostSketches(rows.tobytes(), [user for user, _ in posts], blank, blank, blank, blank)


@given(st.lists(st.tuples(st.lists(POSTS, min_size=4, max_size=10), st.booleans()), min_size=6, max_size=12))
def test_the_index_agrees_with_a_plain_count_over_the_window_and_after_a_restart(steps):
    with (
        patch.multiple(recent_posts, WINDOW=WINDOW, MOST_IN_PACK=10),
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder))) as store,
    ):
        recent = RecentPosts(store)
        seen = {}
        for posts, restarts in steps:
            recent = RecentPosts(store) if restarts else recent
            pack = pack_of(posts)
            is_shared = recent.add(pack, msgspec.msgpack.encode(pack))[:, 3]
            for (user, fingerprint), found in zip(posts, is_shared, strict=True):
                number = len(seen) + 1
                seen[number] = (user, fingerprint)
                alike = [n for n in seen if n >= number - WINDOW and seen[n][1] == fingerprint]
                assert found == (len({seen[n][0] for n in alike}) >= LEAST_ACCOUNTS)
                assert sorted(recent.sharing(fingerprint, number)) == alike
                assert [recent.sketch(n).user for n in alike] == [seen[n][0] for n in alike]
        assert len(list(store.keys(b"recent:"))) <= WINDOW // 4 + 2
