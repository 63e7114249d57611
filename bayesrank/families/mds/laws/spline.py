"""A monotone quadratic spline, whose slope is a positive mix of hat functions (Ramsay 1988)."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.jit import jit


def spline_size(values: FloatArray) -> int:
    """The knots that these ratings can support: more with more data, and fewer with ties."""
    return int(
        min(3 + (len(values) >= 60) + (len(values) >= 200), (len(np.unique(values)) + 1) // 2)
    )


def knots_for(values: FloatArray, size: int) -> FloatArray:
    """Midway between quantiles of the distinct values and even spacing, so none crowd together."""
    distinct, levels = np.unique(values), np.linspace(0, 1, size)
    quantiles = np.interp(levels * (len(distinct) - 1), np.arange(len(distinct)), distinct)
    return 0.75 * quantiles + 0.25 * (distinct[0] + levels * (distinct[-1] - distinct[0]))


@jit
def spline_basis(values: FloatArray, knots: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The integral of each hat from the first knot to each value, and the hat itself."""
    basis, hats = np.zeros((len(knots), len(values))), np.zeros((len(knots), len(values)))
    for b in range(len(knots) - 1):
        width = knots[b + 1] - knots[b]
        for o in range(len(values)):
            share = (values[o] - knots[b]) / width
            inside = min(max(share, 0.0), 1.0)
            basis[b, o] += width * (inside - np.square(inside) / 2)
            basis[b + 1, o] += width * np.square(inside) / 2
            if share >= 0 or b == 0:
                hats[b, o], hats[b + 1, o] = 1 - inside, inside
    return basis, hats
