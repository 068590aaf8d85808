"""Looking for text in every topic and every file, compressed or not."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import apsw

from thresher.files.zstd import zstd
from thresher.state.store import Store


def in_the_files(folder):
    """The bytes of every file, with the log's segments and the stores' tables unpacked too."""
    found = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    if (folder / "log.db").exists():
        with closing(apsw.Connection(str(folder / "log.db"))) as db:
            found += [zstd.decompress(packed) for (packed,) in db.execute("SELECT records FROM segments")]
    for path in folder.glob("state/*/*/"):
        with tempfile.TemporaryDirectory() as copy, closing(Store(Path(shutil.copytree(path, f"{copy}/s")))) as store:
            keys = list(store.keys(b""))
            found += [*keys, *store.get_many(keys)]
    return b"\n".join(found)


def left_in(data, *texts):
    return [text for text in texts if text.encode() in data]
