"""The application: its routes, its files and its OpenAPI description, behind the guard."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import Any

from litestar import Litestar, Request, Response, get
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme

from thresher.errors import BadCall, ThresherError
from thresher.operations.explain import NoVerdict
from thresher.operations.label_history import LabelConflict
from thresher.view.campaigns import NoCampaign
from thresher.web import campaigns, labels, live, review, trends, verdicts
from thresher.web.data_files import DataAway
from thresher.web.guard import Guard
from thresher.web.views import Views

MAX_BODY_BYTES = 64 << 10

logger = logging.getLogger(__name__)
_STATIC = Path(__file__).with_name("static")
_NOT_IN_THE_QUERY = ("views", "data", "last_event_id")
_STATUSES: dict[type, int] = {NoVerdict: 404, NoCampaign: 404, LabelConflict: 409, DataAway: 503}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(views: Views, token: str | None) -> Guard:
    files = {f"/static/{path.name}": path for path in _STATIC.iterdir() if path.suffix in _MEDIA_TYPES}
    files["/"] = files.pop("/static/index.html")
    app = Litestar(
        [
            *live.ROUTES,
            *verdicts.ROUTES,
            *labels.ROUTES,
            *review.routes(),
            *trends.ROUTES,
            *campaigns.ROUTES,
            *(_file_route(url, path) for url, path in files.items()),
        ],
        dependencies={"views": Provide(lambda: views, sync_to_thread=False)},
        before_request=_refuse_unknown_parameters,
        exception_handlers={Exception: _failure},
        openapi_config=_openapi(token),
        request_max_body_size=MAX_BODY_BYTES,
        logging_config=None,
    )
    return Guard(app, token, frozenset(files))


async def _refuse_unknown_parameters(request: Request[Any, Any, Any]) -> None:
    """A slip such as `?lable=spam` must not pass for a filter. Names with `_` first are a client's own."""
    if request.scope["path"].startswith("/api/") and request.route_handler.include_in_schema:
        known = [name for name in request.route_handler.parsed_fn_signature.parameters if name not in _NOT_IN_THE_QUERY]
        if unknown := [name for name in request.query_params if name not in known and not name.startswith("_")]:
            raise BadCall(f"{unknown[0][:80]}: no such parameter; this call takes {', '.join(known) or 'none'}")


def _file_route(url: str, path: Path) -> HTTPRouteHandler:
    """Each file has a route of its own, so that no path from a request ever reaches the disk."""
    content = path.read_bytes()

    async def send_file() -> bytes:
        return content

    return get(url, media_type=_MEDIA_TYPES[path.suffix], include_in_schema=False)(send_file)


def _openapi(token: str | None) -> OpenAPIConfig:
    return OpenAPIConfig(
        title="thresher",
        version=version("thresher"),
        path="/api/openapi.json",
        render_plugins=[JsonRenderPlugin(path="/", media_type="application/json")],  # type: ignore[arg-type]
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
        security=[{"token": []}] if token else None,
        operation_id_creator=lambda handler, *_: handler.handler_name,
    )


def _failure(request: Request[Any, Any, Any], error: Exception) -> Response[dict[str, Any]]:
    """Every error has one shape, and a `detail` that names the place and the cause."""
    if isinstance(error, HTTPException):
        faults = error.extra if isinstance(error.extra, list) else []
        status, detail = error.status_code, "; ".join(f"{f.get('key')}: {f['message']}" for f in faults) or error.detail
    elif isinstance(error, ThresherError):
        status, detail = _STATUSES.get(type(error), 400), str(error)
    elif isinstance(error, RecursionError):
        status, detail = 400, "The request is nested too deeply."
    else:
        logger.error("%s %s failed: %r", request.method, request.url.path, error, exc_info=error)
        status, detail = 500, "The server failed; its standard error says why."
    return Response({"status_code": status, "detail": detail}, status_code=status)
