"""The fits of factor analysis: a search among the many optima of its likelihood."""

from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError
from bayesrank.core.threads import each, lazy
from bayesrank.families.factor_analysis.newton import (
    Optimum,
    descend,
    is_clear,
    search,
    starting_points,
)
from bayesrank.families.gaussian.coordinates import Solution, polish
from bayesrank.families.gaussian.sample import EXACT_NOISE, Sample
from bayesrank.families.gaussian.solver import Solver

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


class FactorSolver(Solver):
    noise_name = "uniquenesses"

    def __init__(self, sample: Sample) -> None:
        p = sample.p
        super().__init__(sample, np.sqrt(sample.variances), 1.0, p)
        if p < 3:
            raise InputError(f"{p} variables cannot identify a factor: at least 3 are needed.")
        if self.n <= p:
            raise InputError(
                f"Factor analysis needs more rows than variables, and X has {sample.size} and {p} "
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
        self.ranks = range((sample.exact_rank or top) + 1)
        self._optima: dict[int, list[Optimum]] = {}

    @lazy
    def target(self) -> _Target:
        root = self.covariance_root()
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
        (correlation, _, ceiling, floor), hint, p = self.target, self._hint, self.sample.p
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
        target, p, optima = self.target, self.sample.p, self._search(rank)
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
        below = [self.solution(rank - 1).padded()] if rank and self._hint is None else []
        climb = partial(polish, self.patterns, floor=target.floor, tolerance=self._tolerance)
        return max(each(climb, near + below) + below, key=lambda solution: solution.loglik)

    def _bartlett(self, rank: int) -> float:
        return 1 + (2 * self.sample.p + 5) / 6 + 2 * rank / 3
