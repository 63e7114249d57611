"""The search for the maximum-likelihood map."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import each, lazy
from bayesrank.families.mds.geometry import classical, principal, square
from bayesrank.families.mds.landscape import Solution, best_of
from bayesrank.families.mds.laws.law import Law
from bayesrank.families.mds.ordering import best_line

#: Multiply-adds that one rank's restarts may take, at about 150 evaluations each.
_WORK = 1e9
#: Two maxima are the same if they differ by less than this many nats.
_SAME = 0.01


class Search:
    """The best map of each rank, found when first asked for.

    ``hint`` is the fit that resampled data were drawn from. They get a shorter search, from it.
    """

    def __init__(self, law: Law, hint: Solution | None) -> None:
        self._law, self._hint = law, hint
        self._landscape = law.landscape._replace(iterations=600 if hint is None else 200)
        self._found: dict[int, Solution] = {}
        self._tolerance = 1e-8 if hint is None else 1e-4

    def __call__(self, rank: int) -> Solution:
        if rank not in self._found:
            best = self._thorough(rank) if self._hint is None else self._quick(rank, self._hint)
            self._found[rank] = best._replace(x=principal(best.x))
        return self._found[rank]

    @lazy
    def _guess(self) -> FloatArray:
        return np.asarray(self._law.rough_distances(None))

    def _climb(self, x: FloatArray, v: FloatArray, tolerance: float = 1e-4, *more: Any) -> Solution:
        """A large map's likelihood ratios run to hundreds of nats, so it can stop sooner."""
        return self._landscape.climb(x, v, tolerance * max(self._law.m / 50, 1) ** 2, *more)

    def _thorough(self, rank: int) -> Solution:
        law, rng = self._law, np.random.default_rng(rank)
        start, values = classical(self._guess, law.m, rank)
        # If these dimensions stand well above the next, and that is no larger than the negative
        # eigenvalues that noise makes, the map has this rank and the classical start finds it.
        noise_left = rank > 1 and law.has_noise and law.n_pairs == len(self._guess)
        noise_left = noise_left and 0 < values[rank] < -2 * values[-1]
        gap = values[rank - 1] / values[rank] if noise_left else 0
        best = self._climb(start, law.start, self._tolerance if gap > 2 else 1e-4)
        if gap > 3.5 or (gap > 2 and self._confirmed(best, rng)):
            return best
        if not law.is_perfect(best):
            # A weak last axis may be a poor one, and then the rank below is the better start.
            spreads = principal(best.x).std(axis=1)
            if rank > 2 or spreads[-1] < 0.5 * spreads[0]:
                below = self(rank - 1)
                if law.is_perfect(below):
                    return below.padded()
                best = best_of(best, below.padded(), *self._lifted(below, 3))
            most = int(np.clip(_WORK / (150 * law.gradient_cost(rank)), 2, 240))
            best = self._restart(best, rng, most, patience=75)
        if rank == 1:  # points may meet, and the kink there stalls a plain climb
            smooth = best
            for share in (1e-2, 1e-3, 1e-5):
                smooth = self._climb(smooth.x, smooth.v, self._tolerance, share * best.x.std())
            best = best_of(best, smooth)
        return best_of(best, self._climb(best.x, best.v, self._tolerance))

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
            best = self._climb(hint.x, self._law.restart(hint.v))
            return self._restart(best, np.random.default_rng(0), 3, 3) if rank == 1 else best
        below = self(rank - 1)
        return (
            below.padded()
            if self._law.is_perfect(below)
            else best_of(below.padded(), *self._lifted(below, 3))
        )

    def _lifted(self, below: Solution, count: int) -> list[Solution]:
        law = self._law
        starts = law.landscape.lifts(below, law.noise(below), count)
        return each(lambda x: self._climb(x, law.restart(below.v)), starts)

    def _restart(
        self, best: Solution, rng: np.random.Generator, most: int, patience: int
    ) -> Solution:
        """Try each kind of move in turn, until ``patience`` in a row bring nothing."""
        moves: list[Callable[[Solution, np.random.Generator], Solution]] = [
            self._displace,
            self._squeeze,
            self._scatter,
        ]
        if len(best.x) == 1 and self._law.rough_distances(best) is not None:
            moves, patience = [self._reorder, self._reorder, self._displace], patience // 6 + 1
        failures = arrivals = 0
        for attempt in range(most):
            move = moves[attempt % len(moves)]
            found = move(best, rng)
            failures = 0 if found.loglik > best.loglik + _SAME else failures + 1
            best = best_of(best, found)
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
        law = self._law
        matrix = square(law.rough_distances(best), law.m)  # type: ignore[arg-type]
        kicks = int(np.clip(3e5 / law.m**2, 2, 150)) if self._hint is None else 4
        return self._climb(
            best_line(matrix, np.argsort(best.x[0]), kicks, rng)[None], law.restart(best.v)
        )

    def _displace(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Throw a few objects across the map, or reflect a group of neighbours in one axis."""
        x, m = best.x.copy(), self._law.m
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
        return self._climb(x, self._law.restart(best.v))

    def _scatter(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Start at random. That reaches narrow basins which the other moves flow past."""
        x = min(best.x.std(), 3.0) * rng.standard_normal(best.x.shape)
        return self._climb(x, self._law.start)

    def _squeeze(self, best: Solution, rng: np.random.Generator) -> Solution:
        """Start at random with a dimension to spare, through which points can pass each other."""
        law, rank = self._law, len(best.x)
        size = min(best.x.std(), 3.0)
        trial = Solution(size * rng.standard_normal((rank + 1, law.m)), law.start, np.nan)
        stiffness = np.mean(law.degrees) / law.noise(best) ** 2
        for strength in (0.03, 0.3):
            trial = self._climb(
                trial.x, trial.v, 1e-2, 0.0, strength * stiffness * np.eye(rank + 1)[rank]
            )
        return self._climb(trial.x[:rank], law.restart(trial.v))
