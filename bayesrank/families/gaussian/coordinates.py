"""Coordinates around a fit in which the likelihood is nearly round, for optimising and sampling.

W = diag(row_scale) · Q · L, with L lower-trapezoidal (`numerics.frames`) and Q along the fit's
canonical axes. With missing cells the mean is a parameter too, in the same frame.
"""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.likelihood import evaluate
from bayesrank.families.gaussian.patterns import Patterns, complete_patterns
from bayesrank.numerics.frames import (
    Frame,
    frame_along,
    from_frame,
    from_trapezoid,
    log_trapezoid_mass,
    pack_gradient,
    reflect,
    to_frame,
    to_trapezoid,
    trapezoid_cells,
    unpack,
)
from bayesrank.numerics.jit import jit
from bayesrank.numerics.lbfgs import minimise
from bayesrank.protocols.sampling import Density, Values


class Solution(NamedTuple):
    """Parameters on the scale of the analysis, and their log-likelihood on that scale."""

    w: FloatArray
    psi: FloatArray  #: one variance for each variable, or one for all
    mean: FloatArray
    loglik: float

    def covariance(self) -> FloatArray:
        return self.w @ self.w.T + np.diag(np.broadcast_to(self.psi, len(self.w)))

    def padded(self) -> "Solution":
        """The same model, with one more component that is zero."""
        return self._replace(w=np.pad(self.w, ((0, 0), (0, 1))))

    def conditional_variances(self) -> FloatArray:
        """The variance of each variable given all the others."""
        white = self.w / np.sqrt(self.psi)[:, None]
        basis = np.linalg.qr(np.vstack([white, np.eye(white.shape[1])]))[0][: len(white)]
        return np.asarray(self.psi / np.maximum(1 - (basis**2).sum(axis=1), 1e-15))


class Problem(NamedTuple):
    """The packed vector is L, then ``len(knot)`` noise coordinates, then the mean if it is free."""

    data: Patterns
    frame: Frame
    row_scale: FloatArray
    rank: int
    #: The floor of each noise variance when optimising; the knee of its softplus when sampling.
    knot: FloatArray
    prior_sd: float
    prior_row: Patterns


def _around(
    data: Patterns, solution: Solution, knot: FloatArray, prior_sd: float = 1.0
) -> tuple[Problem, FloatArray, FloatArray, FloatArray]:
    """The problem, the solution's L and mean in it, and the spread of the data along each axis."""
    p, rank = solution.w.shape
    row_scale = np.sqrt(np.maximum(solution.psi, 0.3 * solution.conditional_variances()))
    if len(solution.psi) == 1:
        row_scale = np.full(p, np.sqrt(solution.psi[0]))
    axes, values, _ = np.linalg.svd(solution.w / row_scale[:, None], full_matrices=False)
    frame = frame_along(axes if rank else np.eye(p, 1))
    # With the type of the data, the prior's row needs no compiled code of its own.
    row = complete_patterns(np.zeros((1, p)), 1, 1.0)._replace(products=data.products)
    problem = Problem(data, frame, row_scale, rank, knot, prior_sd, row)
    packed = to_trapezoid(to_frame(frame, axes * values))
    mean = to_frame(frame, solution.mean / row_scale)[: p * bool(len(data.absent))]
    return problem, packed, mean, np.sqrt(1 + np.r_[values, np.zeros(p - rank)] ** 2)


def _expand(problem: Problem, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """W, the noise coordinates and the mean, for a stack of packed vectors."""
    p, rank, scale = len(problem.row_scale), problem.rank, problem.row_scale[:, None]
    start = len(trapezoid_cells(p, rank)[0])
    noise, mean = np.split(x[..., start:], [len(problem.knot)], axis=-1)
    if mean.shape[-1]:
        mean = (scale * from_frame(problem.frame, mean[..., None]))[..., 0]
    return scale * from_frame(problem.frame, from_trapezoid(x, p, rank)), noise, mean


@jit
def _open(x: FloatArray, problem: Problem) -> tuple[FloatArray, FloatArray, int]:
    """W and the mean, and where the noise coordinates begin."""
    p, k = len(problem.row_scale), problem.rank
    w, mean = np.zeros((p, k)), np.zeros((p, 1))
    at = unpack(x, w)
    reflect(problem.frame.left, problem.frame.right, w)
    if len(problem.data.absent):
        for j in range(p):
            mean[j, 0] = x[len(x) - p + j]
        reflect(problem.frame.left, problem.frame.right, mean)
    for j in range(p):
        mean[j, 0] *= problem.row_scale[j]
        for a in range(k):
            w[j, a] *= problem.row_scale[j]
    return w, mean.ravel(), at


@jit
def _close(
    x: FloatArray,
    problem: Problem,
    d_w: FloatArray,
    d_mean: FloatArray,
    gradient: FloatArray,
    degrees: int,
) -> float:
    """The reverse of `_open`, for gradients. Returns the log Jacobian of `pack_gradient`."""
    p, k = d_w.shape
    for j in range(p):
        d_mean[j] *= problem.row_scale[j]
        for a in range(k):
            d_w[j, a] *= problem.row_scale[j]
    reflect(problem.frame.right, problem.frame.left, d_w)
    if len(problem.data.absent):
        reflect(problem.frame.right, problem.frame.left, d_mean.reshape((p, 1)))
        for j in range(p):
            gradient[len(x) - p + j] = d_mean[j]
    return pack_gradient(x, d_w, gradient, degrees)


@jit
def _objective(x: FloatArray, problem: Problem, gradient: FloatArray) -> float:
    """Minus the log-likelihood, with ψ = floor + u² so that the floor is an ordinary point."""
    w, mean, at = _open(x, problem)
    p, shared = len(mean), len(problem.knot)
    psi, d_w, d_psi, d_mean = np.empty(p), np.zeros(w.shape), np.zeros(p), np.zeros(p)
    for j in range(p):
        psi[j] = problem.knot[j % shared] + np.square(x[at + j % shared])
        gradient[at + j % shared] = 0.0
    loglik = evaluate(problem.data, w, psi, mean, -1.0, d_w, d_psi, d_mean)
    for j in range(p):
        gradient[at + j % shared] += 2 * x[at + j % shared] * d_psi[j]
    return _close(x, problem, d_w, d_mean, gradient, problem.rank * 0) - loglik


def polish(data: Patterns, start: Solution, floor: FloatArray, tolerance: float) -> Solution:
    """The local maximum of the observed-data likelihood near ``start``.

    The coordinates are rebuilt around each result for as long as that gains anything.
    """
    n, best = data.counts.sum(), start._replace(loglik=-np.inf)
    for _ in range(60):
        problem, packed, mean, spread = _around(data, best, floor)
        p = len(spread)
        level = best.conditional_variances() if len(floor) > 1 else best.psi / p
        noise = np.sqrt(np.maximum(best.psi - floor, 1e-3 * level))
        row, column = trapezoid_cells(p, problem.rank)
        # A column of zeros is a stationary point, so it is nudged off.
        packed = np.where((row == column) & (np.abs(packed) < 1e-3), 0.05, packed)
        scale = np.r_[spread[row], np.sqrt(level / 2), spread[: len(mean)]] / np.sqrt(n)
        x, value = minimise(_objective, problem, np.r_[packed, noise, mean], scale, tolerance, 100)
        if not -value > best.loglik:
            break
        w, noise, mean = _expand(problem, x)
        gain, best = -value - best.loglik, Solution(w, floor + noise**2, mean, -value)
        if gain < 100 * tolerance:
            break
    return best


@jit
def _log_density(
    x: FloatArray, beta: float, problem: Problem, gradient: FloatArray
) -> tuple[float, float]:
    """W ~ N(0, prior_sd²), ψ ~ Exponential(1) and mean ~ N(0, Σ), with ψ = knee · softplus."""
    w, mean, at = _open(x, problem)
    p, shared = len(mean), len(problem.knot)
    psi, slopes, logp = np.empty(p), np.empty(shared), 0.0
    for j in range(shared):
        u = x[at + j]
        softplus = max(u, 0.0) + np.log1p(np.exp(-abs(u)))
        sigmoid = np.exp(u - softplus)
        psi[j], slopes[j] = problem.knot[j] * softplus, problem.knot[j] * sigmoid
        logp += u - softplus - psi[j]
        gradient[at + j] = 1 - sigmoid - slopes[j]
    for j in range(shared, p):
        psi[j] = psi[0]
    d_w, d_psi, d_mean = np.empty(w.shape), np.zeros(p), np.zeros(p)
    for j in range(p):
        for a in range(w.shape[1]):
            d_w[j, a] = -w[j, a] / np.square(problem.prior_sd)
            logp += d_w[j, a] * w[j, a] / 2
    loglik = evaluate(problem.data, w, psi, mean, beta, d_w, d_psi, d_mean)
    if len(problem.data.absent):
        logp += evaluate(problem.prior_row, w, psi, mean, 1.0, d_w, d_psi, d_mean)
    for j in range(p):
        gradient[at + j % shared] += slopes[j % shared] * d_psi[j]
    return logp + beta * loglik + _close(x, problem, d_w, d_mean, gradient, problem.rank), loglik


def density(data: Patterns, solution: Solution, prior_sd: float, beta: float) -> Density:
    """The tempered posterior, for Hamiltonian Monte Carlo."""
    p, rank = solution.w.shape
    weight = data.counts.sum() * beta
    if weight < 4:  # the prior dominates, and the fit is no guide
        solution = solution._replace(psi=np.full(len(solution.psi), 0.5))
    level = solution.conditional_variances() if len(solution.psi) > 1 else solution.psi / np.sqrt(p)
    noise_sd = level * np.sqrt(2 / (1 + weight))
    # A uniqueness is nearly normal until it meets zero, so its coordinate is linear down to a
    # knee of about one standard deviation. With little information, a logarithm suits better.
    knee = 1.5 * noise_sd if weight > 12 and len(level) > 1 else np.full(len(level), 10.0)
    problem, packed, mean, spread = _around(data, solution, knee, prior_sd)
    psi = np.maximum(solution.psi, noise_sd) / knee
    row, column = trapezoid_cells(p, rank)
    prior = np.mean(problem.row_scale**2) / prior_sd**2
    steps = (weight / spread**2 + prior) ** -0.5
    packed = np.where(row == column, np.hypot(packed, steps[row] * np.sqrt(rank - column)), packed)
    scale = np.r_[
        steps[row], noise_sd / (knee * -np.expm1(-psi)), spread[: len(mean)] / np.sqrt(1 + weight)
    ]
    groups = np.r_[column, np.full(len(knee), rank), np.full(len(mean), rank + 1)]
    pivots = np.r_[row == column, np.zeros(len(knee) + len(mean), dtype=bool)]

    def values(x: FloatArray) -> Values:
        w, noise, mean = _expand(problem, x)
        free = {"centre": mean} if mean.shape[-1] else {}
        return {"w": w, "psi": knee * np.logaddexp(0, noise)} | free

    start = np.r_[packed, psi + np.log(-np.expm1(-psi)), mean]
    mass = log_trapezoid_mass(p, rank, rank, prior_sd) - np.log(knee).sum()
    mass -= (rank + bool(len(mean))) * np.log(problem.row_scale).sum()
    return Density(_log_density, problem, start, scale, groups, pivots, values, mass)
