"""Log-likelihoods of ratings and of comparisons, as compiled functions of the distances."""

import math
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import by_type, inlined, jit
from bayesrank.numerics.linalg import dot

LINEAR, POWER, SPLINE = range(3)
#: The least noise, relative to the typical dissimilarity, so that an exact fit stays finite.
NOISE_FLOOR = 1e-7


class RatingData(NamedTuple):
    """Ratings y, whose transform g(y) is normal about the distance or, if ``log``, its log.

    Normal errors have g = exp(t_subject) · h(y), and lognormal ones g = h(y) + t_subject. The
    parameters are those of the curve h, and then contrasts of the t, which sum to zero.

    With nothing to fit, ``y`` and ``counts`` hold one mean and count for every pair, ``within``
    is the sum of squares about those means, and ``pair`` is empty.
    """

    y: FloatArray  #: logs, for lognormal errors and for the power curve
    pair: IntArray
    subject: IntArray
    counts: FloatArray
    within: float
    n: float
    log: bool
    curve: int
    basis: FloatArray  #: of a spline: functions × judgements
    slopes: FloatArray  #: their derivatives
    n_curve: int
    n_subjects: int  #: 0 if they have no scales
    censored: IntArray  #: the judgements at an end of the scale, whose ``y`` is its cut
    sides: FloatArray  #: for each of those, +1 at the top and −1 at the bottom


class ComparisonData(NamedTuple):
    """``yes`` of ``trials`` times, pair ``second`` was judged further apart than pair ``first``."""

    first: IntArray
    second: IntArray
    yes: FloatArray
    trials: FloatArray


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
def _spread(v: FloatArray, start: int, size: int) -> FloatArray:
    padded = np.zeros(size)
    for i in range(size - 1):
        padded[i] = v[start + i]
    return contrast(padded)


@jit
def subject_effects(data: RatingData, v: FloatArray) -> FloatArray:
    """The t of each subject."""
    return _spread(v, data.n_curve, data.n_subjects) if data.n_subjects else np.zeros(1)


@jit
def spline_weights(data: RatingData, v: FloatArray) -> tuple[FloatArray, float]:
    """The weights and the constant. With normal errors their geometric mean is one."""
    if data.log:
        return np.exp(v[: data.n_curve]), 0.0
    return np.exp(_spread(v, 0, data.n_curve)), v[data.n_curve - 1]


@jit
def transform(data: RatingData, v: FloatArray) -> tuple[FloatArray, FloatArray]:
    """h(y) and its slope, before the subjects' scales."""
    n = len(data.y)
    h, slope = data.y.copy(), np.ones(n)
    if data.curve == POWER:
        power = np.exp(v[0])
        for o in range(n):
            h[o] = np.exp(power * data.y[o])
            slope[o] = power * h[o] * data.slopes[0, o]
    elif data.curve == SPLINE:
        weights, constant = spline_weights(data, v)
        for o in range(n):
            h[o], slope[o] = constant, 0.0
        for b in range(len(weights)):
            weight = weights[b]
            for o in range(n):
                h[o] += weight * data.basis[b, o]
                slope[o] += weight * data.slopes[b, o]
    return h, slope


@jit
def _sum_of_logs(values: FloatArray) -> float:
    total, product = 0.0, 1.0
    for value in values:
        product *= value
        if not 1e-100 < product < 1e100:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@inlined
def _tail(z: float) -> tuple[float, float]:
    """The smaller tail of the standard normal law at z, and its density."""
    return math.erfc(abs(z) / np.sqrt(2)) / 2, np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


@inlined
def _log_cdf(z: float, tail: float, density: float) -> tuple[float, float]:
    """log Φ(z) and its slope, from `_tail`. Where that underflows, Mills's ratio takes over."""
    if z < -30:
        return -z * z / 2 - np.log(np.sqrt(2 * np.pi) * -(z + 1 / z)), -(z + 1 / z)
    mass = tail if z < 0 else 1 - tail
    return np.log(mass), density / mass


@jit
def fitted_precision(n: float, squares: float, beyond: FloatArray) -> float:
    """The best 1/σ², for n exact residuals and the margins by which censored ones are satisfied."""
    total = squares
    for margin in beyond:
        total += min(margin, 0.0) ** 2
    root = np.sqrt(n / total)
    for _ in range(30 * (len(beyond) > 0)):  # Newton's method: the likelihood is concave in 1/σ
        slope, curvature = n / root - root * squares, n / root**2 + squares
        for margin in beyond:
            tail, density = _tail(root * margin)
            hazard = _log_cdf(root * margin, tail, density)[1]
            slope += margin * hazard
            curvature += margin**2 * hazard * (hazard + root * margin)
        root = max(root + slope / curvature, root / 2)
        if abs(slope) < 1e-4 * curvature * root:
            break
    return root**2


@jit
def _normal(
    n: float, squares: float, beyond: FloatArray, v: FloatArray, d_v: FloatArray, free: int
) -> tuple[float, float]:
    """The log-likelihood of the residuals, and their precision. ``beyond`` becomes its gradient.

    An entry of ``v`` after the first ``free`` is the log variance. Without one, it is fitted.
    """
    squares += n * NOISE_FLOOR**2
    precision = np.exp(-v[free]) if len(v) > free else fitted_precision(n, squares, beyond)
    loglik = (n * np.log(precision / (2 * np.pi)) - precision * squares) / 2
    slope, root = (precision * squares - n) / 2, np.sqrt(precision)
    for c in range(len(beyond)):
        tail, density = _tail(root * beyond[c])
        term, hazard = _log_cdf(root * beyond[c], tail, density)
        loglik, slope, beyond[c] = (
            loglik + term,
            slope - hazard * root * beyond[c] / 2,
            hazard * root,
        )
    if len(v) > free:
        d_v[free] = slope
    return loglik, precision


@jit
def _ratings(
    data: RatingData, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray
) -> float:
    centre = np.log(d) if data.log else d
    if len(data.pair):
        loglik = _fitted_ratings(data, centre, v, d_d, d_v)
    else:
        squares = data.within
        for p in range(len(d)):
            d_d[p] = data.counts[p] * (data.y[p] - centre[p])
            squares += d_d[p] * (data.y[p] - centre[p])
        loglik, precision = _normal(data.n, squares, data.sides, v, d_v, 0)
        for p in range(len(d)):
            d_d[p] *= precision
    for p in range(len(d) * data.log):
        d_d[p] /= d[p]
    return loglik


@jit
def _fitted_ratings(
    data: RatingData, centre: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray
) -> float:
    n, (h, slope), effects = len(data.y), transform(data, v), subject_effects(data, v)
    scales, d_effects = np.exp(effects), np.zeros_like(effects)
    exact, beyond = np.ones(n), np.empty(len(data.censored))  # only an exact rating has a Jacobian
    for o in data.censored:
        exact[o], slope[o] = 0.0, 1.0
    gaps, jacobian = h.copy(), _sum_of_logs(slope)
    for o in range(n * (data.n_subjects > 0)):
        subject = data.subject[o]
        gaps[o] = h[o] + effects[subject] if data.log else h[o] * scales[subject]
        jacobian += 0.0 if data.log else exact[o] * effects[subject]
    for o in range(n):
        gaps[o] -= centre[data.pair[o]]
    for c, o in enumerate(data.censored):
        beyond[c], gaps[o] = -data.sides[c] * gaps[o], 0.0
    free = data.n_curve + max(data.n_subjects - 1, 0)
    loglik, precision = _normal(data.n - len(beyond), dot(gaps, gaps), beyond, v, d_v, free)

    for o in range(n):
        gaps[o] *= -precision  # from here on, the derivative with respect to h
    for c, o in enumerate(data.censored):
        gaps[o] = -data.sides[c] * beyond[c]
    for p in range(len(d_d)):
        d_d[p] = 0.0
    for o in range(n):
        d_d[data.pair[o]] -= gaps[o]
    if data.n_subjects:
        for o in range(n):
            if not data.log:
                gaps[o] *= scales[data.subject[o]]
            d_effects[data.subject[o]] += gaps[o] if data.log else gaps[o] * h[o] + exact[o]
        d_effects = contrast(d_effects)
        for s in range(data.n_subjects - 1):
            d_v[data.n_curve + s] = d_effects[s]
    if data.curve == POWER:
        total = 0.0
        for o in range(n):
            total += (gaps[o] * h[o] + exact[o]) * data.y[o]
        d_v[0] = n - len(beyond) + np.exp(v[0]) * total
    elif data.curve == SPLINE:
        weights, total = spline_weights(data, v)[0], 0.0
        for o in range(n):
            slope[o] = exact[o] / slope[o]
            total += gaps[o]
        for b in range(len(weights)):
            weights[b] *= dot(data.basis[b], gaps) + dot(data.slopes[b], slope)
        if not data.log:
            weights = contrast(weights)
            weights[-1] = total
        for b in range(len(weights)):
            d_v[b] = weights[b]
    return loglik + jacobian


@jit
def _comparisons(
    data: ComparisonData, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray
) -> float:
    """P(yes) = Φ(second − first)."""
    for p in range(len(d_d)):
        d_d[p] = 0.0
    loglik = 0.0
    for c in range(len(data.yes)):
        z = d[data.second[c]] - d[data.first[c]]
        tail, density = _tail(z)
        slope = 0.0
        for sign, count in ((1.0, data.yes[c]), (-1.0, data.trials[c] - data.yes[c])):
            if count > 0:
                term, hazard = _log_cdf(sign * z, tail, density)
                loglik, slope = loglik + count * term, slope + sign * count * hazard
        d_d[data.second[c]] += slope
        d_d[data.first[c]] -= slope
    return loglik


def evaluate(data: Any, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray) -> float:
    """The log-likelihood of distances ``d`` and other parameters ``v``. Fills in both gradients."""
    return (_ratings if isinstance(data, RatingData) else _comparisons)(data, d, v, d_d, d_v)


@by_type(evaluate)
def _evaluate_compiled(data: Any, d: Any, v: Any, d_d: Any, d_v: Any) -> Any:
    kernel = _ratings if data.instance_class is RatingData else _comparisons
    return lambda data, d, v, d_d, d_v: kernel(data, d, v, d_d, d_v)
