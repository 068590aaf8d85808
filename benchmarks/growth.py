"""Ten times the input should cost no more than about ten times the time, for every command. The input is generated."""

import contextlib
import random
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchmarks.common import THRESHER, report, run, scratch
from thresher.demo import posts, sites
from thresher.records.public import Post

COMMANDS = (
    "ingest pages.jsonl",
    "ingest posts.jsonl",
    "verdicts --json",
    "status",
    "explain 0-lucky-slots.test",
    "export",
    "trends",
    "trends aurora",
    "review --json",
    "links",
    "train hosts pages.jsonl --labels hosts.csv --out hosts.npz",
    "evaluate hosts pages.jsonl --labels hosts.csv --model hosts.npz",
    "train users posts.jsonl --labels users.csv --out users.npz",
    "model diff hosts.npz",
    "model use hosts.npz",
    "label --file hosts.csv",
    "forget 0-lucky-slots.test",
    "stories 5 --before before.csv --after after.csv",
    "cascades cascades.csv",
    "recommend ratings.csv --user 1",
)


def write_inputs(folder: Path, times: int) -> None:
    chance, copies = random.Random(0), range(times)

    def table(name: str, header: str, rows: Iterable[tuple[object, ...]]) -> None:
        (folder / name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))

    def some(count: int) -> int:
        return chance.randrange(count * times)

    web = sites.web().items()
    pages = [
        {"url": url.replace("//", f"//{n}-"), "html": html.replace("//", f"//{n}-")}
        for n in copies
        for url, html in web
    ]
    day = [post for post in posts.posts(1.7e9) if isinstance(post, Post)]
    made = [replace(post, user=f"{n}-{post.user}") for post in day for n in copies]
    (folder / "pages.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(pages))
    (folder / "posts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(made))
    hosts = dict.fromkeys(sites.HONEST_HOSTS, "normal") | dict.fromkeys(sites.SPAM_HOSTS, "spam")
    table("hosts.csv", "id,label", ((f"{n}-{host}", label) for n in copies for host, label in hosts.items()))
    table("users.csv", "id,label", ((u, "spam" if "deals" in u else "normal") for u in sorted({p.user for p in made})))
    for name in ("before.csv", "after.csv"):
        table(name, "source,target", ((some(2000), some(2000)) for _ in range(20_000 * times)))
    trees = (
        (c, f"{c}-{n}", f"{c}-0" * bool(n), n * n) for c in range(100 * times) for n in range(chance.randint(3, 60))
    )
    table("cascades.csv", "cascade,user,parent,minutes", trees)
    table(
        "ratings.csv", "user,item,rating", ((some(500), some(200), chance.randint(1, 5)) for _ in range(10_000 * times))
    )


def costs(times: int) -> list[float]:
    with scratch() as folder, contextlib.chdir(folder):
        write_inputs(folder, times)
        return [run(*THRESHER, *command.split()).cpu for command in COMMANDS]


def main() -> None:
    costs(1)  # so that the kernels are cached
    for command, small, large in zip(COMMANDS, costs(2), costs(20), strict=True):
        report(command, f"{small:.1f} s, {large:.1f} s: {large / small:.1f}×", "target ≤ 10")


if __name__ == "__main__":
    main()
