"""R-hat, effective sample size and Monte Carlo error of (chain, draw) arrays.

These are ArviZ's ``rhat(method="split")`` and ``ess(method="mean")``, after Vehtari et al.
(2021). They run inside the sampling loop, and importing ArviZ takes longer than most of our runs.
"""

import numpy as np
from scipy import fft

from bayesrank.core.arrays import FloatArray


def _halves(series: FloatArray) -> FloatArray:
    half = series.shape[1] // 2
    return np.concatenate([series[:, :half], series[:, -half:]])


def r_hat(series: FloatArray) -> float:
    """Split R-hat; the worst, if there are more axes after chain and draw.

    It is 1 for a constant, and infinite for chains stuck at different values.
    """
    halves = _halves(series).reshape(2 * len(series), series.shape[1] // 2, -1)
    count = halves.shape[1]
    halves = halves[..., np.ptp(halves, axis=(0, 1)) > 1e-13 * abs(halves[0, 0])]
    if halves.size == 0:
        return 1.0
    within, between = halves.var(axis=1, ddof=1).mean(axis=0), halves.mean(axis=1).var(0, ddof=1)
    return float(np.sqrt((count - 1) / count + max(between / within))) if within.all() else np.inf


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
    that shows up a few draws later.
    """
    chains, count = series.shape
    width = 0 if controls is None or series.size < 10 * controls.shape[2] else controls.shape[2]
    batch = max(1, min(max(8, count // 256), series.size // (25 * (width + 1)), count // 16))
    used = count // batch * batch
    means = series[:, count - used :].reshape(chains, -1, batch).mean(axis=2)
    inflation = 1.0
    if controls is not None and width:
        design = controls[:, count - used :].reshape(-1, batch, width).mean(axis=1)
        slopes = np.linalg.lstsq(design - design.mean(axis=0), (means - means.mean()).ravel())[0]
        means = means - (design @ slopes).reshape(means.shape)
        # Fitting the slopes shrinks the residuals, and adds error of its own.
        inflation = means.size / (means.size - width - 1)
    return float(means.mean()), float(inflation * means.std(ddof=1) / np.sqrt(ess(means)))


def in_different_modes(series: FloatArray) -> bool:
    """Whether each chain has settled, at levels that are far apart."""
    settled = np.median([r_hat(chain[None]) for chain in series]) < 1.1
    spread = np.sqrt(series.var(axis=1, ddof=1).mean())
    return bool(settled and np.ptp(series.mean(axis=1)) > 1.5 * spread)
