"""ASGI middleware in front of every route: pages, the socket, images and downloads."""

import secrets
from collections.abc import Collection
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
SECURITY_HEADERS = {
    # Should any text slip past the escape, the browser still fetches nothing from elsewhere.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'",
    "Referrer-Policy": "same-origin",
}


def host_of(address: str) -> str:
    """The name in a Host or Origin header, or in what a user typed for one."""
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


class Guard:
    def __init__(self, app: ASGIApp, names: Collection[str], token: str, cookie: str) -> None:
        self._app = app
        self._names = names
        self._token = token
        self._cookie = cookie

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        answer = self._own_answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            return await WebSocketClose(code=1008)(scope, receive, send)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _own_answer(self, connection: HTTPConnection) -> Response | None:
        """None lets the request through."""
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        own_address = (connection.scope.get("server") or ("",))[0]
        if not host_of(host) or host_of(host) not in (*LOOPBACK_NAMES, *self._names, own_address):
            return PlainTextResponse("Unknown host name. Start Bystander with --allow-host NAME.", 400)
        # A proxy may rewrite Host, so the names that the user allowed count as our own origin too.
        if origin and origin.partition("://")[2] != host and host_of(origin) not in self._names:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if connection.scope["type"] == "http" and self._is_token(connection.query_params.get("token")):
            return self._sign_in(connection)
        bearer = connection.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(connection.cookies.get(self._cookie)) or self._is_token(bearer):
            return None
        return PlainTextResponse("Open the link with the token that `bystander serve` printed.", 401)

    def _is_token(self, offered: str | None) -> bool:
        return bool(offered and secrets.compare_digest(offered.encode(), self._token.encode()))

    def _sign_in(self, connection: HTTPConnection) -> Response:
        """Move the token from the address, which gets copied and logged, to a cookie."""
        rest = urlencode([item for item in connection.query_params.multi_items() if item[0] != "token"])
        path = "/" + connection.url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
        secure = "https" in (connection.url.scheme, connection.headers.get("x-forwarded-proto"))
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax", secure=secure)
        return response
