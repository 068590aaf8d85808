"""Who may ask, and what a browser may do with the answer. It wraps the whole app, so no route can forget it.

Another site open in the user's browser is kept out three times over: by `Origin` and `Sec-Fetch-Site`, which it
cannot forge; by `Host`, which gives away DNS rebinding; and by needing JSON to write, which no form can send.
"""

import ipaddress
import secrets
from urllib.parse import urlsplit

import msgspec
from litestar.datastructures import Headers
from litestar.enums import ScopeType
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """Whether a name or address means this machine whatever the DNS says.

    >>> is_loopback("localhost"), is_loopback("::1"), is_loopback("127.0.0.1.example")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, public: frozenset[str]) -> None:
        """`public` holds the paths of the dashboard's own files, which have no data in them and need no token."""
        self._app, self._token, self._public = app, token, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        if scope["type"] == ScopeType.HTTP and (
            refusal := self._refusal(scope["method"], scope["path"], Headers.from_scope(scope))
        ):
            app = _response(*refusal)
        await app(scope, receive, send_with_headers)

    def _refusal(self, method: str, path: str, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._token and not is_loopback(_name_in(host)):
            return 403, "Without a token, only requests to localhost are answered."
        if method in ("GET", "HEAD") and path in self._public:
            return None
        if origin not in (None, f"http://{host}", f"https://{host}") or "-site" in headers.get("sec-fetch-site", ""):
            return 403, "Requests from other sites are refused."
        if self._token and not _bears(headers.get("authorization", ""), self._token):
            return 401, "Send the token as `Authorization: Bearer TOKEN`."
        if method == "POST" and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return 415, "Send JSON, with `Content-Type: application/json`."
        return None


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _bears(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), token.encode())


def _response(status: int, detail: str) -> ASGIApp:
    body = msgspec.json.encode({"status_code": status, "detail": detail})
    return ASGIResponse(body=body, status_code=status, headers={"www-authenticate": "Bearer"} if status == 401 else {})
