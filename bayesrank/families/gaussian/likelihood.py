"""The observed-data log-likelihood and its gradient, with the scores integrated out.

It goes through the rank × rank matrix M = I + WᵀΨ⁻¹W, so no p × p matrix is formed. A missing cell
takes its row of W out of M by the Sherman–Morrison formula. Only for many short rows with a few
gaps, as in a questionnaire, is the p × p precision the cheaper way.
"""

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.patterns import Patterns, expected_moments
from bayesrank.numerics.jit import by_type, inlined, jit
from bayesrank.numerics.linalg import cholesky, dot, log_diagonal, product, solve_lower

_LOG_2PI = np.log(2 * np.pi)


def evaluate(data: Patterns, *point: Any) -> float:
    """The log-likelihood at ``point``, which is as for `_through_scores`, and its gradient."""
    return _through_scores(data, *point)[0] if data.products is None else _either_way(data, *point)


@by_type(evaluate)
def _evaluate_compiled(data: Any, *point: Any) -> Any:
    """The choice is by type, so that complete data never wait for the other way to compile."""
    if data.types[-1].name == "none":
        return lambda data, *point: _through_scores(data, *point)[0]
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
    (count, p), k = data.rows.shape, w.shape[1]
    direct = p**2 < 10 * count and len(data.absent) < (5 + k) * len(data.counts)
    for noise in psi:
        direct &= noise > 1e-3  # the precision of a nearly singular covariance loses digits
    if not direct:
        rows, weights, row_bounds, counts, absent, absent_bounds, _ = data
        plain = Patterns(rows, weights, row_bounds, counts, absent, absent_bounds, None)
        return _through_scores(plain, w, psi, mean, weight, d_w, d_psi, d_mean)[0]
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
    w: FloatArray,
    psi: FloatArray,
    mean: FloatArray,
    weight: float,
    d_w: FloatArray,
    d_psi: FloatArray,
    d_mean: FloatArray,
) -> tuple[float, FloatArray, FloatArray, FloatArray]:
    """Add ``weight`` times the gradient to the last three arguments.

    Returns the log-likelihood, each row's expected scores and residuals, and each group's log
    determinant of 2πΣ.
    """
    (p, k), count = w.shape, len(data.rows)
    scaled, inverse_psi, base = np.empty((p, k)), 1 / psi, p * _LOG_2PI
    log_psi = np.log(psi)
    for j in range(p):
        base += log_psi[j]
        for a in range(k):
            scaled[j, a] = w[j, a] * inverse_psi[j]
    m, root = product(w.T, scaled), np.eye(k)
    for a in range(k):
        m[a, a] += 1
    if not cholesky(m):
        base = np.nan
    solve_lower(m, root)
    inverse = product(root.T, root)
    base += 2 * log_diagonal(m)

    gaps = np.empty((count, p))
    for i in range(count):
        for j in range(p):
            gaps[i, j] = data.rows[i, j] - data.weights[i] * mean[j]
    _blank(data, gaps)
    linear = product(gaps, scaled)
    scores, kappa = product(linear, inverse), product(w, inverse)
    log_dets, n = np.full(len(data.counts), base), data.counts.sum()
    # Row j of `pull` is the sum of M⁻¹w_j over the observations that have cell j.
    seen, pull, total = np.full(p, n), np.zeros((p, k)), inverse * n
    updates, used = np.empty((len(data.absent), k)), np.empty((k, k))
    for g in range(len(data.counts)):
        first, last = data.absent_bounds[g], data.absent_bounds[g + 1]
        if last > first:
            log_dets[g] += _leave_out(data, g, w, psi, kappa, linear, scores, updates, used, pull)
            for at in range(first, last):
                seen[data.absent[at]] -= data.counts[g]
                log_dets[g] -= _LOG_2PI
    if len(updates):
        total += product(updates.T, updates)

    fitted, squares, offsets = product(scores, w.T), np.zeros(p), np.zeros(p)
    for i in range(count):
        for j in range(p):
            gaps[i, j] -= fitted[i, j]
    _blank(data, gaps)
    for i in range(count):
        for j in range(p):
            squares[j] += gaps[i, j] ** 2
            offsets[j] += data.weights[i] * gaps[i, j]
    push, spread = product(gaps.T, scores), product(w, total)
    for j in range(p):
        explained = 0.0
        for a in range(k):
            explained += w[j, a] * (spread[j, a] + pull[j, a])
            d_w[j, a] += weight * (push[j, a] - spread[j, a] - pull[j, a]) * inverse_psi[j]
        d_psi[j] += (
            weight / 2 * ((squares[j] + explained) * inverse_psi[j] - seen[j]) * inverse_psi[j]
        )
        d_mean[j] += weight * offsets[j] * inverse_psi[j]
    misfit = dot(squares, inverse_psi) + dot(scores.ravel(), scores.ravel())
    return -(dot(data.counts, log_dets) + misfit) / 2, scores, gaps, log_dets


@jit
def _blank(data: Patterns, gaps: FloatArray) -> None:
    for g in range(len(data.counts)):
        for at in range(data.absent_bounds[g], data.absent_bounds[g + 1]):
            for i in range(data.row_bounds[g], data.row_bounds[g + 1]):
                gaps[i, data.absent[at]] = 0.0


@jit
def _leave_out(
    data: Patterns,
    g: int,
    w: FloatArray,
    psi: FloatArray,
    kappa: FloatArray,
    linear: FloatArray,
    scores: FloatArray,
    updates: FloatArray,
    current: FloatArray,
    pull: FloatArray,
) -> float:
    """Correct one group's scores and ``pull``; return the change in its log determinant.

    The group's M⁻¹ is that of a complete row plus vvᵀ for one row v of ``updates`` per missing
    cell. With few missing cells it is applied in that form, and with many it is accumulated in
    ``current``.
    """
    k, count = w.shape[1], data.counts[g]
    first, last = data.absent_bounds[g], data.absent_bounds[g + 1]
    dense, change = last - first > 2 * k, 0.0
    for a in range(k * dense):
        for b in range(k):
            current[a, b] = 0.0
    for at in range(first, last):
        j, own = data.absent[at], 0.0
        for a in range(k):
            updates[at, a] = kappa[j, a]
        _apply(updates, first, at, current, dense, w, j, 1.0, updates, at)
        for a in range(k):
            own += updates[at, a] * w[j, a]
        change -= np.log(psi[j] ** 2 / (psi[j] - own))
        size = 1 / np.sqrt(psi[j] - own)
        for a in range(k):
            updates[at, a] *= size
        for a in range(k * dense):
            for b in range(k):
                current[a, b] += updates[at, a] * updates[at, b]
    for i in range(data.row_bounds[g], data.row_bounds[g + 1]):
        _apply(updates, first, last, current, dense, linear, i, 1.0, scores, i)
    for at in range(first, last):
        j = data.absent[at]
        for a in range(k):
            pull[j, a] -= count * kappa[j, a]
        _apply(updates, first, last, current, dense, w, j, -count, pull, j)
    size = np.sqrt(count)
    for at in range(first, last):
        for a in range(k):
            updates[at, a] *= size
    return change


@inlined
def _apply(
    updates: FloatArray,
    first: int,
    last: int,
    current: FloatArray,
    dense: bool,
    source: FloatArray,
    row: int,
    weight: float,
    target: FloatArray,
    to: int,
) -> None:
    """Add ``weight · Σ vvᵀ · source[row]`` to ``target[to]``."""
    k = source.shape[1]
    if dense:
        for a in range(k):
            overlap = weight * source[row, a]
            for b in range(k):
                target[to, b] += overlap * current[a, b]
    else:
        for at in range(first, last):
            overlap = 0.0
            for a in range(k):
                overlap += updates[at, a] * source[row, a]
            for a in range(k):
                target[to, a] += weight * overlap * updates[at, a]


def by_row(
    rows: FloatArray, w: FloatArray, psi: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each centred row's log-likelihood, expected scores and residuals. NaN cells are missing."""
    missing = np.isnan(rows)
    n, p = rows.shape
    steps = np.arange(n + 1)
    absent = np.ascontiguousarray(np.nonzero(missing)[1])
    filled = np.ascontiguousarray(np.where(missing, 0.0, rows))
    bounds = np.r_[0, missing.sum(axis=1).cumsum()]
    data = Patterns(filled, np.zeros(n), steps, np.ones(n), absent, bounds)
    w, psi = np.array(w, order="C"), np.array(np.broadcast_to(psi, p))
    _, scores, gaps, log_dets = _through_scores(
        data, w, psi, np.zeros(p), 0.0, np.zeros_like(w), np.zeros(p), np.zeros(p)
    )
    loglik = -(log_dets + gaps**2 @ (1 / psi) + (scores**2).sum(axis=1)) / 2
    return loglik, scores, np.where(missing, np.nan, gaps)
