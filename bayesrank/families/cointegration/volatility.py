"""Weights for periods of uneven volatility, which give the robust test back its power."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.cointegration.vecm import Vecm

#: The half-widths that are tried, as shares of the sample, and the least in periods.
_WIDTHS, _NARROWEST = (0.03, 0.06, 0.12, 0.25), 8
#: The nats by which a moving variance must predict the shocks better than a constant one.
_GAIN = 5.0


def volatility_weights(model: Vecm) -> FloatArray | None:
    """The inverse of a smooth volatility that all series share, or None if there is none.

    It comes from the sizes of the shocks alone, which the wild bootstrap keeps.
    """
    n, p = model.series.n, model.series.width
    sizes = (np.linalg.qr(model.shocks(0))[0] ** 2).sum(axis=1) * n / p
    best, chosen = _predictive(sizes, np.ones(n), p) + _GAIN, None
    for width in {min(max(int(share * n), _NARROWEST), (n - 1) // 2) for share in _WIDTHS}:
        total, count = _smoothed(sizes, width), _smoothed(np.ones(n), width)
        # A period is predicted from its neighbours, but weighted with its own size counted in.
        if (score := _predictive(sizes, (total - sizes) / (count - 1), p)) > best:
            best, chosen = score, total / count
    return None if chosen is None else np.maximum(chosen, 1e-4) ** -0.5


def _smoothed(values: FloatArray, width: int) -> FloatArray:
    """Sums under a triangle of height 1."""
    return np.convolve(values, 1 - np.abs(np.arange(1 - width, width)) / width, "same")


def _predictive(sizes: FloatArray, variances: FloatArray, p: int) -> float:
    variances = np.maximum(variances, 1e-4)
    return float(-p / 2 * (np.log(variances) + sizes / variances).sum())
