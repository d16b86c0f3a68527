"""Let through only the requests that come to the loopback address with the secret."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from captionface.ui.refusals import refusal

HOST = "127.0.0.1"
MAX_REQUEST = 101_000_000  # bytes: two photos of 50 MB, and their form
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # so that the browser keeps no face on its disk
}
NO_SECRET = "Open the whole address that captionface ui printed, or send its secret as a bearer token."


class Guard:
    """Middleware that checks a request before its body is read.

    A program gives the secret as a bearer token. The page has it as the first part of every path, since a browser adds
    no header when it fetches a picture.

    Args:
        app: What answers.
        secret: Keeps out the other accounts on this computer, which can reach its ports too.
        port: The one that is listened on.
    """

    def __init__(self, app: ASGIApp, secret: str, port: int) -> None:
        self._app, self._secret = app, secret
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return
        prefix = f"/{self._secret}"
        in_path = _is_same(scope["path"][: len(prefix) + 1], f"{prefix}/")
        answer = self._refusal(Headers(scope=scope), in_path) or self._app
        await answer({**scope, "root_path": prefix if in_path else ""}, receive, send_with_headers)

    def _refusal(self, headers: Headers, secret_in_path: bool) -> Response | None:
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal("This server answers only its own page and programs on this computer.", 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if not secret_in_path and not (scheme.lower() == "bearer" and _is_same(token, self._secret)):
            return refusal(NO_SECRET, 401, {"WWW-Authenticate": "Bearer"})
        if "transfer-encoding" in headers:
            return refusal("Send the request with a Content-Length, and not in chunks.", 411)
        if int(headers.get("content-length", 0)) > MAX_REQUEST:
            return refusal("That is too large. Choose photos of up to 50 MB.", 413)
        return None


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
