"""Forks, CPU quotas and GPUs."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from captionface import CaptionFace
from captionface.errors import CaptionFaceError
from captionface.runtime import exported, graphs
from captionface.runtime.devices import running_on
from captionface.runtime.openmp import load_faiss

pytestmark = pytest.mark.portable

FORKING = """
import os, signal, sys
import numpy as np, torch
from captionface.runtime import graphs

class Layer(torch.nn.Linear):
    def forward(self, x):
        return (super().forward(x).relu(),)
    def signature(self):
        return [(torch.zeros(1, 512), [0])]

torch.set_num_threads(2)
torch.manual_seed(0)
layer, rows = Layer(512, 512), np.random.default_rng(0).random((256, 512), np.float32)
def load():
    return [graphs.load(graphs.Network("fork", lambda: layer, ()), device) for device in ("cpu", "torch-cpu")]
inherited = load()
expected = [graph(rows)[0] for graph in inherited][0]
if not os.fork():
    signal.alarm(100)
    for graph in inherited + load():
        np.testing.assert_allclose(graph(rows)[0], expected, atol=1e-4)
        np.testing.assert_allclose(graph(rows[:1])[0], expected[:1], atol=1e-4)
    sys.exit(7)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_networks_that_ran_before_a_fork_run_in_the_child_and_let_it_exit():
    result = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=300)
    assert result.returncode == 7, result.stderr


def send_vectors(model, photos, connection):
    connection.send((model or CaptionFace()).embed(photos).embeddings)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_a_child_process_embeds_as_its_parent_did(method, model, collins, hopper):
    expected = model.embed([collins, hopper]).embeddings
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=send_vectors, args=(model if method == "fork" else None, [collins, hopper], theirs))
    child.start()
    theirs.close()
    try:
        assert ours.poll(200)
        assert ours.recv() == pytest.approx(expected, abs=1e-4)
    finally:
        child.kill()
        child.join()


@pytest.mark.parametrize(("quota", "threads"), [(3, "3"), (64, None)])
def test_openvino_is_told_of_a_cpu_quota(quota, threads, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(exported, "cores", lambda: quota)
    assert exported.thread_options(by_rows=False).get("INFERENCE_NUM_THREADS") == threads


def test_on_macos_faiss_tolerates_a_second_openmp_and_uses_one_thread(monkeypatch):
    faiss = load_faiss()
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(sys, "platform", "darwin")

    def threads():
        faiss.omp_set_num_threads(4)
        return load_faiss().omp_get_max_threads()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(threads).result() == 1
    assert os.environ == {"KMP_DUPLICATE_LIB_OK": "TRUE"}


def test_threads_take_turns_on_mps():
    inside = []

    def count_rivals(number):
        with running_on(torch.device("mps", 0)):
            inside.append(number)
            time.sleep(0.01)
            count = len(inside)
            inside.remove(number)
            return count

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count_rivals, range(8))) == {1}


@pytest.mark.parametrize(
    ("error", "reported"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.\nSee documentation"), True),
        (RuntimeError("MPS backend out of memory (MPS allocated: 8.00 GiB)"), True),
        (RuntimeError("shapes cannot be multiplied"), False),
    ],
)
def test_a_gpu_that_runs_out_of_memory_is_one_line_and_a_bug_stays_a_bug(error, reported):
    class Failing(torch.nn.Module):
        def forward(self):
            raise error

    with pytest.raises(CaptionFaceError if reported else RuntimeError, match=r"\A[^\n]+\Z"):
        graphs.on_arrays(Failing())()
