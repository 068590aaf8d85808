"""HTTP streams and WebSockets as plain iterators, over aiohttp. Any failure, silence included, raises Dropped."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from thresher.errors import BadCall
from thresher.files.reading import whole_lines
from thresher.ingest.feeds import connection
from thresher.ingest.feeds.connection import Dropped
from thresher.text.urls import with_scheme

_USER_AGENT = f"thresher/{version('thresher')}"
_MAX_MESSAGE_BYTES = 8 << 20
_DATA = (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY)
_MOST_AHEAD = 1000  # items
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HTTP_SCHEMES = {"http": "http", "https": "https", "ws": "http", "wss": "https"}


def feed_url(text: str) -> URL:
    """A bare host name means https. A WebSocket's address becomes that of its HTTP handshake."""
    try:
        url = URL(text if "://" in text else f"https://{text}")
    except ValueError as error:
        raise BadCall(f"the feed's address is not a URL: {error}") from None
    if not url.host or url.scheme not in _HTTP_SCHEMES:
        raise BadCall("the feed's address is not a URL: it needs a host, and https or wss")
    return url.with_scheme(_HTTP_SCHEMES[url.scheme])


def token_url(text: str) -> URL:
    """An address that a token may be sent to."""
    url = feed_url(text)
    if url.scheme != "https" and url.host not in _LOOPBACK:
        raise BadCall(f"{url.scheme}://{url.host} would get the token in the clear; use https")
    return url.with_user(None)


@contextmanager
def get_lines(url: URL, token: str) -> Iterator[Iterator[bytes]]:
    """The lines of a response as they come."""
    with closing(_blocking(_chunks(url, token), connection.SILENCE_SECONDS)) as chunks:
        next(chunks)
        yield (line for block in whole_lines(chunks) for line in block.splitlines())


def websocket_messages(url: URL, protocols: list[str]) -> Generator[bytes, None, None]:
    """The first is empty, and says that the socket is open. Jetstream pings every 30 s, so the wait is longer."""
    return _blocking(_messages(url, protocols), 1.5 * connection.SILENCE_SECONDS)


async def _chunks(url: URL, token: str) -> AsyncGenerator[bytes, None]:
    """The first is empty, and says that the stream is open."""
    headers = {"Authorization": f"Bearer {token}"}
    async with _session(url) as session, session.get(url, headers=headers, allow_redirects=False) as response:
        yield b""
        async for chunk in response.content.iter_any():
            yield chunk


async def _messages(url: URL, protocols: list[str]) -> AsyncGenerator[bytes | None, None]:
    """None for a ping, which shows that a quiet feed is alive."""
    async with (
        _session(url) as session,
        session.ws_connect(
            url,
            protocols=protocols,
            autoping=False,
            compress=15,
            decode_text=False,
            max_msg_size=_MAX_MESSAGE_BYTES,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
        ) as socket,
    ):
        yield b""
        async for message in socket:
            if message.type in _DATA:
                yield message.data
            elif message.type is aiohttp.WSMsgType.PING:
                await socket.pong(message.data)
                yield None
            elif message.type is aiohttp.WSMsgType.ERROR:
                raise Dropped(message.data)


def _session(url: URL) -> aiohttp.ClientSession:
    """The proxy is named here because `trust_env` would also send what ~/.netrc holds."""
    proxies = {} if proxy_bypass(url.raw_authority) else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return aiohttp.ClientSession(
        headers={"User-Agent": _USER_AGENT},
        proxy=with_scheme(proxy) if proxy else None,
        raise_for_status=_check_status,
        timeout=aiohttp.ClientTimeout(total=None),
    )


async def _check_status(response: aiohttp.ClientResponse) -> None:
    if response.status not in (101, 200):
        body = await response.content.read(10_000)
        raise Dropped(" ".join(body.decode(errors="replace").split()), response.status, response.headers)


def _blocking(items: AsyncGenerator[bytes | None, None], silence: float) -> Generator[bytes, None, None]:
    """Runs an event loop of its own while it waits, and takes all that has come. Closing it closes the socket."""
    ready: list[bytes] = []
    has_news = asyncio.Event()

    async def pump() -> None:
        try:
            async for item in items:
                has_news.set()
                if item is not None:
                    ready.append(item)
                if len(ready) >= _MOST_AHEAD:
                    await asyncio.sleep(0)
        finally:
            has_news.set()

    async def news() -> None:
        async with asyncio.timeout(silence):
            await has_news.wait()
        has_news.clear()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        run = runner.get_loop().run_until_complete
        pumping = runner.get_loop().create_task(pump())
        try:
            while not pumping.done():
                run(news())
                yield from ready
                ready.clear()
            pumping.result()
        except TimeoutError:
            raise Dropped(f"nothing came for {silence:g} s") from None
        except aiohttp.ClientResponseError as error:  # Its full text may show a proxy's password.
            raise Dropped(f"{error.status} {error.message}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Dropped(error) from None
        finally:
            pumping.cancel()
            with suppress(asyncio.CancelledError, Exception):
                run(pumping)
            run(items.aclose())
