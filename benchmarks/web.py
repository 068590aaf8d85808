"""How fast the server answers with a million verdicts: `python -m benchmarks.web [VERDICTS]`.

The verdicts are generated, half of hosts and half of users. Beside them lie generated campaigns, one recorded site,
to be labelled, and the 10,000 real posts of one disaster, for trends.
"""

import itertools
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import msgspec

from benchmarks.common import DATA, THRESHER, report, run, scratch
from thresher.log import open_log
from thresher.records.campaigns import Campaign, Participant, Participation
from thresher.records.links import Edge
from thresher.records.topics import CAMPAIGNS, EDGES, EVIDENCE, PARTICIPANTS, VERDICTS, Message
from thresher.records.verdicts import SCHEMA, Evidence, Explanation, Scoring, Verdict, key_of
from thresher.settings import Settings

REPEATS = 15
HUB, SITE = "hub.example", "w001f54.test"
CAMPAIGN = "c0"
CALLS = (
    "api/status",
    "metrics",
    "api/recent",
    "api/verdicts",
    "api/verdicts?limit=1000",
    "api/verdicts?kind=user&label=normal",
    "api/verdicts?q=abc",
    "api/verdicts?q=matches-nothing",
    "api/verdicts?q=münchen",
    f"api/verdicts?q=https://{HUB}/page",
    "api/verdicts?stage=manual",
    f"api/explain?id={HUB}",
    f"api/labels?id={HUB}",
    "api/review",
    "api/campaigns",
    f"api/campaign?id={CAMPAIGN}",
    "api/trends?window=6h",
    "api/timeline?q=boston",
    "api/timeline?q=boston&fit=true",
    "api/accounts?q=boston",
    "api/openapi.json",
)


def generate(data: Path, count: int) -> None:
    """Most keys have been seen once or twice, as on the real web, and one host is linked to by every tenth."""
    run(
        *THRESHER,
        "ingest",
        "--data",
        data,
        DATA / f"web/sites/{SITE}.jsonl.xz",
        DATA / "posts/crisislex/boston.jsonl.xz",
    )
    chance = random.Random(7)
    reasons = ["its words are like those of spam hosts", "much of its text is repeated"]
    why = Explanation(reasons, {f"term{i}": i - 5.0 for i in range(10)}, samples=["Some words of a page. " * 8])
    with open_log(Settings(data=data)) as log:
        for first in range(0, count, 20_000):
            messages = []
            for number in range(first, min(first + 20_000, count)):
                name, seen = f"{chance.getrandbits(48):x}", chance.choice((1, 1, 2, 5, 20))
                score = round(chance.betavariate(0.4, 2), 6)
                label = "unsure" if seen < 3 else "spam" if score > 0.5 else "normal"
                kind, id = (
                    ("user", str(int(name, 16))) if number % 2 else ("host", f"www.{name}.com" if number else HUB)
                )
                verdict = Verdict(
                    SCHEMA, kind, id, label, score, "final", seen, reasons, "a", 1, "2026-01-01T00:00:00Z"
                )
                verdict.handle = name if kind == "user" else None
                evidence = Evidence(why, [Scoring(seen, score, "final", label)])
                messages.append(Message(VERDICTS, msgspec.json.encode(verdict), key_of(kind, id)))
                messages.append(Message(EVIDENCE, msgspec.msgpack.encode(evidence), key_of(kind, id)))
                if number % 20 == 2:
                    messages.append(Message(EDGES, b"", Edge(id, HUB).key))
            log.write(messages)
        log.write(list(campaign_messages()))


def campaign_messages() -> Iterator[Message]:
    """1,000 campaigns, the first of 10,000 accounts and the nth of 1/n as many."""
    for number in range(1000):
        id = f"c{number}"
        size = 10_000 // (number + 1)
        text = f"The text of campaign {id}, which many accounts post."
        campaign = Campaign(id, "spam", 0.9, size, size, None, None, text, [], ["its posts are like spam"])
        yield Message(CAMPAIGNS, msgspec.json.encode(campaign), id.encode())
        for account in range(size):
            participant = Participant(None, [Participation(id, 1, 1_700_000_000 + account, text)])
            yield Message(PARTICIPANTS, msgspec.msgpack.encode(participant), f"{id}-{account}".encode())


@contextmanager
def serving(data: Path) -> Iterator[str]:
    with subprocess.Popen(
        [*THRESHER, "serve", "--port=0", f"--data={data}"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield next(url for line in server.stderr for url in re.findall(r"http://\S+", line))
        finally:
            server.terminate()


def timed(name: str, action: Callable[[], object]) -> None:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    report(
        f"{name}, ms: median (first, worst)",
        f"{statistics.median(times):.0f} ({times[0]:.0f}, {max(times):.0f})",
        "≤ 200",
    )


def time_calls(url: str) -> None:
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        for call in CALLS:
            timed(call, lambda call=call: client.get(call).raise_for_status())
        labels = itertools.cycle({"id": SITE, "label": label} for label in ("spam", "clear"))
        timed(
            "api/labels, with no crawl running", lambda: client.post("api/labels", json=next(labels)).raise_for_status()
        )


def time_views(url: str) -> None:
    """From the click to the content, in Chromium."""
    from playwright.sync_api import sync_playwright

    views = {
        "live": "table",
        "verdicts": "table",
        f"explain?id={HUB}": ".hosts",
        "review": ".summary",
        "campaigns": "table",
        f"campaign?id={CAMPAIGN}": "table",
        "trends?q=boston": ".cloud",
        "accounts?q=boston": "table",
    }
    visit = """async ([view, sign]) => {
        const start = performance.now();
        document.querySelector("main").replaceChildren();
        location.hash = `#/${view}${view.includes("?") ? "&" : "?"}visit=${start}`;
        while (!document.querySelector(`main ${sign}`)) await new Promise(requestAnimationFrame);
    }"""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page()
        page.goto(url)
        for view in views.items():
            timed(f"view {view[0]}", lambda view=view: page.evaluate(visit, view))


def measure(data: Path) -> None:
    start = time.monotonic()
    with serving(data) as url:
        report("seconds to start, building the view if there is none", time.monotonic() - start)
        time_calls(url)
        if shutil.which("chromium"):
            time_views(url)


if __name__ == "__main__":
    with scratch() as folder:
        generate(folder, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        measure(folder)
