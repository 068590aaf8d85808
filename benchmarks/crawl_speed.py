"""Pages per CPU second: thresher, which fetches, stores and classifies, against stock Scrapy, which only fetches."""

import os
from statistics import median

from benchmarks.common import DATA, THRESHER, TOOLS, report, rows, run, scratch, serving, yardstick

ROUNDS = 3


def thresher_rate(env: dict[str, str], limit: int) -> float:
    with scratch() as data:
        crawl = ("crawl", "http://hub.test/", "--delay", 0, "--no-steer", "--max-pages", limit, "--data", data)
        cost = run(*THRESHER, *crawl, env=env)
        return rows("status", "--data", data)[0]["counts"]["hosts"]["pages"] / cost.cpu


def main() -> None:
    with serving(TOOLS / "replay_web.py", "load", DATA / "web/modern-pages.jsonl.xz", "--log", os.devnull) as env:
        port = env["http_proxy"].rpartition(":")[2]
        thresher_rate(env, 200)  # kernels are compiled once, on first use
        rounds = [(yardstick("crawl", port), thresher_rate(env, 0), thresher_rate(env, 1500)) for _ in range(ROUNDS)]
    stock, whole, short = map(median, zip(*rounds, strict=True))
    report("stock Scrapy, start-up not counted", stock)
    report("thresher, 6,001 pages, start-up and all processes counted", whole)
    report("  ratio", whole / stock, "target ≥ 4")
    report("thresher, 1,500 pages", short)
    report("  ratio", short / stock)


if __name__ == "__main__":
    main()
