"""Made-up articles, and the export of a log that holds them."""

import random

from thresher.operations.export.pages import kept_pages
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES
from thresher.stream.jobs import HOSTS
from thresher.stream.router import page_message
from thresher.text.page import parse_html

WORDS = "the a we of and was in river mill flour oven loaf morning village baker wheel cold old slowly turned".split()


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
