"""Whether the rows' noise is normal and of one size, and weights that make it more so.

Weights that depend on the predictors alone keep the rank whatever the noise is like. Those that
depend on the residuals do so only if the noise is symmetric, so only extreme rows get them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, chdtri, ndtri

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.spaces import (
    Columns,
    Split,
    basis,
    net_of,
    norms,
    split,
    squares,
)

Mask = NDArray[np.bool_]
#: The level of each check. A false alarm costs only the little power that sign flips lose.
LEVEL = 0.005
#: However many columns there are, a row is extreme only at this many times the mean square.
_LEAST_EXTREME = 4.0
#: Residuals get this much more room, since skewed noise is common and is best left alone.
FAR = 1.4
#: Fitted noise levels stay within this factor of the middle one, so that most rows still count.
_WIDEST = 3.0
#: Reweighting starts with every value within this many interquartile ranges, and has these rounds.
_GROSS, _ROUNDS = 10.0, 6
#: No row is quite left out, so that its residual can still be read.
_LEAST = 1e-9


class Weights(NamedTuple):
    """What each row is multiplied by."""

    values: FloatArray
    #: The part of ``values`` that a row owes to being extreme.
    extreme: FloatArray


def extreme_share(n: int, columns: int) -> float:
    """The squared length of a row of an orthonormal basis that normal data hardly ever reach."""
    return float(max(chdtri(max(columns, 1), 2 * LEVEL / n), _LEAST_EXTREME * columns) / n)


def standardised(parts: Split) -> FloatArray:
    """The residuals, whitened. With too few rows for that, each column only has unit length."""
    residuals = parts.residuals
    if parts.dof > 1.5 * residuals.shape[1]:
        return basis(residuals, norms(parts.y))
    return residuals / norms(residuals)


def blemish(parts: Split, noise: FloatArray) -> str | None:
    """``"uneven"`` or ``"tails"``, if the standardised residuals ``noise`` are not normal."""
    (n, q), terms = noise.shape, parts.terms
    leverage = squares(terms)
    # The residual of a row that is fitted exactly says nothing, and gets the usual size.
    scales = parts.dof / np.maximum(1 - leverage, 0.01)
    cells = np.where(leverage[:, None] < 0.99, noise**2 * scales[:, None], 1.0)
    sizes = cells.sum(axis=1)
    # Koenker's (1981) test, on the predictors together and on the leverage.
    centred, distance = sizes - sizes.mean(), leverage - leverage.mean()
    variance = centred @ centred / n + 1e-12
    along = np.sum((centred @ parts.free) ** 2) / variance
    outward = (centred @ distance) ** 2 / (distance @ distance + 1e-12) / variance
    if min(chdtrc(max(parts.free.shape[1], 1), along), chdtrc(1, outward)) < LEVEL:
        return "uneven"
    # Mardia's (1970) kurtosis, and that of each column.
    pooled = (np.mean(sizes**2) - q * (q + 2)) / np.sqrt(8 * q * (q + 2) / n)
    single = (np.mean(cells**2, axis=0).max() - 3) / np.sqrt(24 / n)
    heavy = pooled > -ndtri(LEVEL) or single > -2 * ndtri(LEVEL / q)  # its law is very skewed
    far = squares(noise).max() > FAR * extreme_share(n, q)
    remote = squares(parts.free).max() > max(0.5, extreme_share(n, parts.free.shape[1]))
    return "tails" if heavy or far or remote else None


def spread_out(columns: FloatArray) -> Mask:
    """Which columns can have outliers: the rare values of an indicator or a count are none."""
    ordered = np.sort(columns[:: len(columns) // 2000 + 1], axis=0)
    low, high = ordered[len(ordered) // 4], ordered[3 * len(ordered) // 4]
    return np.asarray((low < high) & ((np.diff(ordered, axis=0) > 0).sum(axis=0) > 1))


def weights(columns: Columns, given: Columns) -> Weights:
    """Less for rows of great leverage, of great expected noise, and with extreme residuals.

    ``given`` are the columns before any map of their rows, where indicators can still be told.
    """
    terms, measured = np.hstack(columns[:2]), np.concatenate([spread_out(c) for c in given[:2]])
    leverage = _leverage_weights(terms[:, measured], terms[:, ~measured])
    varied = columns._replace(y=columns.y[:, spread_out(given.y)])
    outlying = _residual_weights(varied, leverage, np.ones(len(terms)), _start(varied.y))
    even = _variance_weights(columns, leverage * outlying)
    outlying = _residual_weights(varied, leverage, even, outlying)
    return Weights(leverage * even * outlying, leverage * outlying)


def _start(columns: FloatArray) -> FloatArray:
    """Weights that bring gross values within reach, so that few rounds are needed."""
    low, middle, high = np.quantile(columns[:: len(columns) // 2000 + 1], [0.25, 0.5, 0.75], axis=0)
    sizes = np.abs(columns - middle) / np.where(high > low, high - low, np.inf)
    return np.asarray(_GROSS / sizes.max(axis=1, initial=_GROSS))


def _leverage_weights(measured: FloatArray, plain: FloatArray) -> FloatArray:
    """Holds each row's leverage in the ``measured`` terms to the extreme share."""
    factors = _start(measured)
    for _ in range(_ROUNDS):
        weighted = measured * factors[:, None]
        span = basis(net_of(weighted, basis(plain * factors[:, None])), norms(weighted))
        limit = extreme_share(*span.shape)
        before, factors = factors, np.sqrt(limit / np.maximum(squares(span) / factors**2, limit))
        if _settled(before, factors):
            break
    return factors


def _residual_weights(
    columns: Columns, leverage: FloatArray, even: FloatArray, factors: FloatArray
) -> FloatArray:
    """Falls with the square of an extreme residual, so that a gross one counts for nothing."""
    for _ in range(_ROUNDS):
        noise = standardised(split(columns.weighted(leverage * even * factors)))
        limit, sizes = FAR * extreme_share(*noise.shape), squares(noise) / (leverage * factors) ** 2
        before, factors = factors, np.maximum(limit / np.maximum(sizes, limit), _LEAST)
        if _settled(before, factors):
            break
    return factors


def _settled(before: FloatArray, after: FloatArray) -> bool:
    return bool(np.abs(np.log(after / before)).max() < 0.2)


def _variance_weights(columns: Columns, given: FloatArray) -> FloatArray:
    """The log size of a residual is regressed on the terms and their leverage (Harvey 1976)."""
    parts = split(columns.weighted(given))
    noise, terms, n = standardised(parts), parts.terms, len(given)
    leverage = squares(terms)
    sizes = squares(noise) / given**2 / np.maximum(1 - leverage, 0.05)
    logs = np.log(sizes + 0.1 * np.median(sizes) + 1e-300)
    logs -= logs.mean()
    fitted = np.zeros(n)
    distance = np.log(leverage / given**2 + 0.5 * leverage.mean() + 1e-300)[:, None]
    for features in (distance, terms / given[:, None]):
        span = basis(features - features.mean(axis=0), norms(features))
        left = logs - fitted
        coefficients = span.T @ left
        explained, count = coefficients @ coefficients, len(coefficients)
        chance = count * (left @ left - explained) / max(n - count - 1, 1)
        # Shrunk as by James and Stein, with a margin, so that an even noise gets even weights.
        share = 1 - chance * (1 + 3 / np.sqrt(max(count, 1))) / max(explained, 1e-300)
        fitted += max(share, 0) * span @ coefficients
    return np.asarray(np.exp(-(fitted - np.median(fitted)) / 2).clip(1 / _WIDEST, _WIDEST))
