"""The nearest neighbours of many vectors at once."""

import numpy as np

from captionface.runtime.openmp import load_faiss

EXACT_PAIRS = 500_000_000  # up to this many pairs are all scored
CELLS, PROBED = 256, 24  # beyond that, each query is scored against the nearest few of the vectors' k-means cells


def nearest(queries: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """Find each query's neighbours by inner product.

    Args:
        queries: float32 [queries, width].
        vectors: float32 [vectors, width], of unit length.
        count: How many neighbours are wanted.

    Returns:
        Rows of `vectors` [queries, count], the nearest first, and -1 where there are too few.
    """
    faiss = load_faiss()
    if len(queries) * len(vectors) <= EXACT_PAIRS:
        return faiss.knn(queries, vectors, count, faiss.METRIC_INNER_PRODUCT)[1]
    means = faiss.Kmeans(vectors.shape[1], CELLS, niter=8, spherical=True, max_points_per_centroid=64, seed=0)
    means.train(vectors)
    homes, probed = means.index.search(vectors, 1)[1][:, 0], means.index.search(queries, PROBED)[1]
    best = faiss.ResultHeap(len(queries), count, keep_max=True)
    # A matrix product for each cell. IndexIVFFlat would read the cell again for each query, which is far slower.
    for cell in np.unique(homes):
        rows, asking = np.flatnonzero(homes == cell), np.flatnonzero((probed == cell).any(axis=1))
        scores, found = faiss.knn(queries[asking], vectors[rows], min(count, len(rows)), faiss.METRIC_INNER_PRODUCT)
        best.add_result_subset(asking, scores, rows[found])
    best.finalize()
    return best.I
