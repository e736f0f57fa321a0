"""Every request passes here. A route is closed unless it is listed as open."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from watchd.config import Console, is_loopback
from watchd.errors import Damaged

from .accounts import DEAD_LINK, Accounts, Grant, Kind

__all__ = ["MAX_UPLOAD", "Gate", "cookie_name"]

MAX_UPLOAD = 100 << 20
_MAX_BODY = 256 << 10
_UPLOADS = ("/api/people",)
_OPEN = {("POST", "/api/session"), ("POST", "/api/password")}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self' data:; media-src 'self'; connect-src 'self'; form-action 'none';"
    " base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # a browser's cache would outlive `forget`
}


def cookie_name(console: Console) -> str:
    """Browsers share cookies between a host's ports."""
    return f"watchd{console.port}"


def _authority(url: str) -> str:
    return urlsplit(url).netloc.lower().removesuffix(":443").removesuffix(":80")


class Gate:
    def __init__(self, app: ASGIApp, console: Console, accounts: Accounts) -> None:
        self._app, self._console, self._accounts = app, console, accounts

    def _check_sender(self, request: Request) -> None:
        console, peer = self._console, request.client.host if request.client else ""
        plain = console.certificate is None
        if plain and not is_loopback(peer) and peer != str(console.proxy):
            raise HTTPException(403, "only the reverse proxy may connect")
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # A foreign name that resolves to this machine is how a web page would get in.
            if not is_loopback(name) and name not in (
                console.host.lower(),
                urlsplit(console.address).hostname,
            ):
                raise HTTPException(400, "unknown host name: set console.url to it")
            own = _authority(f"//{host}"), _authority(console.address)
            if origin is not None and _authority(origin) not in own:
                raise HTTPException(403, "requests from other sites are refused")
        except ValueError:
            raise HTTPException(400, "malformed Host or Origin") from None

    def _look_up(self, secret: str, kind: Kind) -> Grant | None:
        try:
            return self._accounts.look_up(secret.strip(), kind)
        except Damaged as error:
            raise HTTPException(503, str(error)) from None

    def _authorise(self, request: Request) -> Grant | None:
        method, path = request.method, request.scope["path"]
        reading = method in ("GET", "HEAD")
        if reading and (path == "/" or path.startswith("/static/")):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        grant = None
        if scheme.lower() == "link" and (method, path) == ("GET", "/api/session"):
            if grant := self._look_up(token, "link"):  # it may only ask whose it is
                return grant
            raise HTTPException(401, DEAD_LINK)
        if by_token := scheme.lower() == "bearer":
            grant = self._look_up(token, "token")
        elif session := request.cookies.get(cookie_name(self._console)):
            grant = self._look_up(session, "session")
        if grant is None and (method, path) not in _OPEN:
            raise HTTPException(401, "sign in, or send a token", {"WWW-Authenticate": "Bearer"})
        if reading or (method, path) in _OPEN:
            return grant
        # A form on another site can send the cookie, but no header.
        if not by_token and "x-watchd" not in request.headers:
            raise HTTPException(403, "a change needs a token, or the console's own header")
        if grant and grant.role != "admin" and path != "/api/session":
            raise HTTPException(403, "a viewer can't change anything")
        return grant

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit, received = MAX_UPLOAD if scope["path"] in _UPLOADS else _MAX_BODY, 0
        too_large = HTTPException(413, f"a request here can be at most {limit / 2**20:g} MB")

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        try:
            self._check_sender(request)
            request.state.grant = self._authorise(request)
            if int(request.headers.get("content-length", 0)) > limit:
                raise too_large
        except HTTPException as refusal:
            response = JSONResponse(
                {"detail": refusal.detail}, refusal.status_code, refusal.headers
            )
            return await response(scope, receive, with_headers)
        return await self._app(scope, counted, with_headers)
