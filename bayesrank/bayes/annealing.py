"""A population of points that moves between a density and a normal law fitted to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesrank.bayes.normal import Normal
from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint

_ACCEPTANCE = 0.75
#: A quarter turn carries a point of a normal law to an independent one.
_QUARTER = np.pi / 2
_MAX_STEPS = 24


class Population(NamedTuple):
    """Points in the normal's standard coordinates."""

    z: FloatArray
    excess: FloatArray  #: the log of the density over the normal's
    force: FloatArray  #: its gradient


class Path:
    """Hamiltonian Monte Carlo on normal^(1 − t) × density^t, for all points at once.

    The normal's part of each step is an exact rotation (Shahbaba et al. 2014), so the step size
    depends only on how far the density is from it.
    """

    def __init__(
        self,
        evaluate: Callable[[FloatArray], tuple[FloatArray, FloatArray]],
        normal: Normal,
        rng: np.random.Generator,
    ) -> None:
        self._evaluate, self.normal, self._rng = evaluate, normal, rng
        self.step, self._time = 0.5, _QUARTER
        self.evaluations = 0

    def at(self, z: FloatArray) -> Population:
        """A point at which the density is undefined has none."""
        checkpoint()
        self.evaluations += len(z)
        with np.errstate(all="ignore"):
            logs, gradients = self._evaluate(self.normal.point(z))
            force = self.normal.slope(gradients) + z
            excess = logs + np.einsum("ij,ij->i", z, z) / 2
            broken = ~np.isfinite(excess + force.sum(axis=1))
        excess[broken], force[broken] = -np.inf, 0
        return Population(z, excess, force)

    def widen(self, z: FloatArray) -> None:
        """Make trajectories long enough to cross these points, in the widest coordinate."""
        self._time = _QUARTER * float(np.clip(0.8 * z.std(axis=0).max(), 1, 4))

    def _duration(self, t: float) -> float:
        return _QUARTER + (self._time - _QUARTER) * t**2

    def steps(self, t: float) -> int:
        """The evaluations in one move."""
        return min(int(self._duration(t) * np.sqrt(t) / self.step) + 1, _MAX_STEPS)

    def move(self, old: Population, t: float, tune: bool = False) -> Population:
        """One Metropolis-corrected trajectory from each point."""
        rng, count, steps = self._rng, len(old.z), self.steps(t)
        # An occasional short step gets a point out of a corner that is too stiff for the usual one.
        jitter = np.where(rng.random(count) < 0.05, 0.3, rng.uniform(0.75, 1.25, count))
        angle = jitter[:, None] * min(self._duration(t) / steps, self.step / np.sqrt(t))
        cos, sin, kick = np.cos(angle), np.sin(angle), angle * t / 2
        new, momentum = old, rng.standard_normal(old.z.shape)
        with np.errstate(all="ignore"):
            before = _energy(old, momentum, t)
            for _ in range(steps):
                momentum += kick * new.force
                z, momentum = cos * new.z + sin * momentum, cos * momentum - sin * new.z
                new = self.at(z)
                momentum += kick * new.force
            chance = np.exp(np.minimum(before - _energy(new, momentum, t), 0))
        chance[np.isnan(chance)] = 0
        if tune:
            self.step = min(self.step * np.exp(chance.mean() - _ACCEPTANCE), 1.1 * _QUARTER)
        stay = rng.random(count) >= chance
        for ours, theirs in zip(new, old, strict=True):
            ours[stay] = theirs[stay]
        return new

    def work(self, start: Population, levels: FloatArray) -> FloatArray:
        """Each point's log importance weight (Neal 2001) along these levels of t, either way."""
        gaps, now = abs(np.diff(levels)), start
        total = gaps[0] * now.excess
        for t, gap in zip(levels[1:-1], gaps[1:], strict=True):
            now = self.move(now, t)
            total += gap * now.excess
        return np.asarray(total + self.normal.log_volume)


def _energy(points: Population, momentum: FloatArray, t: float) -> FloatArray:
    squares = np.einsum("ij,ij->i", points.z, points.z) + np.einsum("ij,ij->i", momentum, momentum)
    return np.asarray(squares / 2 - t * points.excess)
