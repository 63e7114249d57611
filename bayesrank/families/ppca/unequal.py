"""Refitting principal components with a noise variance for each column."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import listing
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.likelihood import evaluate
from bayesrank.families.gaussian.patterns import Patterns
from bayesrank.families.gaussian.sample import Sample
from bayesrank.families.gaussian.solver import Solver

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


def unit_notes(sample: Sample) -> list[str]:
    """A note if the columns' variances differ as those of different units do."""
    harm = "the fit and the model-based criteria follow the larger. The major number does not"
    differ = sample.variances.max() >= 100 * sample.variances.min()
    return [_note(sample, sample.variances, "variance", harm)] if differ else []


def unequal_noise_notes(solver: Solver, rank: int) -> list[str]:
    """A note if a lower rank with a noise variance for each column does as well, by AIC."""
    lower = {rank - 1, rank // 2, rank // 3} & set(range(rank))
    rivals = [unequal_noise_fit(solver.covariance_root(), solver.solution(k)) for k in lower]
    scores = [
        loglik_at(solver.patterns, fit) - solver.n_params(fit.w.shape[1]) - solver.sample.p
        for fit in rivals
    ]
    if not scores or max(scores) < solver.solution(rank).loglik - solver.n_params(rank):
        return []
    noise, harm = rivals[int(np.argmax(scores))].psi, "unequal noise looks like more components"
    return [_note(solver.sample, noise, "noise variance", harm)]


def _note(sample: Sample, variances: FloatArray, what: str, harm: str) -> str:
    high, low = (listing([sample.columns[j]]) for j in (variances.argmax(), variances.argmin()))
    return (
        f"PPCA assumes equal noise in every column, but the {what} of {high} is "
        f"{variances.max() / variances.min():.2g} times that of {low}, and {harm}. If their units "
        f"differ, try `standardize=True`{' or br.FactorAnalysis' * (sample.n > sample.p)}."
    )
