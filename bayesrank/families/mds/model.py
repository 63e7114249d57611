"""The PyMC model of a map, with translation and any free rotation fixed exactly."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.geometry import pair_ends
from bayesrank.families.mds.kernels import NOISE_FLOOR, Choices, Squares
from bayesrank.families.mds.laws.law import Law
from bayesrank.families.mds.laws.rating_kernel import POWER, SPLINE, RatingData
from bayesrank.families.mds.posterior import NOISE_SPREAD, centred_frame
from bayesrank.families.mds.weighted_posterior import STRETCH_SD, contrasts
from bayesrank.families.tuned import active_components, likelihood, trapezoid
from bayesrank.numerics.frames import from_frame


def build(law: Law, fitted: FloatArray, prior_sd: float, noises: FloatArray) -> pm.Model:
    """``fitted`` is the maximum-likelihood map, whose axes anchor the rotation.

    ``noises`` are the centres of the noise's prior, for each rank from 1.
    """
    with pm.Model() as model:
        (width, current, active), frame = active_components(len(fitted)), centred_frame(fitted)
        if law.views is None:
            free = trapezoid("map", law.m - 1, width, current)
        else:  # with equal axes at the start, no gradient would tell them apart
            start = np.eye(law.m - 1, width)
            free = pm.Normal("map", shape=start.shape, initval=start)
        x = prior_sd * from_frame(frame, pt.concatenate([pt.zeros((1, width)), free]) * active)
        pm.Deterministic("x", x, dims=(None, "component"))
        d = pt.sqrt(pt.maximum(_squared_distances(law, x, width), 1e-30))
        if isinstance(law.kernel, Choices):
            loglik = _choices(law.kernel, d)
        else:
            centre = pt.as_tensor(2 * np.log(noises))[pt.cast(current, "int64") - 1]
            log_variance = pm.Normal("log_variance", centre, NOISE_SPREAD)
            v = pm.Normal("response", law.centres, law.spreads) if len(law.centres) else pt.zeros(0)
            pm.Deterministic("v", pt.concatenate([v, log_variance[None]]))
            if isinstance(law.kernel, Squares):
                loglik = _means(law.kernel, d, log_variance)
            else:
                loglik = _ratings(law.kernel, d, v, log_variance)
        likelihood(law.log_jacobian + loglik, law.n)
    return model


def _squared_distances(law: Law, x: Any, width: int) -> Any:
    if law.views is None:
        inner, (later, earlier) = x @ x.T, pair_ends(law.m)
        own = pt.diagonal(inner)
        return own[later] + own[earlier] - 2 * inner[later, earlier]
    subject, later, earlier = (each.astype(np.int64) for each in law.views)
    basis = contrasts(len(law.data.subjects))
    logs = pm.Normal("stretch_contrasts", 0, STRETCH_SD, shape=(len(basis), width))
    stretches = pm.Deterministic("stretches", pt.exp(basis.T @ logs), dims=(None, "component"))
    return pt.sum((stretches[subject] * (x[later] - x[earlier])) ** 2, axis=1)


def _log_cdf(z: Any) -> Any:
    return pm.logcdf(pm.Normal.dist(), z)


def _choices(data: Choices, d: Any) -> Any:
    near, far = data.near.astype(np.int64), data.far.astype(np.int64)
    return pt.sum(data.counts * _log_cdf(d[far] - d[near]))


def _normal(n: float, squares: Any, log_variance: Any) -> Any:
    squares += n * NOISE_FLOOR**2
    return -(n * (np.log(2 * np.pi) + log_variance) + squares * pt.exp(-log_variance)) / 2


def _means(data: Squares, d: Any, log_variance: Any) -> Any:
    gaps = data.means - (pt.log(d) if data.log else d)
    return _normal(data.n, pt.sum(data.weights * gaps**2) + data.within, log_variance)


def _ratings(data: RatingData, d: Any, v: Any, log_variance: Any) -> Any:
    curve, size, exact = data.curve, len(data.curve.slopes), len(data.cell) - len(data.low)
    h, log_slope = pt.as_tensor(curve.y), pt.zeros(len(curve.y))
    if curve.kind == POWER:
        h, log_slope = pt.exp(pt.exp(v[0]) * curve.y), v[0] + (pt.exp(v[0]) - 1) * curve.y
    elif curve.kind == SPLINE:
        weights = pt.exp(v[:size] if curve.log else v[: size - 1] @ contrasts(size))
        h = weights @ curve.basis + (0 if curve.log else v[size - 1])
        log_slope = pt.log(weights @ curve.slopes)
    effects = v[size:] @ contrasts(data.n_subjects) if data.n_subjects else pt.zeros(1)

    def gaps(rows: Any, values: Any) -> Any:
        """Of these ratings, at these of the curve's values."""
        own, t = d[data.cell[rows].astype(np.int64)], effects[data.subject[rows].astype(np.int64)]
        gap = h[values] + t - pt.log(own) if curve.log else h[values] * pt.exp(t) - own
        return gap * data.roots[rows]

    loglik, rows = pt.zeros(()), np.arange(exact)
    if exact:
        loglik += _normal(exact, pt.sum(gaps(rows, rows) ** 2), log_variance)
        loglik += log_slope[rows].sum()
        if not curve.log:
            loglik += effects[data.subject[rows].astype(np.int64)].sum()
    root, low, high = pt.exp(-log_variance / 2), data.low, data.high
    for sign, ends, rows in (
        (1, high, np.flatnonzero(low < 0)),
        (-1, low, np.flatnonzero(high < 0)),
    ):
        if len(rows):
            loglik += _log_cdf(sign * root * gaps(exact + rows, ends[rows])).sum()
    if len(rows := np.flatnonzero((low >= 0) & (high >= 0))):
        a, b = (root * gaps(exact + rows, ends[rows]) for ends in (low, high))
        # The mass is the same in either tail, and the lower one keeps its precision.
        middle, half = -pt.abs(a + b) / 2, (b - a) / 2
        upper = _log_cdf(middle + half)
        loglik += pt.sum(upper + pt.log1mexp(_log_cdf(middle - half) - upper))
    return loglik
