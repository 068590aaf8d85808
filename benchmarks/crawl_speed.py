"""Pages per CPU second of a crawl, beside stock Scrapy and Colly: `python -m benchmarks.crawl_speed [ROUNDS]`.

Both peers fetch, parse and follow links, and store and judge nothing. Scrapy's start-up is not counted. Colly needs Go.
"""

import os
import sys
from statistics import median

from benchmarks.common import DATA, THRESHER, TOOLS, report, rows, run, scratch, serving, yardstick

NO_LIMIT = 0


def thresher_rate(env: dict[str, str], limit: int) -> float:
    with scratch() as data:
        crawl = ("crawl", "http://hub.test/", "--delay", 0, "--no-steer", "--max-pages", limit, "--data", data)
        cost = run(*THRESHER, *crawl, env=env)
        return rows("status", "--data", data)[0]["counts"]["hosts"]["pages"] / cost.cpu


def one_round(env: dict[str, str]) -> tuple[float, float, float, float]:
    port = env["http_proxy"].rpartition(":")[2]
    scrapy = yardstick("crawl", port)
    colly = float(run("go", "run", "-C", TOOLS / "colly", ".", port).stdout)
    return scrapy, colly, thresher_rate(env, NO_LIMIT), thresher_rate(env, 1500)


def main(rounds: int) -> None:
    with serving(TOOLS / "replay_web.py", "load", DATA / "web/modern-pages.jsonl.xz", "--log", os.devnull) as env:
        thresher_rate(env, 600)  # kernels are compiled once, on first use
        rates = [one_round(env) for _ in range(rounds)]
    scrapy, colly, whole, short = map(median, zip(*rates, strict=True))
    report("stock Scrapy, 1,500 pages", scrapy)
    report("Colly, 1,500 pages", colly)
    report("thresher, 6,001 pages, start-up and all processes counted", whole)
    report("  times stock Scrapy", whole / scrapy, "at least 4.5")
    report("  times Colly", whole / colly, "at least 1.5")
    report("thresher, 1,500 pages", short)
    report("  times stock Scrapy", short / scrapy)
    report("  times Colly", short / colly)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
