"""Running the application on a port, with the view kept fresh behind it."""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn

from thresher.errors import BadCall, ThresherError
from thresher.settings import Settings
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import load_model, policies
from thresher.view import View
from thresher.view.review import review_queue
from thresher.view.search import search
from thresher.view.tables import PROJECTIONS
from thresher.web.app import create_app
from thresher.web.guard import is_loopback
from thresher.web.views import Views

logger = logging.getLogger(__name__)

_FRESH_SECONDS = 1
_GRACE_SECONDS = 2


def serve(settings: Settings, host: str, port: int, token: str | None, announce: Callable[[str, str], None]) -> None:
    """Answer until interrupted. `announce` is given the address once the view has caught up with the log."""
    if not token and not is_loopback(host):
        raise BadCall(f"others could reach {host or 'every address'}, so it needs a token: set THRESHER_TOKEN")
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise BadCall("the token must be printable ASCII without spaces, since it travels in a header")
    with _listen(host, port) as listener, closing(Views(settings)) as views:
        with closing(View(views.log, settings)) as view:
            _warm_up(view)
        app = create_app(views, token)
        config = uvicorn.Config(
            app, log_config=None, log_level="error", ws="none", timeout_graceful_shutdown=_GRACE_SECONDS
        )
        name = f"[{host}]" if ":" in host else host
        announce(views.log.place, f"http://{name}:{listener.getsockname()[1]}/")
        with suppress(KeyboardInterrupt):
            asyncio.run(_Server(config, views).serve([listener]))


def _warm_up(view: View) -> None:
    """Pay now for what would make a first request slow: a backlog, an index on disk, the models that a label needs."""
    view.catch_up(*PROJECTIONS)
    search(view, "/no such id/")
    review_queue(view)
    if not view.log.is_shared:  # only then does a label load the model here
        for policy in (past[-1] for kind in JUDGES if (past := policies(view.log, kind))):
            from thresher.text.terms import tokenise

            tokenise([""])  # numba starts at its first call
            with suppress(ThresherError):  # whoever sets a label will be told
                load_model(view.log, policy.model)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ThresherError(f"cannot listen on {host}, port {port}: {cause}; choose with --host and --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # or each answer's body waits 40 ms for an ACK
    return listener


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, views: Views) -> None:
        super().__init__(config)
        self._views = views

    async def main_loop(self) -> None:
        refresher = asyncio.create_task(self._keep_fresh())
        try:
            await super().main_loop()
        finally:
            self._views.closing = True
            refresher.cancel()

    async def _keep_fresh(self) -> None:
        """So that no request has more than a moment's records to take in first."""
        failure = ""
        while True:
            await asyncio.sleep(_FRESH_SECONDS)
            try:
                await self._views.ask(View.catch_up, *PROJECTIONS)
                failure = ""
            except Exception as error:  # the log may be back in a moment
                if str(error) != failure:
                    logger.warning("The view could not catch up: %s", error)
                failure = str(error)
