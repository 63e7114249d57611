"""The vector error-correction model: a reduced rank regression of changes on levels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, orth, solve_triangular

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.cointegration.series import CONSTANT, Series
from bayesrank.families.rrr import RRR, RRRPrior
from bayesrank.numerics.linalg import triangular_root

#: A period with a dummy of its own has a leverage of 1, and no residual to restore.
_LEAST_OWN = 0.05


class Vecm:
    """Every rank of one model (Johansen 1991), fitted in standard coordinates.

    In those, the changes have unit covariance and the levels lie along their principal axes. The
    prior then has no units, and a large origin or a steep drift costs no precision.

    With ``weights`` for the periods it is a weighted fit, which serves only to test.
    """

    def __init__(self, series: Series, weights: FloatArray | None = None) -> None:
        self.weights = np.ones(series.n) if weights is None else weights
        self.series, self._fits = series, dict[int, tuple[FloatArray, FloatArray]]()
        self._edges = series.n_short, series.n_regressors
        changes, centred = np.diff(series.values, axis=0), series.values - series.centre()
        with serial_blas:
            root = triangular_root(changes, changes.mean(axis=0)) / np.sqrt(len(changes))
            whitener = solve_triangular(root, np.eye(series.width))
            turn = np.linalg.svd(triangular_root(centred @ whitener))[2]
            #: A row of the series is a standard one times ``spread``, plus the centre.
            self.spread, self._whitener = turn @ root, whitener @ turn.T
            self.standard = series._replace(values=centred @ self._whitener)
        self.columns = self.standard.columns() * self.weights[:, None]
        #: Standard columns of this size have the likelihood of the series as given.
        self.size = float(np.exp(np.log(np.abs(root.diagonal())).mean()))
        self.regression = self.as_regression()
        ranks = range(series.width + 1)
        self.logliks = np.array([self.regression.loglik(rank) for rank in ranks])
        #: The largest-root statistic of each rank but the last.
        self.gains = np.maximum(2 * np.diff(self.logliks), 0)
        self.eigenvalues = -np.expm1(-self.gains / series.n)

    def as_regression(self, prior: RRRPrior | None = None) -> RRR:
        """The standard model, whose controls are all the terms outside the relations."""
        controls, x, y = np.hsplit(self.size * self.columns, self._edges)
        fixed = controls if controls.size else None
        return RRR(x, y, intercept=False, controls=fixed, ridge=False, prior=prior)

    def trace(self, rank: int) -> float:
        """The statistic of ``rank`` against stationary series."""
        return float(self.gains[rank:].sum())

    def solution(self, rank: int) -> tuple[FloatArray, FloatArray]:
        """The coefficients (regressors × series) and a basis of the relations (terms × rank)."""
        if rank not in self._fits:
            fit = self.regression.fit(rank).plain()
            self._fits[rank] = stacked(fit), fit["predictor_factor"]
        return self._fits[rank]

    def residuals(self, rank: int) -> FloatArray:
        return residuals(self.columns, self.solution(rank)[0]) / self.weights[:, None]

    def basis(self, rank: int, first: int = 0) -> FloatArray:
        """Orthonormal columns that span the rank's relations and short run, from a row on."""
        short, terms, _ = np.hsplit(self.columns[first:], self._edges)
        used = np.hstack([short, terms @ self.solution(rank)[1]])
        return np.asarray(orth(used / np.maximum(np.linalg.norm(used, axis=0), 1e-300)))

    def shocks(self, rank: int) -> FloatArray:
        """What the wild bootstrap flips: each period's residuals, had it been left out of the fit.

        Fitting shrinks the residuals most where volatility is high. With those as they are, 15
        walks with two lags and a break in volatility got a false relation 60% of the time.
        """
        own = 1 - (self.basis(rank) ** 2).sum(axis=1, keepdims=True)
        return self.residuals(rank) / np.maximum(own, _LEAST_OWN)

    def in_units(self, coefficients: FloatArray) -> FloatArray:
        """Standard coefficients, or a stack of them, as those of the series as given."""
        return self._mixing @ coefficients @ self.spread

    @lazy
    def _mixing(self) -> FloatArray:
        """The standard regressors are those of the series as given, times this."""
        series = self.series
        restricted = np.eye(len(series.terms) - series.width)
        mixing = block_diag(np.eye(series.n_fixed), *[self._whitener] * series.lags, restricted)
        constant = -1 if series.terms[series.width :] == [CONSTANT] else 0
        mixing[constant, series.levels] -= series.centre() @ self._whitener
        return np.asarray(mixing)

    def with_terms(self, deterministic: str) -> Vecm:
        return Vecm(self.series._replace(deterministic=deterministic), self.weights)

    def roots(self, rank: int) -> NDArray[Any]:
        """The autoregression's complex roots, largest first, less the rank's unit roots."""
        p, lags = self.series.width, self.series.lags
        companion = np.eye(p * lags, k=p)
        companion[-p:] = autoregression(self.series, self.solution(rank)[0])
        roots = np.linalg.eigvals(companion)
        roots = roots[np.argsort(np.abs(roots - 1))[p - rank :]]
        return roots[np.argsort(-np.abs(roots))]


def stacked(regression: dict[str, FloatArray]) -> FloatArray:
    """The coefficients of all regressors, from those of an `RRR`'s fit or draws."""
    parts = (regression.get(name) for name in ("control_coefficients", "coefficients"))
    return np.concatenate([part for part in parts if part is not None], axis=-2)


def residuals(columns: FloatArray, coefficients: FloatArray) -> FloatArray:
    """The changes in `Series.columns`, less what the regressors predict."""
    return columns[:, len(coefficients) :] - columns[:, : len(coefficients)] @ coefficients


def autoregression(series: Series, coefficients: FloatArray) -> FloatArray:
    """The matrix that gives a row of levels from the last ``lags`` rows, the oldest first."""
    p, lags = series.width, series.lags
    short = coefficients[series.n_fixed : series.n_short].reshape(lags - 1, p, p)
    blocks = np.zeros((lags, p, p))
    blocks[0] = np.eye(p) + coefficients[series.levels]
    blocks[:-1] += short
    blocks[1:] -= short
    return np.ascontiguousarray(blocks[::-1].reshape(lags * p, p).T)


def forcing(series: Series, coefficients: FloatArray) -> FloatArray:
    """What the terms that are not the series' own past add to each change."""
    restricted = series.restricted() @ coefficients[series.levels.stop :]
    return series.fixed() @ coefficients[: series.n_fixed] + restricted
