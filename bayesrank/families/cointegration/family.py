"""The cointegration family."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.deferred import pm, xr
from bayesrank.core.errors import counted, of_type, whole
from bayesrank.core.labels import storable
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.cointegration.checks import model_findings
from bayesrank.families.cointegration.counting import Counter
from bayesrank.families.cointegration.fit import CointegrationFit, coefficients_of, fit_rank
from bayesrank.families.cointegration.lags import with_chosen_lags, with_lags
from bayesrank.families.cointegration.paths import rebuilt
from bayesrank.families.cointegration.posterior import (
    CointegrationPosterior,
    CointegrationPrior,
    normal_shocks,
)
from bayesrank.families.cointegration.series import Series, read
from bayesrank.families.cointegration.simulation import draw_series
from bayesrank.families.cointegration.vecm import Vecm
from bayesrank.families.rrr import RRR
from bayesrank.frequentist.monte_carlo import PValue
from bayesrank.frequentist.ratio_tests import WildBootstrapping
from bayesrank.frequentist.resampling import flipped
from bayesrank.protocols.counting import Count, Counting
from bayesrank.protocols.family import Family, SaturatedTest, Shuffling, Storable
from bayesrank.protocols.outcome import Finding

_UNIT_ROOT = (
    "The learning coefficients behind sBIC and WBIC are those of stationary data, and do not hold "
    "at a unit root."
)


class Cointegration(Family, Counting, WildBootstrapping, Shuffling, WithKernel, Storable):
    """How many long-run relations tie together time series that each wander?

    The model is Johansen's: this period's changes depend on last period's levels through a matrix
    whose rank is the question. ``lr_saturated`` is the trace statistic, and ``lr_next`` the
    largest-root one.

    Parameters
    ----------
    Y
        The series in levels, often logarithms, with a row for each period and the oldest first.
        Rows that are labelled with dates are put in that order.
    lags
        The order of the autoregression in levels, so ``lags − 1`` lagged changes. Chosen if None.
    deterministic
        ``"restricted_constant"``: relations have means, and the series do not drift.
        ``"constant"``: the series may drift. ``"restricted_trend"``: so may the relations.
        ``"trend"``: the drift may grow. ``"none"``: relations have mean zero.
    seasons
        The periods in a year, such as 4 or 12, for centred seasonal dummies.
    exog
        Further regressors of the changes, such as dummies for events. They should be stationary.
    prior
        A `CointegrationPrior`, for the posterior and the evidence.
    """

    dimension = "long-run relation"
    methods = (
        "Vector error-correction models were fitted by maximum likelihood (Johansen 1991). The "
        "statistic against the next rank is the largest-root one, and that against the saturated "
        "model is the trace."
    )
    references = (
        "Cavaliere, G., Rahbek, A. and Taylor, A. M. R. (2014). Bootstrap determination of the "
        "co-integration rank in heteroskedastic VAR models. Econometric Reviews 33, 606–650.",
        "Johansen, S. (1991). Estimation and hypothesis testing of cointegration vectors in "
        "Gaussian vector autoregressive models. Econometrica 59, 1551–1580.",
    )

    def __init__(
        self,
        Y: Any,
        lags: int | None = None,
        deterministic: str = "restricted_constant",
        seasons: int | None = None,
        exog: Any = None,
        *,
        prior: CointegrationPrior | None = None,
    ) -> None:
        prior = (
            CointegrationPrior() if prior is None else of_type("prior", prior, CointegrationPrior)
        )
        model, found = Y, list[Finding]()  # a `Vecm` has been checked already
        if not isinstance(Y, Vecm):
            with serial_blas:
                series, found = read(Y, deterministic, seasons, exog)
                if lags is None:
                    model = with_chosen_lags(series)
                else:
                    model = with_lags(series, whole("lags", lags, 1))
        self._model, self._counter = model, Counter(model)
        self._chosen, self._found = lags is None, found
        self.prior, self.lags = prior, model.series.lags
        self.n, self.ranks = model.series.n, range(model.series.width + 1)
        # Economists expect every rank, but for many series the evidence of all would take long.
        self.first_ranks = len(self.ranks) if len(self.ranks) <= 9 else 6

    def _like(self, series: Series) -> Self:
        return type(self)(with_lags(series, self.lags), self.lags, prior=self.prior)

    @classmethod
    def simulated(
        cls,
        n: int = 200,
        n_series: int = 4,
        speeds: Sequence[float] = (0.5, 0.3),
        *,
        short_run: float = 0.0,
        drift: float = 0.0,
        volatility_ratio: float = 1.0,
        noise_df: float | None = None,
        seed: Seed = None,
        **options: Any,
    ) -> Self:
        """``n`` periods of series whose relations close these shares of their gaps in a period.

        Each change carries on ``short_run`` of the last, and the common trends move by ``drift``
        standard deviations of a shock in a period. Shocks are normal or, with ``noise_df``,
        Student's t, and ``volatility_ratio`` times as large in the last fifth. ``options`` go to
        the constructor.
        """
        shape = whole("n", n, 1), whole("n_series", n_series, 1)
        values, rank = draw_series(
            generator(seed), *shape, speeds, short_run, drift, volatility_ratio, noise_df
        )
        family = cls(values, **options)
        family.true_rank = rank
        return family

    @property
    def title(self) -> str:
        series = self._model.series
        terms = series.deterministic.replace("_", " ").replace("none", "no constant")
        parts = [
            f"{len(series.values):,} periods",
            f"{series.width} series",
            f"{counted(self.lags, 'lag')} in levels{' (chosen)' * self._chosen}",
            terms,
            f"{series.seasons} seasons" * (series.seasons > 1),
            counted(len(series.exog_names), "exogenous term") * bool(len(series.exog_names)),
        ]
        return f"Cointegration: {', '.join(filter(None, parts))}"

    def objection(self, criterion: str) -> str | None:
        return _UNIT_ROOT if criterion in ("sbic", "wbic") else None

    def loglik(self, rank: int) -> float:
        """Given the first ``lags`` rows."""
        return float(self._model.logliks[rank])

    def n_params(self, rank: int) -> int:
        return self._model.regression.n_params(rank)

    def fit(self, rank: int) -> CointegrationFit:
        return fit_rank(self._model, self.check_rank(rank))

    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        return self._counter.count(top, options)

    def wild_p(self, rank: int, alpha: float, resamples: int | None) -> tuple[PValue, PValue]:
        tests = self._counter.bootstrap.tests(rank, alpha, resamples)
        return tests.largest_root, tests.trace

    def saturated_test(self, rank: int) -> SaturatedTest:
        df = self.n_params(self.ranks[-1]) - self.n_params(rank)
        return SaturatedTest(self._model.trace(rank), df, np.nan, None)

    def findings(self, rank: int, options: Options) -> list[Finding]:
        model = self._counter.steps(options).bootstrap.model
        return [*self._counter.findings(options), *self._found, *model_findings(model, rank)]

    def simulate(
        self, fit: CointegrationFit, rng: np.random.Generator, n: int | None = None
    ) -> Self:
        """A longer series repeats ``exog``. The first ``lags`` rows are the data's."""
        series = self._model.series
        if n is not None and n != self.n:
            rows = np.arange(whole("n", n, 1) + self.lags)
            reused = rows % len(series.values)
            series = series._replace(
                values=series.values[reused], exog=series.exog[reused], rows=rows
            )
        return self._rebuilt(series, fit, normal_shocks(fit.plain(), series.n, rng))

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        """One sample of the wild bootstrap: each period's residuals get one random sign."""
        shocks = flipped(self._model.shocks(rank) @ self._model.spread, rng, np.arange(self.n))
        return self._rebuilt(self._model.series, self.fit(rank), shocks)

    def _rebuilt(self, series: Series, fit: CointegrationFit, shocks: FloatArray) -> Self:
        values = rebuilt(series, coefficients_of(fit.plain()), shocks)
        return self._like(series._replace(values=values))

    @lazy
    def _regression(self) -> RRR:
        return self._model.as_regression(self.prior.of_regression(self._model.series.width))

    def posterior(self, rank: int) -> CointegrationPosterior:
        return CointegrationPosterior(self._model, self._regression.posterior(rank), rank)

    def model(self, rank: int) -> pm.Model:
        return self._regression.model(rank)

    def with_prior_scaled(self, factor: float) -> Self:
        prior = CointegrationPrior(self.prior.scale * factor)
        other = type(self)(self._model, None if self._chosen else self.lags, prior=prior)
        other._found = self._found
        return other

    def settings(self) -> dict[str, Any]:
        series = self._model.series
        return {
            "lags": self.lags,
            "lags_chosen": self._chosen,
            "deterministic": series.deterministic,
            "seasons": series.seasons if series.seasons > 1 else None,
            "prior": asdict(self.prior),
        }

    def to_dataset(self) -> xr.Dataset:
        series = self._model.series
        labels = {"time": series.rows, "series": series.names, "exogenous": series.exog_names}
        return xr.Dataset(
            {
                "Y": (("time", "series"), series.values),
                "exog": (("time", "exogenous"), series.exog),
            },
            {dim: storable(each) for dim, each in labels.items()},
        )

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        rows, names, exogenous = (data.indexes[dim] for dim in ("time", "series", "exogenous"))
        form = settings["deterministic"], settings["seasons"] or 1, settings["lags"]
        series = Series(data["Y"].values, rows, names, data["exog"].values, exogenous, *form)
        prior = CointegrationPrior(**settings["prior"])
        return cls(Vecm(series), None if settings["lags_chosen"] else series.lags, prior=prior)
