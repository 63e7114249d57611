"""The compiled log-likelihood of ratings that have a response curve or subjects' scales."""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.mds.kernels import KERNELS, log_probit, normal
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import dot

LINEAR, POWER, SPLINE = range(3)


class Curve(NamedTuple):
    """A response curve h, ready to be evaluated at the values ``y``."""

    y: FloatArray  #: logs, for lognormal errors and for the power curve
    kind: int
    log: bool
    basis: FloatArray  #: of a spline: functions × values
    slopes: FloatArray  #: their derivatives. There is a row for each parameter of any curve.


class RatingData(NamedTuple):
    """Ratings y, whose transform g(y) is normal about the distance or its log.

    Normal errors have g = exp(t_subject) · h(y), and lognormal ones g = h(y) + t_subject. The
    parameters are those of the curve h, and then contrasts of the t, which sum to zero.

    Exact ratings come first, here and among the curve's values. The rest are intervals.
    """

    curve: Curve
    cell: IntArray  #: which distance each rating is of; unsigned, like ``subject``
    subject: IntArray
    roots: FloatArray  #: of the relative precisions
    n_subjects: int  #: 0 if they have no scales
    low: IntArray  #: each interval's ends among the curve's values, or −1 for an open one
    high: IntArray
    table: FloatArray  #: `kernels.probit_table`
    terms: FloatArray


@jit
def contrast(values: FloatArray) -> FloatArray:
    """The reflection that swaps the last axis with the direction of all ones.

    A vector whose last entry is zero becomes one that sums to zero, with the same length.
    """
    size, total = len(values), 0.0
    for value in values:
        total += value
    root, out = np.sqrt(size), values.copy()
    weight = (total / root + values[-1]) / (1 + 1 / root)
    for i in range(size):
        out[i] -= weight / root
    out[-1] -= weight
    return out


@jit
def summing_to_zero(free: FloatArray) -> FloatArray:
    """One more value than there are ``free`` ones."""
    padded = np.zeros(len(free) + 1)
    for i in range(len(free)):
        padded[i] = free[i]
    return contrast(padded)


@jit
def _spline_weights(curve: Curve, v: FloatArray) -> tuple[FloatArray, float]:
    """The weights and the constant. With normal errors their geometric mean is one."""
    size = len(curve.slopes)
    if curve.log:
        return np.exp(v[:size]), 0.0
    return np.exp(summing_to_zero(v[: size - 1])), v[size - 1]


@jit
def transform(curve: Curve, v: FloatArray) -> tuple[FloatArray, FloatArray]:
    """h(y) and its slope."""
    y, basis, slopes = curve.y, curve.basis, curve.slopes
    h, slope = y.copy(), np.ones(len(y))
    if curve.kind == POWER:
        power = np.exp(v[0])
        for o in range(len(y)):
            h[o] = np.exp(power * y[o])
            slope[o] = power * h[o] * slopes[0, o]
    elif curve.kind == SPLINE:
        weights, constant = _spline_weights(curve, v)
        for o in range(len(y)):
            h[o], slope[o] = constant, 0.0
        for b in range(len(weights)):
            weight = weights[b]
            for o in range(len(y)):
                h[o] += weight * basis[b, o]
                slope[o] += weight * slopes[b, o]
    return h, slope


@jit
def _pull_curve(
    curve: Curve, v: FloatArray, h: FloatArray, d_h: FloatArray, slope: FloatArray, d_v: FloatArray
) -> None:
    """The curve's gradient: through h, and through the log of each ``slope``, which is spent."""
    if curve.kind == POWER:
        total = 0.0
        for o in range(len(h)):
            total += (d_h[o] * h[o] + (o < len(slope))) * curve.y[o]
        d_v[0] = len(slope) + np.exp(v[0]) * total
    elif curve.kind == SPLINE:
        weights, total = _spline_weights(curve, v)[0], 0.0
        for o in range(len(slope)):
            slope[o] = 1 / slope[o]
        for o in range(len(h)):
            total += d_h[o]
        for b in range(len(weights)):
            weights[b] *= dot(curve.basis[b], d_h) + dot(slope, curve.slopes[b])
        if not curve.log:
            weights = contrast(weights)
            weights[-1] = total
        for b in range(len(weights)):
            d_v[b] = weights[b]


@jit
def _sum_of_logs(values: FloatArray) -> float:
    total, product = 0.0, 1.0
    for value in values:
        product *= value
        if not 1e-100 < product < 1e100:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@jit
def _ratings(
    data: RatingData, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray
) -> float:
    curve, cell, subject, roots, count, low, high, table, terms = data
    log, first = curve.log, len(curve.slopes)
    n, exact, free = len(cell), len(cell) - len(low), first + max(count - 1, 0)
    centre, (h, slope) = np.log(d) if log else d, transform(curve, v)
    effects = summing_to_zero(v[first:free])
    # Either way, g = scale · h + shift.
    scales, shifts = np.exp(effects * (not log)), effects * log
    d_h, d_effects = np.zeros(len(h)), np.zeros(len(effects))
    for p in range(len(d)):
        d_d[p] = 0.0

    gaps, jacobian = np.empty(exact), _sum_of_logs(slope[:exact])
    for o in range(exact):
        s = subject[o]
        gaps[o] = (scales[s] * h[o] + shifts[s] - centre[cell[o]]) * roots[o]
        jacobian += effects[s] - shifts[s]
    loglik, precision = normal(exact, dot(gaps, gaps), v[free:], d_v[free:])
    for o in range(exact):
        s, pull = subject[o], precision * gaps[o] * roots[o]
        d_d[cell[o]] += pull
        d_h[o] = -pull * scales[s]
        if count:
            d_effects[s] += -pull if log else d_h[o] * h[o] + 1
    for o in range(exact * (len(terms) > 0)):
        own = normal(1, np.square(gaps[o]), v[free:], np.empty(1))[0]
        terms[o] = own + np.log(slope[o] * scales[subject[o]])

    # An interval has the mass Φ(b) − Φ(a) = Φ(b) · share, taken in the tail where it is accurate.
    shares, root = np.empty(n - exact), np.sqrt(precision)
    for o in range(exact, n):
        s, below, above, sharp = subject[o], low[o - exact], high[o - exact], root * roots[o]
        if above < 0 or (
            below >= 0 and scales[s] * (h[below] + h[above]) / 2 + shifts[s] > centre[cell[o]]
        ):
            below, above, sharp = above, below, -sharp
        b = sharp * (scales[s] * h[above] + shifts[s] - centre[cell[o]])
        term, d_b = log_probit(table, b)
        a, d_a, share = 0.0, 0.0, 1.0
        if below >= 0:
            a = sharp * (scales[s] * h[below] + shifts[s] - centre[cell[o]])
            smaller, d_a = log_probit(table, a)
            share = max(1 - np.exp(smaller - term), 1e-100)
            d_a, d_b = d_a * (share - 1) / share, d_b / share
        loglik, shares[o - exact] = loglik + term, share
        d_d[cell[o]] -= sharp * (d_a + d_b)
        d_h[above] += sharp * scales[s] * d_b
        d_h[below] += sharp * scales[s] * d_a
        d_effects[s] += sharp * (
            d_a + d_b if log else scales[s] * (d_a * h[below] + d_b * h[above])
        )
        d_v[free] -= (a * d_a + b * d_b) / 2
        if len(terms):
            terms[o] = term + np.log(share)

    d_contrasts = contrast(d_effects)
    for s in range(count - 1):
        d_v[first + s] = d_contrasts[s]
    _pull_curve(curve, v, h, d_h, slope[:exact], d_v)
    for p in range(len(d) * log):
        d_d[p] /= d[p]
    return loglik + jacobian + _sum_of_logs(shares)


KERNELS[RatingData] = _ratings
