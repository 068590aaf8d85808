from pathlib import Path

import msgspec

from tests.ingest.samples import lines, post
from thresher.ingest.run import ingest_files
from thresher.log import open_log, read_all
from thresher.records.posts import DECODER, Posts
from thresher.records.topics import POSTS


def test_a_file_ingested_again_from_another_machine_adds_only_its_new_posts(kafka, tmp_path):
    Path("first").write_text(lines(*(post(n, f"user{n % 9}") for n in range(50))))
    Path("longer").write_text(lines(*(post(n, f"user{n % 9}") for n in range(60))))
    assert ingest_files(kafka, ["first", "first"]).repeats == 50
    assert ingest_files(msgspec.structs.replace(kafka, data=tmp_path / "elsewhere"), ["longer"]).repeats == 50
    with open_log(kafka) as log:
        packs = [DECODER.decode(record.value) for record in read_all(log, POSTS)]
    assert sorted(int(p.id) for pack in packs if isinstance(pack, Posts) for p in pack.posts) == list(range(60))
