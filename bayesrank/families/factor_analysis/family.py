"""The factor analysis family."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np

from bayesrank.core.arrays import FloatArray, Seed, generator
from bayesrank.core.errors import InputError, counted, named, whole
from bayesrank.core.labels import pick
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.factor_analysis.fit import FactorFit
from bayesrank.families.factor_analysis.newton import (
    Optimum,
    descend,
    is_clear,
    search,
    starting_points,
)
from bayesrank.families.gaussian.coordinates import Solution, polish
from bayesrank.families.gaussian.family import LatentGaussian
from bayesrank.families.gaussian.posterior import LoadingPrior
from bayesrank.families.gaussian.sample import EXACT_NOISE, from_rows
from bayesrank.families.simulation import Noise, signal_sizes

MAX_VARIABLES = 1000
#: The least uniqueness, as in R's factanal. It is lower for a variable that the others predict
#: almost exactly, where it would otherwise cause misfit that looks like one more factor.
FLOOR = 0.005


def ledermann(p: int) -> int:
    """The most factors that p variables can identify."""
    return int((2 * p + 1 - np.sqrt(8 * p + 1)) / 2 + 1e-9)


class _Target(NamedTuple):
    """The matrix that the Newton search fits."""

    correlation: FloatArray
    log_det: float
    ceiling: FloatArray  #: each variable's variance given the others, which bounds its uniqueness
    floor: FloatArray


class FactorAnalysis(LatentGaussian):
    """Factor analysis: a few normal factors, plus noise with its own variance in each column.

    Parameters
    ----------
    X
        A row for each observation, with NaN for empty cells. Units do not matter.
    prior
        A `LoadingPrior`, for WBIC, the evidence and the posterior.
    """

    name = "Factor analysis"
    fit_class = FactorFit
    first_ranks = 11
    methods = (
        "Factor models were fitted by maximum likelihood (Jöreskog 1967) from many starting "
        "points, using every observed cell."
    )
    coefficients_source = (
        "The learning coefficients follow Drton and Plummer (2017) and Drton et al. (2025)."
    )
    references = (
        "Drton, M., Gross, E., Kosta, D., Leykin, A., Sullivant, S. and Windisch, D. (2025). "
        "Singular learning theory for factor analysis. arXiv:2511.15419.",
        "Jöreskog, K. G. (1967). Some contributions to maximum likelihood factor analysis. "
        "Psychometrika 32, 443–482.",
    )

    def __init__(self, X: Any, *, prior: LoadingPrior | None = None) -> None:
        with serial_blas:
            self._bind(from_rows(X), prior)

    def _prepare(self) -> None:
        sample, p = self.sample, self.sample.p
        if p < 3:
            raise InputError(f"{p} variables cannot identify a factor: at least 3 are needed.")
        if self.n <= p:
            raise InputError(
                f"Factor analysis needs more rows than variables, and X has {self.n} rows and {p} "
                "variables. Use br.PPCA. If the rows are variables, X is transposed."
            )
        if p > MAX_VARIABLES:
            raise InputError(
                f"Factor analysis is limited to {MAX_VARIABLES:,} variables, and X has {p:,}. Use "
                "fewer, or br.PPCA with `standardize=True`."
            )
        top = ledermann(p)
        if (sample.exact_rank or 0) > top:
            raise InputError(
                f"The {p} variables are exact combinations of {sample.exact_rank} of them, and "
                f"can identify only {top} factors. Drop the derived columns, or use br.PPCA."
            )
        self.scale, self.unit = np.sqrt(sample.variances), 1.0
        self.ranks = range((sample.exact_rank or top) + 1)
        self._optima: dict[int, list[Optimum]] = {}

    @classmethod
    def simulated(
        cls,
        n: int = 300,
        n_variables: int = 12,
        loadings: Sequence[float] = (0.8, 0.7, 0.6),
        *,
        correlation: float = 0.3,
        noise_df: float | None = None,
        missing: float = 0.0,
        seed: Seed = None,
        **options: Any,
    ) -> Self:
        """Simulated questionnaire data: each variable measures one factor, in turn.

        A factor's variables have standardised loadings between 0.75 and 1 times its entry in
        ``loadings``. Any two factors have ``correlation``. The other options are as for PPCA.
        """
        p, rng = whole("n_variables", n_variables, 3), generator(seed)
        sizes = signal_sizes("loadings", loadings, ledermann(p))
        rank = len(sizes)
        if np.any(sizes >= 1) or not 0 <= correlation < 1:
            raise InputError("`loadings` must be below 1, and `correlation` from 0 up to below 1.")
        pattern = np.eye(rank)[np.arange(p) % rank] if rank else np.empty((p, 0))
        w = pattern * sizes * rng.uniform(0.75, 1, (p, 1))
        w = w @ np.linalg.cholesky(correlation + (1 - correlation) * np.eye(rank))
        psi = 1 - (w**2).sum(axis=1)
        noise = np.sqrt(psi) * Noise(1.0, noise_df, 1.0).draw(rng, whole("n", n, 3), p)
        return cls._simulated(w, noise, psi, missing, rng, options)

    @property
    def noises(self) -> int:
        return self.sample.p

    @lazy
    def _target(self) -> _Target:
        root = self._covariance_root()
        correlation = root.T @ root
        if self.sample.exact_rank is not None:
            correlation += EXACT_NOISE**2 * np.eye(len(correlation))
        factor = np.linalg.cholesky(correlation + 1e-15 * np.eye(len(correlation)))
        ceiling = 1 / (np.linalg.inv(factor) ** 2).sum(axis=0)
        floor = np.minimum(FLOOR, 0.1 * ceiling)
        return _Target(correlation, 2 * np.log(factor.diagonal()).sum(), ceiling, floor)

    def _search(self, rank: int) -> list[Optimum]:
        """The optima for the target matrix, best first."""
        if rank in self._optima:
            return self._optima[rank]
        (correlation, _, ceiling, floor), hint, p = self._target, self._hint, self.sample.p
        tolerance = self._tolerance / self.n
        warm = hint is not None and hint.w.shape[1] == rank
        start = hint.psi if hint is not None and warm else (1 - rank / (2 * p)) * ceiling
        first = descend(
            correlation, rank, start if rank else correlation.diagonal(), floor, tolerance
        )
        if rank == 0 or is_clear(first, floor):
            return self._optima.setdefault(rank, [first])
        below = first if warm else self._search(rank - 1)[0]
        # A resample gets a shorter search, and so does a matrix that is slow to decompose.
        patience, most = (6, 90) if hint is None else (1, 3 if warm else 8)
        starts = starting_points(below.psi, below.w, correlation, ceiling)
        starts = islice(starts, int(warm), min(most, max(int(2e7 / p**3), 3)))
        return self._optima.setdefault(
            rank, search(first, correlation, starts, floor, self.n, patience, tolerance)
        )

    def _solve(self, rank: int) -> Solution:
        target, p, optima = self._target, self.sample.p, self._search(rank)
        top = -self.n / 2 * (p * np.log(2 * np.pi * np.e) + target.log_det)
        found = [
            Solution(o.w, o.psi, np.zeros(p), top - self.n / 2 * o.discrepancy) for o in optima
        ]
        if self.sample.layout is None:
            return found[0]
        # The target only approximates incomplete data, so its near-best optima are all refitted.
        near = [
            s for s in found[: 4 if self._hint is None else 2] if s.loglik > found[0].loglik - 4
        ]
        found = [polish(self.patterns, start, target.floor, self._tolerance) for start in near]
        if rank and self._hint is None:
            below = self.solution(rank - 1).padded()
            found += [below, polish(self.patterns, below, target.floor, self._tolerance)]
        return max(found, key=lambda solution: solution.loglik)

    def _default_scale(self) -> float:
        return 0.8

    def _bartlett(self, rank: int) -> float:
        return 1 + (2 * self.sample.p + 5) / 6 + 2 * rank / 3

    def heywood(self, rank: int) -> list[Any]:
        """The variables whose uniqueness is on its floor in the fit of ``rank``."""
        return pick(
            self.sample.columns,
            self.solution(self.check_rank(rank)).psi < 1.05 * self._target.floor,
        )

    def notes(self, rank: int, options: Options) -> list[str]:
        notes = super().notes(rank, options)
        if self.sample.exact_rank is None and (stuck := self.heywood(rank)):
            notes.insert(
                0,
                f"Heywood case: at rank {rank} the uniqueness of {named('variable', stuck)} goes "
                f"to zero, and is held at its floor (at most {FLOOR}). A factor is then little "
                "more than that variable, which can mean too many factors or too few indicators.",
            )
        if rank == ledermann(self.sample.p):
            notes.append(
                f"{self.sample.p} variables can identify at most {counted(rank, 'factor')} "
                "(Ledermann's bound)."
            )
        return notes
