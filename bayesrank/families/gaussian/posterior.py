"""The prior of the latent Gaussian families, and how their draws are read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import positive
from bayesrank.core.labels import distinct, storable
from bayesrank.core.threads import lazy
from bayesrank.families.gaussian.coordinates import density
from bayesrank.families.gaussian.likelihood import by_group, one_by_one
from bayesrank.families.gaussian.patterns import Patterns
from bayesrank.families.gaussian.resamples import draw_rows
from bayesrank.families.gaussian.solver import Solver
from bayesrank.numerics.linalg import procrustes
from bayesrank.protocols.fit import components, labelled_draws
from bayesrank.protocols.sampling import Density, Posterior, Values


@dataclass(frozen=True)
class LoadingPrior:
    """Independent normal loadings. Noise variances are exponential, with the data's variance as
    their mean, and the mean is N(sample mean, Σ), which is worth one observation.

    Parameters
    ----------
    scale
        The typical length of a column of loadings, relative to the data's first principal
        component. Factor analysis measures both on the correlation scale. The default is 0.8 for
        factor analysis, and 1.8 · n^−0.23 but at least 0.4 for PPCA.
    """

    scale: float

    def __post_init__(self) -> None:
        vars(self)["scale"] = positive("scale", self.scale)


class GaussianPosterior(Posterior):
    """Reads the values ``w``, ``psi`` and, with missing cells, ``centre``, on the working scale."""

    def __init__(self, solver: Solver, rank: int, prior_sd: float) -> None:
        self._solver, self._rank, self._prior_sd, sample = solver, rank, prior_sd, solver.sample
        self.collapsed = sample.p if sample.layout is None else 0
        self.offset, self.size, self.cost = solver.log_jacobian, sample.p * (rank + 3), self._cost()

    def _cost(self) -> float:
        data = self._solver.patterns
        return 8 * (12_000 + (self._rank + 4) * (2 * data.rows.size + 60 * len(data.absent)))

    def kernel(self, beta: float) -> Density:
        return density(
            self._solver.patterns, self._solver.solution(self._rank), self._prior_sd, beta
        )

    def summary(self, values: Values) -> Values:
        sizes = np.linalg.svd(values["w"], compute_uv=False)
        return {"singular_values": self._solver.unit * sizes, "noise": values["psi"]}

    def log_prior(self, values: Values) -> Values:
        w, psi, p = values["w"], values["psi"], self._solver.sample.p
        if self._solver.noises == 1:
            psi = psi[..., :1]
        white = w / np.sqrt(psi)[..., None]
        inner = np.eye(self._rank) + white.mT @ white
        log_det = np.linalg.slogdet(inner)[1] + p * np.log(psi).mean(axis=-1)
        if "centre" in values:
            centre = values["centre"][..., None] / np.sqrt(psi)[..., None]
            along = white.mT @ centre
            squares = (centre.mT @ centre - along.mT @ np.linalg.solve(inner, along))[..., 0, 0]
        else:
            squares = (values["shift"] ** 2).sum(axis=-1)
        return {
            "loadings": -(w**2).sum(axis=(-2, -1)) / (2 * self._prior_sd**2),
            self._solver.noise_name: -psi.sum(axis=-1),
            "mean": -(squares + log_det) / 2,
        }

    def loadings(self, values: Values, rng: np.random.Generator) -> FloatArray:
        """W on the working scale, before alignment."""
        return values["w"]

    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        solver, psi = self._solver, values["psi"]
        w = procrustes(self.loadings(values, rng), solver.solution(self._rank).w)
        centre = values.get("centre")
        if centre is None:
            # A square root of Σ = Ψ^½(I + VVᵀ)Ψ^½, applied to the standard shift.
            axes, sizes, _ = np.linalg.svd(w / np.sqrt(psi)[..., None], full_matrices=False)
            along = (np.sqrt(1 + sizes**2) - 1)[..., None] * (axes.mT @ values["shift"][..., None])
            centre = np.sqrt(psi) * (values["shift"] + (axes @ along)[..., 0])
        arrays = solver.reported(w, psi, centre)
        arrays["singular_values"] = ("component",), self.summary(values)["singular_values"]
        return labelled_draws(
            arrays, {"column": solver.sample.columns, "component": components(self._rank)}
        )

    def observed(self) -> xr.DataArray | None:
        sample = self._solver.sample
        if sample.data is None or sample.weights is not None:
            return None
        coords = {"observation": distinct(sample.rows), "column": storable(sample.columns)}
        return xr.DataArray(sample.data, coords, list(coords), name="X")

    def _working(self, draw: Values) -> tuple[FloatArray, FloatArray]:
        solver = self._solver
        w = draw.get("loadings", np.empty((solver.sample.p, 0)))
        return w / solver.unit, np.atleast_1d(draw[solver.noise_name]) / solver.unit**2

    @lazy
    def _rows(self) -> tuple[Patterns, FloatArray]:
        """On the working scale, and each one's log Jacobian."""
        solver = self._solver
        rows = (np.asarray(solver.sample.data) - solver.sample.means) / solver.scale
        return one_by_one(rows), -(~np.isnan(rows) @ np.log(solver.scale))

    def pointwise(self, draw: Values) -> FloatArray:
        (rows, jacobians), solver = self._rows, self._solver
        mean = (draw["mean"] - solver.sample.means) / solver.scale
        return by_group(rows, *self._working(draw), mean)[0] + jacobians

    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        solver = self._solver
        return draw["mean"] + solver.scale * draw_rows(solver.n, *self._working(draw), rng)
