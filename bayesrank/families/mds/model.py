"""The PyMC model of a map, with translation and rotation fixed exactly."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.geometry import pair_ends
from bayesrank.families.mds.judgements import Judgements
from bayesrank.families.mds.likelihood import (
    NOISE_FLOOR,
    POWER,
    SPLINE,
    ComparisonData,
    RatingData,
    contrast,
)
from bayesrank.families.mds.posterior import NOISE_SPREAD, centred_frame
from bayesrank.families.tuned import active_components, likelihood, trapezoid
from bayesrank.numerics.frames import from_frame


def build(data: Judgements, fitted: FloatArray, prior_sd: float, noises: FloatArray) -> pm.Model:
    """``fitted`` is the maximum-likelihood map, whose axes anchor the rotation.

    ``noises`` are the centres of the noise's prior, for each rank from 1.
    """
    with pm.Model() as model:
        width, current, active = active_components(len(fitted))
        lower = pt.concatenate([pt.zeros((1, width)), trapezoid("map", data.m - 1, width, current)])
        x = prior_sd * from_frame(centred_frame(fitted), lower * active)
        pm.Deterministic("x", x, dims=(None, "component"))
        inner, (later, earlier) = x @ x.T, pair_ends(data.m)
        own = pt.diagonal(inner)
        d = pt.sqrt(pt.maximum(own[later] + own[earlier] - 2 * inner[later, earlier], 1e-30))
        if data.has_noise:
            centre = pt.as_tensor(2 * np.log(noises))[pt.cast(current, "int64") - 1]
            loglik = _ratings(data, data.kernel, d, pm.Normal("log_variance", centre, NOISE_SPREAD))
        else:
            loglik = _comparisons(data.kernel, d)
        likelihood(data.log_jacobian + loglik, data.n)
    return model


def _comparisons(cells: ComparisonData, d: Any) -> Any:
    z, normal = d[cells.second] - d[cells.first], pm.Normal.dist()
    return pt.sum(
        cells.yes * pm.logcdf(normal, z) + (cells.trials - cells.yes) * pm.logcdf(normal, -z)
    )


def _sum_to_zero(free: Any, size: int) -> Any:
    return free @ np.array([contrast(axis) for axis in np.eye(size)[:-1]])


def _ratings(data: Judgements, ratings: RatingData, d: Any, log_variance: Any) -> Any:
    """The model that `RatingData` describes."""
    variance, free = pt.exp(log_variance), len(data.centres)
    v = pm.Normal("response", data.centres, data.spreads) if free else pt.zeros(0)
    pm.Deterministic("v", pt.concatenate([v, log_variance[None]]))
    centre, h, log_slope = pt.log(d) if ratings.log else d, ratings.y, pt.zeros(len(ratings.y))
    if ratings.curve == POWER:
        h, log_slope = pt.exp(pt.exp(v[0]) * ratings.y), v[0] + (pt.exp(v[0]) - 1) * ratings.y
    elif ratings.curve == SPLINE:
        size = ratings.n_curve
        weights = pt.exp(v[:size] if ratings.log else _sum_to_zero(v[: size - 1], size))
        h = weights @ ratings.basis + (0 if ratings.log else v[size - 1])
        log_slope = pt.log(weights @ ratings.slopes)
    if ratings.n_subjects:
        effects = _sum_to_zero(v[ratings.n_curve :], ratings.n_subjects)[ratings.subject]
        h, log_slope = (
            (h + effects, log_slope) if ratings.log else (h * pt.exp(effects), log_slope + effects)
        )
    gaps = h - (centre[ratings.pair] if free else centre)
    counts = np.ones(len(ratings.y)) if free else ratings.counts.copy()
    counts[ratings.censored] = 0
    squares = pt.sum(counts * gaps**2) + ratings.within + counts.sum() * NOISE_FLOOR**2
    loglik = (
        pt.sum(counts * log_slope)
        - (counts.sum() * pt.log(2 * np.pi * variance) + squares / variance) / 2
    )
    if len(ratings.censored):
        margins = -ratings.sides * gaps[ratings.censored] / pt.sqrt(variance)
        loglik += pm.logcdf(pm.Normal.dist(), margins).sum()
    return loglik
