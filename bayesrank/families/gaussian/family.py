"""The base of probabilistic PCA and factor analysis."""

from __future__ import annotations

import copy
import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np

from bayesrank.bayes.family import WithKernel
from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import pm, xr
from bayesrank.core.errors import InputError, of_type
from bayesrank.core.options import Options
from bayesrank.core.threads import serial_blas
from bayesrank.families.gaussian import null_laws
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.counting.count import Counter
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.notes import model_notes, sample_notes
from bayesrank.families.gaussian.posterior import GaussianPosterior, LoadingPrior
from bayesrank.families.gaussian.reading import from_covariance
from bayesrank.families.gaussian.resamples import drawn, shuffled
from bayesrank.families.gaussian.sample import from_dataset, to_dataset
from bayesrank.families.gaussian.solver import Solver
from bayesrank.frequentist.information import low_rank_coefficient
from bayesrank.protocols.counting import Correlated, Count, Counting
from bayesrank.protocols.family import (
    Family,
    PivotalLaw,
    Predicting,
    SaturatedTest,
    Shuffling,
    Singular,
    Storable,
)
from bayesrank.protocols.fit import components


class LatentGaussian(
    Family, Counting, Correlated, Singular, Shuffling, Predicting, WithKernel, Storable
):
    """x = mean + W·z + noise. The ``sample`` holds the data, and the ``solver`` fits them."""

    name: ClassVar[str]
    fit_class: ClassVar[type[GaussianFit]]
    references: ClassVar[tuple[str, ...]] = (
        "Johnstone, I. M. (2001). On the distribution of the largest eigenvalue in principal "
        "components analysis. Annals of Statistics 29, 295–327.",
        "Landa, B. and Kluger, Y. (2023). The Dyson equalizer: adaptive noise stabilization for "
        "low-rank signal detection and recovery. arXiv:2306.11263.",
        "Olsson, U. (1979). Maximum likelihood estimation of the polychoric correlation "
        "coefficient. Psychometrika 44, 443–460.",
    )
    few_ranks = 8
    #: The loadings and the noise behind data that `simulated` drew.
    truth: tuple[FloatArray, Any] | None = None

    def __init__(self, solver: Solver, prior: LoadingPrior | None, **options: Any) -> None:
        """``options`` are the subclass's own, which every copy of the family gets too."""
        self.solver, self.sample, self._options = solver, solver.sample, options
        self.n, self.ranks = solver.n, solver.ranks
        prior = LoadingPrior(self._default_scale()) if prior is None else prior
        self.prior = of_type("prior", prior, LoadingPrior)
        self._counter = Counter(
            self.sample, self.ranks[-1], solver.noises > 1, not solver.standardize
        )

    @classmethod
    def _of(cls, X: Any, **options: Any) -> Self:
        """The subclass's constructor, which takes a `Sample` as well as a table."""
        return cls(X, **options)

    @classmethod
    def from_covariance(
        cls, S: Any, n: int, *, mean: Any = None, prior: LoadingPrior | None = None, **options: Any
    ) -> Self:
        """From a covariance or correlation matrix of ``n`` observations, or one triangle of it.

        The matrix is taken to be the maximum-likelihood estimate, with divisor n. ``mean``
        is needed only to score rows afterwards.
        """
        if unknown := set(options) - set(inspect.signature(cls).parameters):
            raise InputError(f"`{min(unknown)}` is not an option of {cls.__name__}.")
        return cls._of(from_covariance(S, n, mean), prior=prior, **options)

    @classmethod
    def _simulated(
        cls,
        w: FloatArray,
        noise: FloatArray,
        variance: Any,
        missing: float,
        rng: np.random.Generator,
        options: Any,
    ) -> Self:
        if not 0 <= missing < 1:
            raise InputError(f"`missing` must be a probability below 1, not {missing}.")
        data = noise + rng.standard_normal((len(noise), w.shape[1])) @ w.T
        if missing:
            data[rng.random(data.shape) < missing] = np.nan
        family = cls._of(data, **options)
        family.true_rank, family.truth = w.shape[1], (w, variance)
        return family

    @abstractmethod
    def _default_scale(self) -> float:
        """The scale of the default prior, which was chosen by hit rates (docs/criteria.md)."""

    @property
    def title(self) -> str:
        sample = self.sample
        empty = 0 if sample.layout is None else int(sample.layout.gaps().sum())
        gaps = f", {empty:,} empty cell{'s' * (empty > 1)}" if empty else ""
        return f"{self.name}: {sample.size}, {sample.p:,} variables{gaps}"

    @property
    def prior_sd(self) -> float:
        """The prior standard deviation of a loading, on the working scale."""
        return self.prior.scale * float(np.sqrt(self.solver.leading_variance / self.sample.p))

    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        return self._counter.count(top, options.alpha, self.dimension)

    def discouraged(self, criterion: str) -> str | None:
        sample = self.sample
        if criterion == "evidence" and sample.exact_rank is not None and sample.layout is not None:
            return (
                "It is infinite for data with no noise, and with empty cells its estimate is wild."
            )
        return super().discouraged(criterion)

    def seconds(self, criterion: str) -> float:
        """WBIC and the evidence count as one, and sample each rank to three past the major one."""
        if criterion not in ("wbic", "evidence"):
            return 0.0
        ranks = min(self._counter.likeliest + 4, len(self.ranks))
        return 2.2e-7 * self._cells() * ranks * (ranks + 23)

    def _cells(self) -> int:
        """The numbers that one likelihood reads."""
        return self.solver.patterns.rows.size

    def standardised_root(self) -> FloatArray:
        return self.sample.standardised_root()

    def loglik(self, rank: int) -> float:
        return self.solver.loglik(rank)

    def n_params(self, rank: int) -> int:
        return self.solver.n_params(rank)

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        return low_rank_coefficient(self.sample.p, rank, true_rank) + self.n_params(0) / 2, 1

    @property
    def shape_key(self) -> int:
        return self.sample.p

    def fit(self, rank: int) -> Any:
        rank, solver = self.check_rank(rank), self.solver
        (w, psi, mean, _), spectrum = solver.solution(rank), solver.spectrum()
        arrays = solver.reported(w, psi, mean) | {
            "scale": (("column",), solver.scale / solver.unit),
            "variance_explained": (("component",), solver.shares(rank)),
            "eigenvalues": (("axis",), solver.unit**2 * spectrum),
        }
        coords = {
            "column": self.sample.columns,
            "component": components(rank),
            "axis": components(len(spectrum)),
        }
        if (constants := self.sample.constants) is not None:
            arrays["constants"] = (("given_column",), constants.to_numpy())
            coords["given_column"] = constants.index
        return self.fit_class(
            rank, self.loglik(rank), self.n_params(rank), arrays, coords, self.itself
        )

    def effect_sizes(self, rank: int) -> dict[str, float]:
        return {"variance_explained": float(self.solver.shares(rank).sum())}

    def bounding_law(self, rank: int) -> PivotalLaw | None:
        """It needs many more rows than columns, and a model that allows for the noise."""
        sample, solver = self.sample, self.solver
        if sample.seen.min() < 4 * sample.p or (solver.standardize and solver.noises == 1):
            return None
        return PivotalLaw(null_laws.next_rank_bound, (self.n - 1 - rank, sample.p - rank, self.n))

    def saturated_test(self, rank: int) -> SaturatedTest | None:
        return self.solver.saturated_test(rank)

    def simulate(self, fit: GaussianFit, rng: np.random.Generator, n: int | None = None) -> Self:
        return self._of(drawn(self.solver, fit, rng, n), prior=self.prior, **self._options)

    def shuffle(self, rank: int, rng: np.random.Generator) -> Self:
        sample = shuffled(self.solver, self.fit(rank), rng)
        return self._of(sample, prior=self.prior, **self._options)

    def predictions(
        self, rank: int, true_rank: int
    ) -> tuple[Callable[[FloatArray], FloatArray], FloatArray]:
        w, psi, *_ = self.solver.solution(true_rank)
        p = len(w)
        if p > 200:
            raise InputError(
                f"The regularity check is limited to 200 variables, and there are {p}."
            )

        def covariances(x: FloatArray) -> FloatArray:
            model = Solution(x[: p * rank].reshape(p, rank), x[p * rank :], np.zeros(p), np.nan)
            return model.covariance()[np.tril_indices(p)]

        return covariances, np.r_[np.pad(w, ((0, 0), (0, rank - true_rank))).ravel(), psi]

    def posterior(self, rank: int) -> GaussianPosterior:
        return GaussianPosterior(self.solver, rank, self.prior_sd)

    def model(self, rank: int) -> pm.Model:
        from bayesrank.families.gaussian.model import build

        return build(self.solver, self.check_rank(rank), self.prior_sd)

    def with_prior_scaled(self, factor: float) -> Self:
        other = copy.copy(self)
        other.prior = LoadingPrior(self.prior.scale * factor)
        return other

    def data_notes(self, rank: int) -> list[str]:
        return list(sample_notes(self.sample))

    def notes(self, rank: int, options: Options) -> list[str]:
        own = () if "major" in options.criteria else model_notes(self.solver, rank, options)
        return [*self.data_notes(rank), *own]

    def settings(self) -> dict[str, Any]:
        return {"prior": asdict(self.prior), **self._options}

    def to_dataset(self) -> xr.Dataset:
        return to_dataset(self.sample)

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Self:
        with serial_blas:
            sample = from_dataset(data)
        return cls._of(sample, **settings | {"prior": LoadingPrior(**settings["prior"])})
