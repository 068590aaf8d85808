"""Made-up articles, and the export of a log that holds them."""

import random
import time
from itertools import product

from msgspec.structs import replace

from tests.made import publish, verdict
from thresher.operations.export.pages import kept_pages
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES
from thresher.stream.jobs import HOSTS
from thresher.stream.router import page_message
from thresher.text.page import parse_html

WORDS = "the a we of and was in river mill flour oven loaf morning village baker wheel cold old slowly turned".split()
LABELS = ("none", "normal", "unsure", "spam")
HISTORIES = {f"{before}-{after}.test": (before, after) for before, after in product(LABELS, LABELS)}
RELABELLED = {f"http://{host}/" for host, labels in HISTORIES.items() if "none" not in labels}


def prose(seed, paragraphs=4):
    chance = random.Random(seed)
    return "".join(f"<p>{' '.join(chance.choices(WORDS, k=40)).capitalize()}.</p>" for _ in range(paragraphs))


def article(path, *, body=None, title=None, canonical=None, host="a.example", **fields):
    title = title or f"About {path}"
    head = f"<title>{title}</title>" + (f'<link rel="canonical" href="{canonical}">' if canonical else "")
    html = f"{head}<nav><a href=/>Home</a></nav><article><h1>{title}</h1>{body or prose(path)}</article>"
    return parse_html(f"http://{host}{path}", html, **fields)


def records_after(view, *records, **options):
    """The pages that are kept once the records are written, and taken as processed."""
    view.log.write([page_message(record) if isinstance(record, ParsedPage) else record for record in records])
    view.log.write([], [(HOSTS.name, PAGES, view.log.ends(PAGES)[0])])
    return list(kept_pages(view, **options))


def relabelled_after_an_export(view, wanted, meanwhile):
    """Hosts go from each label to each other, and the changes must turn the earlier export into the present one.

    Gives the URLs that were reported needlessly.
    """
    view.log.write([page_message(article("/", host=host)) for host in HISTORIES])
    publish(view.log, *(verdict(host, before) for host, (before, _) in HISTORIES.items() if before != "none"))
    earlier = {page.url for page in exported(view, labels=wanted)}
    time.sleep(0.01)  # Kafka's times are whole milliseconds
    since = time.time()
    time.sleep(0.01)
    for host, (before, after) in HISTORIES.items():
        if after != "none":
            publish(view.log, replace(verdict(host, after), version=1 + (before != "none")))
    meanwhile()
    changes = {page.url: page.change for page in exported(view, labels=wanted, since=since)}
    present = {page.url for page in exported(view, labels=wanted)}
    assert present != earlier
    assert all(changes.get(url) == "gone" for url in earlier - present)
    assert all(changes.get(url) == "new" for url in present - earlier)
    assert all((change == "gone") != (url in present) for url, change in changes.items())
    return changes.keys() - (earlier ^ present)


def exported(view, **options):
    """Kafka's export does not wait for the processors. The embedded log's would run them."""
    return list(kept_pages(view, **options)) if view.log.is_shared else records_after(view, **options)
