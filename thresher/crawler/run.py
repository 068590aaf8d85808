"""`crawl`: seeds in, a summary out. It puts the log, the processors, the frontier and Scrapy together."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import apsw
from scrapy import signals
from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.logformatter import LogFormatter, LogFormatterResult

from thresher.crawler.crawl import INTERRUPTED, Crawl, Progress
from thresher.crawler.exchange import Exchange, Incoming, Outgoing
from thresher.crawler.fetching.download import Downloader, proxies
from thresher.crawler.frontier.index import Index
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.revisits import Revisits
from thresher.crawler.frontier.tables import open_tables
from thresher.crawler.linked_hosts import publish_linked_hosts
from thresher.crawler.scheduler import Scheduler
from thresher.crawler.scope import Scope
from thresher.crawler.seeds import publish_seeds
from thresher.crawler.spider import Spider
from thresher.crawler.summary import CrawlSummary, summarise
from thresher.crawler.trails import Trails
from thresher.errors import BadCall
from thresher.log import Log, open_log
from thresher.records.topics import URLS
from thresher.settings import Settings
from thresher.stream.jobs import HOSTS
from thresher.stream.policy import adopt, trait_names
from thresher.stream.runtime.child import WorkerProcess, worker_process
from thresher.system.stopping import on_stop
from thresher.text.robots import AGENT
from thresher.view import View

_GRACE_SECONDS = 2  # after an interrupt, for what was fetched to reach the log
_DNS_THREADS = 2  # for each request, since a look-up keeps its thread after its request has timed out

logger = logging.getLogger(__name__)


class Plan(NamedTuple):
    """What a run is to do, beyond its settings."""

    revisit: float | None = None
    warc: Path | None = None
    trails: Trails | None = None  # if only a quick verdict is wanted, on wherever the seeds lead
    on_progress: Callable[[Progress], None] = lambda progress: None


class _Interrupted(Exception):
    """Stops the worker process without waiting for it to drain its topics."""


class _QuietFormatter(LogFormatter):
    def spider_error(self, *args: Any, **kwargs: Any) -> LogFormatterResult:
        """Such an error ends the crawl and is raised, so Scrapy need not tell of it too."""
        return {**super().spider_error(*args, **kwargs), "level": logging.DEBUG}


def crawl(
    settings: Settings,
    seeds: Iterable[tuple[str, str]] = (),
    *,
    revisit: float | None = None,
    warc: Path | None = None,
    from_posts: bool = False,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> CrawlSummary:
    """Go on with the crawl in the data directory. A seed is a place, for messages, and a URL."""
    check_settings(settings)
    with open_log(settings) as log, open_tables(settings, log) as tables, closing(View(log, settings)) as view:
        _check_preferences(log, settings)
        frontier = Frontier(tables, settings, log.partitions(URLS))
        if from_posts:
            publish_linked_hosts(log, frontier)
        publish_seeds(log, seeds)
        run, counts = run_frontier(view, frontier, Plan(revisit, warc, on_progress=on_progress))
        return summarise(view, frontier, run, counts)


def check_settings(settings: Settings) -> None:
    """Refuse bad ones before anything is stored."""
    Scope(settings)
    _scrapy_settings(settings)


def run_frontier(view: View, frontier: Frontier, plan: Plan) -> tuple[Crawl, Counter[str]]:
    """Fetch and judge until the run stops. Returns it, with the spider's counts."""
    log = view.log
    adopt(log, frontier.settings, "host")
    revisits = Revisits(frontier, plan.revisit)
    index = Index(frontier, revisits)
    with suppress(_Interrupted), worker_process(log, frontier.settings, [HOSTS]) as processors:
        frontier.resume()
        index.drop_erased_verdicts(view)
        run, spider = asyncio.run(_run(log, frontier, revisits, index, processors, plan))
        if run.reason == INTERRUPTED:
            raise _Interrupted
        processors.drain()
        index.drop_erased_verdicts(view)
        frontier.tables.commit()
    return run, spider.counts


def _check_preferences(log: Log, settings: Settings) -> None:
    known = trait_names(log) if settings.prefer else []
    if unknown := [name for name in settings.prefer if name.lower() not in known]:
        raise BadCall(f"--prefer: the model knows no {unknown[0]!r}; it knows {', '.join(known)}")


async def _run(
    log: Log, frontier: Frontier, revisits: Revisits, index: Index, processors: WorkerProcess, plan: Plan
) -> tuple[Crawl, Spider]:
    settings = frontier.settings
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_DNS_THREADS * settings.concurrency))
    runner = AsyncCrawlerRunner(_scrapy_settings(settings))
    crawler = runner.create_crawler(Spider)
    scrapy_done = runner.crawl(crawler, frontier, revisits, archive=plan.warc is not None, trails=plan.trails)
    spider, scheduler = await _started(crawler, scrapy_done)
    run = Crawl(spider, scheduler, index, log, plan.on_progress)
    positions = frontier.positions()
    ended = asyncio.Future[None]()

    def end_with(error: BaseException | None) -> None:
        if ended.done():
            return
        if error:
            ended.set_exception(error)
        else:
            ended.set_result(None)

    def fail(failure: Any) -> None:
        end_with(failure.value)

    def on_loop_error(_: object, context: dict[str, Any]) -> None:
        """The scheduler runs in the loop's callbacks, so its storage errors arrive here."""
        if isinstance(error := context.get("exception"), apsw.Error):
            end_with(error)
        else:
            loop.default_exception_handler(context)

    def interrupt() -> None:
        run.stop(INTERRUPTED)
        loop.call_later(_GRACE_SECONDS, ended.cancel)

    def step(incoming: Incoming) -> Outgoing | None:
        processors.check()
        return asyncio.run_coroutine_threadsafe(run.step(incoming), loop).result()

    def exchange() -> None:
        failure: BaseException | None = None
        try:
            Exchange(log, settings, positions, _warc_files(plan.warc, settings)).run(step)
        except CancelledError:  # the run has ended without us
            return
        except Exception as error:
            failure = error
        with suppress(RuntimeError):  # likewise: the loop is closed
            loop.call_soon_threadsafe(end_with, failure)

    crawler.signals.connect(fail, signals.spider_error)
    loop.set_exception_handler(on_loop_error)
    # It is a daemon, since a log that is down would block it for ever.
    threading.Thread(target=exchange, name="exchange", daemon=True).start()
    with on_stop(lambda: loop.call_soon_threadsafe(interrupt)):
        try:
            with suppress(asyncio.CancelledError):
                await ended
        finally:
            spider.abandon()
            await crawler.stop_async()
            await scrapy_done
    return run, spider


async def _started(crawler: Crawler, done: "asyncio.Task[None]") -> tuple[Spider, Scheduler]:
    while not (crawler.crawling and crawler.spider and crawler.engine.running):
        if done.done():
            await done
        await asyncio.sleep(0)
    assert isinstance(crawler.spider, Spider)
    return crawler.spider, Scheduler.of(crawler)


def _warc_files(folder: Path | None, settings: Settings) -> Any:
    if folder is None:
        return None
    from thresher.crawler.fetching.warc import WarcFiles

    return WarcFiles(folder, user_agent(settings))


def user_agent(settings: Settings) -> str:
    if not (settings.contact.isascii() and settings.contact.isprintable()):
        raise BadCall("--contact goes into a header, so it must be one line of ASCII")
    comment = f"+{settings.contact}" if settings.contact else "web crawler"
    return f"{AGENT}/{version('thresher')} ({comment})"


def _scrapy_settings(settings: Settings) -> dict[str, Any]:
    """Politeness, retries, redirects and repeats are the frontier's, so Scrapy runs with no middleware."""
    return {
        "TWISTED_REACTOR_ENABLED": False,
        "SCHEDULER": Scheduler,
        "DOWNLOAD_HANDLERS": {"http": Downloader, "https": Downloader, **dict.fromkeys(["data", "file", "ftp", "s3"])},
        "DOWNLOADER_MIDDLEWARES_BASE": {},
        "SPIDER_MIDDLEWARES_BASE": {},
        "EXTENSIONS_BASE": {},
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "CONCURRENT_REQUESTS": settings.concurrency,
        "RESPONSE_MAX_ACTIVE_SIZE": 0,
        "PROXIES": proxies(settings),
        "DOWNLOAD_TIMEOUT": settings.fetch_seconds,
        "DEFAULT_REQUEST_HEADERS": {"User-Agent": user_agent(settings), "Accept": "text/html,*/*;q=0.8"},
        "STATS_CLASS": "scrapy.statscollectors.DummyStatsCollector",
        "WARN_ON_GENERATOR_RETURN_VALUE": False,
        "LOG_FORMATTER": _QuietFormatter,
        "LOG_VERSIONS": [],
    }
