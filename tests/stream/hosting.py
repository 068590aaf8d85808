"""Pages through the real host processor, in this process."""

from contextlib import closing

import msgspec

from thresher.demo.sites import honest_site, spam_site
from thresher.log import read_all
from thresher.records.public import Page
from thresher.records.topics import PAGES, VERDICTS
from thresher.stream.jobs import HOSTS, lag
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, page_message
from thresher.stream.runtime.runner import Runner
from thresher.text.page import parse_page
from thresher.view.verdicts import decode_verdict


def pages(host, made, under=""):
    return [page_message(parse_page(Page(f"http://{host}{under}{path}", html))) for path, html in made]


def honest(host, count, *links):
    return pages(host, honest_site(0, count, links))


def spam(host, count, under=""):
    return pages(host, spam_site(0, count), under)


def closes(log, *hosts):
    return close_messages("host", hosts, log.partitions(PAGES))


def process(log, settings, messages=(), batch=None):
    """Every verdict so far, without its time."""
    adopt(log, settings, "host")
    log.write(messages)
    with closing(Runner(log, settings, HOSTS, batch)) as runner:
        while lag(log, HOSTS):
            runner.step(0.1)
    return [msgspec.structs.replace(decode_verdict(r.value), time="") for r in read_all(log, VERDICTS) if r.value]
