"""thresher in your own Scrapy project: `ADDONS = {"thresher.crawler.addon.Addon": 0}`. See docs/addon.md."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from scrapy import Request, signals
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.pqueues import DownloaderAwarePriorityQueue
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.asyncio import create_looping_call, run_in_thread, sleep
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import load_object

from thresher.crawler.addon.gateways import FirstOnWayBack, FirstOnWayOut, url_behind
from thresher.crawler.addon.log_client import TICK_SECONDS, LogClient
from thresher.crawler.addon.opt_out_reader import OptOutReader
from thresher.crawler.addon.queue import SteeredQueue
from thresher.crawler.addon.steering import Steering, host_contacted, host_of_request, url_for_sections
from thresher.crawler.addon.verdicts import verdict_for
from thresher.crawler.fetching.responses import is_opted_out, page_of
from thresher.errors import BadRecord
from thresher.records.pages import GONE_OR_MOVED_STATUSES, ParsedPage
from thresher.settings import CRAWL_ONLY, Settings, nearest, variable_for
from thresher.text.non_content import why_not_content
from thresher.text.urls import canonical, origin_of

logger = logging.getLogger(__name__)

_SETTING_NAMES = (*Settings.__struct_fields__, "park")
_OUTERMOST = 100_000  # as the order of a middleware
_HOSTS_NAMED = 10  # in a line of the log


class Addon:
    def update_settings(self, settings: ScrapySettings) -> None:
        # Late on a response's way back: after retries, redirects and decompression.
        settings["DOWNLOADER_MIDDLEWARES"][Middleware] = 100
        settings["DOWNLOADER_MIDDLEWARES"][FirstOnWayOut] = -_OUTERMOST
        settings["DOWNLOADER_MIDDLEWARES"][FirstOnWayBack] = _OUTERMOST
        _warn_of_unused(settings)
        if not _our_settings(settings).steer:
            logger.info("thresher only publishes pages, since THRESHER_STEER is off.")
        elif not _has_stock_scheduler(settings):
            logger.warning("thresher only publishes pages, since this project has its own scheduler or priority queue.")
        else:
            priority = settings.getpriority("SCHEDULER_PRIORITY_QUEUE") or 0
            settings.set("SCHEDULER_PRIORITY_QUEUE", SteeredQueue, priority)


class Middleware:
    """Publishes each HTML page, and puts its host's verdict, or None, in `response.meta["verdict"]`."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._client = LogClient(_our_settings(crawler.settings))
        self._steering = Steering.attach(crawler, self._client, park=crawler.settings.getbool("THRESHER_PARK"))
        self._opt_out_reader = OptOutReader(crawler)
        self._is_ready = False
        self._was_crawling = crawler.crawling  # it never is in `scrapy shell`
        self._refused_hosts: set[str] = set()
        self._clock = create_looping_call(self._tick)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _open(self) -> None:
        if not await self._connect():
            raise self._reason_to_stop()
        self._clock.start(TICK_SECONDS)

    async def _connect(self) -> bool:
        """Returns whether the log is open. Requests that were queued before then are sorted by its verdicts."""
        self._client.start()
        await self._wait_while(lambda: self._client.is_connecting)
        if not (self._is_ready or self._client.is_connecting or self._client.error):
            self._is_ready = True
            self._steering.update(everything=True)
        return self._is_ready

    def _reason_to_stop(self) -> CloseSpider:
        if not self._client.error:
            return CloseSpider("shutdown")
        logger.error("thresher cannot start, so the crawl stops: %s", self._client.error)
        failure = CloseSpider("thresher_failed")
        failure.error = True  # Scrapy makes it the exit status since 2.20.
        return failure

    async def _wait_while(self, is_busy: Callable[[], bool]) -> None:
        """Every wait for the log ends when the crawl is told to stop, as by Ctrl-C."""
        while is_busy() and self._crawler.crawling == self._was_crawling:
            await sleep(TICK_SECONDS)

    def _tick(self) -> None:
        if self._client.error:
            logger.error("thresher has failed, so the crawl stops: %s", self._client.error)
            self._clock.stop()
            deferred_from_coro(self._crawler.engine.close_spider_async(reason="thresher_failed"))
        self._steering.update()

    async def process_request(self, request: Request) -> None:
        """Where our queue is in use, a blocked host's requests wait there and never come this far."""
        if not (self._is_ready or await self._connect()):  # a pipeline may download while the spider opens
            raise IgnoreRequest("thresher's log is not open")
        for host in {host_of_request(request), host_contacted(request)}:
            if self._steering.is_blocked(host):
                self._refused_hosts.add(host)
                raise IgnoreRequest(f"{host} is blocked")

    async def process_response(self, request: Request, response: Response) -> Response:
        host = host_of_request(request)
        if request.method == "GET" and not self._opt_out_reader.take(request, response):
            await self._wait_while(lambda: self._client.is_full)
            with suppress(BadRecord):
                await self._publish(request, response, host)
        verdict = self._client.verdict(host)
        request.meta["verdict"] = verdict_for(url_for_sections(request), verdict) if verdict else None
        return response

    async def _publish(self, request: Request, response: Response, host: str) -> None:
        """The page, and word of each URL on the way to it that is gone."""
        urls = [url_behind(url, request) for url in (*request.meta.get("redirect_urls", ()), response.url)]
        if urls[-1] != response.url:
            response = response.replace(url=urls[-1])
        statuses = [*request.meta.get("redirect_reasons", ()), response.status]
        for url, status in zip(urls, statuses, strict=False):
            if status in GONE_OR_MOVED_STATUSES and (url != response.url or status == response.status):
                self._client.publish(ParsedPage(canonical(url), "", time=time.time(), status=status))
        if not (isinstance(response, HtmlResponse) and 200 <= response.status < 300 and (page := page_of(response))):
            return
        opt_outs = await self._opt_out_reader.opt_outs(origin_of(page.url), request)
        page.withheld |= is_opted_out(response, opt_outs)
        self._client.publish(page)
        if not why_not_content(page):
            self._steering.count_page(host, page.url)

    async def _close(self, reason: str) -> None:
        if self._clock.running:
            self._clock.stop()
        self._report_unfetched()
        finished = reason == "finished"
        self._client.stop(finished=finished, parked=self._steering.parked())
        if finished:
            await self._wait_while(lambda: self._client.is_running)
        await run_in_thread(self._client.close)

    def _report_unfetched(self) -> None:
        held_back = self._steering.held_back()
        blocked = self._refused_hosts | set(filter(self._steering.is_blocked, held_back))
        for cause, hosts in (("blocked", blocked), ("parked", held_back - blocked)):
            if hosts:
                self._crawler.stats.set_value(f"thresher/{cause}_hosts", len(hosts))
                names = ", ".join(sorted(hosts)[:_HOSTS_NAMED])
                logger.warning("thresher left requests unfetched for %s hosts (%d): %s", cause, len(hosts), names)


def _has_stock_scheduler(settings: ScrapySettings) -> bool:
    scheduler = load_object(settings["SCHEDULER"])
    queue = load_object(settings["SCHEDULER_PRIORITY_QUEUE"])
    return scheduler is Scheduler and queue is DownloaderAwarePriorityQueue


def _our_settings(settings: ScrapySettings) -> Settings:
    """thresher's settings may stand among Scrapy's, with THRESHER_ in front."""
    return Settings.load().overridden(settings)


def _warn_of_unused(settings: ScrapySettings) -> None:
    for variable in settings:
        if not variable.startswith("THRESHER_"):
            continue
        name = variable.removeprefix("THRESHER_").lower()
        if name in CRAWL_ONLY:
            logger.warning("%s is ignored: it is for `thresher crawl`, and Scrapy's own settings apply here.", variable)
        elif variable not in map(variable_for, _SETTING_NAMES):
            meant = nearest(name, _SETTING_NAMES)
            hint = f" Did you mean {variable_for(meant)}?" if meant else ""
            logger.warning("%s is no setting, and is ignored.%s", variable, hint)
