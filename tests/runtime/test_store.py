"""Downloads run in a process of their own, against a stand-in hub on loopback."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import PIPE

import pytest
import torch
from safetensors.torch import save_file

from captionface import WeightsError
from captionface.runtime import checkpoint
from captionface.runtime.store import locate
from captionface.runtime.weights import Weights

CONTENT = bytes(range(256)) * 400
RECORD = Weights("maker/model", {"net.bin": hashlib.sha256(CONTENT).hexdigest()}, "MIT")
PROGRAM = f"""
import huggingface_hub.constants, signal, time
time.sleep = lambda seconds: None  # between the client's retries
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
from captionface.cli.common import reporting
from captionface.runtime.store import locate
from captionface.runtime.weights import *
with reporting():
    print(locate({RECORD!r}))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers["User-Agent"]))
        self.send_response(self.server.status if self.path.endswith("/net.bin") else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(self.server.content).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content[: self.server.cut])
        self.server.sent.set()
        self.server.released.wait(60)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.content, server.status, server.requests = CONTENT, 200, []
    server.cut, server.sent, server.released = None, threading.Event(), threading.Event()
    server.released.set()
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def start(**extra):
        env = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "CAPTIONFACE_"))}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path), **extra}
        return subprocess.Popen([sys.executable, "-c", PROGRAM], env=env, stdout=PIPE, stderr=PIPE, text=True)

    def fetch(**extra):
        output, errors = (process := start(**extra)).communicate(timeout=120)
        return subprocess.CompletedProcess([], process.returncode, output, errors)

    server.start, server.fetch = start, fetch
    yield server
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once_with_progress_and_again_if_damaged(hub):
    first = hub.fetch(TQDM_POSITION="-1")  # which shows the bar without a terminal
    path = Path(first.stdout.strip())
    assert path.read_bytes() == CONTENT
    assert "100%" in first.stderr
    assert {request[1] for request in hub.requests} == {"/maker/model/resolve/main/net.bin"}
    assert not any("torch" in request[2] for request in hub.requests)  # the client's telemetry lists such packages
    hub.requests.clear()
    assert hub.fetch().stdout == first.stdout
    assert hub.requests == []
    path.write_bytes(b"rot")
    assert Path(hub.fetch().stdout.strip()).read_bytes() == CONTENT


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_after_an_interrupted_download_two_runs_at_once_get_the_file(stop, hub):
    hub.cut = len(CONTENT) // 2
    hub.released.clear()
    with hub.start() as process:
        assert hub.sent.wait(60)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode in (130, -signal.SIGKILL)
    hub.cut = None
    hub.released.set()
    for process in [hub.start(), hub.start()]:
        assert Path(process.communicate()[0].strip()).read_bytes() == CONTENT


def test_a_download_with_another_hash_is_not_used(hub):
    hub.content = b"something else"
    result = hub.fetch()
    assert (result.returncode, result.stdout) == (1, "")
    assert "net.bin: the download does not have the pinned SHA-256" in result.stderr


@pytest.mark.parametrize(
    ("status", "cause"),
    [(403, "denies access"), (404, "no such file"), (429, "too many requests"), (None, "HF_HUB_OFFLINE is set")],
)
def test_without_a_hub_the_error_says_why_what_to_get_and_where_to_put_it(status, cause, hub, tmp_path):
    hub.status = status
    result = hub.fetch(CAPTIONFACE_MODELS=str(tmp_path), **({} if status else {"HF_HUB_OFFLINE": "1"}))
    *retries, line = result.stderr.splitlines()
    assert status == 429 or not retries
    assert result.returncode == 1
    assert cause in line
    assert "https://huggingface.co/maker/model/resolve/main/net.bin" in line
    assert str(tmp_path / "net.bin") in line


def test_the_models_folder_is_used_and_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONFACE_MODELS", str(tmp_path))
    (tmp_path / "net.bin").write_bytes(CONTENT)
    assert locate(RECORD) == tmp_path / "net.bin"
    (tmp_path / "net.bin").write_bytes(CONTENT[:-1])
    with pytest.raises(WeightsError, match=r"net\.bin: damaged"):
        locate(RECORD)


def test_checkpoints_hold_only_trained_values_and_load_strictly(tmp_path):
    def network(width):
        return torch.nn.Sequential(torch.nn.Linear(3, 3).requires_grad_(False), torch.nn.Linear(3, width))

    path, source, target = tmp_path / "w.safetensors", network(2), network(2)
    checkpoint.save(path, "toy", {"width": 2}, source)
    checkpoint.loaded(target, path)
    assert checkpoint.read_settings(path, "toy") == {"width": 2}
    assert torch.equal(target[1].weight, source[1].weight.half().float())
    assert not torch.equal(target[0].weight, source[0].weight.half().float())
    with pytest.raises(WeightsError, match="does not fit"):
        checkpoint.loaded(network(4), path)
    with pytest.raises(WeightsError, match="holds toy weights"):
        checkpoint.read_settings(path, "gptface")
    save_file({}, path, {"captionface": '{"format": 99}'})
    with pytest.raises(WeightsError, match="upgrade"):
        checkpoint.read_settings(path, "toy")
    torch.save(source, path)
    with pytest.raises(WeightsError, match="damaged"):
        checkpoint.read_settings(path, "toy")
