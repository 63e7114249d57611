"""The observed-data log-likelihood and its gradient, with the scores integrated out.

It goes through the rank × rank matrix M = I + WᵀΨ⁻¹W, so no p × p matrix is formed. A missing cell
takes its row of W out of M. Only for many short rows with a few
gaps, as in a questionnaire, is the p × p precision the cheaper way.
"""

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.gaussian.patterns import Patterns, expected_moments
from bayesrank.numerics.jit import by_type, jit
from bayesrank.numerics.linalg import cholesky, log_diagonal, product, solve_lower
from bayesrank.numerics.packed import LANES, invert, times

_LOG_2PI = np.log(2 * np.pi)
#: Rows are taken in blocks of about this many cells, which stay in the cache.
_BLOCK_CELLS = 12_000


def evaluate(data: Patterns, *point: Any) -> float:
    """The log-likelihood at ``point``, which is as for `_either_way`, and its gradient."""
    return (
        _through_scores(data, None, *point)[0]
        if data.products is None
        else _either_way(data, *point)
    )


@by_type(evaluate)
def _evaluate_compiled(data: Any, *point: Any) -> Any:
    """The choice is by type, so that complete data never wait for the rest to compile."""
    if data.types[-1].name == "none":
        return lambda data, *point: _through_scores(data, None, *point)[0]
    return lambda data, *point: _either_way(data, *point)


@jit
def _either_way(
    data: Patterns,
    w: FloatArray,
    psi: FloatArray,
    mean: FloatArray,
    weight: float,
    d_w: FloatArray,
    d_psi: FloatArray,
    d_mean: FloatArray,
) -> float:
    p, k = w.shape
    # In rough nanoseconds.
    cost = len(data.rows) * (p * (k + 12) / 5 + 2 * k * k) + len(data.counts) * k * k * k / 8
    direct = data.precision_cost < cost
    for noise in psi:
        direct &= noise > 1e-3  # the precision of a nearly singular covariance loses digits
    if not direct:
        return _through_scores(data, data.absent, w, psi, mean, weight, d_w, d_psi, d_mean)[0]
    covariance, n = product(w, w.T), data.counts.sum()
    for j in range(p):
        covariance[j, j] += psi[j]
    loglik, precision, total, scatter = expected_moments(data, mean, covariance)
    slope = product(precision, product(scatter, precision))
    for i in range(p):
        for j in range(p):
            slope[i, j] = weight * (slope[i, j] - n * precision[i, j])
            d_mean[i] += weight * precision[i, j] * total[j]
        d_psi[i] += slope[i, i] / 2
    push = product(slope, w)
    for j in range(p):
        for a in range(k):
            d_w[j, a] += push[j, a]
    return loglik


@jit
def _through_scores(
    data: Patterns,
    absent: IntArray | None,
    w: FloatArray,
    psi: FloatArray,
    mean: FloatArray,
    weight: float,
    d_w: FloatArray,
    d_psi: FloatArray,
    d_mean: FloatArray,
) -> tuple[float, FloatArray, FloatArray]:
    """Add ``weight`` times the gradient to the last three arguments.

    ``absent`` is that of ``data``, or None if that is empty. Returns the log-likelihood, each
    row's expected scores, and −2 times each group's log-likelihood.
    """
    (p, k), count = w.shape, len(data.rows)
    scaled, inverse_psi, log_psi, base = np.empty((p, k)), np.empty(p), np.empty(p), p * _LOG_2PI
    for j in range(p):
        inverse_psi[j], log_psi[j] = 1 / psi[j], np.log(psi[j])
        base += log_psi[j]
        for a in range(k):
            scaled[j, a] = w[j, a] * inverse_psi[j]
    m = product(w.T, scaled)
    for a in range(k):
        m[a, a] += 1
    factor = m.copy()
    if not cholesky(factor):
        base = np.nan
    n = 0.0
    for size in data.counts:
        n += size

    scores, deviances = np.empty((count, k)), np.full(len(data.counts), base)
    groups, step = len(data.counts), max(_BLOCK_CELLS * len(data.counts) // max(count * p, 1), 8)
    for g in range(0, groups, step):
        first, last = data.row_bounds[g], data.row_bounds[min(g + step, groups)]
        gaps = np.zeros((last - first, p))
        _residuals(data, absent, mean, g, min(g + step, groups), gaps)
        linear = product(gaps, scaled)
        for i in range(len(gaps)):
            for a in range(k):
                scores[first + i, a] = linear[i, a]
    # Row j of `pull` is the sum of M⁻¹w_j over the observations that have cell j.
    seen = np.full(p, n)
    if absent is not None:
        pull = _invert_each(data, w, scaled, m, scores, deviances)
        for g in range(len(data.counts)):
            for at in range(data.absent_bounds[g], data.absent_bounds[g + 1]):
                seen[absent[at]] -= data.counts[g]
                deviances[g] -= _LOG_2PI + log_psi[absent[at]]
    else:
        root = np.eye(k)
        solve_lower(factor, root)
        inverse = product(root.T, root)
        scores, pull = product(scores, inverse), product(w, inverse)  # type: ignore[assignment]
        for j in range(p):
            for a in range(k):
                pull[j, a] *= n
        log_det = 2 * log_diagonal(factor)
        for g in range(groups):
            deviances[g] += log_det

    for g in range(groups):
        deviances[g] *= data.counts[g]
    squares, offsets, push = np.zeros(p), np.zeros(p), np.zeros((p, k))
    for g in range(0, groups, step):
        first, last = data.row_bounds[g], data.row_bounds[min(g + step, groups)]
        left = product(scores[first:last], w.T)
        _residuals(data, absent, mean, g, min(g + step, groups), left)
        for group in range(g, min(g + step, groups)):
            for i in range(data.row_bounds[group], data.row_bounds[group + 1]):
                own, misfit, at = data.weights[i], 0.0, i - first
                for j in range(p):
                    square = np.square(left[at, j])
                    squares[j] += square
                    misfit += square * inverse_psi[j]
                    offsets[j] += own * left[at, j]
                for a in range(k):
                    misfit += np.square(scores[i, a])
                deviances[group] += misfit
        part = product(left.T, scores[first:last])
        for j in range(p):
            for a in range(k):
                push[j, a] += part[j, a]
    for j in range(p):
        explained = 0.0
        for a in range(k):
            explained += w[j, a] * pull[j, a]
            d_w[j, a] += weight * (push[j, a] - pull[j, a]) * inverse_psi[j]
        d_psi[j] += (
            weight / 2 * ((squares[j] + explained) * inverse_psi[j] - seen[j]) * inverse_psi[j]
        )
        d_mean[j] += weight * offsets[j] * inverse_psi[j]
    loglik = 0.0
    for deviance in deviances:
        loglik -= deviance / 2
    return loglik, scores, deviances


@jit
def _residuals(
    data: Patterns,
    absent: IntArray | None,
    mean: FloatArray,
    first: int,
    last: int,
    fitted: FloatArray,
) -> None:
    """Turn the ``fitted`` values of these groups' rows into residuals, with 0 in empty cells."""
    start = data.row_bounds[first]
    for i in range(len(fitted)):
        own = data.weights[start + i]
        for j in range(len(mean)):
            fitted[i, j] = data.rows[start + i, j] - own * mean[j] - fitted[i, j]
    if absent is not None:
        for g in range(first, last):
            for i in range(data.row_bounds[g] - start, data.row_bounds[g + 1] - start):
                for at in range(data.absent_bounds[g], data.absent_bounds[g + 1]):
                    fitted[i, absent[at]] = 0.0


@jit
def _invert_each(
    data: Patterns,
    w: FloatArray,
    scaled: FloatArray,
    m: FloatArray,
    scores: FloatArray,
    log_dets: FloatArray,
) -> FloatArray:
    """Multiply ``scores`` by each group's own M⁻¹, and add log |M|. Returns ``pull``."""
    (p, k), groups, bounds = w.shape, len(data.counts), data.absent_bounds
    size = k * (k + 1) // 2
    padded = (size + 7) // 8 * 8
    # Packed matrices for each column, and last for all of them together.
    outer, lacking, t = np.zeros((p + 1, padded)), np.zeros((p + 1, padded)), 0
    for a in range(k):
        for b in range(a + 1):
            outer[p, t] = m[a, b]
            for j in range(p):
                outer[j, t] = w[j, a] * scaled[j, b]
            t += 1
    stack, one, given, out = np.empty((size, LANES)), np.zeros(padded), np.empty(k), np.empty(k)
    for first in range(0, groups, LANES):
        last = min(first + LANES, groups)
        for g in range(first, last):
            for t in range(padded):
                one[t] = outer[p, t]
            for at in range(bounds[g], bounds[g + 1]):
                j = data.absent[at]
                for t in range(padded):
                    one[t] -= outer[j, t]
            for t in range(size):
                stack[t, g - first] = one[t]
        invert(stack, k, log_dets[first:last])
        for g in range(first, last):
            for i in range(data.row_bounds[g], data.row_bounds[g + 1]):
                for a in range(k):
                    given[a] = scores[i, a]
                times(stack, g - first, k, given, out)
                for a in range(k):
                    scores[i, a] = out[a]
            for t in range(size):
                one[t] = data.counts[g] * stack[t, g - first]
            for at in range(bounds[g], bounds[g + 1] + 1):
                j = data.absent[at] if at < bounds[g + 1] else p
                for t in range(padded):
                    lacking[j, t] += one[t]
    pull, t = np.zeros((p, k)), 0
    for a in range(k):
        for b in range(a + 1):
            for j in range(p):
                entry = lacking[p, t] - lacking[j, t]
                pull[j, a] += entry * w[j, b]
                pull[j, b] += entry * w[j, a] * (a != b)
            t += 1
    return pull


def one_by_one(rows: FloatArray) -> Patterns:
    """A group for each row, in their order. NaN cells are missing."""
    missing, n = np.isnan(rows), len(rows)
    absent = np.ascontiguousarray(np.nonzero(missing)[1])
    filled = np.ascontiguousarray(np.where(missing, 0.0, rows))
    bounds = np.r_[0, missing.sum(axis=1).cumsum()]
    return Patterns(filled, np.ones(n), np.arange(n + 1), np.ones(n), absent, bounds)


def by_group(
    data: Patterns, w: FloatArray, psi: FloatArray, mean: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each group's log-likelihood, and each row's expected scores."""
    p, absent = len(w), data.absent if len(data.absent) else None
    w, psi, mean = (np.array(a, np.float64, order="C") for a in (w, np.broadcast_to(psi, p), mean))
    unused = np.zeros(w.shape), np.zeros(p), np.zeros(p)
    _, scores, deviances = _through_scores(data, absent, w, psi, mean, 0.0, *unused)
    return -deviances / 2, scores


def by_row(
    rows: FloatArray, w: FloatArray, psi: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each centred row's log-likelihood, expected scores and residuals. NaN cells are missing."""
    loglik, scores = by_group(one_by_one(rows), w, psi, np.zeros(len(w)))
    return loglik, scores, rows - scores @ w.T
