import bz2
import gzip
import lzma
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.errors import ThresherError
from thresher.files import reading
from thresher.files.reading import CutShort, read_blocks, read_list, whole_lines
from thresher.files.zstd import zstd

PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


def as_pzstd(data):
    frame = zstd.compress(data)
    return struct.pack("<3I", 0x184D2A50, 4, len(frame)) + frame


@pytest.mark.parametrize("pack", [bytes, *PACKERS, as_pzstd])
def test_compression_is_known_by_content_whatever_the_name(tmp_path, pack):
    (path := tmp_path / "list.gz").write_bytes(pack(b"a\n") + pack(b"b"))
    assert b"".join(read_blocks(path)) == b"a\nb\n"


@pytest.mark.parametrize("pack", PACKERS)
def test_a_truncated_file_gives_its_whole_lines_and_then_says_so(tmp_path, pack):
    text = b"".join(b"%d\n" % (n * 7919) for n in range(200_000))
    (path := tmp_path / "cut").write_bytes(pack(text[:300_000]) + pack(text[300_000:310_000])[:-50])
    blocks = []
    with pytest.raises(CutShort, match="cut: the compressed data is cut short"):
        blocks.extend(read_blocks(path))
    assert len(kept := b"".join(blocks)) > 250_000
    assert text.startswith(kept)


@pytest.mark.parametrize("pack", PACKERS)
def test_a_damaged_second_stream_is_not_taken_for_the_end(tmp_path, pack):
    (path := tmp_path / "joined").write_bytes(pack(b"a\n") + b"?" + pack(b"b\n")[1:])
    blocks = []
    with pytest.raises(CutShort):
        blocks.extend(read_blocks(path))
    assert blocks == [b"a\n"]


@given(st.lists(st.text("a\r\n", max_size=5).map(str.encode)))
def test_lines_do_not_depend_on_where_chunks_end(chunks):
    assert b"".join(whole_lines(chunks)) == b"".join(line + b"\n" for line in b"".join(chunks).splitlines())


def test_an_endless_line_is_not_held_in_memory(monkeypatch):
    monkeypatch.setattr(reading, "MAX_LINE_BYTES", 100)
    long, short = b"".join(whole_lines([b"x" * 10] * 1000 + [b"\nshort"])).splitlines()
    assert 100 < len(long) <= 120
    assert short == b"short"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_type_it(tmp_path, encoding):
    text = '# seeds\r\n  bücher.test \r\n\r\n"b.test",,\rc.test/#top  # why\n'
    (path := tmp_path / "seeds").write_bytes(text.encode(encoding))
    entries = [(f"{path}:2", "bücher.test"), (f"{path}:4", "b.test"), (f"{path}:5", "c.test/#top")]
    assert list(read_list(path)) == entries


def test_a_list_in_another_encoding_is_refused_at_its_line(tmp_path):
    (path := tmp_path / "seeds").write_bytes("a.test\nbücher.test".encode("cp1252"))
    with pytest.raises(ThresherError, match="seeds:2: the text is not UTF-8"):
        list(read_list(path))
