"""Weights for periods of uneven volatility, which give the robust test back its power."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.cointegration.vecm import Vecm

#: The half-widths that are tried, as shares of the sample, and the least in periods.
_WIDTHS, _NARROWEST = (0.03, 0.06, 0.12, 0.25), 8
#: The nats by which a moving variance must predict the shocks better than a constant one.
_GAIN = 5.0
#: The least variance, as a share of the mean. A pegged series has spells of none.
_LEAST = 1e-3


def weighted(model: Vecm) -> Vecm:
    """The model weighted for a smooth volatility that all series share; itself if there is none.

    The weights come from the sizes of rank 0's shocks, which the wild bootstrap keeps. Those of
    the full-rank fit would favour that fit, and double the test's level.
    """
    n, p = model.series.n, model.series.width
    if n <= 2 * _NARROWEST:
        return model
    sizes = (np.linalg.qr(model.shocks(0))[0] ** 2).sum(axis=1) * n / p
    best, chosen = _predictive(sizes, np.ones(n), p) + _GAIN, None
    for width in {max(int(share * n), _NARROWEST) for share in _WIDTHS}:
        total, count = _smoothed(sizes, width), _smoothed(np.ones(n), width)
        # A period is predicted from its neighbours, but weighted with its own size counted in.
        if (score := _predictive(sizes, (total - sizes) / (count - 1), p)) > best:
            best, chosen = score, total / count
    return model if chosen is None else Vecm(model.series, np.maximum(chosen, _LEAST) ** -0.5)


def _smoothed(values: FloatArray, width: int) -> FloatArray:
    """Sums under a triangle of height 1."""
    return np.convolve(values, 1 - np.abs(np.arange(1 - width, width)) / width, "same")


def _predictive(sizes: FloatArray, variances: FloatArray, p: int) -> float:
    variances = np.maximum(variances, _LEAST)
    return float(-p / 2 * (np.log(variances) + sizes / variances).sum())
