"""The reduced rank regression family."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.deferred import pm, xr
from bayesrank.core.errors import InputError, counted, of_type, positive, whole
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.residuals import heavy_tail_notes, noise_follows, sample_rows
from bayesrank.families.rrr import notes, null_laws
from bayesrank.families.rrr.counting.counter import Counter
from bayesrank.families.rrr.data import Regression, Unidentified
from bayesrank.families.rrr.fit import RRRFit, labelled, of_modelled
from bayesrank.families.rrr.learning import aoyagi_watanabe
from bayesrank.families.rrr.observations import Observations
from bayesrank.families.rrr.posterior import (
    Coordinates,
    RRRPosterior,
    RRRPrior,
    canonical_form,
    draw_responses,
    resolved,
)
from bayesrank.families.rrr.reading import modelled, read
from bayesrank.families.rrr.ridge import ridge_fit
from bayesrank.families.rrr.solvers import Complete, Incomplete, maximum_likelihood
from bayesrank.families.simulation import Noise, signal_sizes
from bayesrank.frequentist.resampling import flipped, permuted, resampled_rows, runs
from bayesrank.numerics.linalg import random_directions
from bayesrank.protocols.counting import Count, Counting
from bayesrank.protocols.family import (
    Family,
    PivotalLaw,
    Predicting,
    SaturatedTest,
    Shuffling,
    Singular,
    Storable,
)
from bayesrank.protocols.outcome import Finding

_DEFAULT_PRIOR = RRRPrior()
#: The table shows held-out R² while rows × columns² is below this: some tens of milliseconds.
_QUICK_TO_HOLD_OUT = 3e7
#: The law of complete data serves while the share of empty cells, times the columns for each
#: row, is below this. Up to here its level in simulations was within a point of α.
_SLIGHT_LOSS = 0.03
#: In the order of how much they matter. Without the robust test, `notes` tells of the last two.
_BLEMISHES = (
    *("integrated", "feedback", "few_groups", "extreme", "copies", "serial", "groups"),
    *("uneven", "tails"),
)
_BY_LIKELIHOOD, _SAMPLED = ("bic", "sbic", "lrt"), ("wbic", "evidence")


class RRR(Family, Singular, Shuffling, Predicting, WithKernel, Counting, Storable):
    """Reduced rank regression: Y = intercept + X · C + noise, where C has low rank.

    Parameters
    ----------
    X, Y
        Predictors and responses, with a row for each observation: arrays, DataFrames or xarray
        objects. Labelled rows are matched by label. X may have categorical columns, and Y empty
        cells.
    noise
        ``"full"`` for an unknown covariance, ``"isotropic"`` for one unknown variance, or a known
        standard deviation. Only ``"full"`` is free of the responses' units.
    intercept
        Whether each response has its own mean.
    controls
        Further predictors, whose coefficients are outside the rank constraint.
    groups
        A label for each row. Rows with one label may be dependent, as repeated measures are.
    ridge
        By default the fit is a ridge one only if the predictors are too many or collinear. True
        asks for one, and False refuses such data. Cross-validation chooses the penalty, unless
        this is a number: the penalty on the squared coefficients of standardised predictors.
    prior
        An `RRRPrior`, for WBIC, the evidence and the posterior.
    """

    first_ranks = few_ranks = 25
    dimension = "component"
    methods = "Reduced rank regressions were fitted by maximum likelihood (Anderson 1951)."
    coefficients_source = "The learning coefficients are those of Aoyagi and Watanabe (2005)."
    references = (
        "Anderson, T. W. (1951). Estimating linear restrictions on regression coefficients for "
        "multivariate normal distributions. Annals of Mathematical Statistics 22, 327–351.",
        "Aoyagi, M. and Watanabe, S. (2005). Stochastic complexities of reduced rank regression "
        "in Bayesian estimation. Neural Networks 18, 924–933.",
        "Hemerik, J., Goeman, J. J. and Finos, L. (2020). Robust testing in generalized linear "
        "models by sign flipping score contributions. Journal of the Royal Statistical Society B "
        "82, 841–864.",
        "Johnstone, I. M. (2008). Multivariate analysis and Jacobi ensembles: largest eigenvalue, "
        "Tracy–Widom limits and rates of convergence. Annals of Statistics 36, 2638–2716.",
        "Mukherjee, A. and Zhu, J. (2011). Reduced rank ridge regression and its kernel "
        "extensions. Statistical Analysis and Data Mining 4, 612–622.",
    )

    def __init__(
        self,
        X: Any,
        Y: Any,
        noise: str | float = "full",
        intercept: bool = True,
        *,
        controls: Any = None,
        groups: Any = None,
        ridge: bool | float | None = None,
        prior: RRRPrior | None = None,
    ) -> None:
        if not isinstance(noise, str):
            noise = positive("noise", noise)
        elif noise not in ("full", "isotropic"):
            raise InputError(
                f"`noise` must be 'full', 'isotropic' or a standard deviation, not {noise!r}."
            )
        if ridge is not None:
            ridge = bool(ridge) if isinstance(ridge, bool | np.bool_) else positive("ridge", ridge)
        if not isinstance(X, Observations):  # as resamples and saved results are
            X = read(X, Y, controls, groups, noise, of_type("intercept", intercept, bool))
        self._given, self._part, self._ridge = X, modelled(X), ridge
        self._prior = _DEFAULT_PRIOR if prior is None else of_type("prior", prior, RRRPrior)
        self._observations = self._part.observations
        self._design, self.n = self._observations.design, len(self._observations.data)
        #: None for a ridge fit, whose reason is then kept.
        self._solver: Complete | None = None
        self._why_ridge = "A ridge fit has no maximised likelihood."
        try:
            self._solver = None if ridge else maximum_likelihood(self._observations)
        except Unidentified as refusal:
            if ridge is False:
                raise
            self._why_ridge = f"{refusal.fact}, so the fit is a ridge one, not maximum likelihood."
        self._counter = Counter(self._observations, self._solver, ridge)
        with serial_blas:
            self.ranks = range((self._solver.top if self._solver else self._counter.top) + 1)

    @property
    def prior(self) -> RRRPrior:
        """The prior, with its scale filled in."""
        return resolved(self._prior, self._design.shape)

    def _like(self, responses: FloatArray, rows: Any = None) -> Self:
        """Other responses, fitted in the same way."""
        observations = self._observations.with_responses(responses, rows)
        ridge = False if self._solver else self._ridge
        return type(self)(observations, None, ridge=ridge, prior=self._prior)

    @property
    def _likelihood(self) -> Complete:
        if self._solver is None:
            raise InputError(f"This needs a maximum-likelihood fit. {self._why_ridge}")
        return self._solver

    @property
    def _regression(self) -> Regression:
        """Of complete data, which is what the samplers take."""
        if reason := self.objection("wbic"):
            raise InputError(f"There is no posterior for these data. {reason}")
        return self._likelihood.regression(0)

    def objection(self, criterion: str) -> str | None:
        if self._solver is None and criterion in (*_BY_LIKELIHOOD, *_SAMPLED):
            return self._why_ridge
        if isinstance(self._solver, Incomplete) and criterion in _SAMPLED:
            return "The samplers need a Y with no empty cells."
        return None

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
        design, groups = self._design, self._observations.groups
        empty = (
            0 if type(self._solver) is Complete else np.isnan(self._observations.responses).sum()
        )
        parts = [
            f"{self.n:,} rows" + ("" if groups is None else f" in {groups.max() + 1:,} groups"),
            counted(len(self._given.design.predictors), "predictor"),
            counted(len(self._given.design.responses), "response"),
            *[counted(len(design.controls), "control")] * bool(len(design.controls)),
            *[counted(int(empty), "empty cell")] * bool(empty),
            f"{design.noise} noise" if design.known_sd is None else f"noise sd {design.noise:g}",
        ]
        return f"Reduced rank {'ridge ' * (not self._solver)}regression: {', '.join(parts)}"

    def loglik(self, rank: int) -> float:
        return self._likelihood.loglik(rank)

    def n_params(self, rank: int) -> int:
        return self._design.n_params(rank)

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        coefficient, multiplicity = aoyagi_watanabe(*self._design.shape, rank, true_rank)
        return coefficient + self.n_params(0) / 2, multiplicity

    @property
    def shape_key(self) -> tuple[int, ...]:
        return (*self._design.shape, self.n_params(0))

    def fit(self, rank: int) -> RRRFit:
        return labelled(self._fit(self.check_rank(rank)), self._given, self._part)

    def _fit(self, rank: int) -> RRRFit:
        """Of the columns that are modelled."""
        if self._solver:
            return self._solver.fit(rank)
        return ridge_fit(self._observations, self._counter.validation, rank)

    def held_out_r_squared(self, ranks: Iterable[int] | None = None) -> pd.Series:
        """By rank, the mean share of a response's variance that 10-fold cross-validation predicts.

        It is net of the controls. Folds keep groups whole, and are stretches of a series.
        """
        chosen = [self.check_rank(rank) for rank in (self.ranks if ranks is None else ranks)]
        with serial_blas:
            values = [self._counter.r_squared(rank) for rank in chosen]
        return pd.Series(values, pd.Index(chosen, name="rank"), float, "held_out_r_squared")

    def effect_sizes(self, rank: int) -> dict[str, float]:
        """The mean share of a response's variance, net of the controls, that the rank explains."""
        regression = self._likelihood.regression(rank)
        explained = ((regression.axes[0][:, :rank].T @ regression.cross) ** 2).sum(axis=0)
        total = (regression.cross**2).sum(axis=0) + (regression.residual**2).sum(axis=0)
        sizes = {"r_squared": float(np.mean(explained / total))}
        if (
            self.n * regression.data.shape[1] ** 2 < _QUICK_TO_HOLD_OUT
            and self._counter.can_hold_out
        ):
            sizes["held_out_r_squared"] = self._counter.r_squared(rank)
        return sizes

    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        count = self._counter.count(top, options, rng)
        if self._solver:
            return count
        shown = self.ranks[: max(count.detectable + 4, 6)]
        return replace(
            count, tables={"cross-validation": self.held_out_r_squared(shown).to_frame()}
        )

    def null_law(self, rank: int) -> PivotalLaw | None:
        """With empty cells it is only a limit, so the bootstrap serves unless rows abound."""
        if self._solver is None:
            return None
        worth, (m, q) = self._solver.worth, self._design.shape
        if (self.n - worth) * (m + q) > _SLIGHT_LOSS * worth**2:
            return None
        return null_laws.next_rank_law(self._design, worth, rank)

    def saturated_test(self, rank: int) -> SaturatedTest:
        statistic = 2 * (self.loglik(self.ranks[-1]) - self.loglik(rank))
        test = null_laws.saturated(self._design, self._likelihood.worth, rank, statistic)
        return test if self.null_law(0) else test._replace(p=None)

    def simulate(self, fit: RRRFit, rng: np.random.Generator, n: int | None = None) -> Self:
        rows = resampled_rows(self.n, n, rng)
        chosen = slice(None) if rows is None else rows
        parameters = of_modelled(fit, self._part)
        responses = draw_responses(self._observations, parameters, rng, chosen)
        if type(self._solver) is not Complete:
            responses[np.isnan(self._observations.responses[chosen])] = np.nan
        return self._like(responses, rows)

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        """Permute whole rows of residuals or, where they are not exchangeable, flip their signs."""
        mean, cleaning = self._observations.mean(self._fit(rank).plain()), self._counter.cleaning
        residuals: FloatArray = self._observations.responses - mean
        if (sd := self._design.known_sd) is not None:
            # Fitting shrank the residuals, and a known noise level does not rescale with them.
            residuals *= sd / np.sqrt(np.nanmean(residuals**2))
        blocks = self._observations.groups
        if blocks is None and cleaning.ordered:
            blocks = runs(self.n, int(cleaning.blocks.max()) + 1)
        if blocks is None and (self._uneven_noise or np.isnan(residuals).any()):
            blocks = np.arange(self.n)
        moved = permuted(residuals, rng) if blocks is None else flipped(residuals, rng, blocks)
        return self._like(mean + moved)

    def _residuals(self, rank: int) -> FloatArray:
        """Of a sample of the rows."""
        rows, observations = sample_rows(self.n), self._observations
        return observations.responses[rows] - observations.mean(self._fit(rank).plain(), rows)

    @lazy
    def _uneven_noise(self) -> bool:
        terms = self._observations.data[sample_rows(self.n), : self._design.x.stop]
        return (
            type(self._solver) is Complete
            and self._design.dof > 10
            and noise_follows(self._residuals(self.ranks[-1]), terms)
        )

    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        left, values, right = self._likelihood.regression(true_rank).axes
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
        return type(self)(self._given, None, ridge=self._ridge, prior=prior)

    def findings(self, rank: int, options: Options) -> list[Finding]:
        found, robust = self._counter.findings(), "major" in options.criteria
        told = {"robust": robust, "others": len(options.criteria) > robust}
        kinds = (kind for kind in _BLEMISHES[: None if robust else -2] if kind in found)
        findings = [Finding(f"regression_{kind}", found[kind] | told) for kind in kinds]
        if self._solver is None and not self._ridge:
            findings.append(Finding("ridge_fit", {"why": self._why_ridge}))
        elif self._solver and self._counter.by_validation and robust:
            findings.append(Finding("nearly_saturated", {"dof": self._design.dof}))
        return findings + self._part.findings

    def data_notes(self, rank: int) -> list[str]:
        if (exact := self._counter.exact_rank) is not None:
            return [notes.exact_note(exact)]
        if self._solver is None or self._design.full:
            return notes.cell_notes(self._observations)
        units = notes.units_note(self._solver.regression(self.ranks[-1]))
        return [units, *notes.cell_notes(self._observations)]

    def notes(self, rank: int, options: Options) -> list[str]:
        found = self.data_notes(rank)
        if self._counter.exact_rank is not None:
            return found
        found += notes.shape_notes(self._observations, options)
        if "major" in options.criteria:  # its findings tell of the noise
            return found
        if "lrt" in options.criteria and options.test != "permutation" and self._uneven_noise:
            return [*found, notes.UNEVEN]
        return found + heavy_tail_notes(self._residuals(rank), options)

    def settings(self) -> dict[str, Any]:
        design, ridge = self._design, self._ridge
        settings = {
            "noise": design.noise,
            "intercept": design.intercept,
            "prior": asdict(self.prior),
        }
        if ridge is not None:
            settings["ridge"] = ridge
        return settings | ({"levels": dict(self._given.levels)} if self._given.levels else {})

    @classmethod
    def describe_prior(cls, settings: dict[str, Any]) -> str:
        if (sd := settings["prior"]["factor_sd"]) is None:
            return super().describe_prior(settings)
        return f"normal priors of standard deviation {sd:g} on the entries of both factors"

    def to_dataset(self) -> xr.Dataset:
        return self._given.to_dataset()

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        observations, prior = (
            Observations.from_dataset(data, settings),
            RRRPrior(**settings["prior"]),
        )
        return cls(observations, None, ridge=settings.get("ridge"), prior=prior)
