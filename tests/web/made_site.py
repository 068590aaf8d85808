"""Made-up data that fills every view."""

import json
import random

import msgspec

from tests.made import publish, verdict
from tests.web_server import words
from thresher.log import open_log
from thresher.records.campaigns import Campaign, Participant, Participation
from thresher.records.links import Edge
from thresher.records.topics import CAMPAIGNS, EDGES, PARTICIPANTS, Message
from thresher.records.verdicts import Section
from thresher.settings import Settings

HOSTILE = "<img src=x onerror=document.title=1></title><script>document.title=1</script>\u202e"
ODD_ID = f"../a?b#c&{HOSTILE}{'x' * 200}"
LONG_NAMES = [f"a-very-long-name-that-a-phone-has-no-room-for.{end}.example" for end in ("one", "two")]
END = 1_700_000_000  # 2023-11-14 22:13:20, the time of the last post
CAMPAIGN = "c0ffee"

# Each view's address, and some text that shows once it is filled.
VIEWS = {
    "live": "Latest verdicts",
    "verdicts?q=host": "The first 50 verdicts",
    "explain?kind=host&id=hub.example": "Neighbours",
    "review": "Sample text",
    "campaigns": "the largest first",
    f"campaign?id={CAMPAIGN}": "Growth in accounts",
    "trends": "Related terms",
    "accounts?q=%23eclipse": "40 accounts",
    "metrics": "thresher_verdicts",
}


def fill(data, thresher):
    _ingest_posts(data, thresher)
    with open_log(Settings(data=data)) as log:
        _publish_verdicts(log)
        _publish_campaign(log)


def _ingest_posts(data, thresher):
    """Chatter, two bursts in the last hour, and one post from half a year before."""
    chance = random.Random(3)
    posts = [(f"u{chance.randrange(400)}", words(n, 5), END - 40 * n) for n in range(3000)]
    posts += [(f"fan{n}", f"#eclipse tonight {HOSTILE} {words(-n, 3)}", END - 30 * n) for n in range(40)]
    posts += [(f"bot{n}", "#pills", END - 30 * n) for n in range(30)]
    posts += [(f"walker{n}", f"flood {words(n + 5000, 3)}", END - 3 * 86400 + 120 * n * n) for n in range(40)]
    posts += [(f"early{n}", words(n + 6000, 5), END - 180 * 86400 + n) for n in range(20)]
    posts.sort(key=lambda post: post[2])
    lines = (json.dumps({"id": str(n), "user": u, "text": text, "time": at}) for n, (u, text, at) in enumerate(posts))
    thresher("ingest", "-", "--data", data, input="\n".join(lines), env={"THRESHER_SPAM_PRIOR": "1e-9"})
    labels = "id,label\n" + "".join(f"bot{n},spam\n" for n in range(30))
    thresher("label", "--file", "-", "--data", data, input=labels)


def _publish_verdicts(log):
    hosts = [verdict(f"host{n:03}.example", score=0.2 - n / 1000) for n in range(160)]
    hosts += [verdict(f"{n}-spot.com", "spam") for n in range(70)]
    hosts += [verdict(name) for name in ("t.co", "xn--stadt-mnchen-jlb.example", *LONG_NAMES)]
    hosts.append(verdict("hub.example", sections=[Section(f"/{HOSTILE}/", "spam", 0.99, 12)]))
    users = [verdict(ODD_ID, "spam", kind="user", reasons=[HOSTILE], automated=0.93)]
    publish(log, *hosts, *users, terms={HOSTILE: 1.0, "bread": -0.5}, samples=[HOSTILE])
    log.write([Message(EDGES, b"", Edge(f"host{n:03}.example", "hub.example").key) for n in range(30)])


def _publish_campaign(log):
    times = ("2023-11-14T21:43:50Z", "2023-11-14T22:13:20Z")
    campaign = Campaign(CAMPAIGN, "spam", 0.97, 60, 60, *times, HOSTILE, ["win.example/now"], [HOSTILE], ["text"])
    messages = [Message(CAMPAIGNS, msgspec.json.encode(campaign), CAMPAIGN.encode())]
    for n in range(60):
        participant = Participant(None, [Participation(CAMPAIGN, 1, END - 30 * n, f"{HOSTILE} {n % 3}")])
        messages.append(Message(PARTICIPANTS, msgspec.msgpack.encode(participant), f"bot{n}".encode()))
    log.write(messages)
