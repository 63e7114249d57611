"""What the order of the rows shows: autocorrelation, unit roots, or only that they were sorted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtr

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.counting.weights import LEVEL
from bayesrank.families.rrr.spaces import Columns, basis, net_of, norms

#: Dependence is looked for up to a year of monthly rows back.
_SEASON = 12
#: n times Durbin and Watson's ratio is below this for 97% of random walks, and is about
#: 2n(1 − ρ) for a stationary autoregression.
_WALK = 35.0
#: In a long series, a ratio this small cannot be told from that of a walk seen with error.
_SMOOTH = 0.05


class Serial(NamedTuple):
    """The dependence of rows on earlier ones, pooled over the columns."""

    every: FloatArray  #: the correlations from lag 1
    correlations: FloatArray  #: up to the last that stands out, which may be a season
    p: float  #: of there being none: at lag 1, at a later lag, or in any one column


def serial(columns: FloatArray, terms: FloatArray) -> Serial:
    """Of unit columns. Projecting out the orthonormal ``terms`` has itself correlated the rows."""
    (n, q), free = columns.shape, len(columns) - terms.shape[1]
    lags = range(1, max(min(_SEASON, n // 5), 1) + 1)
    made = np.array([np.vdot(terms[lag:], terms[:-lag]) / free for lag in lags])
    pooled = np.array([np.vdot(columns[lag:], columns[:-lag]) / q for lag in lags]) + made
    inner = columns.T @ columns if q < n else columns @ columns.T
    tails = 2 * ndtr(-np.abs(pooled) * q / np.sqrt(np.vdot(inner, inner) / n + 1e-300))
    single = np.abs(np.einsum("ij,ij->j", columns[1:], columns[:-1]) + made[0]).max()
    p = min(tails[0], 2 * len(lags) * tails.min(), 4 * q * ndtr(-single * np.sqrt(free)))
    return Serial(pooled, pooled[: np.flatnonzero(tails < LEVEL).max(initial=0) + 1], float(p))


def persistence(columns: FloatArray) -> float:
    """The lag-one correlation of the smoothest combination of the columns, less chance's part."""
    span = basis(columns)
    if not 0 < span.shape[1] < len(span) / 3:
        return 0.0
    steps = np.diff(span, axis=0)
    largest = 1 - np.linalg.eigvalsh(steps.T @ steps)[0] / 2
    return float(largest - (1 - largest**2) * np.sqrt(2 * span.shape[1] / len(span)))


def wandering(columns: FloatArray) -> NDArray[np.bool_]:
    """Which columns, net of the controls, look like random walks (Sargan and Bhargava 1983)."""
    n, steps = len(columns), np.diff(columns, axis=0)
    ratio = (norms(steps) / norms(columns)) ** 2
    # An indicator or a dose in sorted rows is smooth too, but it hardly ever moves.
    moving = (np.abs(steps) > 1e-9 * norms(columns) / np.sqrt(n)).mean(axis=0) > 0.25
    return np.asarray((ratio < max(min(_WALK / n, 0.8), _SMOOTH)) & moving & (n >= 20))


def feeds_back(series: FloatArray, noise: FloatArray) -> bool:
    """Whether the noise moves the next step of ``series``, as when changes are regressed on levels.

    The coefficients on a unit root then do not have their usual law.
    """
    steps = np.diff(series, axis=0)
    steps = basis(steps - steps.mean(axis=0))
    statistics = (np.sum((steps.T @ e) ** 2) * len(steps) for e in (noise[:-1], noise[1:]))
    return bool(chdtrc(steps.shape[1] * noise.shape[1], max(statistics)) < LEVEL / 10)


def sorted_by_response(columns: Columns) -> bool:
    """Whether some response only rises or only falls, and the rest is noise once that is known."""
    y = columns.y
    rising, falling = (y[1:] >= y[:-1]).all(axis=0), (y[1:] <= y[:-1]).all(axis=0)
    if not (keys := rising | falling).any():
        return False
    known = basis(np.c_[columns.controls, y[:, keys]])
    others = np.c_[columns.x, y[:, ~keys]]
    rest = net_of(others, known)
    lagged = np.einsum("ij,ij->j", rest[1:], rest[:-1]) / norms(rest) ** 2
    # A response that is not linear in the rest leaves a little.
    return bool(len(lagged) and np.median(lagged) < 0.1 + 2 / np.sqrt(len(y)))
