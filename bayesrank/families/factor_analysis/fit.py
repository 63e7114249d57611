"""The maximum-likelihood fit of a factor model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.compat import group
from bayesrank.core.deferred import xr
from bayesrank.core.errors import InputError, one_of, positive, whole
from bayesrank.core.threads import serial_blas
from bayesrank.families.factor_analysis import indices, reliability, tables
from bayesrank.families.factor_analysis.bootstrap import refitted
from bayesrank.families.factor_analysis.targets import as_target
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.numerics.rotation import ROTATIONS, Rotation, towards
from bayesrank.protocols.fit import Labelled, Plot, components

#: A report has intervals up to this many variables, where they take some seconds.
_QUICK_INTERVALS = 100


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
        explained = (self.uncorrelated**2).sum(axis=1)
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
        return f"loadings ({self.rotation})" if "rotation" in self and self.rank > 1 else "loadings"

    @property
    def general(self) -> bool:
        """Whether the first factor is a general one."""
        return "rotation" in self and self.rotation == "bifactor"

    def observed(self) -> FloatArray:
        """The matrix that was fitted, on the scale of the loadings."""
        if self.latent:
            return self.values("latent_correlations")
        return np.asarray(self.family().solver.target.correlation)

    @property
    def indices(self) -> dict[str, float]:
        """χ², RMSEA with its 90% interval, CFI, TLI and SRMR, and the data's KMO.

        χ² has no such law for polychoric correlations, so there those made from it are NaN.
        """
        family, observed, w = self.family(), self.observed(), self.uncorrelated
        tests = [None if self.latent else family.saturated_test(k) for k in (self.rank, 0)]
        found = indices.exact_fit(tests[0], tests[1], family.n)
        found["srmr"] = indices.srmr(observed, w @ w.T + np.diag(self.noise))
        return {name: float(v) for name, v in (found | {"kmo": indices.kmo(observed)}).items()}

    @property
    def reliability(self) -> pd.DataFrame:
        """Each factor's share of the variance, items, omega, alpha and score determinacy.

        An unrotated fit gives those of its oblimin rotation.
        """
        fit, scale = self.for_reading(), self.values("scale")
        found = reliability.scales(
            fit.values("loadings"),
            fit.values("factor_correlations"),
            self.noise,
            self.observed() * np.outer(scale, scale),
            fit.general,
        )
        table = pd.DataFrame(
            {"variance": fit.values("variance_explained"), **found},
            pd.Index(fit.coords["component"], name="factor"),
        )
        return table.drop(columns=["raw_alpha"] * self.latent)

    def rotated(self, method: str | None = None, target: Any = None) -> FactorFit:
        """The same model with loadings that are easier to read.

        Parameters
        ----------
        method
            ``"oblimin"`` (the default), ``"geomin"``, ``"promax"`` and ``"target"`` let the factors
            correlate, and their loadings are the pattern matrix. ``"varimax"`` and ``"bifactor"``
            do not. The largest factor comes first, and each one's loadings have a positive sum.
        target
            ``{factor: its variables}``, or variables × factors with NaN where a loading is free.
            It gives the factors their order and names.
        """
        default = "oblimin" if target is None else "target"
        method = one_of("method", default if method is None else method, [*ROTATIONS, "target"])
        if (method == "target") != (target is not None):
            raise InputError("The method 'target' needs a `target`, and no other takes one.")
        if method == "bifactor" and self.rank < 3:
            raise InputError(
                "A bifactor rotation needs a general factor and at least two more, and this fit "
                f"has {self.rank} in all."
            )
        if method not in ("varimax", "bifactor") and self.rank > 1 and self._has_empty_factor():
            raise InputError("One of these factors is zero, so it cannot be rotated obliquely.")
        w, names = self.uncorrelated, None
        arrays = {name: array for name, array in self.arrays.items() if name != "target"}
        arrays["rotation"] = (), np.array(method)
        if target is not None:
            target, names = as_target(target, self.coords["column"], self.rank)
            arrays["target"] = ("column", "component"), target
        with serial_blas:
            rotation = ROTATIONS[method] if target is None else towards(target)
            turn = rotation.best(w) if self.rank > 1 else np.eye(self.rank)
        sizes, sums = np.diagonal(np.linalg.solve(turn, w.T @ w @ turn)), (w @ turn).sum(axis=0)
        order = np.lexsort((-sizes, (np.arange(self.rank) > 0) & (method == "bifactor")))
        if target is not None:
            order, signed = np.arange(self.rank), np.nan_to_num(target)
            sums = np.where(signed.any(axis=0), (w @ turn * signed).sum(axis=0), sums)
        turn = (turn * np.where(sums < 0, -1, 1))[:, order]
        total = (w**2).sum() + self.noise.sum()
        arrays |= {
            "loadings": (("column", "component"), w @ turn),
            "variance_explained": (("component",), sizes[order] / total),
            "factor_correlations": (("component", "other_component"), np.linalg.inv(turn.T @ turn)),
        }
        labels = components(self.rank) if names is None else names
        coords = {**self.coords, "component": labels, "other_component": labels}
        return replace(self, arrays=arrays, coords=coords)

    def _has_empty_factor(self) -> bool:
        return bool(self.rank and np.linalg.matrix_rank(self.uncorrelated, 1e-6) < self.rank)

    def for_reading(self) -> FactorFit:
        if "rotation" in self:
            return self
        return self.rotated("varimax" if self._has_empty_factor() else "oblimin")

    @property
    def _correlated(self) -> bool:
        return self.rank > 1 and self.rotation not in ("varimax", "bifactor")

    def _rotation(self) -> Rotation:
        return towards(self.values("target")) if "target" in self else ROTATIONS[self.rotation]

    def read_like(self, w: FloatArray, noise: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each draw is standardised and rotated afresh, so the rotation's own error is included."""
        if "rotation" not in self:
            return super().read_like(w, noise)
        w = w / np.sqrt((w**2).sum(axis=2) + noise)[..., None]
        turns = self._rotation().nearest(w, self.uncorrelated, np.linalg.inv(self.score_root))
        return w @ turns, np.linalg.inv(turns.mT @ turns)

    def intervals(
        self, level: float = 0.9, idata: Any = None, *, resamples: int = 400, seed: Seed = 0
    ) -> pd.DataFrame:
        """The ``estimate``, ``lower`` and ``upper`` of each rotated loading and factor correlation.

        They come from a bootstrap, which respects weights and groups, or else from the posterior
        in ``idata``. An unrotated fit gives those of its oblimin rotation. The rows are
        ``("loading", variable, factor)`` and ``("correlation", factor, factor)``.
        """
        if not positive("level", level) < 1:
            raise InputError(f"`level` must be below 1, such as 0.9, not {level!r}.")
        if self.rank == 0:
            raise InputError("A fit of rank 0 has no loadings to give intervals for.")
        fit = self.for_reading()
        with serial_blas:
            if idata is None:
                count, solver = whole("resamples", resamples, 20), self.family().solver
                w = refitted(solver, fit, self.latent, count, generator(seed))
                loadings, phi = fit.read_like(w, 1 - (w**2).sum(axis=2))
            else:
                loadings, phi = fit.read_like(*self._posterior_draws(group(idata, "posterior")))
        names, (a, b) = fit.coords["component"], np.triu_indices(self.rank * fit._correlated, 1)
        labels = [("loading", item, name) for item in self.coords["column"] for name in names]
        labels += [("correlation", names[i], names[j]) for i, j in zip(a, b, strict=True)]
        draws = np.c_[loadings.reshape(len(phi), -1), phi[:, a, b]]
        lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        estimate = np.r_[fit.values("loadings").ravel(), fit.values("factor_correlations")[a, b]]
        # Levels in their own order keep the index sorted, whatever the labels' types.
        codes, levels = zip(
            *(pd.factorize(pd.Series(k)) for k in zip(*labels, strict=True)), strict=True
        )
        index = pd.MultiIndex(levels, codes, names=["parameter", "variable", "factor"])
        return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper}, index)

    def _posterior_draws(self, posterior: xr.Dataset) -> tuple[FloatArray, FloatArray]:
        if self.latent or self.family().sample.groups is not None:
            raise InputError(
                "The posterior is that of independent normal rows, so it allows for neither groups "
                "nor polychoric correlations. Leave out `idata`: the bootstrap does."
            )
        w, noise, _ = self.draws(posterior, 2000)
        return w, noise

    def tables(self) -> dict[str, pd.DataFrame]:
        if self.rank == 0:
            return {}
        fit = self.for_reading()
        table = pd.concat([fit.loadings, self.communalities, self.uniquenesses], axis=1)
        table.columns = [*fit.loadings.columns, "communality", "uniqueness"]
        table = tables.loadings(self._with_questions(table), fit.rotation, self.rank, self.latent)
        found = {fit.loadings_title: table}
        if fit._correlated:
            found[f"factor correlations ({fit.rotation})"] = fit.factor_correlations
        return found | {"variance and reliability": tables.reliability(fit.reliability)}

    def slow_tables(self) -> dict[str, pd.DataFrame]:
        sample = self.family().sample
        if self.rank == 0 or sample.p > _QUICK_INTERVALS or sample.exact_rank is not None:
            return {}
        return {"intervals": tables.intervals(self.intervals(0.9), 0.9, sample.groups is not None)}

    def plots(self) -> dict[str, Plot]:
        from bayesrank.families.factor_analysis.plots import available

        return available(self)
