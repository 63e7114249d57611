"""Refits of a factor model to resampled data, for intervals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint
from bayesrank.data.ordinal import as_items, latent_correlations, positive_definite
from bayesrank.families.factor_analysis.indices import correlations
from bayesrank.families.factor_analysis.newton import descend
from bayesrank.families.factor_analysis.solver import FactorSolver
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.resamples import drawn
from bayesrank.families.gaussian.sample import Sample, weighted


def refitted(
    solver: FactorSolver, fit: GaussianFit, latent: bool, count: int, rng: np.random.Generator
) -> FloatArray:
    """A stack of standardised loadings. ``latent`` asks for those of polychoric correlations."""
    found, floor = [], solver.target.floor
    for matrix in _matrices(solver, fit, latent, count, rng):
        checkpoint()
        found.append(descend(matrix, fit.rank, fit.noise, floor, 1e-4 / solver.n).w)
    return np.array(found)


def _matrices(
    solver: FactorSolver, fit: GaussianFit, latent: bool, count: int, rng: np.random.Generator
) -> Iterator[FloatArray]:
    """Without the rows, each matrix is that of normal rows from the fit."""
    sample = solver.sample
    items = as_items(sample.data) if latent and sample.data is not None else None
    for _ in range(count):
        if items is not None:
            yield positive_definite(latent_correlations(items, _weights(sample, rng)).matrix)
            continue
        if sample.data is None:
            new = drawn(solver, fit, rng, None)
        else:
            new = weighted(sample, _weights(sample, rng), sample.n)
            new = replace(new, origin=solver.solution(fit.rank))
        root = FactorSolver(new).covariance_root()
        yield correlations(root.T @ root)


def _weights(sample: Sample, rng: np.random.Generator) -> FloatArray:
    """Rubin's (1981) bootstrap: an exponential weight for each group, times the survey's.

    Unlike resampling, it never loses a rare answer or makes a column constant.
    """
    groups = np.arange(sample.n_rows) if sample.groups is None else sample.groups
    weights = rng.standard_exponential(groups.max() + 1)[groups]
    return weights if sample.weights is None else weights * sample.weights
