"""What a page, a URL and a host cost on Kafka: a crawler and a worker on real pages. docs/sizing.md scales it up."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

import psutil

from benchmarks.common import DATA, THRESHER, TOOLS, report, rows, run, scratch, serving
from thresher.log import Log, open_log, read_all
from thresher.records.topics import CHANGELOGS, EVIDENCE, PAGES, URLS, VERDICTS, Topic
from thresher.settings import Settings
from tools.kafka.broker import Broker


def size(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def compacted(log: Log, topic: Topic) -> dict[bytes, int]:
    """The bytes of each key's last record, before compression."""
    return {record.key: len(record.key) + len(record.value or b"") for record in read_all(log, topic)}


def cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def main() -> None:
    web = (TOOLS / "replay_web.py", "load", DATA / "web/modern-pages.jsonl.xz", "--log", os.devnull)
    with scratch() as folder, Broker(folder / "broker") as broker, serving(*web) as env:
        where = ("--kafka", broker.address, "--data", folder / "data")
        run(*THRESHER, "topics", "--apply", *where)
        before = cpu(java := psutil.Process(broker.process.pid))
        with psutil.Popen([*THRESHER, "process", *map(str, where)], stderr=subprocess.DEVNULL) as worker:
            crawl = run(
                *THRESHER, "crawl", "http://hub.test/", "--delay", 0, "--no-steer", "--max-pages", 0, *where, env=env
            )
            spent = {"crawler": crawl.cpu, "worker": cpu(worker), "broker": cpu(java) - before}
            memory = {"crawler": crawl.peak_mb, "worker": worker.memory_info().rss / 2**20}
            worker.terminate()
        run(*THRESHER, "process", "--drain", *where)
        [status] = rows("status", *where)
        pages = status["counts"]["hosts"]["pages"]
        hosts = sum(status["verdicts"]["host"].values())
        with open_log(Settings(kafka=broker.address)) as log:
            urls = len({key.partition(b" ")[2] for key in compacted(log, URLS)})
            state, verdicts, evidence = (compacted(log, topic) for topic in (CHANGELOGS[PAGES], VERDICTS, EVIDENCE))
        on_broker = {
            topic: size(broker.folder.glob(f"data/thresher.{topic.name}-[0-9]*/*.log")) for topic in (PAGES, URLS)
        }
    report("pages, URLs and hosts", f"{pages:,.0f}, {urls:,}, {hosts:,}")
    for part, seconds in spent.items():
        report(f"{part}: CPU milliseconds for a page", seconds / pages * 1000)
    for part, megabytes in memory.items():
        report(f"{part}: memory, MB", megabytes)
    report("broker: bytes for a page", on_broker[PAGES] / pages)
    report("broker: bytes for a URL", on_broker[URLS] / urls)
    report("crawler: bytes for a URL", status["disk"]["frontier"] / urls)
    own = sum(length for key, length in state.items() if key.startswith((b"a:", b"s:")))
    report("broker and worker: bytes of state for a host", own / hosts)
    report(
        "broker and view: bytes of verdict and evidence for a host",
        sum([*verdicts.values(), *evidence.values()]) / hosts,
    )


if __name__ == "__main__":
    main()
