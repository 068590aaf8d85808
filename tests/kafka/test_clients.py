"""What users of other Kafka clients, and of both logs, can rely on."""

import json
import shutil
import subprocess

import pytest

from tests.brokers import unavailable
from tests.kafka import traffic
from tests.waiting import wait_for


@pytest.fixture
def kcat(settings):
    if not shutil.which("kcat"):
        unavailable("kcat is not installed")

    def kcat(mode, topic, *options, input=None):
        command = ["kcat", mode, "-b", settings.kafka, "-t", f"{settings.kafka_prefix}.{topic}", *options]
        return subprocess.run(command, input=input, capture_output=True, text=True, check=True).stdout

    return kcat


def test_kcat_writes_posts_and_raw_pages_with_no_key_and_reads_the_verdicts(log, kcat, thresher):
    def finals():
        lines = kcat("-C", "verdicts", "-e", "-X", "isolation.level=read_committed", "-f", "%k %s\n").splitlines()
        verdicts = {key: json.loads(value) for key, value in (line.split(" ", 1) for line in lines)}
        return {key: verdict["evidence"] for key, verdict in verdicts.items() if verdict["stage"] == "final"}

    records = "".join(json.dumps(traffic.record(n, users=1, hosts=1)) + "\n" for n in range(70))
    kcat("-P", "inbox", "-X", "sticky.partitioning.linger.ms=0", input=records)
    thresher.start("process", env={"THRESHER_IDLE_SECONDS": "2"}, stderr=None)
    wait_for(lambda: finals() == {"user:u0": 63, "host:site0.test": 7})
    assert {(row["id"], row["evidence"]) for row in thresher.json("verdicts")} == {("u0", 63), ("site0.test", 7)}


def test_the_same_file_gives_the_same_verdicts_on_both_logs(settings, thresher, tmp_path):
    file = tmp_path / "records.jsonl"
    embedded = {"THRESHER_KAFKA": ""}
    file.write_text("".join(json.dumps(traffic.record(n)) + "\n" for n in range(5000)))
    thresher("ingest", file, env=embedded)
    thresher("ingest", file)
    assert thresher.json("status")[0]["lag"]["users"] > 0
    thresher("process", "--drain")
    first, second = (
        {row["id"]: row | {"time": None} for row in thresher.json("verdicts", env=env)} for env in (embedded, {})
    )
    assert len(first) == 230
    assert {id: traffic.settled(row) for id, row in first.items()} == {
        id: traffic.settled(row) for id, row in second.items()
    }
