"""The prior of a cointegration model, and its posterior in the series' own terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import positive
from bayesrank.core.labels import distinct, storable
from bayesrank.core.threads import lazy
from bayesrank.families.cointegration.fit import coefficients_of, coordinates, parameters
from bayesrank.families.cointegration.vecm import Vecm, residuals, stacked
from bayesrank.families.rrr import RRRPrior
from bayesrank.protocols.fit import labelled_draws
from bayesrank.protocols.sampling import Density, Marginal, Posterior, Sweeps, Values


@dataclass(frozen=True)
class CointegrationPrior:
    """Independent normal priors on the entries of α and β, once the changes are whitened.

    All sets of relations are then equally likely, and the prior depends neither on the series'
    units nor on how far they happen to wander.

    Parameters
    ----------
    scale
        The typical size of a singular value of αβᵀ, which is at least the relation's speed. In
        simulations the evidence chose too high a rank at 0.5, and too low a one at 1.5.
    """

    scale: float = 1.0

    def __post_init__(self) -> None:
        vars(self)["scale"] = positive("scale", self.scale)

    def of_regression(self, width: int) -> RRRPrior:
        """The same prior, for `Vecm.as_regression` of this many series."""
        return RRRPrior(factor_sd=(self.scale / width) ** 0.5)


class CointegrationPosterior(Posterior):
    """The posterior of `Vecm.as_regression`, whose likelihood is that of the series."""

    def __init__(self, model: Vecm, regression: Posterior, rank: int) -> None:
        self._model, self._regression, self._rank = model, regression, rank
        self.collapsed, self.offset = regression.collapsed, regression.offset
        self.cost, self.size = regression.cost, 2 * regression.size

    def kernel(self, beta: float) -> Density | Sweeps:
        return self._regression.kernel(beta)

    def marginal(self) -> Marginal | None:
        return self._regression.marginal()

    def summary(self, values: Values) -> Values:
        return self._regression.summary(values)

    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        draws = {str(name): a.values for name, a in self._regression.label(values, rng).items()}
        noise = draws["noise_covariance"] / self._model.size**2
        arrays = parameters(self._model, self._rank, stacked(draws), noise)
        sizes = self.summary(values)["singular_values"] / self._model.size
        arrays["singular_values"] = ("component",), sizes
        return labelled_draws(arrays, coordinates(self._model.series, self._rank))

    @lazy
    def _columns(self) -> FloatArray:
        return self._model.series.columns()

    def observed(self) -> xr.DataArray:
        series = self._model.series
        coords = {"time": distinct(series.rows[series.lags :]), "series": storable(series.names)}
        return xr.DataArray(self._columns[:, -series.width :], coords, list(coords), name="change")

    def pointwise(self, draw: Values) -> FloatArray:
        """Of each period's changes, given the past."""
        root = np.linalg.cholesky(draw["noise_covariance"])
        white = solve_triangular(
            root, residuals(self._columns, coefficients_of(draw)).T, lower=True
        )
        constant = len(root) * np.log(2 * np.pi) / 2 + np.log(root.diagonal()).sum()
        return np.asarray(-(white**2).sum(axis=0) / 2 - constant)

    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        """Each period's changes, drawn one step ahead of the observed past."""
        coefficients = coefficients_of(draw)
        mean = self._columns[:, : len(coefficients)] @ coefficients
        return mean + normal_shocks(draw, len(mean), rng)


def normal_shocks(parameters: Values, n: int, rng: np.random.Generator) -> FloatArray:
    """``n`` periods of the noise of a fit or a draw."""
    root = np.linalg.cholesky(parameters["noise_covariance"])
    return np.asarray(rng.standard_normal((n, len(root))) @ root.T)
