"""Compiled log-likelihoods of the distances: the two plain ones, and the choice among all.

A kernel is ``function(data, d, v, d_d, d_v)``. It returns the log-likelihood of the distances
``d`` and the other parameters ``v``, and fills in both gradients. If ``data.terms`` has entries, it
also writes each observation's own term there, so the pointwise likelihood is not written twice.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.mds.data.judgements import Comparisons
from bayesrank.numerics.jit import by_type, inlined, jit

#: The least noise, relative to the typical dissimilarity, so that an exact fit stays finite.
NOISE_FLOOR = 1e-7
#: The range and the cells a unit of the table of log Φ. Its cubic pieces err by under 1e-10.
_LOW, _HIGH, _CELLS = -40.0, 8.0, 64
#: The kernel of each type of data.
KERNELS: dict[type, Callable[..., float]] = {}


def evaluate(data: Any, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray) -> float:
    """The kernel that belongs to ``data``, in Python and in compiled code."""
    return KERNELS[type(data)](data, d, v, d_d, d_v)


@by_type(evaluate)
def _evaluate_compiled(data: Any, d: Any, v: Any, d_d: Any, d_v: Any) -> Any:
    kernel = KERNELS[data.instance_class]
    return lambda data, d, v, d_d, d_v: kernel(data, d, v, d_d, d_v)


def loglik_at(data: Any, d: FloatArray, v: FloatArray) -> float:
    """`evaluate`, without the gradients."""
    return evaluate(data, d, v, np.empty_like(d), np.empty_like(v))


class Squares(NamedTuple):
    """Normal errors about each distance or its log, from the means of ``n`` judgements."""

    means: FloatArray
    weights: FloatArray  #: the summed precisions of each mean's judgements
    within: float  #: their weighted sum of squares about the means
    n: float
    log: bool


@inlined
def normal(n: float, squares: float, log_variance: FloatArray, slope: FloatArray) -> Any:
    """The log-likelihood of n residuals, and their precision. A variance not given is fitted."""
    squares += n * np.square(NOISE_FLOOR)
    precision = np.exp(-log_variance[0]) if len(log_variance) else n / squares
    if len(log_variance):
        slope[0] = (precision * squares - n) / 2
    return (n * np.log(precision / (2 * np.pi)) - precision * squares) / 2, precision


@jit
def _squares(
    data: Squares, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray
) -> float:
    centre, squares = np.log(d) if data.log else d, data.within
    means, weights = data.means, data.weights
    for p in range(len(d)):
        d_d[p] = weights[p] * (means[p] - centre[p])
        squares += d_d[p] * (means[p] - centre[p])
    loglik, precision = normal(data.n, squares, v, d_v)
    for p in range(len(d)):
        d_d[p] *= precision
    for p in range(len(d) * data.log):
        d_d[p] /= d[p]
    return loglik


@cache
def probit_table(lapses: float = 0.0) -> FloatArray:
    """Cubic pieces of log(lapses/2 + (1 − lapses)·Φ(z)), which cost a tenth of erfc and log."""
    z = np.arange(_LOW * _CELLS, _HIGH * _CELLS + 1) / _CELLS
    value = np.log1p(-lapses) + log_ndtr(z)
    value = np.logaddexp(value, np.log(lapses / 2)) if lapses else value
    slope = (1 - lapses) * np.exp(-z * z / 2 - value) / np.sqrt(2 * np.pi) / _CELLS
    rise, left, right = np.diff(value), slope[:-1], slope[1:]
    return np.c_[value[:-1], left, 3 * rise - 2 * left - right, left + right - 2 * rise]


@inlined
def log_probit(table: FloatArray, z: float) -> tuple[float, float]:
    """A `probit_table` and its slope at z. Below the table it goes on as a line."""
    place = (min(z, _HIGH - 1e-9) - _LOW) * _CELLS
    if not place > 0:
        return table[0, 0] + place * table[0, 1], table[0, 1] * _CELLS
    cell = np.uint64(place)
    t, a, b, c = place - cell, table[cell, 1], table[cell, 2], table[cell, 3]
    return table[cell, 0] + t * (a + t * (b + t * c)), (a + t * (2 * b + 3 * t * c)) * _CELLS


class Choices(NamedTuple):
    """``counts`` times, pair ``far`` was judged further apart than pair ``near``."""

    near: IntArray  #: unsigned, which spares numba a test for negative indices
    far: IntArray
    counts: FloatArray
    table: FloatArray  #: a `probit_table`
    terms: FloatArray


def choices(data: Comparisons, lapses: float = 0.0) -> Choices:
    """Each response that occurred: the 1s, and then the 0s."""
    first, second, counts = data.first, data.second, np.r_[data.yes, data.trials - data.yes]
    near, far = (
        np.r_[a, b][counts > 0].astype(np.uint32) for a, b in ((first, second), (second, first))
    )
    return Choices(near, far, counts[counts > 0], probit_table(lapses), np.empty(0))


@jit
def _choices(
    data: Choices, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray
) -> float:
    near, far, counts, table, terms = data
    for p in range(len(d_d)):
        d_d[p] = 0.0
    loglik = 0.0
    for c in range(len(counts)):
        term, slope = log_probit(table, d[far[c]] - d[near[c]])
        loglik += counts[c] * term
        d_d[far[c]] += counts[c] * slope
        d_d[near[c]] -= counts[c] * slope
        if len(terms):
            terms[c] = term
    return loglik


KERNELS[Squares], KERNELS[Choices] = _squares, _choices
