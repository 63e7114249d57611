"""Noise that depends on its neighbours or its group: finding, removing and allowing for it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular, toeplitz

from bayesrank.core.arrays import FloatArray, IntArray

#: The longest autoregression. What lies beyond it is left to `dispersion`.
_MOST_LAGS = 6


class Autocorrelation(NamedTuple):
    """Of the residuals along one axis."""

    values: FloatArray  #: from lag 1, for as long as they stand out
    score: float  #: that of lag 1, in standard errors


def autocorrelation(residuals: FloatArray, basis: FloatArray, left: FloatArray) -> Autocorrelation:
    """The correlation of neighbouring rows, pooled over the columns.

    The orthonormal columns of ``basis`` were projected out, which itself correlates the rows.
    ``left`` are the residuals' eigenvalues. They give the correlation of two rows taken at
    random, so that only the *order* of the rows can give a finding.
    """
    n, free = len(residuals), len(residuals) - basis.shape[1]
    total, shares = np.einsum("ij,ij->", residuals, residuals), left / left.sum()
    error = np.sqrt(max(shares @ shares - 1 / free, 1e-12) / n)
    values: list[float] = []
    for lag in range(1, min(_MOST_LAGS, max(n // 12, 1)) + 1):
        seen = np.einsum("ij,ij->", residuals[lag:], residuals[:-lag]) / total
        value = seen + np.einsum("ij,ij->", basis[lag:], basis[:-lag]) / free
        if values and abs(value) < 3 * error:
            break
        values.append(value * n / (n - lag))
    return Autocorrelation(np.array(values), abs(values[0]) / error)


def whitened(rows: FloatArray, correlations: FloatArray) -> FloatArray:
    """Independent rows, if these were a stationary autoregression. The rank is the same."""
    matrix = toeplitz(np.r_[1, correlations])
    # Estimates near a unit root may be no correlation matrix. Differencing is then the limit.
    matrix += max(0.01 - np.linalg.eigvalsh(matrix)[0], 0) * np.eye(len(matrix))
    lags = len(correlations)
    inverse = solve_triangular(np.linalg.cholesky(matrix), np.eye(lags + 1), lower=True)
    out = np.empty_like(rows)
    out[:lags] = inverse[:lags, :lags] @ rows[:lags]
    out[lags:] = np.lib.stride_tricks.sliding_window_view(rows, lags + 1, axis=0) @ inverse[-1]
    return out


def _group_means(rows: FloatArray, groups: IntArray) -> tuple[FloatArray, IntArray]:
    sizes = np.bincount(groups)
    sums = np.add.reduceat(rows[np.argsort(groups, kind="stable")], sizes.cumsum() - sizes)
    return sums / sizes[:, None], sizes


def intraclass(residuals: FloatArray, groups: IntArray) -> float:
    """The correlation of two rows of one group, by analysis of variance. Groups count from 0."""
    (means, sizes), n = _group_means(residuals, groups), len(residuals)
    if len(sizes) in (1, n):
        return 0.0
    between = sizes @ (means**2).sum(axis=1)
    within = (np.vdot(residuals, residuals) - between) / (n - len(sizes))
    usual = (n - sizes @ sizes / n) / (len(sizes) - 1)
    shared = max(between / (len(sizes) - 1) - within, 0) / usual
    return float(min(shared / (shared + within), 0.999))


def group_whitened(rows: FloatArray, groups: IntArray, correlation: float) -> FloatArray:
    """Independent rows, if those of a group had this correlation. The rank is the same."""
    means, sizes = _group_means(rows, groups)
    shares = 1 - np.sqrt((1 - correlation) / (1 - correlation + sizes * correlation))
    return np.asarray(rows - (shares[:, None] * means)[groups])


def batches(n: int, lags: int) -> IntArray:
    """Runs of adjacent rows, long enough beside ``lags`` to be taken as independent groups."""
    return np.arange(n) * int(np.clip(n // (30 * lags), 6, 50)) // n


def dispersion(residuals: FloatArray, groups: IntArray | None) -> tuple[float, float]:
    """How many times more the columns' covariances vary than those of independent normal rows.

    It is the sandwich variance, pooled over all pairs of columns. Returns it and its error.
    """
    n, p = residuals.shape
    covariance = residuals.T @ residuals / n
    variances = covariance.diagonal()
    products = np.vdot(covariance, covariance) - variances @ variances
    normal = variances.sum() ** 2 - variances @ variances + products
    if groups is None:
        lengths = np.einsum("ij,ij->i", residuals, residuals)
        fourth = np.einsum("ij,ij,ij,ij->", residuals, residuals, residuals, residuals)
        ratio = (lengths @ lengths - fourth) / n - products
        return ratio / normal, np.sqrt(8 / n) / p + 2 / n
    sizes, total = np.bincount(groups), 0.0
    for members in np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1]):
        gap = residuals[members].T @ residuals[members] - len(members) * covariance
        total += np.vdot(gap, gap) - gap.diagonal() @ gap.diagonal()
    ratio, error = total / (n - sizes @ sizes / n) / normal, 2 / p / np.sqrt(len(sizes) - 1)
    # Dependence also skews the spectrum, and few groups estimate it roughly. With these
    # allowances the test of clustered rows held its level in simulations.
    return ratio + 0.25 * max(ratio - 1, 0) + ratio * error / 2, error


def weight_allowance(weights: FloatArray, p: int) -> float:
    """What `dispersion` must be multiplied by where the rows of p columns have uneven weights.

    The noise's largest eigenvalue is then beyond that of any equally weighted rows with its
    variance. This factor moves their edge to that of Marchenko and Pastur's weighted law.
    """
    n, w = len(weights), weights / weights.mean()
    # The edge is the least value of x/n · Σ w/(x − w) + x·p/n over x above the largest weight.
    levels, counts = np.unique(w.round(2), return_counts=True)
    x = levels[-1] * (1 + np.geomspace(1e-4, 1e4, 400))
    edge = np.min(x / n * ((levels / (x[:, None] - levels)) @ counts + p))
    return float(max((np.sqrt(edge) - 1) ** 2 / (p / n * np.mean(w**2)), 1))
