"""Crawls, ingests and trainings that are killed at random moments, or fill the disk, must end as undisturbed ones do.

python -m benchmarks.faults [KILLS [SCENARIO...]]

There are 200 kills unless told. The full disk is a small tmpfs, so that part needs root.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.common import THRESHER, report, rows, run, scratch
from thresher.demo import posts, sites
from thresher.demo.server import proxy_for


class Scenario(NamedTuple):
    name: str
    command: list[object]
    outcome: Callable[[Path], object]


def stored(data: Path) -> object:
    """The verdicts, the counts and the exported URLs. Evidence from campaigns may take other versions on its way."""
    verdicts = {row["id"]: row | {"time": None} for row in rows("verdicts", "--data", data)}
    verdicts |= {id: row | {"version": None} for id, row in verdicts.items() if row["kind"] != "host"}
    counts = rows("status", "--data", data)[0]["counts"]
    exported = run(*THRESHER, "export", "--include-spam", "--data", data).stdout.splitlines()
    totals = [counts.get(part, {}).get(name) for part, name in (("hosts", "pages"), ("users", "posts"))]
    return verdicts, totals, sorted(json.loads(line)["url"] for line in exported)


def scenarios(folder: Path) -> list[Scenario]:
    pages = [{"url": url, "html": html} for url, html in sites.web().items()]
    copies = [page | {"url": page["url"].replace("//", f"//{n}.")} for n in range(3) for page in pages]
    made = [msgspec.structs.replace(post, user=f"{n}{post.user}") for n in range(15) for post in posts.posts(1.7e9)]
    mixed, labels = folder / "mixed.jsonl", folder / "labels.csv"
    mixed.write_bytes(msgspec.json.Encoder().encode_lines([*copies, *made]))
    hosts = [
        (f"{n}.{host}", host in sites.SPAM_HOSTS) for n in range(3) for host in sites.HONEST_HOSTS + sites.SPAM_HOSTS
    ]
    labels.write_text("id,label\n" + "".join(f"{host},{'spam' if spam else 'normal'}\n" for host, spam in hosts))
    train = ["train", "hosts", mixed, "--labels", labels, "--out", "{data}/model.npz"]
    return [
        Scenario("crawl", ["crawl", f"http://{sites.HONEST_HOSTS[0]}/", "--delay", 0.02], stored),
        Scenario("ingest", ["ingest", mixed], stored),
        Scenario("training", train, lambda data: (data / "model.npz").read_bytes()),
    ]


def command_of(scenario: Scenario, data: Path) -> list[str]:
    data.mkdir(exist_ok=True)
    return [str(word).format(data=data) for word in (*THRESHER, *scenario.command, "--data", data)]


def kill_at_random(scenario: Scenario, expected: object, seconds: float, kills: int, chance: random.Random) -> None:
    """Each data directory is killed up to four times, and then left to finish."""
    killed = rounds = wrong = 0
    while killed < kills:
        with scratch() as data:
            for _ in range(4):
                with subprocess.Popen(
                    command_of(scenario, data), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                ) as one:
                    time.sleep(chance.uniform(0.05, 0.9) * seconds)
                    if one.poll() is not None:
                        break
                    one.kill()
                    killed += 1
            run(*command_of(scenario, data))
            rounds, wrong = rounds + 1, wrong + (scenario.outcome(data) != expected)
    report(
        f"{scenario.name}: kills, data directories, and those that differ", f"{killed}, {rounds}, {wrong}", "target 0"
    )


def fill_the_disk(scenario: Scenario, expected: object, floor: int) -> None:
    """The disk fills under a running command, and has room again some seconds later."""
    with scratch() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", disk], check=True)
        try:
            env = {"THRESHER_MIN_FREE_MB": str(floor)}
            command = command_of(scenario, disk / "data")
            with subprocess.Popen(
                command, env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as one:
                time.sleep(1.5)
                with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
                    while shutil.disk_usage(disk).free > floor << 19:
                        filler.write(bytes(1 << 20))
                time.sleep(6)
                (disk / "filler").unlink()
                said = one.communicate()[1]
            run(*command, env=env)
            how = (
                "a traceback"
                if "Traceback" in said
                else "stopped"
                if one.returncode
                else "paused"
                if "Paused" in said
                else "ran"
            )
            print(said if how == "a traceback" else "", end="", file=sys.stderr)
            same = scenario.outcome(disk / "data") == expected
            report(
                f"{scenario.name}: a full disk with a floor of {floor} MB", f"{how}; {'same' if same else 'DIFFERS'}"
            )
        finally:
            subprocess.run(["umount", disk], check=True)


def main(kills: str = "200", *only: str) -> None:
    chance = random.Random(0)
    with scratch() as folder, proxy_for(sites.web()) as proxy:
        os.environ |= {"http_proxy": proxy, "no_proxy": "", "THRESHER_CHECKPOINT_SECONDS": "0.5"}
        for scenario, share in zip(scenarios(folder), (0.45, 0.45, 0.1), strict=True):
            if only and scenario.name not in only:
                continue
            run(*command_of(scenario, folder / f"{scenario.name}-first"))  # compiling kernels would inflate the time
            seconds = run(*command_of(scenario, data := folder / scenario.name)).wall
            expected = scenario.outcome(data)
            kill_at_random(scenario, expected, seconds, round(int(kills) * share), chance)
            for floor in (64, 0) if os.geteuid() == 0 and scenario.outcome is stored else ():
                fill_the_disk(scenario, expected, floor)


if __name__ == "__main__":
    main(*sys.argv[1:])
