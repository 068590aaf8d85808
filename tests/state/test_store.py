import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.state.store import DamagedState, Store

keys = st.sampled_from([b"a:1", b"a:2", b"a:3", b"b:1", b"c"])
steps = st.tuples(keys, st.none() | st.binary(max_size=4)) | st.sampled_from(["checkpoint", "evict", "crash"])


@given(steps=st.lists(steps, max_size=20))
def test_it_is_a_dictionary_that_a_crash_takes_back_to_its_checkpoint(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("store")
    store, live, saved = Store(path), {}, {}
    for number, step in enumerate(steps):
        if step == "checkpoint":
            store.checkpoint(number)
            saved = dict(live)
        elif step == "evict":
            store.evict()
        elif step == "crash":
            store.close()
            store, live = Store(path), dict(saved)
        else:
            store.put(*step)
            live[step[0]] = step[1]
        assert store.get_many(list(live)) == list(live.values())
        assert list(store.keys(b"a:", after=b"a:1")) == [k for k in (b"a:2", b"a:3") if live.get(k) is not None]
    store.close()


def test_memory_is_counted_and_given_back(tmp_path):
    store = Store(tmp_path / "store")
    for _ in range(3):
        store.put(b"key", bytes(100_000))
    assert 100_000 < store.held < 101_000
    store.checkpoint(7)
    store.evict()
    assert (store.held, store.offset, store.get(b"key")) == (0, 7, bytes(100_000))


@pytest.mark.parametrize("files", ["*.sst", "MANIFEST-*"])
def test_damage_is_noticed(tmp_path, files):
    store = Store(tmp_path / "store")
    store.put(b"key", b"value")
    store.checkpoint(1)
    store.close()
    for file in store.path.glob(files):
        file.write_bytes(b"x" * file.stat().st_size)
    with pytest.raises(DamagedState):
        Store(store.path).get(b"key")


def test_a_purge_takes_a_deleted_value_off_the_disk(tmp_path):
    store = Store(tmp_path / "store")
    store.put(b"key", b"secret")
    store.checkpoint(1)
    store.put(b"key", None)
    store.checkpoint(2)
    store.purge()
    assert not any(b"secret" in file.read_bytes() for file in store.path.iterdir())


def test_keys_that_were_left_half_read_do_not_keep_a_closed_store_locked(tmp_path):
    store, keys = Store(tmp_path / "store"), [b"a:%04d" % n for n in range(2500)]
    for key in keys:
        store.put(key, b"")
    store.checkpoint(1)
    half_read = store.keys(b"a:")
    next(half_read)
    store.close()
    assert list(Store(store.path).keys(b"a:")) == keys
