"""The maximum-likelihood fit of a factor model."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, one_of
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.numerics.rotation import ROTATIONS
from bayesrank.protocols.fit import Labelled, Plot


class FactorFit(GaussianFit):
    """Loadings and uniquenesses are on the correlation scale; ``scale`` leads back to the data."""

    noise_name = "uniquenesses"
    noun = "factor"
    uniquenesses = Labelled()
    #: After `rotated`: its name, and the correlations of the factors.
    rotation = Labelled()
    factor_correlations = Labelled()

    @property
    def communalities(self) -> pd.Series:
        """The variance of each standardised variable that the factors explain."""
        explained = ((self.values("loadings") @ self.score_root) ** 2).sum(axis=1)
        return self._in_place(
            pd.Series(explained, self.coords["column"], name="communalities"), 0.0
        )

    @property
    def score_root(self) -> FloatArray:
        if "factor_correlations" in self:
            return np.linalg.cholesky(self.values("factor_correlations"))
        return super().score_root

    @property
    def loadings_title(self) -> str:
        return f"loadings ({self.rotation})" if "rotation" in self else "loadings"

    def tables(self) -> dict[str, pd.DataFrame]:
        if self.rank == 0:
            return {}
        read = self.for_reading()
        tables = {read.loadings_title: read.loadings.assign(uniqueness=self.uniquenesses)}
        if self.rank > 1 and "rotation" not in self:
            with suppress(InputError):  # a factor is zero
                oblique = self.rotated("oblimin")
                tables[oblique.loadings_title] = oblique.loadings
                tables["factor correlations (oblimin)"] = oblique.factor_correlations
        return tables

    def rotated(self, method: str = "varimax") -> FactorFit:
        """The same model with loadings that are easier to read, largest factor first.

        ``"varimax"`` keeps the factors uncorrelated. ``"oblimin"`` and ``"promax"`` do not, and
        their loadings are the pattern matrix. Each factor's loadings have a positive sum.
        """
        rotate = ROTATIONS[one_of("method", method, ROTATIONS)]
        w = self.values("loadings") @ self.score_root
        if method != "varimax" and np.linalg.matrix_rank(w, 1e-6) < self.rank:
            raise InputError("One of these factors is zero, so it cannot be rotated obliquely.")
        turn = rotate(w) if self.rank > 1 else np.eye(self.rank)
        sizes = np.diagonal(np.linalg.solve(turn, w.T @ w @ turn))
        order = np.argsort(-sizes)
        turn = (turn * np.where((w @ turn).sum(axis=0) < 0, -1, 1))[:, order]
        total = (w**2).sum() + self.noise.sum()
        arrays = {
            "loadings": (("column", "component"), w @ turn),
            "variance_explained": (("component",), sizes[order] / total),
            "factor_correlations": (("component", "other_component"), np.linalg.inv(turn.T @ turn)),
            "rotation": ((), np.array(method)),
        }
        coords = {**self.coords, "other_component": self.coords["component"]}
        return replace(self, arrays={**self.arrays, **arrays}, coords=coords)

    def for_reading(self) -> FactorFit:
        return self if "rotation" in self.arrays else self.rotated()

    def plots(self) -> dict[str, Plot]:
        from bayesrank.families.gaussian.plots import available

        return available(self)
