"""The PyMC model of the latent Gaussian families: scores integrated out, rotation fixed exactly."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesrank.families.gaussian.patterns import Patterns
from bayesrank.families.gaussian.solver import Solver
from bayesrank.families.tuned import active_components, likelihood, trapezoid
from bayesrank.numerics.frames import frame_along, from_frame


def build(solver: Solver, rank: int, prior_sd: float) -> pm.Model:
    """The rotation is anchored at the data's principal axes."""
    data, axes, offset = solver.patterns, solver.axes[1], solver.log_jacobian
    p, n = len(axes), solver.n
    with pm.Model() as model:
        width, current, active = active_components(rank)
        triangle = trapezoid("loadings", p, width, current) * active
        w = prior_sd * from_frame(frame_along(axes[:, :width]), triangle)
        pm.Deterministic("w", w, dims=(None, "component"))
        psi = pm.Exponential("psi", 1.0, shape=solver.noises) * np.ones(p)
        if len(data.absent) == 0:
            likelihood(offset + _loglik(data, w, psi, np.zeros(p), width), n, collapsed=p)
            return model
        # mean ~ N(0, Σ), through the triangular factor of Σ's Woodbury form.
        white = w / pt.sqrt(psi)[:, None]
        factor = pt.linalg.cholesky(np.eye(width) + white.T @ white)
        standard = pm.Normal("centre_standard", shape=p)
        lifted = standard + white @ _solve(np.eye(width) + factor, white.T @ standard)
        centre = pm.Deterministic("centre", pt.sqrt(psi) * lifted)
        likelihood(offset + _loglik(data, w, psi, centre, width), n)
    return model


def _solve(lower: Any, b: Any) -> Any:
    return pt.linalg.solve_triangular(lower, b, lower=True)


def _loglik(data: Patterns, w: Any, psi: Any, mean: Any, width: int) -> Any:
    """The normal log-likelihood by Woodbury's identity, with one small factor for each group."""
    groups = np.arange(len(data.counts))
    present = np.ones((len(groups), data.rows.shape[1]))
    present[np.repeat(groups, np.diff(data.absent_bounds)), data.absent] = 0
    group = np.repeat(groups, np.diff(data.row_bounds))
    white = w / pt.sqrt(psi)[:, None]
    gaps = (data.rows - data.weights[:, None] * mean) * present[group] / pt.sqrt(psi)
    if len(groups) == 1:
        factor = pt.linalg.cholesky(np.eye(width) + white.T @ white)
        scores = _solve(factor, (gaps @ white).T)
    else:
        outer = (white[:, :, None] * white[:, None, :]).reshape((-1, width**2))
        factor = pt.linalg.cholesky(np.eye(width) + (present @ outer).reshape((-1, width, width)))
        scores = (_solve(factor, np.eye(width))[group] * (gaps @ white)[:, None, :]).sum(axis=-1)
    log_dets = present @ pt.log(2 * np.pi * psi) + 2 * pt.log(pt.diagonal(factor, 0, -2, -1)).sum(
        axis=-1
    )
    return -(pt.sum(data.counts * log_dets) + pt.sum(gaps**2) - pt.sum(scores**2)) / 2
