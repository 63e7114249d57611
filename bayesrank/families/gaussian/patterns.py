"""Rows grouped by which cells they lack, and the unrestricted normal fit of them."""

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import inlined, jit
from bayesrank.numerics.linalg import cholesky, log_diagonal, product, solve_lower, triangular_root

#: With missing cells, p × p matrices are formed up to this many variables.
MAX_UNRESTRICTED = 150


class Patterns(NamedTuple):
    """Sufficient statistics. A group with more rows than columns is replaced by its QR root.

    The residual of row i about a mean μ is ``rows[i] − weights[i]·μ`` in the cells that it has.
    """

    rows: FloatArray  #: zero where a cell is missing
    weights: FloatArray
    row_bounds: IntArray  #: group g has the rows from entry g to entry g + 1
    counts: FloatArray  #: the observations in each group
    absent: IntArray  #: the columns that the groups lack, one group after another
    absent_bounds: IntArray
    precision_cost: float = np.inf  #: rough nanoseconds in `expected_moments`
    #: The cross-products of ``weights`` and ``rows``; None for complete data, and empty if wide.
    products: Any = None


def complete_patterns(root: FloatArray, n: float, weight: float = 0.0) -> Patterns:
    """One group with nothing missing."""
    return Patterns(
        np.ascontiguousarray(root),
        np.full(len(root), weight),
        np.array([0, len(root)]),
        np.array([n], dtype=np.float64),
        np.empty(0, dtype=np.int64),
        np.zeros(2, dtype=np.int64),
    )


class Layout:
    """Which cells are missing. Every simulated copy of a data set shares it."""

    def __init__(self, missing: Any) -> None:
        self.missing, self._gaps = missing, missing.sum(axis=0)
        packed = np.packbits(missing, axis=1)
        # Groups with equally many gaps follow each other, so that branches are predicted.
        packed = np.column_stack([missing.sum(axis=1).clip(max=255).astype(np.uint8), packed])
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, group, self._counts = np.unique(keys, True, True, True)
        self._order = np.argsort(group, kind="stable")
        self._starts = np.r_[0, self._counts.cumsum()]
        self.masks = missing[first]
        self._sizes = np.minimum(self._counts, (~self.masks).sum(axis=1) + 1)
        self._absent = np.ascontiguousarray(np.nonzero(self.masks)[1])

    def gaps(self, weights: FloatArray | None = None) -> FloatArray:
        """How many cells each column lacks, or the sum of their rows' ``weights``."""
        return np.asarray(self._gaps if weights is None else weights @ self.missing)

    def patterns(self, data: FloatArray, weights: FloatArray | None = None) -> Patterns:
        """The sufficient statistics of data with this layout. A row counts ``weights`` times."""
        table = np.column_stack([np.ones(len(data)), np.where(self.missing, 0.0, data)])[
            self._order
        ]
        counts = self._counts.astype(np.float64)
        if weights is not None:
            table *= np.sqrt(weights[self._order])[:, None]
            counts = np.add.reduceat(weights[self._order], self._starts[:-1])
        for g in np.flatnonzero(self._sizes < self._counts):
            block, seen = table[self._starts[g] : self._starts[g + 1]], np.r_[True, ~self.masks[g]]
            block[: self._sizes[g], seen] = triangular_root(block[:, seen])
        within = np.arange(len(table)) - np.repeat(self._starts[:-1], self._counts)
        table = table[within < np.repeat(self._sizes, self._counts)]
        p, gaps = data.shape[1], self.masks.sum(axis=1)
        cost = p**3 / 4 + float(gaps @ (gaps**2 / 2 + self._sizes * (gaps + p / 2)))
        return Patterns(
            np.ascontiguousarray(table[:, 1:]),
            np.ascontiguousarray(table[:, 0]),
            np.r_[0, self._sizes.cumsum()],
            counts,
            self._absent,
            np.r_[0, gaps.cumsum()],
            *((cost, table.T @ table) if p <= MAX_UNRESTRICTED else (np.inf, np.empty((0, 0)))),
        )


def layout_of(missing: Any) -> Layout | None:
    """None if no cell is missing."""
    return Layout(missing) if missing.any() else None


class Unrestricted(NamedTuple):
    """A normal fit with any covariance."""

    mean: FloatArray
    covariance: FloatArray
    loglik: float
    converged: bool


def fit_unrestricted(
    data: Patterns, covariance: FloatArray, iterations: int = 1000
) -> Unrestricted:
    """EM for an incomplete multivariate normal sample (Dempster, Laird and Rubin 1977)."""
    n, mean, covariance = data.counts.sum(), np.zeros(len(covariance)), covariance.copy()
    fit = Unrestricted(mean, covariance, -np.inf, False)
    for _ in range(iterations):
        loglik, _, total, scatter = expected_moments(data, fit.mean, fit.covariance)
        if not np.isfinite(loglik):
            break
        move, settled = total / n, loglik - fit.loglik < 1e-7
        fit = Unrestricted(fit.mean + move, scatter / n - np.outer(move, move), loglik, settled)
        if settled:
            break
    return fit


@jit
def expected_moments(
    data: Patterns, mean: FloatArray, covariance: FloatArray
) -> tuple[float, FloatArray, FloatArray, FloatArray]:
    """The log-likelihood, the precision, and the expected sum and scatter about ``mean``.

    The log-likelihood is NaN if the covariance is as good as singular.
    """
    rows, weights, row_bounds, counts, absent, absent_bounds, _, products = data
    p, n = len(mean), counts.sum()
    factor, inverse = covariance.copy(), np.eye(p)
    sound = cholesky(factor)
    for j in range(p):
        sound &= np.square(factor[j, j]) > 1e-9 * covariance[j, j]
    solve_lower(factor, inverse)
    precision = product(inverse.T, inverse)
    # A filled row is rows[i] − weights[i]·mean, plus a guess in each missing cell. `cross` and its
    # transpose add up to all that the guesses and their covariances add to the scatter.
    cross, scatter, total = np.zeros((p, p)), np.empty((p, p)), np.zeros(p)
    pull, guess, level = np.empty(p), np.empty(p), product(precision, mean.reshape((p, 1))).ravel()
    misfit = n * (2 * log_diagonal(factor) + p * np.log(2 * np.pi))
    block = factor  # from here on, the covariance of a group's missing cells given the others
    own = np.empty(p, dtype=np.uintp)  # unsigned, to spare numba's checks for a negative index
    for g in range(len(counts)):
        first, m = absent_bounds[g], absent_bounds[g + 1] - absent_bounds[g]
        for a in range(m):
            own[a] = absent[first + a]
            for b in range(a + 1):
                block[a, b] = block[b, a] = precision[own[a], own[b]]
        # Their covariance in the scatter will add 1 to the misfit for each cell.
        misfit += counts[g] * (_invert(block, m) - m * np.log(2 * np.pi * np.e))
        count = counts[g]
        for i in range(row_bounds[g], row_bounds[g + 1]):
            for a in range(m):
                at, overlap = own[a], 0.0
                for j in range(p):
                    overlap += precision[at, j] * rows[i, j]
                pull[a] = weights[i] * level[at] - overlap
            for a in range(m):
                value = 0.0
                for b in range(m):
                    value += block[a, b] * pull[b]
                at, guess[a] = own[a], value
                total[at] += weights[i] * value
                for j in range(p):
                    cross[at, j] += value * rows[i, j]
                for b in range(a):
                    cross[at, own[b]] += value * guess[b] + count * block[a, b]
                cross[at, at] += (np.square(value) + count * block[a, a]) / 2
            count = 0.0
    for i in range(p):
        total[i] += products[0, i + 1] - n / 2 * mean[i]
    for i in range(p):
        for j in range(p):
            entry = products[i + 1, j + 1] + cross[i, j] + cross[j, i]
            scatter[i, j] = entry - total[i] * mean[j] - total[j] * mean[i]
            misfit += precision[i, j] * scatter[i, j]
    for i in range(p):
        total[i] -= n / 2 * mean[i]
    return -misfit / 2 if sound else np.nan, precision, total, scatter


@inlined
def _invert(block: FloatArray, size: int) -> float:
    """Invert the positive definite corner of ``block`` in place; return its log determinant."""
    log_det, det = 0.0, 1.0
    for a in range(size):
        pivot, block[a, a] = block[a, a], 1.0
        det *= pivot
        if a % 16 == 15 or a == size - 1:  # before the product can overflow
            log_det, det = log_det + np.log(det), 1.0
        for c in range(size):
            block[a, c] /= pivot
        for b in range(size):
            if b != a:
                weight, block[b, a] = block[b, a], 0.0
                for c in range(size):
                    block[b, c] -= weight * block[a, c]
    return log_det
