"""What both simulators do to data."""

import numpy as np
from scipy import signal


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def persistent(values, rho, axis=0):
    """A stationary autoregression of unit variance along an axis, from white noise."""
    values = np.moveaxis(values, axis, 0).copy()
    values[1:] *= np.sqrt(1 - rho**2)
    return np.moveaxis(signal.lfilter([1], [1, -rho], values, axis=0), 0, axis)


def grouped(values, rng):
    """Runs of adjacent rows, of uneven length, share some of their variance."""
    group = np.cumsum(rng.random(len(values)) < 1 / rng.uniform(2, 15))
    share, effects = rng.uniform(0.1, 0.6), rng.normal(size=(group[-1] + 1, values.shape[1]))
    return np.sqrt(1 - share) * values + np.sqrt(share) * effects[group]


def row_scales(rng, n):
    if rng.random() < 0.5:
        return rng.lognormal(0, rng.uniform(0.1, 0.6), (n, 1))
    df = rng.uniform(3, 10)
    return np.sqrt(df / rng.chisquare(df, (n, 1)))


def with_outliers(x, rng, unit):
    """Some cells or a few rows are wild."""
    if rng.random() < 0.6:
        wild = rng.random(x.shape) < log_uniform(rng, 0.0005, 0.02)
    else:
        wild = rng.random((len(x), 1)) < rng.uniform(1, 4) / len(x)
    return x + wild * unit * rng.normal(0, log_uniform(rng, 5, 40), x.shape)


def with_gaps(x, rng):
    gaps = rng.random(x.shape) < log_uniform(rng, 0.005, 0.2)
    gaps[:, 0] &= ~gaps.all(axis=1)
    return np.where(gaps, np.nan, x)


def varying(x):
    """Without constant columns and empty rows."""
    x = x[:, np.nanmax(x, axis=0) > np.nanmin(x, axis=0)]
    return x[~np.isnan(x).all(axis=1)]
