"""New samples like a given one, from the parameters of a null model."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.coordinates import Solution
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.patterns import Layout, layout_of
from bayesrank.families.gaussian.sample import Sample, from_array, weighted
from bayesrank.families.gaussian.solver import Solver
from bayesrank.frequentist.resampling import flipped, resampled_rows


def draw_rows(n: int, w: FloatArray, psi: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Centred rows from the model."""
    rows = rng.standard_normal((n, len(w)))
    rows *= np.sqrt(psi)
    rows += rng.standard_normal((n, w.shape[1])) @ w.T
    return rows


def drawn(solver: Solver, fit: GaussianFit, rng: np.random.Generator, n: int | None) -> Sample:
    """Without ``n``, complete data are drawn as their covariance alone, whatever their size."""
    sample, null, p = solver.sample, solver.null(fit), solver.sample.p
    if n is None and sample.layout is None and sample.n > p:
        bartlett = np.triu(rng.standard_normal((p, p)), 1)
        bartlett[np.diag_indices(p)] = np.sqrt(rng.chisquare(sample.n - 1 - np.arange(p)))
        root = bartlett @ np.linalg.cholesky(null.covariance()).T * solver.scale
        variances = (root**2).sum(axis=0) / sample.n
        return Sample(sample.n, sample.columns, sample.means, variances, root, origin=null)
    rows, layout = resampled_rows(sample.n_rows, n, rng), sample.layout
    if layout is not None and rows is not None:
        layout = layout_of(layout.missing[rows])
    data = draw_rows(sample.n_rows if rows is None else len(rows), null.w, null.psi, rng)
    return _from_working(solver, data, fit.values("mean"), layout, null if n is None else None)


def shuffled(solver: Solver, fit: GaussianFit, rng: np.random.Generator) -> Sample:
    """Flip the sign of each residual (after Hong, Sheng and Dobriban 2020).

    That keeps heavy tails, noisy rows and noisy columns.
    """
    sample, null = solver.sample, solver.null(fit)
    scores, gaps = solver.residuals(null._replace(mean=solver.solution(fit.rank).mean))
    left, _, right = np.linalg.svd(scores, full_matrices=False)
    data = np.sqrt(sample.n_rows) * left @ (right @ null.w.T) + flipped(gaps, rng)
    return _from_working(solver, data, sample.means, sample.layout, null)


def _from_working(
    solver: Solver,
    data: FloatArray,
    mean: FloatArray,
    layout: Layout | None,
    origin: Solution | None,
) -> Sample:
    data *= solver.scale
    data += mean
    if layout is not None:
        data[layout.missing] = np.nan
    new = from_array(data, range(len(data)), solver.sample.columns, layout, origin)
    weights = solver.sample.weights
    return new if weights is None or origin is None else weighted(new, weights, solver.n)
