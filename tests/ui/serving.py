"""`captionface ui` in a process of its own, a client for it, and photos to give it."""

import http.client
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from PIL import Image

MARKUP = '<img src=x onerror="document.title=1">'
WATCHED = """
import signal, sys, tempfile
from captionface.cli.main import app

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.bind"):
        print(event, arguments[event != "socket.getaddrinfo"], file=sys.stderr)

sys.addaudithook(watch)
tempfile.SpooledTemporaryFile.rollover = lambda _: print("an upload went to the disk", file=sys.stderr)
signal.signal(signal.SIGINT, signal.default_int_handler)
app()
"""


class Refused(Exception):
    """Its text is the status and the server's sentence."""


class Server:
    def __init__(self, url, home):
        self.url, self.gallery, self.address = url, home / "faces.gallery", urlsplit(url)
        self.token = self.address.path.strip("/")

    def request(self, method, path, body=None, **headers):
        with closing(http.client.HTTPConnection(self.address.netloc)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def get(self, route):
        return self._call("GET", route, None)

    def post(self, route, **body):
        return self._call("POST", route, json.dumps(body), Content_Type="application/json")

    def form(self, route, **fields):
        body = b""
        for name, value in fields.items():
            file, content = ("", str(value).encode())
            if isinstance(value, Path):
                file, content = f'; filename="{value.name}"', value.read_bytes()
            body += f'--cut-here\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'.encode()
            body += content + b"\r\n"
        kind = "multipart/form-data; boundary=cut-here"
        return self._call("POST", route, body + b"--cut-here--\r\n", Content_Type=kind)

    def added(self):
        """Wait for the add to end, and return its report."""
        while (job := self.get("adding"))["stage"] in ("adding", "grouping"):
            time.sleep(0.1)
        return job

    def _call(self, method, route, body, **headers):
        headers["Authorization"] = f"Bearer {self.token}"
        status, answered, content = self.request(method, f"/api/v1/{route}", body, **headers)
        answer = json.loads(content) if content and answered["Content-Type"] == "application/json" else content
        if status >= 400:
            raise Refused(f"{status} {answer['error'] if isinstance(answer, dict) else answer}")
        return answer


@contextmanager
def serving(home, *options):
    (scratch := home / ".scratch").mkdir()
    command = [sys.executable, "-c", WATCHED, "ui", "--no-browser", "--port", "0", *options]
    with (home / ".log").open("w") as log:
        how = {"cwd": home, "env": os.environ | {"TMPDIR": str(scratch)}, "stdout": subprocess.PIPE, "stderr": log}
        with subprocess.Popen(command, text=True, **how) as process:
            try:
                yield Server(process.stdout.readline().strip(), home)
            finally:
                process.send_signal(signal.SIGINT)
                process.wait(timeout=120)
    lines = [line for line in (home / ".log").read_text().splitlines() if not line.startswith("note: ")]
    assert lines == ["socket.bind ('127.0.0.1', 0)"]  # no other address, no request, and no traceback
    assert [path for path in scratch.rglob("*") if path.is_file()] == []


def variants(photo, folder, count):
    """Write small copies of a photo, each of another size, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{photo.stem}-{number:03}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        (picture := Image.open(photo)).thumbnail((330 + number, 330 + number))
        picture.save(path)
    return paths
