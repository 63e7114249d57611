"""Rough models of ratings and of comparisons: quick to fit, and slow to trust a judgement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr, xlogy

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import lazy
from bayesrank.families.mds.bend import KNOTS, Bent, bend
from bayesrank.families.mds.count.pooling import Pooled
from bayesrank.families.mds.data.judgements import Comparisons
from bayesrank.families.mds.geometry import completed, map_params, pair_ends, square
from bayesrank.families.mds.kernels import NOISE_FLOOR, Squares, choices
from bayesrank.families.mds.landscape import Landscape, Solution
from bayesrank.families.mds.noise_levels import deleted, noise_levels, robust_variance

#: What a curve costs in degrees of freedom, given its prior.
CURVE_DF = 4
#: The replicates' error counts for at most this many degrees of freedom. That steadies a small
#: design, and leaves a large one to be judged against its own misfit.
_ERROR_DF = 20
#: The shares of random responses that are tried.
_LAPSES = (0.002, 0.03, 0.08, 0.16, 0.3)


@dataclass(frozen=True)
class Sketch(ABC):
    """Judgements of ``m`` objects, with or without a curve from distances to them."""

    m: int
    curved: bool
    #: A climb stops when it gains less than this.
    tolerance: ClassVar[float] = 0.01

    @property
    def start(self) -> FloatArray:
        """The straight curve."""
        return np.zeros((KNOTS + 1) * self.curved)

    def climb(self, x: FloatArray, v: FloatArray) -> Solution:
        return self.landscape.climb(x, v, self.tolerance * max(self.m / 40, 1))

    def fitted(self, solution: Solution) -> FloatArray:
        """What the judgement of each pair should be."""
        return bend(solution.distances, solution.v, self.landscape.kernel.typical)

    def spare(self, rank: int) -> int:
        """The degrees of freedom that a fit leaves."""
        return self.size - map_params(self.m, rank) - CURVE_DF * self.curved

    @property
    @abstractmethod
    def size(self) -> int:
        """The independent observations."""

    @property
    @abstractmethod
    def landscape(self) -> Landscape:
        """The likelihood."""

    @property
    @abstractmethod
    def guess(self) -> FloatArray:
        """A rough distance for every pair."""

    @abstractmethod
    def misfit(self, solution: Solution) -> float:
        """The noise that a fit leaves, relative to a typical distance."""

    @abstractmethod
    def ratio(self, below: Solution, above: Solution) -> float:
        """What a further dimension gains for each parameter, over what noise would: an F ratio."""

    @abstractmethod
    def wary(self, solution: Solution) -> tuple[Self, float]:
        """With less trust in whatever this fit misses, and how well the fit would predict."""

    @abstractmethod
    def settled(self, solution: Solution) -> Self:
        """With only the distrust that a fit of the right rank gives evidence for."""

    @abstractmethod
    def resampled(self, solution: Solution, rng: np.random.Generator) -> Self:
        """Judgements like these, for which this fit is the truth."""


@dataclass(frozen=True)
class RatingSketch(Sketch):
    """Weighted least squares on one mean for each pair."""

    pooled: Pooled
    trust: Any = 1.0  #: of each pair that was judged, beside its count

    @lazy
    def _seen(self) -> Any:
        return slice(None) if self.pooled.counts.all() else self.pooled.counts > 0

    @lazy
    def _pairs(self) -> int:
        return int(np.count_nonzero(self.pooled.counts))

    @property
    def size(self) -> int:
        return self._pairs + min(self.pooled.error_df, _ERROR_DF)

    @lazy
    def landscape(self) -> Landscape:
        weights = self.pooled.counts.copy()
        weights[self._seen] *= self.trust
        within = (self.size - self._pairs) * self.pooled.error
        kernel = Squares(self.pooled.means, weights, within, float(self.size), False)
        degrees = square(weights, self.m).sum(axis=0) + 1e-3
        steps = np.r_[np.full(KNOTS, 1.2), 0.15][: len(self.start)] / np.sqrt(self._pairs)
        return Landscape(Bent(kernel, 1.0), 0.2 / np.sqrt(degrees), steps, 0.0, 200)

    @lazy
    def guess(self) -> FloatArray:
        return completed(self.pooled.means, self.pooled.counts > 0, self.m)

    def _squares(self, solution: Solution) -> float:
        kernel = self.landscape.kernel.inner
        squares = kernel.weights @ (kernel.means - self.fitted(solution)) ** 2
        return float(squares + kernel.within + self.size * NOISE_FLOOR**2)

    def misfit(self, solution: Solution) -> float:
        return float(np.sqrt(self._squares(solution) / max(self.spare(len(solution.x)), 1)))

    def ratio(self, below: Solution, above: Solution) -> float:
        gain, rank = max(above.loglik - below.loglik, 0), len(above.x)
        if self.misfit(below) < 100 * NOISE_FLOOR:
            return 0.0
        return float(np.expm1(2 * gain / self.size) * max(self.spare(rank), 1) / (self.m - rank))

    def _residuals(self, solution: Solution) -> tuple[FloatArray, float]:
        """Each as of a mean with a count of 1 that was left out of the fit; and the leverage."""
        leverage = min((self.size - self.spare(len(solution.x))) / self._pairs, 0.9)
        gaps = (self.pooled.means - self.fitted(solution)) * np.sqrt(self.pooled.counts)
        weights = self.landscape.kernel.inner.weights[self._seen]
        return deleted(gaps[self._seen], weights, leverage), leverage

    def wary(self, solution: Solution) -> tuple[Self, float]:
        residuals, leverage = self._residuals(solution)
        variance = robust_variance(residuals**2)
        # Residuals within two standard deviations keep their whole weight.
        trust = np.minimum(4 * variance / (residuals**2 + 1e-300), 1)
        score = -self._pairs / 2 * np.log(max(variance, 1e-10) / (1 - leverage))
        return replace(self, trust=trust), float(score)

    def settled(self, solution: Solution) -> Self:
        residuals, leverage = self._residuals(solution)
        if self.misfit(solution) < 100 * NOISE_FLOOR or leverage > 0.8:
            return replace(self, trust=1.0)
        later, earlier = pair_ends(self.m)
        ends, fitted = (later[self._seen], earlier[self._seen]), solution.distances[self._seen]
        return replace(self, trust=noise_levels(residuals, leverage, ends, fitted).precisions)

    def resampled(self, solution: Solution, rng: np.random.Generator) -> Self:
        """The wild bootstrap: each pair keeps the size of its own residual."""
        fitted, rank, own = self.fitted(solution), len(solution.x), self.size - self._pairs
        signs = 2.0 * rng.integers(2, size=len(fitted)) - 1
        growth = np.sqrt(self._pairs / max(self.spare(rank) - own, 1))
        means = fitted + signs * growth * (self.pooled.means - fitted)
        error = self.pooled.error
        if own:  # the replicates must agree with the misfit, as they would if the rank were right
            weights = self.landscape.kernel.inner.weights
            error = weights @ (means - fitted) ** 2 / self._pairs * rng.chisquare(own) / own
        return replace(self, pooled=self.pooled._replace(means=means, error=float(error)))


@dataclass(frozen=True)
class ChoiceSketch(Sketch):
    """A probit model with a share of random responses, and repeats that may be overdispersed."""

    cells: Comparisons
    lapses: float = _LAPSES[1]

    @property
    def size(self) -> int:
        return self.cells.n

    @lazy
    def landscape(self) -> Landscape:
        degrees = square(self.cells.pair_counts(), self.m).sum(axis=0)
        steps = np.full(len(self.start), 3 / np.sqrt(self.size))
        kernel = Bent(choices(self.cells, self.lapses), 4.0)
        # Lapses bound the cost of a wrong response, so only the ridge keeps the map finite.
        return Landscape(kernel, 2 / np.sqrt(degrees + 1), steps, 0.03, 200)

    def climb(self, x: FloatArray, v: FloatArray) -> Solution:
        found = super().climb(x - x.mean(axis=1, keepdims=True), v)
        penalty = self.landscape.ridge * float(np.sum(found.x**2)) / 2
        return found._replace(loglik=found.loglik - penalty)

    @lazy
    def guess(self) -> FloatArray:
        return self.cells.rough_distances()

    def _chances(self, solution: Solution, lapses: float) -> FloatArray:
        f = self.fitted(solution)
        return lapses / 2 + (1 - lapses) * ndtr(f[self.cells.second] - f[self.cells.first])

    def misfit(self, solution: Solution) -> float:
        spread = np.sqrt(np.mean(solution.distances**2)) + 1e-9
        return float(np.sqrt(self.m * (self.m - 1) / 2 / self.size) / spread)

    def _dispersion(self, solution: Solution) -> float:
        """Pearson's, where the comparisons were repeated. Single responses cannot show any."""
        yes, trials = self.cells.yes, self.cells.trials
        spare = len(yes) - map_params(self.m, len(solution.x))
        if self.size < 2 * len(yes) or spare < 10:
            return 1.0
        p = self._chances(solution, self.lapses)
        return max(float(np.sum((yes - trials * p) ** 2 / (trials * p * (1 - p)))) / spare, 1.0)

    def ratio(self, below: Solution, above: Solution) -> float:
        gain = max(above.loglik - below.loglik, 0)
        return float(2 * gain / (self.m - len(above.x)) / self._dispersion(above))

    def wary(self, solution: Solution) -> tuple[Self, float]:
        return self, solution.loglik

    def settled(self, solution: Solution) -> Self:
        yes, trials = self.cells.yes, self.cells.trials

        def loglik(lapses: float) -> float:
            p = self._chances(solution, lapses)
            return float(np.sum(xlogy(yes, p) + xlogy(trials - yes, 1 - p)))

        return replace(self, lapses=max(_LAPSES, key=loglik))

    def resampled(self, solution: Solution, rng: np.random.Generator) -> Self:
        trials = self.cells.trials.astype(np.int64)
        yes = rng.binomial(trials, self._chances(solution, self.lapses)).astype(np.float64)
        return replace(self, cells=replace(self.cells, yes=yes))
