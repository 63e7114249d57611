"""Series rebuilt from a fit and new shocks, and their rank statistics, in compiled code."""

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.cointegration.series import Series
from bayesrank.families.cointegration.vecm import Vecm, autoregression, forcing
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import cholesky, solve_lower

#: Samples that are rebuilt side by side, so that each period is one matrix product.
LANES = 16


def rebuilt(series: Series, coefficients: FloatArray, shocks: FloatArray) -> FloatArray:
    """Levels that start as the series do, and go on by the model with these shocks."""
    path = np.vstack([series.values[: series.lags], forcing(series, coefficients) + shocks])
    accumulate(autoregression(series, coefficients), path.reshape(-1, 1))
    return path


def wild_statistics(model: Vecm, source: Vecm, rank: int, signs: IntArray) -> FloatArray:
    """The largest-root and trace statistics (2 × samples) of ``model``, on rebuilt series.

    Each sample is ``source``'s fit of ``rank``, with one sign for each period's residuals. A row
    of ``signs`` has a number for each period, whose lowest `LANES` bits are for as many samples.
    """
    series, coefficients = source.standard, source.solution(rank)[0]
    fixed = np.linalg.qr(model.columns[:, : model.series.n_fixed])[0]
    return _statistics(
        autoregression(series, coefficients),
        np.ascontiguousarray(series.values[: series.lags]),
        np.ascontiguousarray(forcing(series, coefficients)),
        np.ascontiguousarray(source.shocks(rank)),
        np.ascontiguousarray(fixed.T),
        np.ascontiguousarray(model.standard.restricted().T * model.weights),
        model.weights,
        rank,
        signs,
    )


@jit
def accumulate(memory: FloatArray, paths: FloatArray) -> None:
    """Add to each period of ``paths`` (period and series × sample) what its past predicts."""
    p, depth = memory.shape
    step = np.empty((p, paths.shape[1]))
    flat, predicted = paths.reshape(-1), step.reshape(-1)
    for row in range(depth, len(paths), p):
        np.dot(memory, paths[row - depth : row], step)
        now = flat[row * paths.shape[1] :]
        for i in range(len(predicted)):
            now[i] += predicted[i]


@jit
def _statistics(
    memory: FloatArray,
    start: FloatArray,
    drive: FloatArray,
    shocks: FloatArray,
    fixed: FloatArray,
    restricted: FloatArray,
    weights: FloatArray,
    rank: int,
    signs: IntArray,
) -> FloatArray:
    (n, p), lags = shocks.shape, len(start)
    first_level = len(fixed) + (lags - 1) * p
    first_change = first_level + p + len(restricted)
    columns = np.empty((first_change + p, n))  # those of `Series.columns`, transposed
    for t in range(n):
        for j in range(len(fixed)):
            columns[j, t] = fixed[j, t]
        for j in range(len(restricted)):
            columns[first_level + p + j, t] = restricted[j, t]
    out, paths = np.empty((2, len(signs) * LANES)), np.empty((lags + n, p, LANES))
    levels, sign, gram = np.empty(lags + n), np.empty(LANES), np.zeros((len(columns), len(columns)))
    for block in range(len(signs)):
        for t in range(lags):
            for i in range(p):
                for lane in range(LANES):
                    paths[t, i, lane] = start[t, i]
        for t in range(n):
            for lane in range(LANES):
                sign[lane] = 1 - 2 * ((signs[block, t] >> lane) & 1)
            for i in range(p):
                mean, shock = drive[t, i], shocks[t, i]
                for lane in range(LANES):
                    paths[lags + t, i, lane] = mean + sign[lane] * shock
        accumulate(memory, paths.reshape((-1, LANES)))
        for lane in range(LANES):
            for i in range(p):
                for t in range(lags + n):
                    levels[t] = paths[t, i, lane]
                for lag in range(lags):
                    row = columns[len(fixed) + (lag - 1) * p + i if lag else first_change + i]
                    later, earlier = levels[lags - lag :], levels[lags - lag - 1 :]
                    for t in range(n):
                        row[t] = weights[t] * (later[t] - earlier[t])
                row, earlier = columns[first_level + i], levels[lags - 1 :]
                for t in range(n):
                    row[t] = weights[t] * earlier[t]
            _lower_gram(columns, gram)
            largest, trace = _log_gains(gram, first_level, p, rank)
            out[0, block * LANES + lane], out[1, block * LANES + lane] = n * largest, n * trace
    return out


@jit
def _lower_gram(rows: FloatArray, out: FloatArray) -> None:
    """The lower triangle of rows·rowsᵀ, nine entries at a time: 3 to 5 times as fast as BLAS."""
    last = len(rows) - 1
    for i in range(0, len(rows), 3):
        for j in range(0, i + 1, 3):
            # At the edge, the last row is done more than once.
            k, m, q, r = min(i + 1, last), min(i + 2, last), min(j + 1, last), min(j + 2, last)
            a, b, c, x, y, z = rows[i], rows[k], rows[m], rows[j], rows[q], rows[r]
            ax = ay = az = bx = by = bz = cx = cy = cz = 0.0
            for t in range(len(a)):
                ax, ay, az = ax + a[t] * x[t], ay + a[t] * y[t], az + a[t] * z[t]
                bx, by, bz = bx + b[t] * x[t], by + b[t] * y[t], bz + b[t] * z[t]
                cx, cy, cz = cx + c[t] * x[t], cy + c[t] * y[t], cz + c[t] * z[t]
            out[i, j], out[i, q], out[i, r] = ax, ay, az
            out[k, j], out[k, q], out[k, r] = bx, by, bz
            out[m, j], out[m, q], out[m, r] = cx, cy, cz


@jit
def _log_gains(gram: FloatArray, first_level: int, p: int, rank: int) -> tuple[float, float]:
    """The first −log(1 − λ) beyond ``rank``, and their sum. An exact fit gives infinities."""
    first_change = len(gram) - p
    if not cholesky(gram):
        return np.inf, np.inf
    cross = gram[first_change:, first_level:first_change].copy()
    solve_lower(gram[first_change:, first_change:].copy(), cross)
    square = cross @ cross.T
    if not np.isfinite(square.sum()):
        return np.inf, np.inf
    gains, trace = np.linalg.eigvalsh(square), 0.0
    for j in range(p - rank):
        trace += np.log1p(max(gains[j], 0.0))
    return np.log1p(max(gains[p - rank - 1], 0.0)), trace
