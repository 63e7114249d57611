"""Prior × likelihood with the predictors' factor integrated out, for the evidence.

Given B, the rows of A are normal a priori and a posteriori. What is left is like PPCA: it has no
curved ridge along A·Bᵀ = constant, and with B's rotation fixed it is nearly normal.
"""

import numpy as np
from scipy.special import gammaln

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.gibbs import FULL, ISOTROPIC, KNOWN, Canonical
from bayesrank.numerics.frames import log_trapezoid_mass, trapezoid_cells
from bayesrank.numerics.linalg import r_factor
from bayesrank.protocols.sampling import Marginal


class _Integrated:
    """The packed vector is L, where B = prior_sd · axes · L, and then the noise.

    That is Bartlett's triangle T, with its diagonal in logs, where Ω = R·Rᵀ and
    R = T / √noise_scale. Isotropic noise has a triangle of one entry, and known noise has none.
    """

    def __init__(self, model: Canonical, axes: FloatArray, rank: int) -> None:
        self.model, self.rank, (m, q) = model, rank, model.cross.shape
        self.axes = model.prior_sd * axes
        # Rows with one design share a precision, and then their triangular factor stands for them.
        alike = model.design[0] == model.design[-1]
        self.cross = r_factor(model.cross)[None] if alike else model.cross[:, None]
        self.design = model.prior_sd * model.design[: len(self.cross), None, None]
        self.repeats = m // len(self.cross)
        self.cells = trapezoid_cells(q, rank)
        self.side = {FULL: q, ISOTROPIC: 1, KNOWN: 0}[model.noise]
        self.below = np.tril_indices(self.side, -1)
        self.degrees = model.noise_df - np.arange(self.side)
        self.pivots = np.flatnonzero(self.cells[0] == self.cells[1])
        self.constant = (
            model.constant
            - log_trapezoid_mass(q, rank, rank, 1.0)
            - np.sum((self.degrees / 2 - 1) * np.log(2) + gammaln(self.degrees / 2))
            - len(self.below[0]) / 2 * np.log(2 * np.pi)
            - model.n / 2 * np.log(np.broadcast_to(model.noise_scale, q)).sum()
        )

    def __call__(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        model, rank, side, count = self.model, self.rank, self.side, len(x)
        q, at = len(self.axes), len(self.cells[0])
        logs, lower = x[:, at : at + side], np.zeros((count, q, rank))
        lower[:, *self.cells] = x[:, :at]
        b, spread = self.axes @ lower, model.noise_scale[:, None] ** -0.5
        diagonal = np.exp(logs)
        if model.noise == FULL:
            root = diagonal[:, None] * np.eye(q)
            root[:, *self.below] = x[:, at + side :]
            root *= spread
            value, d_cross, d_b = self._whitened(self.cross @ root[:, None], root.mT @ b)
            pull = model.residual[:, None] * root
            value -= (pull * root).sum(axis=(1, 2)) / 2
            d_cross = d_cross.reshape(count, -1, q)
            d_root = (self.cross.reshape(-1, q).T @ d_cross + b @ d_b.mT - pull) * spread
            d_logs, d_below = d_root.diagonal(0, 1, 2) * diagonal, d_root[:, *self.below]
            d_b = root @ d_b
        else:
            root = (diagonal if side else np.ones((count, 1)))[..., None] * spread
            cross, b = self.cross * root[:, None], root * b
            value, d_cross, d_b = self._whitened(cross, b)
            pull = model.residual.sum() * root.ravel() ** 2
            value -= pull / 2
            d_logs = (cross * d_cross).sum(axis=(1, 2, 3)) + (b * d_b).sum(axis=(1, 2)) - pull
            d_logs, d_below, d_b = d_logs[:, None][:, :side], x[:, :0], root * d_b
        powers = self.degrees + model.n * (q if side == 1 else 1)
        pivots, orders = x[:, self.pivots], np.arange(rank)[::-1]
        plain = x.copy()
        plain[:, at : at + side] = diagonal
        value += logs @ powers + np.log(pivots) @ orders - np.einsum("ij,ij->i", plain, plain) / 2
        plain[:, at : at + side] *= diagonal
        d_lower = (self.axes.T @ d_b)[:, *self.cells]
        gradient = np.concatenate([d_lower, d_logs + powers, d_below], axis=1) - plain
        gradient[:, self.pivots] += orders / pivots
        return value + self.constant, gradient

    def _whitened(self, cross: FloatArray, b: FloatArray) -> tuple[FloatArray, ...]:
        """log E exp(−‖cross − design·A·bᵀ‖² / 2) over standard normal A, and both gradients."""
        scaled = self.design * b[:, None]
        inverse, log_det = _inverted(scaled.mT @ scaled + np.eye(self.rank))
        gain = scaled @ inverse
        a = cross @ gain
        gap = a @ scaled.mT - cross
        value = (gap**2).sum(axis=(1, 2, 3)) + (a**2).sum(axis=(1, 2, 3))
        d_b = -(self.design * (gap.mT @ a + self.repeats * gain)).sum(axis=1)
        return -(value + self.repeats * log_det.sum(axis=1)) / 2, gap, d_b


def _inverted(matrices: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Inverses and log determinants. A diverging trajectory's matrix gets NaN, and no error."""
    sign, log_det = np.linalg.slogdet(matrices)
    sound = (sign > 0) & np.isfinite(log_det)
    matrices[~sound] = np.eye(matrices.shape[-1])
    return np.linalg.inv(matrices), np.where(sound, log_det, np.nan)


def marginal(
    model: Canonical, values: FloatArray, axes: FloatArray, rank: int, variances: FloatArray
) -> Marginal:
    """From the fit's singular values, its right singular vectors and its noise variances."""
    density, (m, q), n = _Integrated(model, axes, rank), model.cross.shape, model.n
    row, column = density.cells
    # The squared length of each column of L, at which its prior and that of A balance.
    signal = (values[:rank] / model.prior_sd**2) ** 2
    length = (np.sqrt((m - q) ** 2 + 4 * signal) - (m - q)) / 2
    information = np.mean(model.design**2) * model.prior_sd**4 / variances.mean()
    length = np.minimum(length, q + np.sqrt(signal)) + 1 / (1 + information)
    stiffness = np.where(
        row < rank,
        (m + length[column]) / length[np.minimum(row, rank - 1)] * (1 + (row == column)),
        information * signal[column] / length[column],
    )
    powers = density.degrees + n * (q if density.side == 1 else 1)
    squares = powers / (1 + n * (q if density.side == 1 else 1) * variances / model.noise_scale)
    start = np.r_[
        np.where(row == column, np.sqrt(length[column]), 0),
        np.log(squares) / 2,
        np.zeros(len(density.below[0])),
    ]
    scale = np.r_[
        (1 + stiffness) ** -0.5, (2 * powers) ** -0.5, np.sqrt(squares / powers)[density.below[0]]
    ]
    work = 2e4 + 60 * len(start) + min(m, q) * q * (3 * rank + 2 * density.side)
    work += len(density.cross) * 60 * rank**2 + 2 * q * q * rank
    return Marginal(density, start, scale, np.isin(np.arange(len(start)), density.pivots), work)
