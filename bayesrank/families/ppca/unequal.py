"""Refitting principal components with a noise variance for each column."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.likelihood import evaluate
from bayesrank.families.gaussian.patterns import Patterns

_ITERATIONS = 100


def unequal_noise_fit(root: FloatArray, start: Solution) -> Solution:
    """EM for a factor model (Rubin and Thayer 1982) of the covariance ``rootᵀ·root``.

    It works for more columns than rows. A fixed number of steps is enough for a null model.
    """
    variances, w = (root**2).sum(axis=0), start.w
    psi = np.broadcast_to(start.psi, len(w))
    for _ in range(_ITERATIONS if w.size else 1):
        scaled = w / psi[:, None]
        spread = np.linalg.inv(np.eye(w.shape[1]) + w.T @ scaled)
        scores = root @ (scaled @ spread)
        # Dividing by the root of the scores' moment, and not by all of it, is the faster
        # parameter-expanded step (Liu, Rubin and Wu 1998).
        w = np.linalg.solve(np.linalg.cholesky(spread + scores.T @ scores), scores.T @ root).T
        psi, before = np.maximum(variances - (w**2).sum(axis=1), 1e-6 * variances), psi
        if np.abs(psi / before - 1).max() < 1e-3:
            break
    return Solution(np.ascontiguousarray(w), psi, start.mean, np.nan)


def loglik_at(data: Patterns, fit: Solution) -> float:
    """The log-likelihood of such a fit."""
    unused = np.zeros(fit.w.shape), np.zeros(len(fit.w)), np.zeros(len(fit.w))
    return evaluate(data, fit.w, fit.psi, fit.mean, 0.0, *unused)
