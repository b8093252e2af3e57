"""The middleware that admits only the user's own browser."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_ADDRESS = "127.0.0.1"
_TOKEN_BYTES = 24
_REFUSAL = "This address is not that of the running studio. Open the one that `ladle studio` printed."
_SECURITY_HEADERS = {
    # Vue compiles templates in the page, which needs inline scripts and eval.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def generate_token() -> str:
    return secrets.token_urlsafe(_TOKEN_BYTES)


class AccessGuard:
    """Refuses each HTTP or WebSocket request with a foreign `Host` or `Origin`, or whose path lacks the token.

    The token is the first segment of every path. A cookie would also be sent to the machine's other ports.
    `launch_token` redirects to the page once: it is on the browser's command line, which other users can read.
    """

    def __init__(self, app: ASGIApp, port: int, token: str, launch_token: str) -> None:
        self.app = app
        self._hosts = {f"{name}:{port}" for name in (LOOPBACK_ADDRESS, "localhost")}
        self._token = token
        self._launch_token: str | None = launch_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif self._is_authorized(scope, self._token):
            await self.app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})  # Before the handshake, this is a 403 response.
        elif self._launch_token and self._is_authorized(scope, self._launch_token):
            self._launch_token = None
            await RedirectResponse(f"/{self._token}/")(scope, receive, send)
        else:
            await PlainTextResponse(_REFUSAL, 403)(scope, receive, send)

    def _is_authorized(self, scope: Scope, token: str) -> bool:
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        # Browsers omit `Origin` only from GET requests.
        is_same_origin = origin == f"http://{host}" or (origin is None and scope.get("method") == "GET")
        first_segment = scope["path"].removeprefix("/").partition("/")[0]
        has_token = secrets.compare_digest(first_segment.encode(errors="replace"), token.encode())
        return host in self._hosts and is_same_origin and has_token
