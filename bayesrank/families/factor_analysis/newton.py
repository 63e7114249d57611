"""Maximum-likelihood factor analysis of a correlation matrix.

Given the uniquenesses ψ, the best loadings come from the eigenvectors of Ψ^−½·R·Ψ^−½, and the
discrepancy is Σ (θ − log θ − 1) over the eigenvalues θ that the factors leave (Jöreskog 1967).
That is minimised over log ψ by a projected Newton method (Jennrich and Robinson 1969).
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import ahead, checkpoint
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import cholesky, dot, product, solve_lower, solve_upper

#: Optima whose log-likelihoods differ by less than this are taken to be the same.
_SAME = 1e-3
_ITERATIONS = 200
#: Multiply-adds between checks for Ctrl-C.
_BLOCK_WORK = 5e9
#: What `_decompose` returns.
_State = tuple[float, FloatArray, FloatArray, int]


class Optimum(NamedTuple):
    """A local minimum of the discrepancy."""

    discrepancy: float
    psi: FloatArray
    w: FloatArray
    eigenvalues: FloatArray  #: θ, largest first


def descend(
    correlation: FloatArray, rank: int, start: FloatArray, floor: FloatArray, tolerance: float
) -> Optimum:
    """The local optimum that the uniquenesses ``start`` lead to."""
    x = np.log(np.maximum(start, floor))
    block = int(_BLOCK_WORK / (len(x) ** 3 * (rank + 10))) + 1
    low = np.log(floor)
    state: _State = 0.0, np.empty(0), np.empty((0, 0)), 0
    for first in range(0, _ITERATIONS, block):
        checkpoint()
        last = min(first + block, _ITERATIONS)
        ended, state = _newton(correlation, rank, x, low, tolerance, state, first, last)
        if ended:
            break
    discrepancy, values, vectors, _ = state
    psi, values = np.exp(x), values[::-1]
    w = vectors[::-1][:rank].T * np.sqrt(np.maximum(values[:rank] - 1, 0)) * np.sqrt(psi)[:, None]
    return Optimum(discrepancy, psi, w, values)


def is_clear(optimum: Optimum, floor: FloatArray) -> bool:
    """Whether the last factor stands so far above what is left that no other set could rival it."""
    rank, excess = optimum.w.shape[1], optimum.eigenvalues - 1
    return bool(excess[rank - 1] > 3 * excess[rank] + 0.25 and np.all(optimum.psi > 2 * floor))


def search(
    first: Optimum,
    correlation: FloatArray,
    starts: Iterable[FloatArray],
    floor: FloatArray,
    n: int,
    patience: int,
    tolerance: float,
) -> list[Optimum]:
    """The distinct optima, best first. Each new one earns ``patience`` more starts."""
    found = [first]
    climb = partial(descend, correlation, first.w.shape[1], floor=floor, tolerance=tolerance)
    with ahead(climb, starts) as optima:
        for tried, optimum in enumerate(optima, 1):
            if all(n / 2 * abs(optimum.discrepancy - other.discrepancy) > _SAME for other in found):
                found.append(optimum)
            if tried >= patience * (len(found) + 1):
                break
    return sorted(found, key=lambda optimum: optimum.discrepancy)


def starting_points(
    below: FloatArray, w: FloatArray, correlation: FloatArray, ceiling: FloatArray
) -> Iterator[FloatArray]:
    """Starts from the uniquenesses and loadings of the rank below, mixed with random ones.

    A rival optimum is most often a factor that fits one variable exactly, so each variable in
    turn gets a small uniqueness, beginning with the worst fitted.
    """
    rng = np.random.default_rng(0)
    misfit = ((correlation - w @ w.T - np.diag(below)) ** 2 / np.outer(below, below)).sum(axis=1)
    yield below
    for j in np.resize(np.argsort(-misfit), 1000):
        pushed = below.copy()
        pushed[j] *= 0.1
        yield pushed
        yield ceiling * rng.uniform(0.05, 1, len(below))
        below = below if j != misfit.argmin() else ceiling * rng.uniform(0.3, 1, len(below))


@jit
def _decompose(correlation: FloatArray, rank: int, x: FloatArray) -> _State:
    """The discrepancy, rising eigenvalues, eigenvectors as rows, and how many the factors leave."""
    p = len(x)
    weights, scaled = np.empty(p), np.empty((p, p))
    for i in range(p):
        weights[i] = np.exp(-x[i] / 2)
    for i in range(p):
        for j in range(p):
            scaled[i, j] = correlation[i, j] * weights[i] * weights[j]
    values, vectors = np.linalg.eigh(scaled)
    left, discrepancy = p - rank, 0.0
    while left < p and values[left] <= 1:
        left += 1
    for m in range(left):
        discrepancy += values[m] - np.log(values[m]) - 1
    return discrepancy, values, vectors.T, left


@jit
def _hessian(values: FloatArray, vectors: FloatArray, left: int, exact: bool) -> FloatArray:
    """The exact Hessian, or its value at a perfect fit, which costs 1 / rank as much."""
    p, rest = len(values), vectors[:left]
    hessian, weighted = product(rest.T, rest), np.empty((left, p))
    if not exact:
        for i in range(p):
            for j in range(p):
                hessian[i, j] *= hessian[i, j]
        return hessian
    for f in range(left - 1, p):
        # The first pass pairs the left-over eigenvectors with each other, and the rest with a
        # factor.
        for m in range(left):
            weight = values[m]
            if f >= left:
                weight = (
                    (values[m] - 1) * (values[m] + values[f]) / min(values[m] - values[f], -1e-9)
                )
            for j in range(p):
                weighted[m, j] = weight * rest[m, j]
        term = product(rest.T, weighted)
        for i in range(p):
            for j in range(p):
                if f < left:
                    hessian[i, j] *= term[i, j]
                else:
                    hessian[i, j] += term[i, j] * vectors[f, i] * vectors[f, j]
    return hessian


@jit
def _direction(hessian: FloatArray, gradient: FloatArray) -> FloatArray:
    """Newton's step, with the signs of negative curvatures turned so that it goes downhill."""
    p, factor, step = len(gradient), hessian.copy(), np.zeros(len(gradient))
    if cholesky(factor):
        for j in range(p):
            step[j] = -gradient[j]
        solve_lower(factor, step.reshape((p, 1)))
        solve_upper(factor, step.reshape((p, 1)))
        return step
    values, vectors = np.linalg.eigh(hessian)
    for m in range(p):
        along = -dot(gradient, vectors.T[m])
        along /= max(abs(values[m]), abs(along) / 2, 1e-12)
        for j in range(p):
            step[j] += along * vectors[j, m]
    return step


@jit
def _newton(
    correlation: FloatArray,
    rank: int,
    x: FloatArray,
    low: FloatArray,
    tolerance: float,
    state: _State,
    first: int,
    last: int,
) -> tuple[bool, _State]:
    """Run these iterations. Returns whether the search ended, and `_decompose` at the new ``x``."""
    p = len(x)
    discrepancy, values, vectors, left = state if first else _decompose(correlation, rank, x)
    gradient, trial, ended = np.empty(p), np.empty(p), False
    for iteration in range(first, last):
        hessian = _hessian(values, vectors, left, iteration >= (2 if p < 60 else 5))
        for j in range(p):
            gradient[j] = 0.0
            for m in range(left):
                gradient[j] += (1 - values[m]) * np.square(vectors[m, j])
            hessian[j, j] += 1e-10
            if x[j] < low[j] + 1e-3 and gradient[j] > 0:
                # At its floor and pressing on it: this coordinate goes there and is held.
                for i in range(p):
                    hessian[i, j] = hessian[j, i] = 0.0
                hessian[j, j], gradient[j] = 1.0, x[j] - low[j]
        step, largest = _direction(hessian, gradient), 2.0
        ended = -dot(step, gradient) < tolerance
        if ended:
            break
        for j in range(p):
            largest = max(largest, abs(step[j]))
        size, improved = 2 / largest, False
        while size > 1e-6 / largest and not improved:
            for j in range(p):
                trial[j] = min(max(x[j] + size * step[j], low[j]), 1.0)
            attempt = _decompose(correlation, rank, trial)
            improved, size = attempt[0] < discrepancy, size / 3
            if improved:
                discrepancy, values, vectors, left = attempt
                for j in range(p):  # a slice would compile numba's error message, for a second
                    x[j] = trial[j]
        ended = not improved
        if ended:
            break
    return ended, (discrepancy, values, vectors, left)
