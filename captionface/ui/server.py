"""Serve the page on the loopback address, to the browser of whoever started it and to nothing else."""

from __future__ import annotations

import mimetypes
import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from captionface.console import printable
from captionface.errors import CaptionFaceError, ImageError, NoFaceError, UsageError
from captionface.pipeline import CaptionFace
from captionface.ui import gallery_routes, photo_routes
from captionface.ui.session import Session

HOST, PORT = "127.0.0.1", 7860
MAX_REQUEST = 140_000_000  # bytes: two photos of 50 MB, as base64
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # so that the browser keeps no face on its disk
}
# Windows takes these from its registry, where .js may be text/plain, and a browser does not run that.
TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
ADVICE: dict[type[Exception], str] = {
    NoFaceError: "Try a photo in which the face is larger, sharper, and seen from the front.",
    ImageError: "Choose a JPEG, PNG, WebP or HEIC photo.",
}


def serve(folder: Path, new_model: Callable[[], CaptionFace], port: int | None, browser: bool) -> None:
    """Serve the page until Ctrl-C.

    The address holds a secret, since other accounts on this computer can reach its ports too.

    Args:
        folder: The gallery's folder, which need not exist yet.
        new_model: Makes a model. Each thread gets its own.
        port: None for the usual one, or any free one if that is taken.
        browser: Whether to open the page in the default browser.

    Raises:
        UsageError: The port cannot be used.
        GalleryError: The folder is something other than a gallery.
    """
    session, secret = Session(folder, new_model), secrets.token_urlsafe(16)
    with _listener(port) as listener:
        port = int(listener.getsockname()[1])
        config = uvicorn.Config(application(session, secret, port), log_level="warning", timeout_graceful_shutdown=3)
        print(address := f"http://{HOST}:{port}/{secret}/", flush=True)
        threading.Thread(target=session.warm_up, daemon=True).start()
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        try:
            uvicorn.Server(config).run([listener])
        finally:
            session.close()


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        raise UsageError(f"port {port}: is in use or not allowed; choose another --port") from error


def application(session: Session, secret: str, port: int) -> FastAPI:
    """Return the app, which answers only under `/SECRET/` and only to its own page on the loopback `port`."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host, headers = request.headers.get("host"), request.headers
        if host not in hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            response: Response = PlainTextResponse("This page answers only itself, on this computer.", 403)
        elif not secrets.compare_digest(request.scope["path"][: len(secret) + 2].encode(), f"/{secret}/".encode()):
            response = PlainTextResponse("Open the whole address that captionface ui printed in the terminal.", 403)
        elif "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST:
            response = _refusal("That is too large. Choose photos of up to 50 MB.", 413)
        else:
            response = await answer(request)
        response.headers.update(HEADERS)
        return response

    @app.exception_handler(CaptionFaceError)
    @app.exception_handler(OSError)
    def expected(request: Request, error: Exception) -> Response:
        return _refusal(f"{printable(str(error))}. {ADVICE.get(type(error), '')}".strip(), 400)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _refusal(printable(f"{first['loc'][-1]}: {first['msg']}."), 400)

    for routes in (photo_routes, gallery_routes):
        app.include_router(routes.router(session), prefix=f"/{secret}/api")
    app.mount(f"/{secret}", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _refusal(message: str, status: int) -> Response:
    return JSONResponse({"error": message}, status)
