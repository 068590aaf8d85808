"""thresher in your own Scrapy project: `ADDONS = {"thresher.crawler.addon.Addon": 0}`. See docs/addon.md."""

import logging
import time
from contextlib import suppress
from typing import Self

from scrapy import Request, signals
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.pqueues import DownloaderAwarePriorityQueue
from scrapy.settings import Settings as ScrapySettings
from scrapy.utils.asyncio import create_looping_call, run_in_thread, sleep
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import load_object

from thresher.crawler.addon.log_client import TICK_SECONDS, LogClient
from thresher.crawler.addon.opt_out_reader import OptOutReader
from thresher.crawler.addon.queue import SteeredQueue
from thresher.crawler.addon.steering import Steering, host_of_request, url_for_sections
from thresher.crawler.addon.verdicts import verdict_for
from thresher.crawler.fetching.responses import is_opted_out, page_of
from thresher.errors import BadRecord
from thresher.records.pages import GONE_OR_MOVED_STATUSES, ParsedPage
from thresher.settings import Settings
from thresher.text.non_content import why_not_content
from thresher.text.urls import canonical, origin_of

logger = logging.getLogger(__name__)


class Addon:
    def update_settings(self, settings: ScrapySettings) -> None:
        # Late on a response's way back: after retries, redirects and decompression.
        settings["DOWNLOADER_MIDDLEWARES"][Middleware] = 100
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
        self._clock = create_looping_call(self._tick)
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _open(self) -> None:
        self._clock.start(TICK_SECONDS)

    def _tick(self) -> None:
        if self._client.error:
            logger.error("thresher has failed, so the crawl stops: %s", self._client.error)
            self._clock.stop()
            deferred_from_coro(self._crawler.engine.close_spider_async(reason="thresher_failed"))
        self._steering.update()

    def process_request(self, request: Request) -> None:
        """Where our queue is in use, a blocked host's requests wait there and never come this far."""
        host = host_of_request(request)
        if self._steering.is_blocked(host):
            raise IgnoreRequest(f"{host} is blocked")

    async def process_response(self, request: Request, response: Response) -> Response:
        host = host_of_request(request)
        if request.method == "GET" and not self._opt_out_reader.take(request, response):
            while self._client.is_full:
                await sleep(TICK_SECONDS)
            with suppress(BadRecord):
                await self._publish(request, response, host)
        verdict = self._client.verdict(host)
        request.meta["verdict"] = verdict_for(url_for_sections(request), verdict) if verdict else None
        return response

    async def _publish(self, request: Request, response: Response, host: str) -> None:
        """The page, and word of each URL on the way to it that is gone."""
        urls = [*request.meta.get("redirect_urls", ()), response.url]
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
        await run_in_thread(self._client.close, finished=reason == "finished", parked=self._steering.parked())


def _has_stock_scheduler(settings: ScrapySettings) -> bool:
    scheduler = load_object(settings["SCHEDULER"])
    queue = load_object(settings["SCHEDULER_PRIORITY_QUEUE"])
    return scheduler is Scheduler and queue is DownloaderAwarePriorityQueue


def _our_settings(settings: ScrapySettings) -> Settings:
    """Any of thresher's settings may stand among Scrapy's, with THRESHER_ in front."""
    return Settings.load(**{name: settings.get(f"THRESHER_{name.upper()}") for name in Settings.__struct_fields__})
