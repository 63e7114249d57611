"""Individual differences (Carroll and Chang 1970): each subject stretches the axes of one map.

A stretch multiplies a coordinate, so its square is Carroll and Chang's weight.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint
from bayesrank.families.mds.kernels import evaluate, loglik_at
from bayesrank.families.mds.landscape import Landscape, Solution
from bayesrank.numerics.jit import jit
from bayesrank.numerics.lbfgs import minimise


class Views(NamedTuple):
    """Each subject and pair that has a judgement, and so a distance of its own."""

    subject: Any  #: unsigned integers, like the next two
    later: Any
    earlier: Any


@jit
def stretched_distances(views: Views, x: FloatArray, stretches: FloatArray) -> FloatArray:
    """``x`` is dimensions × objects, and ``stretches`` is subjects × dimensions."""
    subject, later, earlier = views
    d = np.empty(len(subject))
    for c in range(len(d)):
        total = 1e-200
        for a in range(len(x)):
            total += np.square(stretches[subject[c], a] * (x[a, later[c]] - x[a, earlier[c]]))
        d[c] = np.sqrt(total)
    return d


@jit
def stretched_loglik(
    data: Any,
    views: Views,
    x: FloatArray,
    stretches: FloatArray,
    v: FloatArray,
    d_x: FloatArray,
    d_stretches: FloatArray,
    d_v: FloatArray,
) -> float:
    """A kernel's log-likelihood. It adds to ``d_x`` and ``d_stretches``, and fills in ``d_v``."""
    (subject, later, earlier), d = views, stretched_distances(views, x, stretches)
    d_d = np.empty(len(d))
    loglik = evaluate(data, d, v, d_d, d_v)
    for c in range(len(d)):
        s, i, j, slope = subject[c], later[c], earlier[c], d_d[c] / d[c]
        for a in range(len(x)):
            gap = x[a, i] - x[a, j]
            force = slope * stretches[s, a] * gap
            d_stretches[s, a] += force * gap
            d_x[a, i] += force * stretches[s, a]
            d_x[a, j] -= force * stretches[s, a]
    return loglik


class _Problem(NamedTuple):
    """The packed vector is the map, the stretches and the other parameters."""

    data: Any
    views: Views
    rank: int
    objects: int
    subjects: int
    ridge: float


@jit
def _objective(x: FloatArray, problem: _Problem, gradient: FloatArray) -> float:
    k, m, count = problem.rank, problem.objects, problem.subjects
    at, end, penalty = k * m, k * (m + count), 0.0
    for i in range(end):
        gradient[i] = -problem.ridge * x[i]
        penalty += problem.ridge * np.square(x[i]) / 2
    loglik = stretched_loglik(
        problem.data,
        problem.views,
        x[:at].reshape((k, m)),
        x[at:end].reshape((count, k)),
        x[end:],
        gradient[:at].reshape((k, m)),
        gradient[at:end].reshape((count, k)),
        gradient[end:],
    )
    for i in range(len(x)):
        gradient[i] = -gradient[i]
    return penalty - loglik


def climb_stretched(
    landscape: Landscape, views: Views, start: Solution, tolerance: float
) -> Solution:
    """A local maximum, in `standard` form."""
    checkpoint()
    x, stretches = start.x, np.asarray(start.stretches)
    (k, m), count = x.shape, len(stretches)
    steps = 0.2 / np.sqrt(np.outer(np.bincount(views.subject), x.var(axis=1) + 0.02))
    found, _ = minimise(
        _objective,
        _Problem(landscape.kernel, views, k, m, count, landscape.ridge),
        np.concatenate([x.ravel(), stretches.ravel(), start.v]),
        np.concatenate([*[landscape.object_steps] * k, steps.ravel(), landscape.steps]),
        tolerance,
        landscape.iterations,
    )
    at, end = x.size, x.size + stretches.size
    x, stretches = standard(found[:at].reshape(k, m), found[at:end].reshape(count, k))
    loglik = loglik_at(landscape.kernel, stretched_distances(views, x, stretches), found[end:])
    return Solution(x, found[end:], loglik, stretches)


def standard(x: FloatArray, stretches: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The same distances, with each axis centred, a mean weight of 1, and the longest first."""
    sizes = np.sqrt(np.mean(stretches**2, axis=0)) + 1e-300
    x = (x - x.mean(axis=1, keepdims=True)) * sizes[:, None]
    order = np.argsort(-x.var(axis=1), kind="stable")
    return x[order], np.ascontiguousarray((np.abs(stretches) / sizes)[:, order])
