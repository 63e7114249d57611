"""Cross-validation of every rank and ridge penalty, from one decomposition of X.

Deleting a fold from a linear smoother has a closed form, so no fold is fitted again. With H the
hat matrix and R the residuals, those of a fold t when it is held out are (I − H_tt)⁻¹ R_t, and the
other rows' penalised scatter is YᵀR less R_tᵀ times them.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.threads import checkpoint
from bayesrank.families.rrr.spaces import NOTHING, Columns, basis, net_of, norms
from bayesrank.frequentist.resampling import dealt, members, runs

FOLDS = 10
#: The penalties tried, as shares of X's largest eigenvalue: from least squares to nearly nothing.
_PENALTIES = 10.0 ** np.r_[-8, -6.5, -5.5, -4.5, -3.5:1.1:0.5]
#: No term is fitted quite exactly, so that one which lies wholly within a fold can be held out.
_SLACK = 1e-9
#: Keeps a response that nearly copies others from outweighing the rest.
_RIDGE = 0.01
#: Each pair of rows enters a held-out sum twice, which doubles its variance. Choosing the penalty
#: and the sum's skewness add the rest: with this factor the test held its level in simulations.
_REUSE = 2.7
#: Standard errors that noise hardly reaches in any of a few dozen components.
_CLEAR = 3.0


def folds(n: int, groups: IntArray | None, ordered: bool) -> IntArray:
    """Whole groups, stretches of a series, or else every tenth row."""
    if groups is not None:
        return dealt(groups, FOLDS)
    return runs(n, FOLDS) if ordered else np.arange(n) % FOLDS


class Predictors(NamedTuple):
    """The principal components of X, standardised net of the controls."""

    fixed: FloatArray  #: a basis of the controls
    scaled: FloatArray  #: X, net of them and with unit variances
    scales: FloatArray
    axes: FloatArray  #: orthonormal scores
    values: FloatArray  #: the eigenvalues of the cross-products

    @classmethod
    def of(cls, columns: Columns) -> Predictors:
        """A predictor that the controls explain wholly is given no weight."""
        fixed = basis(columns.controls)
        x = net_of(columns.x, fixed)
        (n, m), own = x.shape, norms(x)
        scales = np.where(own > 1e-7 * norms(columns.x), own / np.sqrt(n), np.inf)
        x = x / scales
        values, vectors = np.linalg.eigh(x @ x.T if m > n else x.T @ x)
        kept = values > NOTHING * max(values[-1], n)
        values, vectors = values[kept], vectors[:, kept]
        return cls(fixed, x, scales, vectors if m > n else x @ (vectors / np.sqrt(values)), values)


class Metric(NamedTuple):
    """Coordinates of Y in which errors are compared: ``y @ to``, and ``@ back`` to return."""

    to: FloatArray
    back: FloatArray

    @classmethod
    def of(cls, y: FloatArray, full: bool) -> Metric:
        """Under full noise, each response is in units of what the others leave unexplained.

        That is free of its own units. Whitening would be too, but with many predictors most of
        what can be learnt of the components is that they are the large directions of Y.
        """
        if not full:
            axes = np.linalg.svd(y, full_matrices=False)[2]
            return cls(axes.T, axes)
        sizes = norms(y)
        correlations = (y / sizes).T @ (y / sizes)
        scales = np.sqrt(np.linalg.inv(correlations + _RIDGE * np.eye(len(sizes))).diagonal())
        return cls(np.diag(scales / sizes), np.diag(sizes / scales))


class Fold(NamedTuple):
    """The held-out rows' scores on the components of the other rows' fit, strongest first."""

    rows: IntArray
    observed: FloatArray
    predicted: FloatArray
    back: FloatArray  #: from scores to responses
    baseline: FloatArray  #: the responses, less what the controls predict


class Validation:
    """The folds at the penalty that predicts best. Least squares is the penalty 0."""

    def __init__(
        self, x: Predictors, y: FloatArray, labels: IntArray, full: bool, penalty: float | None
    ) -> None:
        self.x, self.y, y = x, y, net_of(y, x.fixed)
        self.metric, largest = Metric.of(y, full), x.values.max(initial=1.0)
        tried = largest * _PENALTIES if penalty is None else np.array([penalty])
        self._y, self._canonical = y, full and penalty == 0
        self._shares = x.values / (x.values + tried[:, None]) * (1 - _SLACK)
        self._coordinates = x.axes.T @ (y @ self.metric.to)
        self._explained = (self._coordinates.T * self._shares[:, None]) @ self._coordinates
        every = [self._held_out(rows) for rows in members(labels)]
        gains = sum(((2 * f.observed - f.predicted) * f.predicted).sum(axis=1) for f in every)
        best = int(np.cumsum(gains, axis=1).max(axis=1).argmax())
        self.penalty = float(tried[best])
        self.folds = [
            Fold(f.rows, f.observed[best], f.predicted[best], f.back[best], f.baseline)
            for f in every
        ]
        # A large direction of Y may be shared noise. Those that are clearly predicted go first.
        unclear = self.scores(np.arange(len(y)))[0] < _CLEAR
        order = np.argsort(unclear & (penalty != 0), kind="stable")
        self.folds = [
            Fold(f.rows, f.observed[:, order], f.predicted[:, order], f.back[order], f.baseline)
            for f in self.folds
        ]
        #: The components of the fit to all rows, in the metric's coordinates.
        self.components = np.linalg.eigh(self._explained[best])[1][:, ::-1][:, order]

    def _held_out(self, rows: IntArray) -> Fold:
        """A fold whose arrays have an entry for each penalty."""
        checkpoint()
        x, shares, (to, back) = self.x, self._shares, self.metric
        fixed, axes, own = x.fixed[rows] * np.sqrt(1 - _SLACK), x.axes[rows], self._y[rows]
        baseline = _deleted(fixed, np.ones((1, fixed.shape[1])), own[None])[0]
        residuals = own @ to - (axes * shares[:, None]) @ self._coordinates
        every = np.pad(shares, ((0, 0), (fixed.shape[1], 0)), constant_values=1)
        errors, target = _deleted(np.c_[fixed, axes], every, residuals), baseline @ to
        left_out = (own @ to).T @ target
        explained = self._explained - left_out + residuals.mT @ errors
        if self._canonical:
            whole = self._y @ to
            values, turn = np.linalg.eigh(whole.T @ whole - left_out)
            roots = np.sqrt(values.clip(NOTHING * values[-1]))
            white = turn / roots
            explained, back = white.T @ explained @ white, (turn * roots).T @ back
            target, errors = target @ white, errors @ white
        vectors = np.linalg.eigh(explained)[1][..., ::-1]
        return Fold(
            rows, target @ vectors, (target - errors) @ vectors, vectors.mT @ back, baseline
        )

    def residuals(self, rank: int) -> FloatArray:
        """Of every row when it was held out."""
        out = np.empty_like(self._y)
        for fold in self.folds:
            out[fold.rows] = fold.baseline - fold.predicted[:, :rank] @ fold.back[:rank]
        return out

    def r_squared(self, rank: int, seen: Any) -> float:
        """The mean share of a response's variance, net of the controls, that is predicted."""
        left, total = (np.sum(self.residuals(r) ** 2, axis=0, where=seen) for r in (rank, 0))
        return float(np.mean(1 - left / np.maximum(total, 1e-300)))

    def scores(self, blocks: IntArray) -> tuple[FloatArray, FloatArray]:
        """Each component's held-out covariance with its prediction: in standard errors, and as is.

        The errors come from the ``blocks`` of rows, which are taken to be independent.
        """
        products, squares = sums = np.zeros((2, blocks.max() + 1, self.folds[0].observed.shape[1]))
        for fold in self.folds:
            for each, other in zip(sums, (fold.observed, fold.predicted), strict=True):
                np.add.at(each, blocks[fold.rows], other * fold.predicted)
        # The sandwich error of the slope on the prediction, with each block left out of that slope.
        total, shares = products.sum(axis=0), squares / (squares.sum(axis=0) + 1e-300)
        spread = norms((products - shares * total) / np.maximum(1 - shares, 1e-3))
        real = (
            squares.sum(axis=0) > 1e-16 * squares.sum()
        )  # beyond an exact fit there is only rounding
        return np.where(real, total / spread / np.sqrt(_REUSE), -np.inf), total


def _deleted(axes: FloatArray, shares: FloatArray, residuals: FloatArray) -> FloatArray:
    """(I − axes · diag(shares) · axesᵀ)⁻¹ · residuals for each row of ``shares``."""
    rows, columns = axes.shape
    if rows <= columns:
        return np.linalg.solve(np.eye(rows) - (axes * shares[:, None]) @ axes.T, residuals)
    inner = np.eye(columns) - shares[:, :, None] * (axes.T @ axes)
    return residuals + axes @ np.linalg.solve(inner, shares[:, :, None] * (axes.T @ residuals))
