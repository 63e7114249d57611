"""Largest eigenvalues of pure noise, at a cost that does not depend on the sample size.

Each law is that of a random bidiagonal matrix: Dumitriu and Edelman (2002) for Wishart
matrices, and Edelman and Sutton (2008) for canonical correlations.
"""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.jit import jit


def wishart_root(
    rng: np.random.Generator, count: int, rows: int, columns: int
) -> tuple[FloatArray, FloatArray]:
    """Draws of the top eigenvalue and the trace of Z'Z, for standard normal ``rows × columns``."""
    size, other = sorted((rows, columns))
    # The top eigenvector dies out along the band like Airy's function, so the far entries only
    # add to the trace.
    steps = np.arange(min(size, 10 + int(12 * size ** (1 / 3))))
    degrees = other - steps, size - steps[1:]
    diagonal, above = (rng.chisquare(df[:, None], (len(df), count)) for df in degrees)
    rest = size * other - sum(df.sum() for df in degrees)
    trace = diagonal.sum(axis=0) + above.sum(axis=0) + (rng.chisquare(rest, count) if rest else 0)
    return _largest(diagonal, above), trace


def canonical_root(
    rng: np.random.Generator, count: int, rows: int, first: int, second: int
) -> FloatArray:
    """Draws of the largest squared canonical correlation of two independent normal blocks.

    The blocks have ``rows`` degrees of freedom, and ``first`` and ``second`` columns.
    """
    size, other = sorted((first, second))
    a, b = other - size, rows - other - size
    k = np.arange(size, 0, -1)[:, None]
    outer = rng.beta((a + k) / 2, (b + k) / 2, (size, count))
    inner = rng.beta(k[1:] / 2, (a + b + 1 + k[1:]) / 2, (size - 1, count))
    above = (1 - outer[:-1]) * inner
    outer[1:] *= 1 - inner
    return _largest(outer, above)


@jit
def _largest(diagonal: FloatArray, above: FloatArray) -> FloatArray:
    """Top eigenvalue of B'B by Sturm bisection. A column holds the squared entries of one B."""
    size, count = diagonal.shape
    low = np.zeros(count)
    for i in range(size):
        for c in range(count):
            low[c] = max(low[c], diagonal[i, c] + (above[i - 1, c] if i else 0.0))
    width, pivot, least = 3 * low, np.empty(count), np.empty(count)
    for _ in range(28):
        for c in range(count):
            width[c] /= 2
            pivot[c] = least[c] = low[c] + width[c] - diagonal[0, c]
        for i in range(1, size):
            for c in range(count):
                coupling = above[i - 1, c] * (1 + diagonal[i - 1, c] / pivot[c])
                pivot[c] = low[c] + width[c] - diagonal[i, c] - coupling
                least[c] = min(least[c], pivot[c])
        for c in range(count):
            if least[c] <= 0:
                low[c] += width[c]
    return low
