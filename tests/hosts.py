"""Made hosts for the tests of the host model. They show behaviour, never accuracy."""

import random

from thresher.records.pages import ParsedPage
from thresher.state.hosts import HostAggregate
from thresher.text.terms import tokenise

COMMON = "the and with from about more page here time people"
WORDS = {
    "spam": "casino bonus jackpot betting poker slots roulette payout deposit wager",
    "normal": "garden compost seedling orchard harvest meadow pruning beehive soil greenhouse",
}


def site(host, words, pages=6):
    chance, pool = random.Random(host), f"{words} {COMMON}".split()
    return [
        ParsedPage(f"http://{host}/{n}", " ".join(chance.choices(pool, k=chance.randint(80, 160))), chance.choice(pool))
        for n in range(pages)
    ]


def labelled_sites(spam, normal, words=WORDS):
    """Pages, and each host's label."""
    labels = {f"{label}{n}.test": label for label, count in (("spam", spam), ("normal", normal)) for n in range(count)}
    return [page for host, label in labels.items() for page in site(host, words[label])], labels


def counted(pages, aggregate=None):
    aggregate = aggregate or HostAggregate()
    for page in pages:
        aggregate.add(page, tokenise([page.title, page.text]))
    return aggregate
