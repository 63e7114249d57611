"""The reduced rank regression family."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.deferred import pm, xr
from bayesrank.core.errors import InputError, counted, named, of_type, positive, whole
from bayesrank.core.labels import storable
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy
from bayesrank.data.inputs import row_counters
from bayesrank.families.residuals import heavy_tail_notes, noise_follows, outlier_notes, sample_rows
from bayesrank.families.rrr import null_laws
from bayesrank.families.rrr.data import Design, Regression, read
from bayesrank.families.rrr.fit import RRRFit, fit_rank
from bayesrank.families.rrr.learning import aoyagi_watanabe
from bayesrank.families.rrr.posterior import (
    Coordinates,
    RRRPosterior,
    RRRPrior,
    canonical_form,
    draw_responses,
    resolved,
)
from bayesrank.families.simulation import Noise, signal_sizes
from bayesrank.frequentist.resampling import flipped, permuted, resampled_rows
from bayesrank.numerics.linalg import random_directions
from bayesrank.protocols.family import (
    Family,
    PivotalLaw,
    Predicting,
    SaturatedTest,
    Shuffling,
    Singular,
    Storable,
)

_DEFAULT_PRIOR = RRRPrior()


class RRR(Family, Singular, Shuffling, Predicting, WithKernel, Storable):
    """Reduced rank regression: Y = intercept + X · C + noise, where C has low rank.

    Parameters
    ----------
    X, Y
        Predictors and responses, with a row for each observation: arrays, DataFrames or xarray
        objects. Labelled rows are matched by label.
    noise
        ``"full"`` for an unknown covariance, ``"isotropic"`` for one unknown variance, or a known
        standard deviation. Only ``"full"`` is free of the responses' units.
    intercept
        Whether each response has its own mean.
    controls
        Further predictors, whose coefficients are outside the rank constraint.
    prior
        An `RRRPrior`, for WBIC, the evidence and the posterior.
    """

    first_ranks = 25
    methods = "Reduced rank regressions were fitted by maximum likelihood (Anderson 1951)."
    coefficients_source = "The learning coefficients are those of Aoyagi and Watanabe (2005)."
    references = (
        "Anderson, T. W. (1951). Estimating linear restrictions on regression coefficients for "
        "multivariate normal distributions. Annals of Mathematical Statistics 22, 327–351.",
        "Aoyagi, M. and Watanabe, S. (2005). Stochastic complexities of reduced rank regression "
        "in Bayesian estimation. Neural Networks 18, 924–933.",
    )

    def __init__(
        self,
        X: Any,
        Y: Any,
        noise: str | float = "full",
        intercept: bool = True,
        *,
        controls: Any = None,
        prior: RRRPrior | None = None,
    ) -> None:
        if not isinstance(noise, str):
            noise = positive("noise", noise)
        elif noise not in ("full", "isotropic"):
            raise InputError(
                f"`noise` must be 'full', 'isotropic' or a standard deviation, not {noise!r}."
            )
        regression = read(X, Y, controls, noise, bool(of_type("intercept", intercept, bool)))
        self._bind(
            regression, _DEFAULT_PRIOR if prior is None else of_type("prior", prior, RRRPrior)
        )

    def _bind(self, regression: Regression, prior: RRRPrior) -> Self:
        self._regression, self._prior = regression, prior
        self.n, self.ranks = regression.n, range(len(regression.logliks))
        q = regression.shape[1]
        noise = q * (q + 1) // 2 if regression.full else regression.known_sd is None
        self._regular = regression.n_nuisance * q + noise
        return self

    @property
    def prior(self) -> RRRPrior:
        """The prior, with its scale filled in."""
        return resolved(self._prior, self._regression.shape)

    def _like(self, regression: Regression, prior: RRRPrior | None = None) -> Self:
        return object.__new__(type(self))._bind(regression, prior or self._prior)

    @classmethod
    def simulated(
        cls,
        n: int = 400,
        n_predictors: int = 8,
        n_responses: int = 6,
        singular_values: Sequence[float] = (1.2, 0.9, 0.6),
        *,
        correlation: float = 0.0,
        noise_sd: float = 1.0,
        noise_df: float | None = None,
        noise_ratio: float = 1.0,
        seed: Seed = None,
        **options: Any,
    ) -> Self:
        """Simulated data, whose coefficients have these singular values and random directions.

        The predictors are standard normal, and neighbours have ``correlation``. The noise is
        normal or, with ``noise_df``, Student's t. Its largest standard deviation is
        ``noise_ratio`` times its smallest. ``options`` go to the constructor.
        """
        n, m, q = (
            whole("n", n, 1),
            whole("n_predictors", n_predictors, 1),
            whole("n_responses", n_responses, 1),
        )
        values, rng = signal_sizes("singular_values", singular_values, min(m, q)), generator(seed)
        if not -1 < correlation < 1:
            raise InputError(f"`correlation` must lie between −1 and 1, not {correlation}.")
        x = rng.standard_normal((n, m))
        for j in range(1, m if correlation else 0):
            x[:, j] = correlation * x[:, j - 1] + np.sqrt(1 - correlation**2) * x[:, j]
        left, right = random_directions(rng, m, len(values)), random_directions(rng, q, len(values))
        y = Noise(noise_sd, noise_df, noise_ratio).draw(rng, n, q)
        y += x @ ((left * values) @ right.T)
        family = cls(x, y, **options)
        family.true_rank = len(values)
        return family

    @property
    def title(self) -> str:
        design = self._regression.design
        noise = (
            f"{design.noise} noise"
            if isinstance(design.noise, str)
            else f"noise sd {design.noise:g}"
        )
        controls = f", {counted(len(design.controls), 'control')}" * bool(len(design.controls))
        return (
            f"Reduced rank regression: {self.n:,} rows, "
            f"{counted(len(design.predictors), 'predictor')}, "
            f"{counted(len(design.responses), 'response')}{controls}, {noise}"
        )

    def loglik(self, rank: int) -> float:
        return self._regression.logliks[rank]

    def n_params(self, rank: int) -> int:
        m, q = self._regression.shape
        return rank * (m + q - rank) + self._regular

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        coefficient, multiplicity = aoyagi_watanabe(*self._regression.shape, rank, true_rank)
        return coefficient + self._regular / 2, multiplicity

    @property
    def shape_key(self) -> tuple[int, ...]:
        return (*self._regression.shape, self._regular)

    def fit(self, rank: int) -> RRRFit:
        rank = self.check_rank(rank)
        return fit_rank(self._regression, rank, self.n_params(rank))

    def effect_sizes(self, rank: int) -> dict[str, float]:
        """The mean share of a response's variance, net of the controls, that the rank explains."""
        regression = self._regression
        explained = ((regression.axes[0][:, :rank].T @ regression.cross) ** 2).sum(axis=0)
        total = (regression.cross**2).sum(axis=0) + (regression.residual**2).sum(axis=0)
        return {"r_squared": float(np.mean(explained / total))}

    def null_law(self, rank: int) -> PivotalLaw:
        return null_laws.next_rank_law(self._regression, rank)

    def saturated_test(self, rank: int) -> SaturatedTest:
        return null_laws.saturated(self._regression, rank)

    def simulate(self, fit: RRRFit, rng: np.random.Generator, n: int | None = None) -> Self:
        rows = resampled_rows(self.n, n, rng)
        responses = draw_responses(
            self._regression, fit.plain(), rng, slice(None) if rows is None else rows
        )
        return self._like(self._regression.with_responses(responses, rows))

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        """Permute whole rows of residuals or, if their size goes with X, flip their signs."""
        regression = self._regression
        mean = regression.mean(self.fit(rank).plain())
        residuals: FloatArray = regression.data[:, regression.y] - mean
        if regression.known_sd is not None:
            # Fitting shrank the residuals, and a known noise level does not rescale with them.
            residuals *= regression.known_sd / np.sqrt(np.mean(residuals**2))
        if self._uneven_noise:
            residuals = flipped(residuals, rng, np.arange(self.n))
        else:
            residuals = permuted(residuals, rng)
        return self._like(regression.with_responses(mean + residuals))

    @lazy
    def _uneven_noise(self) -> bool:
        regression, rows = self._regression, sample_rows(self.n)
        mean = regression.mean(self.fit(self.ranks[-1]).plain(), rows)
        data = regression.data[rows]
        return regression.dof > 10 and noise_follows(
            data[:, regression.y] - mean, data[:, : regression.x.stop]
        )

    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        left, values, right = self._regression.axes
        sizes = np.sqrt(values[:rank] / values[0]) * (np.arange(rank) < true_rank)
        point = np.vstack([left[:, :rank], right[:rank].T]) * sizes
        return lambda factors: factors[: len(left)] @ factors[len(left) :].T, point

    @lazy
    def _coordinates(self) -> Coordinates:
        return canonical_form(self._regression, self.prior)

    def posterior(self, rank: int) -> RRRPosterior:
        return RRRPosterior(self._regression, self._coordinates, rank)

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.rrr.model import build

        rank = self.check_rank(rank)
        return build(self._coordinates.model, rank, self.posterior(rank).collapsed)

    def with_prior_scaled(self, factor: float) -> Self:
        scale, sd = self.prior.scale, self.prior.factor_sd
        prior = replace(self.prior, scale=scale and scale * factor, factor_sd=sd and sd * factor)
        return self._like(self._regression, prior)

    def notes(self, rank: int, options: Options) -> list[str]:
        regression, notes = self._regression, []
        (m, q), design = regression.shape, regression.design
        if regression.exact_rank is not None:
            return [
                f"The fit of rank {regression.exact_rank} is exact: Y has no noise beyond "
                "rounding. The likelihood is computed with a noise level of 1e-7 of each "
                "response's spread."
            ]
        if not regression.full:
            notes.append(self._units_note())
        if (
            "sbic" in options.criteria
            and min(m, q) > 1
            and (max(m, q) >= 3 * min(m, q) or m + q > self.n / 2)
        ):
            notes.append(
                f"sBIC tends to pick too high a rank for a shape like this ({m} predictors, {q} "
                f"responses, {self.n:,} rows). Prefer the calibrated test."
            )
        for name, part, columns in (
            ("X", regression.x, design.predictors),
            ("Y", regression.y, design.responses),
        ):
            notes += outlier_notes(regression.table(name, part, columns), sample_rows(self.n))
        if counters := row_counters(regression.table("X", regression.x, design.predictors)):
            notes.append(
                f"In X, {named('column', counters)} goes up by one in every row, as a row number "
                "or an ID does. It was used as a predictor: drop it unless a trend is meant."
            )
        if "lrt" in options.criteria and options.test != "permutation" and self._uneven_noise:
            return [
                *notes,
                "The size of the noise varies with X, so the tests may reject too often. "
                '`test="permutation"` allows for that.',
            ]
        rows = sample_rows(self.n)
        residuals = regression.data[rows, regression.y] - regression.mean(
            self.fit(rank).plain(), rows
        )
        return notes + heavy_tail_notes(residuals, options)

    def _units_note(self) -> str:
        regression = self._regression
        sds = np.sqrt((regression.residual**2).sum(axis=0) / regression.dof)
        assumed = "the same" if regression.known_sd is None else f"{regression.known_sd:g}"
        return (
            f"The noise's standard deviation is assumed to be {assumed} for every response, so the "
            "ranks depend on the responses' units. Those of the residuals run from "
            f"{sds.min():.3g} to "
            f'{sds.max():.3g}. `noise="full"` is free of units.'
        )

    def settings(self) -> dict[str, Any]:
        design = self._regression.design
        return {"noise": design.noise, "intercept": design.intercept, "prior": asdict(self.prior)}

    @classmethod
    def describe_prior(cls, settings: dict[str, Any]) -> str:
        if (sd := settings["prior"]["factor_sd"]) is None:
            return super().describe_prior(settings)
        return f"normal priors of standard deviation {sd:g} on the entries of both factors"

    def to_dataset(self) -> xr.Dataset:
        regression, design = self._regression, self._regression.design
        blocks = {"controls": regression.z, "X": regression.x, "Y": regression.y}
        arrays = {
            name: (("observation", dim), regression.data[:, part])
            for (name, part), dim in zip(blocks.items(), _DIMS[1:], strict=True)
        }
        return xr.Dataset(arrays, dict(zip(_DIMS, map(storable, design[:4]), strict=True)))

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        rows, controls, predictors, responses = (data.indexes[dim] for dim in _DIMS)
        design = Design(
            rows, controls, predictors, responses, settings["noise"], settings["intercept"]
        )
        values = np.concatenate([data[name].values for name in ("controls", "X", "Y")], axis=1)
        return object.__new__(cls)._bind(Regression(values, design), RRRPrior(**settings["prior"]))


_DIMS = ("observation", "control", "predictor", "response")
