"""Distances between points, and what can be done with distances alone.

A map is stored as dimensions × objects. Pair (i, j) with j < i has the number i(i−1)/2 + j.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import eigh

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import jit


def map_params(objects: int, rank: int) -> int:
    """The free coordinates of a map, once its translation and rotation are fixed."""
    return (objects - 1) * rank - rank * (rank - 1) // 2


def pair_number(a: IntArray, b: IntArray) -> IntArray:
    """The number of each pair, in either order."""
    high = np.maximum(a, b)
    return np.asarray(high * (high - 1) // 2 + np.minimum(a, b), dtype=np.int64)


@lru_cache(maxsize=4)
def pair_ends(objects: int) -> tuple[IntArray, IntArray]:
    """The later and the earlier object of every pair."""
    later = np.repeat(np.arange(objects), np.arange(objects))
    return later, np.arange(len(later)) - later * (later - 1) // 2


def totals(index: IntArray, values: FloatArray, size: int = 0) -> FloatArray:
    """The sum of the values that have each index."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


@jit
def square(values: FloatArray, objects: int) -> FloatArray:
    """A value for each pair, as a symmetric matrix with a zero diagonal."""
    matrix, at = np.zeros((objects, objects)), 0
    for i in range(objects):
        for j in range(i):
            matrix[i, j] = matrix[j, i] = values[at + j]
        at += i
    return matrix


@jit
def distances(x: FloatArray, smoothing: float) -> FloatArray:
    """sqrt(d² + smoothing²) for every pair. Smoothing rounds off the kink where points meet."""
    k, m = x.shape
    d, at = np.full(m * (m - 1) // 2, np.square(smoothing) + 1e-200), 0
    for i in range(m):
        row = d[at : at + i]
        for a in range(k):
            own = x[a, i]
            for j in range(i):
                row[j] += np.square(own - x[a, j])
        at += i
    for p in range(len(d)):
        d[p] = np.sqrt(d[p])
    return d


@jit
def pull_back(x: FloatArray, d: FloatArray, slope: FloatArray, out: FloatArray) -> None:
    """Add the coordinates' gradient to ``out``. That of the distances, ``slope``, is spent."""
    k, m = x.shape
    for p in range(len(d)):
        slope[p] /= d[p]
    at = 0
    for i in range(m):
        row = slope[at : at + i]
        for a in range(k):
            own, total = x[a, i], 0.0
            for j in range(i):
                force = row[j] * (own - x[a, j])
                total += force
                out[a, j] -= force
            out[a, i] += total
        at += i


def classical(d: FloatArray, objects: int, count: int) -> tuple[FloatArray, FloatArray]:
    """Torgerson's (1952) scaling: the map in ``count`` dimensions, and falling eigenvalues.

    Of a large matrix's eigenvalues, only some of the largest and the most negative are returned.
    """
    inner = square(d * d, objects)
    if objects > 4 * (count + 8):
        # Subspace iteration, which is exact enough for a start and much faster.
        basis = np.cos(np.outer(np.arange(objects) ** 1.5, np.arange(1, count + 8)))
        for _ in range(3):
            basis = inner @ (basis - basis.mean(axis=0))
            basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
        values, axes = np.linalg.eigh(0.5 * basis.T @ inner @ basis)
        axes = basis @ axes
    else:
        means = inner.mean(axis=0)
        values, axes = np.linalg.eigh(0.5 * (inner - means - means[:, None] + means.mean()))
    sizes = np.sqrt(np.maximum(-values[:count], -1e-8 * values[0]))
    return np.ascontiguousarray((axes[:, :count] * sizes).T), -values


def top_eigen(matrix: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """The largest eigenvalues of a symmetric matrix, rising, and their vectors."""
    size = len(matrix)
    values, axes = eigh(
        matrix, subset_by_index=(max(size - count, 0), size - 1), check_finite=False
    )
    return values, axes


def principal(x: FloatArray) -> FloatArray:
    """The same map, centred and turned to its principal axes."""
    centred = x - x.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(np.linalg.eigh(centred @ centred.T)[1].T[::-1] @ centred)


def completed(d: FloatArray, seen: Any, objects: int) -> FloatArray:
    """Where a distance was not ``seen``, the shortest path over those that were."""
    if seen.all():
        return d
    from scipy.sparse.csgraph import shortest_path

    paths = shortest_path(square(np.maximum(d, 1e-6) * seen, objects), directed=False)
    return np.where(seen, d, paths[pair_ends(objects)])
