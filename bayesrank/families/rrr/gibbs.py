"""A conjugate Gibbs sampler of the tempered posterior, on sufficient statistics."""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import cholesky, dot, log_diagonal, product, solve_lower, solve_upper

FULL, ISOTROPIC, KNOWN = range(3)
N_CONTROLS = 6


class Canonical(NamedTuple):
    """The model in coordinates where its statistics are diagonal.

    With factors A (predictors × rank) and B (responses × rank), and noise precision Ω,

        scatter = (cross − design·A·Bᵀ)ᵀ(cross − design·A·Bᵀ) + diag(residual)
        loglik = constant + n/2 · log det Ω − tr(Ω · scatter)/2.

    The entries of A and B are N(0, prior_sd²). Full noise has Ω ~ Wishart(noise_df,
    diag(noise_scale)⁻¹). Isotropic noise has Ω = ω·I with ω ~ χ²(noise_df) / noise_scale[0], and
    known noise has ω = 1 / noise_scale[0].
    """

    design: FloatArray
    cross: FloatArray
    residual: FloatArray
    n: float
    constant: float
    prior_sd: float
    noise: int
    noise_df: float
    noise_scale: FloatArray


@jit
def sweep(
    x: FloatArray,
    beta: float,
    data: tuple[Canonical, int],
    rng: np.random.Generator,
    slots: IntArray,
    loglik: FloatArray,
    controls: FloatArray,
    states: FloatArray,
) -> None:
    """`Sweeps.function`. The state is A, B and Ω (or ω), each flattened by rows.

    The control variates are the squared sizes of each step's random numbers and of its new factor,
    less their conditional means. Together they are what the step adds to the log-likelihood.
    """
    model, rank = data
    m, q = model.cross.shape
    side = q if model.noise == FULL else 1
    a = x[: m * rank].reshape((m, rank))
    b = x[m * rank : (m + q) * rank].reshape((q, rank))
    omega = x[(m + q) * rank :].reshape((side, side))
    gap, scaled = model.cross.copy(), np.empty((m, rank))
    for t in range(len(slots)):
        if rank:
            _draw_a(model, beta, a, b, omega, rng, controls[t, :2])
            _remix(a, b, model.prior_sd, rng)
            for i in range(m):
                for j in range(rank):
                    scaled[i, j] = model.design[i] * a[i, j]
            _draw_b(model, beta, scaled, b, omega, rng, controls[t, 2:4])
            gap = product(scaled, b.T)
            for i in range(m):
                for j in range(q):
                    gap[i, j] = model.cross[i, j] - gap[i, j]
        if model.noise == FULL:
            loglik[t] = _draw_full_noise(model, beta, gap, omega, rng, controls[t, 4:])
        else:
            loglik[t] = _draw_scalar_noise(model, beta, gap, omega, rng, controls[t, 4:])
        if slots[t] >= 0:
            for i in range(len(x)):
                states[slots[t], i] = x[i]


@jit
def _factor(gram: FloatArray, weight: float, prior_sd: float, factor: FloatArray) -> None:
    """The inverse Cholesky factor of the precision ``weight · gram + I / prior_sd²``."""
    rank = len(gram)
    precision = np.empty((rank, rank))
    for i in range(rank):
        for j in range(rank):
            precision[i, j], factor[i, j] = weight * gram[i, j], 0.0
        # The relative term keeps the matrix positive definite when the fit is nearly exact.
        precision[i, i] = precision[i, i] * (1 + 1e-14) + 1 / np.square(prior_sd)
        factor[i, i] = 1.0
    cholesky(precision)
    solve_lower(precision, factor)


@jit
def _draw_rows(
    factor: FloatArray,
    linear: FloatArray,
    out: FloatArray,
    rng: np.random.Generator,
    controls: FloatArray,
) -> None:
    """Normal rows with linear terms ``linear`` and the precision that `_factor` took."""
    white, noise = product(linear, factor.T), np.empty(out.shape)
    for i in range(len(out)):
        for j in range(out.shape[1]):
            noise[i, j] = rng.standard_normal()
    mean, step = product(white, factor), product(noise, factor)
    controls[0] += dot(noise.ravel(), noise.ravel()) - noise.size
    controls[1] -= len(out) * dot(factor.ravel(), factor.ravel())
    for i in range(len(out)):
        for j in range(out.shape[1]):
            controls[1] += step[i, j] * (step[i, j] + 2 * mean[i, j])
            out[i, j] = mean[i, j] + step[i, j]


@jit
def _weighted(omega: FloatArray, matrix: FloatArray, beta: float) -> FloatArray:
    """β · Ω · matrix."""
    full = len(omega) > 1
    out = product(omega, matrix) if full else matrix.copy()
    weight = beta if full else beta * omega[0, 0]
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] *= weight
    return out


@jit
def _draw_a(
    model: Canonical,
    beta: float,
    a: FloatArray,
    b: FloatArray,
    omega: FloatArray,
    rng: np.random.Generator,
    controls: FloatArray,
) -> None:
    m, rank = a.shape
    weighted = _weighted(omega, b, beta)
    gram, linear = product(b.T, weighted), product(model.cross, weighted)
    for i in range(m):
        for j in range(rank):
            linear[i, j] *= model.design[i]
    # Rows are independent. With whitened predictors they all share one precision.
    rows = m if model.design[0] == model.design[-1] else 1
    factor = np.empty((rank, rank))
    for i in range(0, m, rows):
        _factor(gram, np.square(model.design[i]), model.prior_sd, factor)
        _draw_rows(factor, linear[i : i + rows], a[i : i + rows], rng, controls)


@jit
def _draw_b(
    model: Canonical,
    beta: float,
    scaled: FloatArray,
    b: FloatArray,
    omega: FloatArray,
    rng: np.random.Generator,
    controls: FloatArray,
) -> None:
    q, rank = b.shape
    gram = product(scaled.T, scaled)
    linear = _weighted(omega, product(model.cross.T, scaled), beta)
    factor = np.empty((rank, rank))
    if len(omega) == 1:
        _factor(gram, beta * omega[0, 0], model.prior_sd, factor)
        _draw_rows(factor, linear, b, rng, controls)
        return
    # One response at a time. Ω is nearly diagonal in these coordinates, so that mixes well.
    others = np.empty(rank)
    for i in range(q):
        for j in range(rank):
            others[j] = 0.0
        for other in range(q):
            weight = beta * omega[i, other] if other != i else 0.0
            for j in range(rank):
                others[j] += weight * b[other, j]
        for j in range(rank):
            linear[i, j] -= dot(gram[j], others)
        _factor(gram, beta * omega[i, i], model.prior_sd, factor)
        _draw_rows(factor, linear[i : i + 1], b[i : i + 1], rng, controls)


@jit
def _remix(a: FloatArray, b: FloatArray, prior_sd: float, rng: np.random.Generator) -> None:
    """Move along A·Bᵀ = constant, where only the prior changes and the other steps are slow.

    Each component is sheared into another, exactly, and rescaled by a Metropolis step.
    """
    (m, rank), q = a.shape, len(b)
    offset = 1 + int(rng.random() * (rank - 1))
    for j in range(rank):
        if rank > 1:
            other, precision, slope = (j + offset) % rank, 0.0, 0.0
            for i in range(m):
                precision += np.square(a[i, other])
                slope -= a[i, j] * a[i, other]
            for i in range(q):
                precision += np.square(b[i, j])
                slope += b[i, j] * b[i, other]
            shear = slope / precision + prior_sd * rng.standard_normal() / np.sqrt(precision)
            for i in range(m):
                a[i, j] += shear * a[i, other]
            for i in range(q):
                b[i, other] -= shear * b[i, j]
        size_a, size_b = 0.0, 0.0
        for i in range(m):
            size_a += np.square(a[i, j] / prior_sd)
        for i in range(q):
            size_b += np.square(b[i, j] / prior_sd)
        # The proposal's width may use only what the move leaves unchanged.
        step = 1.2 * rng.standard_normal() / (4 * size_a * size_b + np.square(m - q) + 1) ** 0.25
        scale = np.exp(step)
        gain = (m - q) * step - (size_a * (np.square(scale) - 1) + size_b * (scale**-2 - 1)) / 2
        if gain > -rng.standard_exponential():
            for i in range(m):
                a[i, j] *= scale
            for i in range(q):
                b[i, j] /= scale


@jit
def _chi_square(df: float, rng: np.random.Generator, controls: FloatArray) -> float:
    value = 2 * rng.standard_gamma(df / 2)
    controls[0] += np.square(value - df) / (2 * df) - 1
    controls[1] += value - df
    return value


@jit
def _draw_scalar_noise(
    model: Canonical,
    beta: float,
    gap: FloatArray,
    omega: FloatArray,
    rng: np.random.Generator,
    controls: FloatArray,
) -> float:
    cells, total = model.n * gap.shape[1], dot(gap.ravel(), gap.ravel())
    for value in model.residual:
        total += value
    if model.noise == ISOTROPIC:
        size = _chi_square(model.noise_df + beta * cells, rng, controls)
        omega[0, 0] = size / (model.noise_scale[0] + beta * total)
    return float(model.constant + (cells * np.log(omega[0, 0]) - omega[0, 0] * total) / 2)


@jit
def _draw_full_noise(
    model: Canonical,
    beta: float,
    gap: FloatArray,
    omega: FloatArray,
    rng: np.random.Generator,
    controls: FloatArray,
) -> float:
    """Ω by Bartlett's decomposition of its Wishart conditional."""
    q = len(omega)
    scatter, factor, root = product(gap.T, gap), np.empty((q, q)), np.zeros((q, q))
    for i in range(q):
        scatter[i, i] += model.residual[i]
        for j in range(i):
            factor[i, j], root[i, j] = beta * scatter[i, j], rng.standard_normal()
            controls[0] += np.square(root[i, j]) - 1
        factor[i, i] = beta * scatter[i, i] * (1 + 1e-14) + model.noise_scale[i]
        root[i, i] = np.sqrt(_chi_square(model.noise_df + beta * model.n - i, rng, controls))
    cholesky(factor)
    half_log_det = log_diagonal(root) - log_diagonal(factor)
    solve_upper(factor, root)
    drawn = product(root, root.T)
    for i in range(q):
        for j in range(q):
            omega[i, j] = drawn[i, j]
    return model.constant + model.n * half_log_det - dot(omega.ravel(), scatter.ravel()) / 2
