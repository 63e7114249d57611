"""The search for the maximum-likelihood map."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint, lazy
from bayesrank.families.mds.geometry import (
    classical,
    distances,
    principal,
    pull_back,
    square,
    top_eigen,
)
from bayesrank.families.mds.judgements import Judgements, Solution
from bayesrank.families.mds.likelihood import evaluate
from bayesrank.families.mds.ordering import best_line
from bayesrank.numerics.jit import jit
from bayesrank.numerics.lbfgs import minimise

#: Multiply-adds that one rank's restarts may take, at about 150 evaluations each.
_WORK = 8e8
_SAME = 0.01


class Landscape(NamedTuple):
    """The packed vector is the map and then the other parameters."""

    data: Any
    objects: int
    smoothing: float
    penalties: FloatArray  #: on the squared coordinates of each dimension


@jit
def _objective(x: FloatArray, problem: Landscape, gradient: FloatArray) -> float:
    k, m = len(problem.penalties), problem.objects
    points, slope = x[: k * m].reshape((k, m)), gradient[: k * m].reshape((k, m))
    d, penalty = distances(points, problem.smoothing), 0.0
    d_d = np.empty(len(d))
    loglik = evaluate(problem.data, d, x[k * m :], d_d, gradient[k * m :])
    for a in range(k):
        for i in range(m):
            slope[a, i] = -problem.penalties[a] * points[a, i]
            penalty -= slope[a, i] * points[a, i] / 2
    pull_back(points, d, d_d, slope)
    for i in range(len(x)):
        gradient[i] = -gradient[i]
    return penalty - loglik


@jit
def _free_objective(x: FloatArray, problem: Landscape, gradient: FloatArray) -> float:
    """The saturated model: the packed vector is every distance and then the other parameters."""
    pairs = problem.objects * (problem.objects - 1) // 2
    loglik = evaluate(problem.data, x[:pairs], x[pairs:], gradient[:pairs], gradient[pairs:])
    for i in range(len(x)):
        gradient[i] = -gradient[i]
    return -loglik


def fit_free_distances(data: Judgements, start: FloatArray) -> float:
    """The highest log-likelihood when the distances need not be those of any map."""
    v = data.centres
    if len(v) == 0:
        return evaluate(data.kernel, start, v, np.empty_like(start), v)
    scale = np.r_[0.2 / np.sqrt(np.maximum(data.pair_counts, 1)), data.steps]
    return -minimise(
        _free_objective, Landscape(data.kernel, data.m, 0.0, v), np.r_[start, v], scale
    )[1]


class Search:
    """The best map of each rank, found when first asked for.

    ``hint`` is the fit that resampled data were drawn from. They get a shorter search, from it.
    """

    def __init__(self, data: Judgements, hint: Solution | None) -> None:
        self._data, self._hint = data, hint
        self._found: dict[int, Solution] = {}
        self._tolerance = 1e-8 if hint is None else 1e-4

    def __call__(self, rank: int) -> Solution:
        if rank not in self._found:
            best = self._thorough(rank) if self._hint is None else self._quick(rank, self._hint)
            self._found[rank] = best._replace(x=principal(best.x))
        return self._found[rank]

    def rough(self, rank: int) -> Solution:
        """The local maximum that classical scaling leads to."""
        return self._climb(classical(self._guess, self._data.m, rank)[0], self._data.centres, 1e-3)

    @lazy
    def _guess(self) -> FloatArray:
        return np.asarray(self._data.rough_distances(None))

    def _climb(
        self,
        x: FloatArray,
        v: FloatArray,
        tolerance: float = 1e-4,
        smoothing: float = 0.0,
        squeeze: Any = 0.0,
    ) -> Solution:
        """A local maximum. Its log-likelihood is exactly that of its coordinates."""
        checkpoint()
        data, k = self._data, len(x)
        problem = Landscape(data.kernel, data.m, smoothing, np.full(k, data.ridge) + squeeze)
        scale = np.concatenate([*[self._steps] * k, data.steps])
        found, _ = minimise(
            _objective,
            problem,
            np.concatenate([x.ravel(), v]),
            scale,
            tolerance,
            600 if self._hint is None else 200,
        )
        x, v = found[: x.size].reshape(x.shape), found[x.size :]
        d = distances(x, 0.0)
        return Solution(x, v, evaluate(data.kernel, d, v, np.empty_like(d), np.empty_like(v)))

    @lazy
    def _steps(self) -> FloatArray:
        return (0.2 if self._data.has_noise else 2.0) / np.sqrt(self._data.degrees)

    def _thorough(self, rank: int) -> Solution:
        data, rng = self._data, np.random.default_rng(rank)
        start, values = classical(self._guess, data.m, rank)
        # If these dimensions stand well above the next, and that is no larger than the negative
        # eigenvalues that noise makes, the map has this rank and the classical start finds it.
        noise_left = rank > 1 and data.has_noise and data.n_pairs == len(self._guess)
        noise_left = noise_left and 0 < values[rank] < -2 * values[-1]
        gap = values[rank - 1] / values[rank] if noise_left else 0
        best = self._climb(start, data.centres, self._tolerance if gap > 2 else 1e-4)
        if gap > 3.5 or (gap > 2 and self._confirmed(best, rng)):
            return best
        if not data.is_perfect(best):
            # A weak last axis may be a poor one, and then the rank below is the better start.
            spreads = principal(best.x).std(axis=1)
            if rank > 2 or spreads[-1] < 0.5 * spreads[0]:
                below = self(rank - 1)
                if data.is_perfect(below):
                    return below.padded()
                best = _best(best, below.padded(), *self._lifted(below, 3))
            cost = data.cost + (10 + 4 * rank) * len(data.pair_counts)
            most = int(np.clip(_WORK / (150 * cost), 2, 240))
            best = self._restart(best, rng, most, patience=75)
        if rank == 1:  # points may meet, and the kink there stalls a plain climb
            smooth = best
            for share in (1e-2, 1e-3, 1e-5):
                smooth = self._climb(smooth.x, smooth.v, self._tolerance, share * best.x.std())
            best = _best(best, smooth)
        return _best(best, self._climb(best.x, best.v, self._tolerance))

    def _confirmed(self, best: Solution, rng: np.random.Generator) -> bool:
        """Whether two of a few random starts arrive at ``best``, before any finds a better map."""
        arrivals = 0
        for _ in range(6):
            gain = self._scatter(best, rng).loglik - best.loglik
            arrivals += gain > -_SAME
            if gain > _SAME or arrivals == 2:
                return gain <= _SAME
        return False

    def _quick(self, rank: int, hint: Solution) -> Solution:
        if rank < len(hint.x):
            return self._thorough(rank)
        if rank == len(hint.x):
            best = self._climb(hint.x, self._data.restart(hint.v))
            return self._restart(best, np.random.default_rng(0), 3, 3) if rank == 1 else best
        below = self(rank - 1)
        return (
            below.padded()
            if self._data.is_perfect(below)
            else _best(below.padded(), *self._lifted(below, 3))
        )

    def _lifted(self, below: Solution, count: int) -> Iterator[Solution]:
        """Climbs from the directions in which a new dimension first gains the most."""
        data, d = self._data, below.distances
        slope = np.empty_like(d)
        evaluate(data.kernel, d, below.v, slope, np.empty_like(below.v))
        forces = square(slope / np.maximum(d, 0.1 * d.mean()), data.m)
        _, axes = top_eigen(np.diag(forces.sum(axis=0)) - forces, count)
        for axis in axes.T[::-1]:
            height = min(0.4 * below.x.std(axis=1).max(), np.sqrt(data.noise(below) * d.mean()) / 2)
            yield self._climb(
                np.vstack([below.x, height * np.sqrt(data.m) * axis]), data.restart(below.v)
            )

    def _restart(
        self, best: Solution, rng: np.random.Generator, most: int, patience: int
    ) -> Solution:
        """Try each kind of move in turn, until ``patience`` in a row bring nothing."""
        moves: list[Callable[[Solution, np.random.Generator], Solution]] = [
            self._displace,
            self._squeeze,
            self._scatter,
        ]
        if len(best.x) == 1 and self._data.rough_distances(best) is not None:
            moves, patience = [self._reorder, self._reorder, self._displace], patience // 6 + 1
        failures = arrivals = 0
        for attempt in range(most):
            move = moves[attempt % len(moves)]
            found = move(best, rng)
            failures = 0 if found.loglik > best.loglik + _SAME else failures + 1
            best = _best(best, found)
            if move in (self._squeeze, self._scatter):
                # Independent starts that keep arriving at the best map leave little to find.
                arrivals = (
                    arrivals + 1 if failures and found.loglik > best.loglik - _SAME else -most
                )
            if failures >= patience or arrivals == 5:
                break
        return best

    def _reorder(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Search the orders on a line, for the dissimilarities as the fit transforms them."""
        data = self._data
        matrix = square(data.rough_distances(best), data.m)  # type: ignore[arg-type]
        kicks = int(np.clip(3e5 / data.m**2, 2, 150)) if self._hint is None else 4
        return self._climb(
            best_line(matrix, np.argsort(best.x[0]), kicks, rng)[None], data.restart(best.v)
        )

    def _displace(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Throw a few objects across the map, or reflect a group of neighbours in one axis."""
        x, m = best.x.copy(), self._data.m
        if rng.random() < 0.5:
            moved = rng.choice(m, rng.integers(1, 4), replace=False)
            x[:, moved] = x[
                :, rng.integers(m, size=len(moved))
            ] + 0.3 * x.std() * rng.standard_normal((len(x), len(moved)))
        else:
            near = np.argsort(((x - x[:, [rng.integers(m)]]) ** 2).sum(axis=0))[
                : rng.integers(2, m // 2 + 2)
            ]
            axis = rng.integers(len(x))
            x[axis, near] = 2 * x[axis, near].mean() - x[axis, near]
        return self._climb(x, self._data.restart(best.v))

    def _scatter(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Start at random. That reaches narrow basins which the other moves flow past."""
        x = min(best.x.std(), 3.0) * rng.standard_normal(best.x.shape)
        return self._climb(x, self._data.centres)

    def _squeeze(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Start at random with a dimension to spare, through which points can pass each other."""
        data, rank = self._data, len(best.x)
        size = min(best.x.std(), 3.0)
        trial = Solution(size * rng.standard_normal((rank + 1, data.m)), data.centres, np.nan)
        stiffness = np.mean(data.degrees) / data.noise(best) ** 2
        for strength in (0.03, 0.3):
            trial = self._climb(
                trial.x, trial.v, 1e-2, 0.0, strength * stiffness * np.eye(rank + 1)[rank]
            )
        return self._climb(trial.x[:rank], data.restart(trial.v))


def _best(*solutions: Solution) -> Solution:
    return max(
        solutions, key=lambda solution: solution.loglik if solution.loglik < np.inf else -np.inf
    )
