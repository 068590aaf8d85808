"""Pages per CPU second of a crawl, beside stock Scrapy and Colly: `python -m benchmarks.crawl_speed [ROUNDS]`.

Both peers fetch, parse and follow links, and store and judge nothing. Scrapy's start-up is not counted. Colly needs Go.
"""

import os
import sys
from statistics import median

from benchmarks.common import DATA, THRESHER, TOOLS, report, rows, run, scratch, serving, yardstick

NO_LIMIT = 0


def crawl(env: dict[str, str], limit: int) -> tuple[int, float]:
    """The pages, and the CPU seconds of all processes."""
    with scratch() as data:
        command = ("crawl", "http://hub.test/", "--delay", 0, "--no-steer", "--max-pages", limit, "--data", data)
        cost = run(*THRESHER, *command, env=env)
        return rows("status", "--data", data)[0]["counts"]["hosts"]["pages"], cost.cpu


def one_round(env: dict[str, str]) -> tuple[float, ...]:
    port = env["http_proxy"].rpartition(":")[2]
    scrapy = yardstick("crawl", port)
    colly = float(run("go", "run", "-C", TOOLS / "colly", ".", port).stdout)
    _, start_up = crawl(env, 1)
    pages, seconds = crawl(env, NO_LIMIT)
    few_pages, few_seconds = crawl(env, 1500)
    return scrapy, colly, pages / (seconds - start_up), pages / seconds, few_pages / few_seconds


def main(rounds: int) -> None:
    with serving(TOOLS / "replay_web.py", "load", DATA / "web/modern-pages.jsonl.xz", "--log", os.devnull) as env:
        crawl(env, 600)  # kernels are compiled once, on first use
        rates = [one_round(env) for _ in range(rounds)]
    scrapy, colly, running, whole, short = map(median, zip(*rates, strict=True))
    report("stock Scrapy, 1,500 pages", scrapy)
    report("Colly, 1,500 pages", colly)
    report("thresher, 6,001 pages, less the time of a crawl of one page", running)
    report("  times stock Scrapy", running / scrapy, "at least 4.5")
    report("  times Colly", running / colly, "at least 1.5")
    for size, rate in (("6,001", whole), ("1,500", short)):
        report(f"thresher, {size} pages, with its start-up", rate)
        report("  times stock Scrapy and Colly", f"{rate / scrapy:.2f}, {rate / colly:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
