"""The log evidence, by bridge sampling between the posterior and a normal law fitted to it.

Where the two overlap, this is the optimal bridge of Meng and Wong (1996) between draws of each.
Where they do not, each draw is first annealed towards the other law, and the same bridge joins
the two sets of importance weights (Crooks 2000). It is exact for any number of levels.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayesrank.bayes.annealing import Path, Population
from bayesrank.bayes.convergence import ess
from bayesrank.bayes.normal import POINTS_FOR_CORRELATIONS, Normal, fitted
from bayesrank.bayes.trace import MAX_DRAWS, more_draws, sampling_findings, spaced
from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import optimize
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Joint

#: The first, rough estimate: its points, the moves before each fit of the normal, and its levels.
PILOT_POINTS, _PILOT_WINDOWS, _PILOT_LEVELS = 12, (4, 8), 4
#: What is added to its error: so few points can miss a quarter of the posterior.
_PILOT_ERROR = 0.25
#: The points of a refined estimate: enough for their spread to give its error.
_POINTS = 48
#: Moves after a fit, in which the points forget that the normal was fitted to them.
_FORGET = 3
#: The widest directions of the points, which are the slowest to be forgotten.
_SLOW_AXES = 4
#: The nats between the two directions' typical weights, which are also the weights' variance.
#: Up to `_GOOD_GAP` a bridge is as efficient as any, and at `_POOR_GAP` it is lengthened.
_GOOD_GAP, _POOR_GAP = 1.5, 3.0
_MAX_LEVELS = 2000


class Bridge:
    """The log integral of a `Joint`."""

    value: float
    mcse: float

    def __init__(self, joint: Joint, rng: np.random.Generator) -> None:
        self._joint, self._rng, points = joint, rng, joint.points
        self._path = Path(joint.evaluate, Normal(points.mean(axis=0), joint.scale), rng)
        self._refined = joint.convergence is not None
        if self._refined:
            # The chains' first halves give the normal, so that it is independent of the rest.
            early, late = np.array_split(points, 2)
            self._refit(early, joint.evaluate(early)[1], late)
            self._restart(1)
        else:
            self._refit(
                points, joint.evaluate(points)[1], points[spaced(len(points), PILOT_POINTS)]
            )
            for moves in _PILOT_WINDOWS:
                self._learn(moves)
            self._settle(_FORGET)
            self._restart(_PILOT_LEVELS)

    def _refit(self, points: FloatArray, gradients: FloatArray, now: FloatArray) -> None:
        path = self._path
        sound = np.isfinite(gradients).all(axis=1)
        if sound.sum() > PILOT_POINTS:
            path.normal = fitted(points[sound], gradients[sound], path.normal.scale)
        self._now = path.at(path.normal.standard(now))

    def _settle(self, moves: int) -> list[Population]:
        """Move at the posterior, and tune the step."""
        visited = []
        for _ in range(moves):
            self._now = self._path.move(self._now, 1.0, tune=True)
            visited.append(self._now)
        return visited

    def _learn(self, moves: int) -> None:
        """Fit the normal again, to the points of some more moves."""
        normal = self._path.normal
        z, _, force = map(np.concatenate, zip(*self._settle(moves), strict=True))
        self._refit(normal.point(z), normal.gradient(force - z), normal.point(self._now.z))

    def _forget(self, most: float) -> None:
        """Move until the points have left their places, in the slowest direction too."""
        before = self._now.z - self._now.z.mean(axis=0)
        _, _, axes = np.linalg.svd(before, full_matrices=False)
        slow = axes[:_SLOW_AXES].T
        for _ in range(int(np.clip(most / _FORGET, 1, 16))):
            self._path.widen(self._now.z)
            self._settle(_FORGET)
            if np.sum((before @ slow) * (self._now.z @ slow)) < 0.05 * np.sum((before @ slow) ** 2):
                return

    def _resize(self, count: int) -> None:
        rows = np.arange(count) * len(self._now.z) // count
        self._now = Population(*(part[rows] for part in self._now))

    def _restart(self, levels: int) -> None:
        # The ends need the shortest steps: there one law has tails that the other lacks.
        self._levels = np.sin(np.linspace(0, np.pi / 2, levels + 1)) ** 2
        self._works: list[tuple[FloatArray, FloatArray]] = []
        self._travel(1)

    def _travel(self, trips: int) -> None:
        """Send each point to the normal, and as many new draws of the normal to the posterior."""
        path = self._path
        for _ in range(trips):
            if self._works:
                self._now = path.move(self._now, 1.0)
            fresh = path.at(self._rng.standard_normal(self._now.z.shape))
            self._works.append(
                (path.work(fresh, self._levels), path.work(self._now, self._levels[::-1]))
            )
        forward, reverse = np.array(self._works).transpose(1, 2, 0)
        self.value, error, self.gap = _joined(forward, reverse)
        self.mcse = float(np.hypot(error, self._joint.error if self._refined else _PILOT_ERROR))

    def _trip_cost(self, levels: int) -> float:
        """Evaluations for one point."""
        return 1 + self._path.steps(1.0) + 2 * (levels - 1) * self._path.steps(0.5)

    def improve(self, target: float, share: float | None) -> bool:
        budget = 24 * MAX_DRAWS if share is None else share * self._joint.affordable
        return self.spend(target, budget)

    def spend(self, target: float, budget: float) -> bool:
        """One step towards the target error, within this many evaluations in all."""
        left, levels = budget - self._path.evaluations, len(self._levels) - 1
        if not self._refined:
            return self._refine(left)
        count = len(self._now.z)
        if self.gap > _POOR_GAP:
            # The gap falls as 1 / levels. Half of what is left is kept for further trips.
            fewer = min(count, max(_POINTS, count // 4))
            most = min(left / (4 * fewer * self._path.steps(0.5)), 16 * levels, _MAX_LEVELS)
            if (longer := int(min(levels * self.gap / _GOOD_GAP, most))) >= 1.5 * levels:
                self._resize(fewer)
                if levels == 1:
                    self._settle(2 * _FORGET)
                self._restart(longer)
                return True
        if self.mcse <= target or self._joint.error > 0.9 * self.mcse:
            return False
        have = len(self._works)
        limit = have + left / (count * self._trip_cost(levels))
        trips = int(more_draws(have, have * (self.mcse / target) ** 2 + 1, limit))
        if trips:
            if have == levels == 1:
                self._settle(_FORGET)
            self._travel(trips)
        return bool(trips)

    def _refine(self, left: float) -> bool:
        """Replace the pilot, with more points and a better normal."""
        moves = left / (_POINTS * self._path.steps(1.0))
        if moves < 12 * _FORGET:
            return False
        dense = int(1.5 * POINTS_FOR_CORRELATIONS * self._now.z.shape[1] / _POINTS) + 1
        self._resize(_POINTS)
        self._forget(moves / 8)
        self._learn(max(dense if dense < min(moves / 3, 60) else 0, 3 * _FORGET))
        self._forget(moves / 4)
        self._refined = True
        self._restart(_PILOT_LEVELS)
        return True

    @property
    def overlaps(self) -> bool:
        """Whether the two directions' weights meet well enough for the error to be believed."""
        return self.gap < 2 * _POOR_GAP

    @property
    def diagnostics(self) -> dict[str, float]:
        return {"bridge_levels": len(self._levels) - 1, "bridge_gap": self.gap}

    def findings(self, what: str) -> Iterator[Finding]:
        if self._joint.convergence is not None:
            yield from sampling_findings(self._joint.convergence, what)


def _joined(forward: FloatArray, reverse: FloatArray) -> tuple[float, float, float]:
    """The estimate, its error and the gap, from log weights that are (point, trip)."""
    reached = forward[np.isfinite(forward)]
    if not reached.size or not np.isfinite(reverse).all():
        return float(np.max(reverse)), np.inf, np.inf

    def shares(value: float) -> tuple[FloatArray, FloatArray]:
        return -np.logaddexp(0, value - forward), -np.logaddexp(0, reverse - value)

    def imbalance(value: float) -> float:
        first, second = (np.logaddexp.reduce(logs, axis=None) for logs in shares(value))
        return float(first - second)

    both = np.r_[reached, reverse.ravel()]
    value = optimize.brentq(imbalance, both.min() - 30, both.max() + 30, xtol=1e-8, maxiter=2000)
    first, second = (np.exp(logs - logs.max()) for logs in shares(value))
    # A point's trips are dependent. So are neighbouring points, if they are a chain's draws.
    own = second.mean(axis=1)
    independent = min(ess(own[None]), len(own)) if len(own) > _POINTS else len(own)
    variance = first.var(ddof=1) / first.mean() ** 2 / first.size
    variance += own.var(ddof=1) / own.mean() ** 2 / independent
    gap = max(float(np.median(reverse) - np.median(reached)), 0.0)
    # Weights that do not meet only bracket the value, and the delta method cannot see that.
    apart = max(gap - np.log(first.size), 0) / 4
    # Nor can it see a region that no draw reached, which may hold one draw's share of the mass.
    return value, float(np.sqrt(variance + apart**2 + first.size**-2)), gap
