"""Load faiss so that its OpenMP runtime gets along with PyTorch's, and with a fork."""

import os
import sys
from typing import Any

from captionface.runtime.forks import forked, uses_thread_pool


def load_faiss() -> Any:
    """Import faiss, and prepare the calling thread for it.

    On macOS the wheels of faiss and PyTorch each bring a copy of OpenMP. The second to start aborts the process unless
    it is told not to, and faiss then crashes if it uses several threads. In a forked process it would hang on them.
    OpenMP's thread count belongs to a thread, so call this in each function that trains, fills or searches an index.

    Returns:
        The `faiss` module.
    """
    if sys.platform == "darwin":
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    import faiss

    if sys.platform == "darwin" or forked():
        faiss.omp_set_num_threads(1)
    uses_thread_pool()
    return faiss
