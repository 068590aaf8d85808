"""Made-up posts and pages, and what the topics say of them."""

import json
import random
from collections import defaultdict

from thresher.log import read_all
from thresher.records.topics import VERDICTS

HONEST = "we walked to the old river and read of birds while rain fell on my small garden last spring".split()
PUSHY = "win free casino bonus cheap pills loans click now best deal crypto #promo http://x.test/a".split()


def record(number, users=200, hosts=30, first=0):
    """One in ten is a page. Some users and hosts are far busier than others."""
    chance = random.Random(number)
    who = first + int((users if number % 10 else hosts) * chance.random() ** 2)
    text = " ".join(chance.choices(HONEST if who % 3 else PUSHY, k=12 if number % 10 else 150))
    if number % 10:
        return {"id": str(number), "user": f"u{who}", "text": text, "time": 1_700_000_000 + number}
    return {"url": f"http://site{who}.test/{number}", "html": f"<title>Page {number}</title><p>{text}"}


def histories(log):
    """Every verdict that a `read_committed` consumer sees, by key and without its time."""
    found = defaultdict(list)
    for published in read_all(log, VERDICTS):
        found[published.key].append(json.loads(published.value) | {"time": None})
    return found


def settled(verdict):
    """What is promised of a last verdict. Campaigns reach users in no fixed order, so their versions may differ."""
    if verdict["kind"] == "host":
        return verdict
    return {name: verdict[name] for name in ("label", "score", "evidence")}
