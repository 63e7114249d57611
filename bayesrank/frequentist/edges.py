"""Whether an eigenvalue stands out of those of noise, by a formula that needs no simulation."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincc

from bayesrank.core.arrays import FloatArray

#: Mean, variance and skewness of the Tracy–Widom law for real matrices.
_MEAN, _VARIANCE, _SKEWNESS = -1.2065, 1.6078, 0.2935


def edge_score(ratio: ArrayLike, small: ArrayLike, large: ArrayLike) -> FloatArray:
    """The top eigenvalue of ``small × large`` noise over their mean, in standard deviations.

    The centre and scale are Ma's (2012). Dividing by the mean takes variance away, so the
    moments have terms in ``small``^(−2/3). Those were fitted to draws of the exact law
    (`numerics.roots.wishart_root`) for sides from 2 to 450,000.
    """
    roots = np.sqrt(np.subtract(small, 0.5)), np.sqrt(np.maximum(large, 1) - 0.5)
    total, (t, shape) = roots[0] + roots[1], _terms(small, large)
    z = (np.multiply(ratio, large) - total**2) / (total * np.cbrt(1 / roots[0] + 1 / roots[1]))
    mean = _MEAN + t * (0.06 * t + 0.27 * shape - 0.01)
    return np.asarray(
        (z - mean) / np.sqrt(_VARIANCE * np.exp(-t * (1.07 + 1.8 * t + 2.47 * shape)))
    )


def edge_p(score: ArrayLike, small: ArrayLike, large: ArrayLike) -> FloatArray:
    """The upper tail of `edge_score`, by the gamma law with its skewness (Chiani 2014)."""
    t, shape = _terms(small, large)
    order = 4 / np.maximum(_SKEWNESS + t * (0.9 - 4.26 * t * shape), 0.05) ** 2
    return np.asarray(gammaincc(order, np.maximum(order + np.sqrt(order) * score, 0)))


def _terms(small: ArrayLike, large: ArrayLike) -> tuple[FloatArray, FloatArray]:
    low, high = np.minimum(small, large), np.maximum(small, large)
    return np.maximum(low, 2) ** (-2 / 3), np.sqrt(low / high)


def spread_scores(values: FloatArray, large: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each of the first half of falling eigenvalues, against the spread of those behind it.

    The eigenvalues of noise have the relative variance small / large. If those behind vary
    more, the noise is worth a shorter side than ``large``. Returns the scores, those sides, and
    the gap after each eigenvalue in standard deviations of those behind.
    """
    count = max(len(values) // 2, 1)
    small = len(values) - np.arange(count)
    totals, squares = (np.r_[(values**power)[::-1].cumsum()[::-1], 0] for power in (1, 2))
    behind = np.maximum(totals[1 : count + 1], 1e-150) / np.maximum(small - 1, 1)
    variance = (squares[1 : count + 1] / np.maximum(small - 1, 1) / behind**2 - 1).clip(1e-12)
    sides = np.minimum(large - np.arange(count), small / variance).clip(1)
    ratios = values[:count] * small / np.maximum(totals[:count], 1e-150)
    gaps = -np.diff(np.r_[values, 0])[:count] / (behind * np.sqrt(variance))
    return edge_score(ratios, small, sides), sides, gaps
