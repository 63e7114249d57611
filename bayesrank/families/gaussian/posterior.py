"""The prior of the latent Gaussian families, and how their draws are read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import positive
from bayesrank.core.labels import distinct, storable
from bayesrank.families.gaussian.coordinates import density
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.numerics.linalg import procrustes
from bayesrank.protocols.fit import components, labelled_draws
from bayesrank.protocols.sampling import Density, Posterior, Values

if TYPE_CHECKING:
    import xarray as xr

    from bayesrank.families.gaussian.family import LatentGaussian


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

    def __init__(self, family: LatentGaussian, rank: int) -> None:
        self._family, self._rank, sample = family, rank, family.sample
        self.collapsed = sample.p if sample.layout is None else 0
        self.offset = family.log_jacobian
        self.size = sample.p * (rank + 3)

    @property
    def cost(self) -> float:  # type: ignore[override]
        data = self._family.patterns
        gradient = 12_000 + (self._rank + 4) * (2 * data.rows.size + 60 * len(data.absent))
        return 8 * gradient

    def kernel(self, beta: float) -> Density:
        family = self._family
        return density(family.patterns, family.solution(self._rank), family.prior_sd, beta)

    def summary(self, values: Values) -> Values:
        sizes = np.linalg.svd(values["w"], compute_uv=False)
        return {"singular_values": self._family.unit * sizes, "noise": values["psi"]}

    def loadings(self, values: Values, rng: np.random.Generator) -> FloatArray:
        """W on the working scale, before alignment."""
        return values["w"]

    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        family, psi = self._family, values["psi"]
        w = procrustes(self.loadings(values, rng), family.solution(self._rank).w)
        centre = values.get("centre")
        if centre is None:
            # A square root of Σ = Ψ^½(I + VVᵀ)Ψ^½, applied to the standard shift.
            axes, sizes, _ = np.linalg.svd(w / np.sqrt(psi)[..., None], full_matrices=False)
            along = (np.sqrt(1 + sizes**2) - 1)[..., None] * (axes.mT @ values["shift"][..., None])
            centre = np.sqrt(psi) * (values["shift"] + (axes @ along)[..., 0])
        noise = (("column",), psi) if psi.shape[-1] > 1 else ((), psi[..., 0] * family.unit**2)
        arrays = {
            "loadings": (("column", "component"), family.unit * w),
            family.noise_name: noise,
            "mean": (("column",), family.sample.means + family.scale * centre),
            "singular_values": (("component",), self.summary(values)["singular_values"]),
        }
        return labelled_draws(
            arrays, {"column": family.sample.columns, "component": components(self._rank)}
        )

    def observed(self) -> xr.DataArray | None:
        import xarray as xr

        sample = self._family.sample
        if sample.data is None:
            return None
        coords = {"observation": distinct(sample.rows), "column": storable(sample.columns)}
        return xr.DataArray(sample.data, coords, list(coords), name="X")

    def _working(self, draw: Values) -> tuple[FloatArray, FloatArray]:
        family = self._family
        w = draw.get("loadings", np.empty((family.sample.p, 0)))
        return w / family.unit, np.atleast_1d(draw[family.noise_name]) / family.unit**2

    def pointwise(self, draw: Values) -> FloatArray:
        family = self._family
        rows = (np.asarray(family.sample.data) - draw["mean"]) / family.scale
        return by_row(rows, *self._working(draw))[0] - ~np.isnan(rows) @ np.log(family.scale)

    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        family = self._family
        return draw["mean"] + family.scale * draw_rows(family.n, *self._working(draw), rng)


def draw_rows(n: int, w: FloatArray, psi: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Centred rows from the model."""
    rows = rng.standard_normal((n, len(w)))
    rows *= np.sqrt(psi)
    rows += rng.standard_normal((n, w.shape[1])) @ w.T
    return rows
