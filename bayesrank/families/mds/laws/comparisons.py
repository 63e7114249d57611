"""Triads and tetrads, with a probit model of the difference of two distances (Takane 1978)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtr, xlogy

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.data.judgements import Comparisons
from bayesrank.families.mds.kernels import choices, loglik_at
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.law import Law
from bayesrank.protocols.family import SaturatedTest

#: Coordinates this large, in units of the noise, mean that the likelihood has no maximum.
_RUNAWAY = 25.0


class ChoiceLaw(Law):
    """Distances are in units of the standard deviation of a perceived difference."""

    ridge = 1e-6
    data: Comparisons

    def __init__(self, data: Comparisons) -> None:
        super().__init__(data)
        self.kernel = choices(data)
        self.cost = 2000 + 25 * len(self.kernel.counts)

    def differences(self, solution: Solution) -> FloatArray:
        """How much further apart each comparison's second pair is than its first."""
        d = solution.distances
        return d[self.data.second] - d[self.data.first]

    def supports(self, rank: int) -> bool:
        # Adding a constant to every distance changes no comparison.
        return self.map_params(rank) <= min(self.n_pairs - 1, len(self.data.yes))

    def rough_distances(self, solution: Solution | None) -> FloatArray | None:
        return self.data.rough_distances() if solution is None else None

    def noise(self, solution: Solution) -> float:
        return 2.0

    def is_perfect(self, solution: Solution) -> bool:
        return solution.loglik > -0.05

    def is_degenerate(self, solution: Solution) -> bool:
        return self.is_perfect(solution) or bool(solution.x.std(axis=1).max() > _RUNAWAY)

    def coordinate_sd(self, line: Callable[[], Solution]) -> float:
        """Twice the line's spread: misfit acts as noise, and shrinks a map that is too flat."""
        return float(np.clip(2 * line().x.std(), 1.0, 10.0))

    def saturated(self, solution: Solution) -> SaturatedTest | None:
        yes, trials = self.data.yes, self.data.trials
        if self.n < 1.5 * len(yes):
            return None
        top = np.sum(xlogy(yes, yes / trials) + xlogy(trials - yes, 1 - yes / trials))
        statistic = max(2 * (top - solution.loglik), 0.0)
        df = len(yes) - self.map_params(len(solution.x))
        # The deviance of a cell whose rarer response is expected under 5 times is not χ².
        rarer = trials * ndtr(-np.abs(self.differences(solution)))
        bias = np.minimum(1 / (6 * rarer + 1e-9), 1).sum()
        dense = np.mean(rarer < 5) <= 0.05 and bias < 0.1 * np.sqrt(2 * max(df, 1))
        return SaturatedTest(statistic, df, statistic, chdtrc(df, statistic) if dense else None)

    def pointwise(self, draw: Solution) -> FloatArray:
        terms, data = np.empty(len(self.kernel.counts)), self.data
        loglik_at(self.kernel._replace(terms=terms), draw.distances, draw.v)
        row = np.cumsum(np.r_[data.yes, data.trials - data.yes] > 0) - 1
        cell, response = data.each_trial()
        return terms[row[cell + len(data.yes) * ~response]]

    def replicate(self, draw: Solution, rng: np.random.Generator) -> FloatArray:
        chances = ndtr(self.differences(draw))[self.data.each_trial()[0]]
        return np.asarray(rng.random(self.n) < chances)

    def simulate(self, fit: Solution, rng: np.random.Generator, n: int | None) -> Self:
        data, trials = self.data, self.data.trials
        if n is not None and n != self.n:
            # Systematic sampling: each comparison keeps its share of the trials, to within one.
            trials = np.diff(np.floor(np.r_[0, trials.cumsum()] * (n / self.n) + rng.random()))
        yes = rng.binomial(trials.astype(np.int64), ndtr(self.differences(fit))).astype(np.float64)
        used = trials > 0
        return type(self)(
            Comparisons(data.objects, data.first[used], data.second[used], yes[used], trials[used])
        )
