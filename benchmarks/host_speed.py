"""CPU time of each step from a page to a verdict, against the `pages` yardstick: `python -m benchmarks.host_speed`."""

import json
import time
from collections.abc import Callable
from typing import Any

from benchmarks.common import DATA, report, scratch, unpack, yardstick
from thresher.classifiers.hosts import HostModel
from thresher.records.pages import ParsedPage
from thresher.state.hosts import HostAggregate
from thresher.text.page import parse_html
from thresher.text.terms import tokenise


def count(page: ParsedPage) -> bytes:
    aggregate = HostAggregate()
    aggregate.add(page, tokenise([page.title, page.text]))
    return aggregate.to_bytes()


def main() -> None:
    with scratch() as folder:
        plain = unpack(DATA / "web" / "modern-pages.jsonl.xz", folder / "pages.jsonl")
        peer = 1000 / yardstick("pages", plain)
        records = [json.loads(line) for line in plain.read_bytes().splitlines()]

    def timed(name: str, step: Callable[[list[Any]], list[Any]], items: list[Any]) -> list[Any]:
        step(items[:1])
        start = time.process_time()
        results = [result for at in range(0, len(items), 100) for result in step(items[at : at + 100])]
        cost = 1000 * (time.process_time() - start) / len(items)
        report(f"{name}: ms", cost, f"{cost / peer:.2f} of the yardstick")
        return results

    def verdicts(aggregates: list[bytes]) -> list[Any]:
        return model.explain(aggregates, ["spam" if ratio > 2 else "normal" for ratio in model.log_ratios(aggregates)])

    report("the yardstick, for a page of modern-pages: ms", peer)
    pages = timed("parse a page", lambda some: [parse_html(r["url"], r["html"]) for r in some], records)
    aggregates = timed("count a page", lambda some: list(map(count, some)), pages)
    (model,) = timed("load the model", lambda some: list(map(HostModel.load, some)), ["default"])
    timed("score a host", model.log_ratios, aggregates)
    timed("score and explain a host", verdicts, aggregates)


if __name__ == "__main__":
    main()
