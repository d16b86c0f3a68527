"""Serve the page and its API on the loopback address."""

import mimetypes
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser

from captionface.errors import UsageError
from captionface.pipeline import CaptionFace
from captionface.ui.guard import HOST, MAX_REQUEST, Guard
from captionface.ui.refusals import Refusal, explain_errors
from captionface.ui.routes import adding, changes, comparing, faces, people, photos, removals, searching
from captionface.ui.session import Session

PORT, API = 7860, "/api/v1"
# Windows takes these from its registry, where .js may be text/plain, and a browser does not run that.
TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def serve(
    folder: Path, new_model: Callable[[], CaptionFace], port: int | None, browser: bool, thumbnails: bool = True
) -> None:
    """Print the page's address, which holds the secret, and serve until Ctrl-C.

    Args:
        folder: The gallery's folder, which need not exist yet.
        new_model: Makes a model. Each thread gets its own.
        port: None for the usual one, or any free one if that is taken.
        browser: Whether to open the page in the default browser.
        thumbnails: Whether to keep the faces' thumbnails in the gallery's folder.

    Raises:
        UsageError: The port cannot be used.
        GalleryError: The folder is something other than a gallery.
    """
    session, secret = Session(folder, new_model, thumbnails), secrets.token_urlsafe(16)
    with _listener(port) as listener:
        port = int(listener.getsockname()[1])
        app = Guard(application(session), secret, port)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=3)
        print(address := f"http://{HOST}:{port}/{secret}/", flush=True)
        session.start()
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        try:
            uvicorn.Server(config).run([listener])
        finally:
            session.close()


def _listener(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        raise UsageError(f"port {port}: is in use or not allowed; choose another --port") from error
    # asyncio sets this only on sockets that it made. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def application(session: Session | None) -> FastAPI:
    """Return the routes and the page, for a `Guard` to stand before. Without a session it can only describe itself."""
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)
    MultiPartParser.spool_max_size = MAX_REQUEST  # or a photo over 1 MB would be written to the temporary folder
    app = FastAPI(
        title="CaptionFace",
        version=API.rpartition("v")[2],
        description="Describe, compare and identify faces, and sort a gallery. See docs/http-api.md.",
        servers=[{"url": f"http://{HOST}:{PORT}"}],
        root_path_in_servers=False,  # which would spell out the secret
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # only declares what `Guard` checks
        responses={"4XX": {"model": Refusal, "description": "Why the request was not done"}},
    )
    app.state.session = session
    explain_errors(app)
    for module in (photos, comparing, searching, people, faces, removals, changes, adding):
        app.include_router(module.router, prefix=API)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
