"""Schemes that rearrange residuals or rows. A family decides which of them its null allows."""

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import whole


def permuted(residuals: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Whole rows in a random order. That needs them to be exchangeable."""
    return rng.permutation(residuals)


def flipped(
    residuals: FloatArray, rng: np.random.Generator, groups: IntArray | None = None
) -> FloatArray:
    """Random signs, which remove correlation and keep each cell's size.

    Each cell gets its own. With ``groups``, a number from 0 for each row, a group shares one and
    keeps its dependence: ``arange(n)`` flips rows, and ``arange(n) // length`` blocks of a series.
    """
    if groups is None:
        return residuals * rng.choice([-1.0, 1.0], residuals.shape)
    return residuals * rng.choice([-1.0, 1.0], (groups.max() + 1, 1))[groups]


def resampled_rows(have: int, want: int | None, rng: np.random.Generator) -> IntArray | None:
    """``want`` of a design's rows, each as evenly often as can be. None keeps the design."""
    if want is None or want == have:
        return None
    return np.resize(rng.permutation(have), whole("n", want, 1))
