import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from msgspec.structs import replace

from tests.waiting import wait_for
from thresher.errors import ThresherError
from thresher.log import Erasure, embedded, open_log, read_all
from thresher.records.topics import PAGES, Message
from thresher.system import disk

WRITER = """
import sys
from thresher.records.topics import PAGES, Message
from thresher.settings import Settings
from thresher.log import open_log
with open_log(Settings()) as log:
    for n in range(50):
        log.write([Message(PAGES, b"%d" % n, sys.argv[1].encode())] * 2)
"""


def test_processes_may_create_and_write_one_log_at_once(settings):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with open_log(settings) as log:
        records = list(read_all(log, PAGES))
    assert [record.offset for record in records] == list(range(300))
    assert [int(record.value) for record in records if record.key == b"b"] == sorted([*range(50)] * 2)


def test_a_group_has_one_owner_at_a_time(log):
    log.write([Message(PAGES, b"1")])
    with closing(log.join("group", PAGES)) as second:
        with closing(log.join("group", PAGES)) as first:
            assert (len(first.poll()), len(second.poll()), second.owned()) == (1, 0, set())
        assert (len(second.poll()), second.owned()) == (1, {0})


def test_at_the_floor_of_free_disk_a_write_waits_and_says_so(log, settings, caplog, monkeypatch):
    log.settings = replace(settings, min_free_mb=10**12)
    writer = threading.Thread(target=log.write, args=([Message(PAGES, b"1")],))
    writer.start()
    wait_for(lambda: "Paused until" in caplog.text)
    assert log.ends(PAGES) == {0: 0}
    monkeypatch.setattr(disk, "has_room", lambda settings: True)
    writer.join()
    assert log.ends(PAGES) == {0: 1}


def test_a_log_of_a_later_format_is_refused(log, settings):
    apsw.Connection(str(settings.data / "log.db")).pragma("user_version", 99)
    with pytest.raises(ThresherError, match="format 99"):
        open_log(settings)


def test_threads_that_come_and_go_leave_no_files_open(settings):
    def open_after(threads):
        for _ in range(threads):
            thread = threading.Thread(target=log.ends, args=(PAGES,))
            thread.start()
            thread.join()
        return len(list(Path("/dev/fd").iterdir()))

    with open_log(settings) as log:
        assert open_after(2) >= open_after(20)


def test_an_index_of_other_hashes_is_built_again(log, monkeypatch):
    log.write([Message(PAGES, b"secret", route="a")])
    with monkeypatch.context() as former:
        former.setattr(embedded, "_INDEXED", "indexed-1")
        list(log.erase(PAGES, 0, 1, Erasure(edit=lambda record: record, subjects_in=lambda _: [1])))
    assert [record.value for record in read_all(log, PAGES)] == [b"secret"]
    list(log.erase(PAGES, 0, 1, Erasure(edit=lambda _: None, subjects_in=lambda _: [2], subjects=[2])))
    assert list(read_all(log, PAGES)) == []
