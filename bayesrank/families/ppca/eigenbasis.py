"""The posterior of complete data in their eigenbasis, where a gradient costs p·k², not p²·k.

Wide data span few of their p dimensions. The rows of W in all the others enter only through
their k × k cross-product, whose prior is Wishart, so a triangle of k rows stands for them.
"""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.posterior import GaussianPosterior
from bayesrank.families.ppca.outline import outline
from bayesrank.families.ppca.solver import PPCASolver
from bayesrank.numerics.frames import (
    from_trapezoid,
    log_trapezoid_mass,
    pack_gradient,
    trapezoid_cells,
    unpack,
)
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import cholesky, dot, log_diagonal, product, r_factor, solve_lower
from bayesrank.protocols.sampling import Density, Values


class Spectrum(NamedTuple):
    """W has a row for each entry of ``values``, and then the triangle if ``folded`` is not 0."""

    values: FloatArray
    folded: int  #: the dimensions that the triangle stands for
    rank: int
    n: int
    p: int
    prior_sd: float


def spectrum(solver: PPCASolver, rank: int, prior_sd: float) -> Spectrum:
    """Fold the dimensions without data, if they outnumber the components."""
    values, p = solver.eigenvalues, solver.sample.p
    folded = p - len(values) if p - len(values) > max(rank, 1) else 0
    padded = np.r_[values, np.zeros(p - folded - len(values))]
    return Spectrum(padded, folded, rank, solver.n, p, prior_sd)


@jit
def _log_density(
    x: FloatArray, beta: float, data: Spectrum, gradient: FloatArray
) -> tuple[float, float]:
    """The last coordinate is log σ². M = WᵀW + σ²I, and K = W·M⁻¹."""
    k, rows, variance = data.rank, len(data.values), np.exp(x[-1])
    w = np.zeros((rows + k * (data.folded > 0), k))
    at = unpack(x, w[:rows])
    triangle = np.zeros((len(w) - rows, len(w) - rows))
    unpack(x[at:], triangle)
    for a in range(len(triangle)):
        for b in range(k):
            w[rows + a, b] = triangle[b, a]
    m, root = product(w.T, w), np.eye(k)
    for a in range(k):
        m[a, a] += variance
    if not cholesky(m):
        return np.nan, np.nan
    solve_lower(m, root)
    kappa, weighted = product(w, product(root.T, root)), np.zeros(w.shape)
    rest = 0.0
    for i in range(rows):
        explained = 0.0
        for a in range(k):
            weighted[i, a] = data.values[i] * kappa[i, a]
            explained += kappa[i, a] * w[i, a]
        rest += data.values[i] * (1 - explained)
    log_det = (data.p - k) * x[-1] + 2 * log_diagonal(m)
    loglik = -data.n / 2 * (data.p * np.log(2 * np.pi) + log_det + rest / variance)

    weight, slope = beta * data.n, product(kappa, product(w.T, weighted))
    for i in range(len(w)):
        for a in range(k):
            pull = (weighted[i, a] - slope[i, a]) / variance - kappa[i, a]
            slope[i, a] = weight * pull - w[i, a] / np.square(data.prior_sd)
    logp = x[-1] - variance - dot(w.ravel(), w.ravel()) / (2 * np.square(data.prior_sd))
    logp += pack_gradient(x, slope[:rows], gradient, k)
    for a in range(len(triangle)):
        for b in range(k):
            triangle[b, a] = slope[rows + a, b]
    logp += pack_gradient(x[at:], triangle, gradient[at:], data.folded)
    shrunk = variance * dot(root.ravel(), root.ravel()) + dot(kappa.ravel(), weighted.ravel())
    gradient[-1] = 1 - variance - weight / 2 * (data.p - k + shrunk - rest / variance)
    return logp + beta * loglik, loglik


class EigenPosterior(GaussianPosterior):
    """Here ``w`` is in the coordinates of `Spectrum`."""

    _solver: PPCASolver

    def _cost(self) -> float:
        return 6 * (
            5000 + (len(self._solver.eigenvalues) + self._rank) * (self._rank + 15) * self._rank * 2
        )

    def kernel(self, beta: float) -> Density:
        data, rank = spectrum(self._solver, self._rank, self._prior_sd), self._rank
        rows, weight = len(data.values), data.n * beta
        # Where the likelihood is worth only a few cells, the noise follows its prior.
        noise = self._solver.noise(rank) if weight * (data.p - rank) > 2 else 0.5
        shape = outline(data.values, data.folded, rank, weight, noise, data.prior_sd)
        data, order = data._replace(values=data.values[shape.order]), shape.order
        row, column = trapezoid_cells(rows, rank)
        steps = shape.sds[row, column]
        start = np.where(
            row == column, np.hypot(shape.pivots[column], steps * np.sqrt(rank - column)), 0
        )
        side = rank * (data.folded > 0)
        extra_row, extra_column = trapezoid_cells(side, side)
        # The folded dimensions push each column outwards until its length balances the likelihood.
        far = shape.sds[-1, extra_row]
        extra = np.where(extra_row == extra_column, far * np.sqrt(data.folded), 0)

        def values(x: FloatArray) -> Values:
            triangle = from_trapezoid(x[..., len(row) :], side, rank).mT if side else None
            parts = [
                from_trapezoid(x, rows, rank)[..., order, :],
                *([] if triangle is None else [triangle]),
            ]
            return {"w": np.concatenate(parts, axis=-2), "psi": np.exp(x[..., -1:])}

        return Density(
            _log_density,
            data,
            np.r_[start, extra, np.log(shape.noise)],
            np.r_[steps, far, (1 + weight * (data.p - rank) / 2) ** -0.5],
            np.r_[column, extra_row, rank],
            np.r_[row == column, extra_row == extra_column, False],
            values,
            log_trapezoid_mass(rows, rank, rank, data.prior_sd)
            + log_trapezoid_mass(side, side, data.folded, data.prior_sd),
        )

    def loadings(self, values: Values, rng: np.random.Generator) -> FloatArray:
        """Turn the eigenbasis back, and give the rows outside it a random direction."""
        w, count = values["w"], len(self._solver.eigenvalues)
        axes = self._solver.axes[1][:, :count]
        outside = w[..., count:, :]
        if outside.size == 0:
            return _times(axes, w[..., :count, :])
        if outside.shape[-2] > self._rank:
            outside = r_factor(outside)
        directions = rng.standard_normal((*w.shape[:2], len(axes), outside.shape[-2]))
        directions -= _times(axes, _times(axes.T, directions))
        turn = np.linalg.solve(np.linalg.cholesky(directions.mT @ directions).mT, outside)
        return np.asarray(_times(axes, w[..., :count, :]) + directions @ turn)


def _times(matrix: FloatArray, stack: FloatArray) -> FloatArray:
    """``matrix @ stack`` as one product, which reads a large matrix once and not for each draw."""
    return np.moveaxis(np.tensordot(matrix, stack, (1, -2)), 0, -2)
