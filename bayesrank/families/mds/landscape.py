"""Climbing a likelihood over maps, to the nearest maximum."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint
from bayesrank.families.mds.geometry import distances, pull_back, square, top_eigen
from bayesrank.families.mds.kernels import evaluate, loglik_at
from bayesrank.numerics.jit import jit
from bayesrank.numerics.lbfgs import minimise


class Solution(NamedTuple):
    """A map and the other parameters, on the working scale."""

    x: FloatArray
    v: FloatArray
    loglik: float
    #: Subjects × dimensions, if they differ: a subject's own map is the rows of ``x`` times these.
    stretches: FloatArray | None = None

    @property
    def distances(self) -> FloatArray:
        return distances(self.x, 0.0)

    def padded(self) -> Solution:
        """The same map in one more dimension."""
        own = self.stretches
        return self._replace(
            x=np.vstack([self.x, np.zeros(self.x.shape[1])]),
            stretches=None if own is None else np.c_[own, np.ones(len(own))],
        )


def best_of(*solutions: Solution) -> Solution:
    """The one with the highest likelihood. A climb that broke down loses."""
    return max(solutions, key=lambda each: each.loglik if each.loglik < np.inf else -np.inf)


class _Problem(NamedTuple):
    """The packed vector is the map and then the other parameters."""

    data: Any
    objects: int
    smoothing: float
    penalties: FloatArray  #: on the squared coordinates of each dimension


@jit
def _objective(x: FloatArray, problem: _Problem, gradient: FloatArray) -> float:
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


class Landscape(NamedTuple):
    """A kernel's data, and the rough size of a step for each object and each other parameter."""

    kernel: Any
    object_steps: FloatArray
    steps: FloatArray
    #: The weight of a penalty on the map's size, which keeps a fit finite if it has no maximum.
    ridge: float = 0.0
    iterations: int = 600

    def climb(
        self,
        x: FloatArray,
        v: FloatArray,
        tolerance: float = 1e-4,
        smoothing: float = 0.0,
        squeeze: Any = 0.0,
    ) -> Solution:
        """A local maximum. Its log-likelihood is exactly that of its coordinates."""
        checkpoint()
        k, m = x.shape
        problem = _Problem(self.kernel, m, smoothing, np.full(k, self.ridge) + squeeze)
        scale = np.concatenate([*[self.object_steps] * k, self.steps])
        start = np.concatenate([x.ravel(), v])
        found, _ = minimise(_objective, problem, start, scale, tolerance, self.iterations)
        x, v = found[: x.size].reshape(x.shape), found[x.size :]
        return Solution(x, v, loglik_at(self.kernel, distances(x, 0.0), v))

    def lifts(self, below: Solution, noise: float, count: int) -> Iterator[FloatArray]:
        """The `lifted_maps` of a fit."""
        d = below.distances
        slope = np.empty_like(d)
        evaluate(self.kernel, d, below.v, slope, np.empty_like(below.v))
        return lifted_maps(below.x, slope, noise, count)


class _Free(NamedTuple):
    """The packed vector is ``size`` distances and then the other parameters."""

    data: Any
    size: int


@jit
def _free_objective(x: FloatArray, problem: _Free, gradient: FloatArray) -> float:
    size = problem.size
    loglik = evaluate(problem.data, x[:size], x[size:], gradient[:size], gradient[size:])
    for i in range(len(x)):
        gradient[i] = -gradient[i]
    return -loglik


def free_maximum(kernel: Any, means: FloatArray, v: FloatArray, steps: FloatArray) -> float:
    """The highest log-likelihood when the distances need not be those of any map."""
    if len(v) == 0:
        return loglik_at(kernel, means, v)
    return -minimise(_free_objective, _Free(kernel, len(means)), np.r_[means, v], steps, 1e-5)[1]


def lifted_maps(x: FloatArray, slope: FloatArray, noise: float, count: int) -> Iterator[FloatArray]:
    """Maps of one more dimension, along the axes on which it first gains the most.

    ``slope`` is the gradient of the log-likelihood with respect to each pair's distance.
    """
    d, m = distances(x, 0.0), x.shape[1]
    forces = square(slope / np.maximum(d, 0.1 * d.mean()), m)
    _, axes = top_eigen(np.diag(forces.sum(axis=0)) - forces, count)
    height = min(0.4 * x.std(axis=1).max(), np.sqrt(noise * d.mean()) / 2)
    for axis in axes.T[::-1]:
        yield np.vstack([x, height * np.sqrt(m) * axis])
