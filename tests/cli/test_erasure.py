import random
from pathlib import Path

import msgspec

from tests.ingest.samples import lines
from tests.posting import person
from tests.searching import in_the_files, left_in
from tests.waiting import wait_for
from tests.waves import Flow, craze
from thresher.records.topics import POSTS
from thresher.stream.policy import adopt
from thresher.stream.router import route

FULL_DISK = {"THRESHER_MIN_FREE_MB": str(10**12)}
ANN = "ann-Qv7xKw2Z"


def write(name, records):
    Path(name).write_bytes(msgspec.json.Encoder().encode_lines(records))
    return name


def noisy_pages(count):
    chance = random.Random(0)
    return [{"url": f"http://a.test/{n}", "text": chance.randbytes(20_000).hex(" ", 4)} for n in range(count)]


def size_of(settings):
    return sum(path.stat().st_size for path in settings.data.rglob("*") if path.is_file())


def test_forget_works_at_the_floor_of_free_disk_and_the_user_can_come_back(thresher, settings):
    thresher("ingest", write("posts.jsonl", person(ANN, 6) + person("bob", 6)))
    thresher("forget", ANN, env=FULL_DISK)
    assert left_in(in_the_files(settings.data), ANN, "bob") == ["bob"]
    thresher("ingest", "posts.jsonl")
    assert {row["id"]: row["evidence"] for row in thresher.json("verdicts")} == {ANN: 6, "bob": 6}


def test_compact_takes_a_forgotten_host_out_of_the_link_scores(thresher, settings):
    host = "gone-hy4trb9m.test"
    pages = [{"url": f"http://{name}/", "text": "A link", "links": ["http://b.test/"]} for name in (host, "a.test")]
    thresher("ingest", "-", input=lines(*pages))
    assert thresher.json("explain", host)[0]["link_scores"]
    thresher("forget", host)
    thresher("compact")
    assert left_in(in_the_files(settings.data), host) == []


def test_forget_works_beside_a_running_worker(thresher, settings):
    thresher(
        "ingest", write("posts.jsonl", [msgspec.structs.replace(post, text="Zq8xWv0Kj7") for post in person(ANN, 6)])
    )
    worker = thresher.start("process")
    wait_for(lambda: "Running" in worker.stderr.readline())
    thresher("forget", ANN)
    assert thresher.json("verdicts") == []
    worker.terminate()
    worker.wait()
    thresher("process", "--drain")
    assert left_in(in_the_files(settings.data), ANN, "Zq8xWv0Kj7") == []


def test_compact_applies_retention_and_gives_the_space_back_and_the_pages_can_come_again(thresher, settings, later):
    brief = {"THRESHER_PAGE_RETENTION_DAYS": "1"}
    thresher("ingest", write("pages.jsonl", noisy_pages(400)))
    before = size_of(settings)
    later(days=2)
    assert "now takes" in thresher("compact", env=brief | FULL_DISK).stdout
    assert size_of(settings) < before - 8_000_000
    assert thresher("export").stdout == ""
    thresher("ingest", "pages.jsonl", env=brief)
    assert len(thresher("export").stdout.splitlines()) == 400
    assert [row["evidence"] for row in thresher.json("verdicts")] == [400]


def test_compact_expires_live_text_though_no_sweep_is_due(thresher, view, settings, later):
    flow = Flow(view)
    flow.run(craze("c", 6, "The council voted to repair the Zq8xWv0Kj7 bridge over the river"), live=True, close=True)
    assert "Zq8xWv0Kj7" in flow.campaigns()[0].example
    later(days=0.02)
    thresher("compact", env={"THRESHER_POST_RETENTION_DAYS": "0.01"})
    for query in (["campaigns", "--json"], ["explain", "c1"]):
        assert "Zq8xWv0Kj7" not in thresher(*query).stdout
    assert len(flow.verdicts()) == 6


def test_drain_applies_retention_to_an_idle_directory(both_logs, thresher, log, settings, later):
    adopt(log, settings, "user")
    log.write(route(person(ANN, 6), log.partitions(POSTS), live=True))
    thresher("process", "--drain")
    later(days=1)
    thresher("process", "--drain")
    assert [row["stage"] for row in thresher.json("verdicts")] == ["final"]
    later(days=31)
    thresher("process", "--drain")
    assert thresher.json("verdicts") == []
