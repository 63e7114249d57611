"""R-hat, effective sample size and Monte Carlo error of (chain, draw) arrays.

These are ArviZ's ``rhat(method="rank")`` and ``ess(method="mean")``, after Vehtari et al.
(2021). They run inside the sampling loop, and importing ArviZ takes longer than most of our runs.
"""

import numpy as np
from scipy.special import ndtri

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import fft

_FOLDS = 4


def _halves(series: FloatArray) -> FloatArray:
    half = series.shape[1] // 2
    return np.concatenate([series[:, :half], series[:, -half:]])


def r_hat(series: FloatArray) -> float:
    """Rank-normalised and folded split R-hat; the worst, if there are more axes after the draw's.

    It is 1 for a constant, and infinite for chains stuck at different values.
    """
    halves = _halves(series).reshape(2 * len(series), series.shape[1] // 2, -1)
    halves = halves[..., np.ptp(halves, axis=(0, 1)) > 1e-13 * abs(halves[0, 0])]
    folded = abs(halves - np.median(halves, axis=(0, 1))) if halves.size else halves
    return max(_spread_ratio(_normal_scores(part)) for part in (halves, folded))


def _normal_scores(halves: FloatArray) -> FloatArray:
    """The normal quantile of each draw's rank among all chains. Ties share their mean rank."""
    size = halves.shape[0] * halves.shape[1]
    flat = halves.reshape(size, -1 if halves.size else 0).T
    order, places = flat.argsort(axis=1), np.arange(size)
    steps = np.diff(np.take_along_axis(flat, order, 1), axis=1, prepend=np.nan, append=np.nan) != 0
    first = np.maximum.accumulate(places * steps[:, :-1], axis=1)
    after = np.maximum.accumulate(places * steps[:, :0:-1], axis=1)[:, ::-1]
    quantiles = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(flat.shape)
    np.put_along_axis(scores, order, quantiles[first + size - 1 - after], 1)
    return scores.T.reshape(halves.shape)


def _spread_ratio(halves: FloatArray) -> float:
    """Gelman and Rubin's R-hat of (half, draw, quantity), at its worst."""
    halves, count = halves[..., np.ptp(halves, axis=(0, 1)) > 0], halves.shape[1]
    if halves.size == 0:
        return 1.0
    if not np.ptp(halves, axis=1).any(axis=0).all():
        return np.inf
    within, between = halves.var(axis=1, ddof=1).mean(axis=0), halves.mean(axis=1).var(0, ddof=1)
    return float(np.sqrt((count - 1) / count + max(between / within)))


def ess(series: FloatArray) -> float:
    """The effective sample size for the mean, by Geyer's initial monotone sequence."""
    halves = _halves(series)
    count = halves.shape[1]
    if np.ptp(halves) <= 1e-13 * abs(halves[0, 0]):
        return float(halves.size)
    means = halves.mean(axis=1, keepdims=True)
    length = fft.next_fast_len(2 * count, real=True)
    power = (np.abs(fft.rfft(halves - means, length)) ** 2).mean(axis=0)
    covariance = fft.irfft(power, length)[:count] / count
    within = covariance[0] * count / (count - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = correlation[: count // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0)).sum() - 1
    return float(halves.size / max(time, 1 / np.log10(halves.size)))


def mean_with_error(series: FloatArray, controls: FloatArray | None = None) -> tuple[float, float]:
    """The mean and its standard error, after regressing out control variates of mean zero.

    The regression is on means of short batches, so that it also removes the part of a control
    that shows up a few draws later. Each stretch of the chains gets slopes fitted to the others,
    because slopes fitted to the same draws bias the mean of a short run.
    """
    chains, count = series.shape
    width = 0 if controls is None or series.size < 10 * controls.shape[2] else controls.shape[2]
    batch = max(1, min(max(8, count // 256), series.size // (25 * (width + 1)), count // 16))
    used = count // batch * batch
    means = series[:, count - used :].reshape(chains, -1, batch).mean(axis=2)
    if controls is not None and width and means.shape[1] >= _FOLDS:
        design = controls[:, count - used :].reshape(chains, -1, batch, width).mean(axis=2)
        sizes = np.sqrt((design**2).mean(axis=(0, 1)))
        design, means = design / np.where(sizes > 0, sizes, 1), means.copy()
        both = np.dstack([np.ones_like(means), design, means - means.mean()])
        folds = np.array_split(np.arange(means.shape[1]), _FOLDS)
        rows = [both[:, fold].reshape(-1, width + 2) for fold in folds]
        grams = np.array([part.T @ part for part in rows])
        others = grams.sum(axis=0) - grams + 1e-9 * means.size * np.eye(width + 2)
        slopes = np.linalg.solve(others[:, :-1, :-1], others[:, :-1, -1:])[:, 1:, 0]
        for fold, slope in zip(folds, slopes, strict=True):
            means[:, fold] -= design[:, fold] @ slope
    return float(means.mean()), float(means.std(ddof=1) / np.sqrt(ess(means)))


def in_different_modes(series: FloatArray) -> bool:
    """Whether each chain has settled, at levels that are far apart."""
    settled = np.median([_spread_ratio(_halves(chain[None])[..., None]) for chain in series]) < 1.1
    spread = np.sqrt(series.var(axis=1, ddof=1).mean())
    return bool(settled and np.ptp(series.mean(axis=1)) > 1.5 * spread)
