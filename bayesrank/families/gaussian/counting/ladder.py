"""Quick fits of one rank after another, each with the test of what it leaves.

A fit has a noise variance ψ for each column. Given ψ, the best loadings come from the eigenvectors
of Ψ^−½·S·Ψ^−½, and the eigenvalues θ that they leave are those of noise if the rank is right.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint, lazy
from bayesrank.frequentist.edges import edge_p, edge_score, spread_scores
from bayesrank.numerics.eigen import Eigen

#: Up to this many columns a scoring step allows for their coupling. Beyond, it is negligible.
_COUPLED = 300
#: The spread of fewer eigenvalues than this says more about weak signal than about the noise.
_BULK = 30
#: A score beyond this has a p-value below 1e-8, which no better fit would bring near α.
_CERTAIN = 12.0
#: A spectrum that falls smoothly has no gap of this many standard deviations of what is behind.
_GAP = 0.8
#: A saturated fit is rough, so only a misfit with a p-value this low is believed.
_UNEXPLAINED = 1e-6


@dataclass(frozen=True, eq=False)
class Moments:
    """The second moments of a table whose rows are as independent as they could be made."""

    #: The covariance matrix or, with more columns than rows, a root of it.
    matrix: FloatArray
    dof: int  #: rows, less the mean
    wide: bool = False
    #: How many times more the covariances vary than those of ``dof`` normal rows.
    dispersion: float = 1.0
    #: Each covariance's further variance, from a sparse table or from empty cells.
    excess: FloatArray | None = None
    #: Whether the noise may be wider than was found, so that the test heeds its spread.
    loose: bool = False

    @classmethod
    def of(cls, centred: FloatArray, dof: int) -> Moments:
        if centred.shape[1] > dof:
            return cls(centred / np.sqrt(dof), dof, True)
        return cls(centred.T @ centred / dof, dof)

    @lazy
    def variances(self) -> FloatArray:
        return (
            np.einsum("ij,ij->j", self.matrix, self.matrix) if self.wide else self.matrix.diagonal()
        )

    @property
    def side(self) -> int:
        """How many eigenvalues are positive."""
        return min(self.dof, len(self.variances))

    @lazy
    def roots(self) -> FloatArray:
        """The eigenvalues of the correlation matrix, largest first."""
        own = self.whitened(self.variances)
        return np.linalg.eigvalsh(own @ own.T if self.wide else own)[::-1][: self.side].clip(0)

    def whitened(self, psi: FloatArray) -> FloatArray:
        """Ψ^−½·S·Ψ^−½ or, if ``wide``, a root of it."""
        scaled = self.matrix / np.sqrt(psi)
        return np.asarray(scaled if self.wide else scaled / np.sqrt(psi)[:, None])

    @lazy
    def ceiling(self) -> FloatArray:
        """Each column's variance given the others, which bounds its noise; 0 if unknown."""
        if self.wide or self.side > _COUPLED:
            return np.zeros(len(self.variances))
        values, vectors = np.linalg.eigh(self.whitened(self.variances))
        return np.asarray(self.variances / (vectors**2 @ (1 / values.clip(1e-13))))


class Rung(NamedTuple):
    """The decomposition at one set of noise variances."""

    psi: FloatArray
    values: FloatArray  #: θ, largest first
    vectors: Callable[[int], FloatArray]  #: so many of the first, as columns

    def loadings(self, rank: int) -> FloatArray:
        sizes = np.sqrt(np.maximum(self.values[:rank] - 1, 1e-6))
        return np.asarray(self.vectors(len(sizes)) * sizes * np.sqrt(self.psi)[:, None])

    def levelled(self, rank: int) -> Rung:
        """With ψ multiplied by the one factor that fits best at ``rank``."""
        level = self.values[rank:].sum() / (len(self.psi) - rank)
        return Rung(self.psi * level, self.values / level, self.vectors)

    def misfit(self, rank: int) -> float:
        """−2/n times the log-likelihood, but for a constant. The matrix may be indefinite."""
        taken = np.maximum(self.values[:rank], 1)
        return float(np.log(self.psi).sum() + self.values.sum() - (taken - 1 - np.log(taken)).sum())


def decompose(moments: Moments, psi: FloatArray, matrix: FloatArray | None = None) -> Rung:
    """``matrix`` replaces that of ``moments``."""
    checkpoint()
    source = moments if matrix is None else replace(moments, matrix=matrix)
    eigen = Eigen(source.whitened(psi), is_root=moments.wide)
    values = eigen.values[: moments.side]
    if moments.excess is None:
        values = np.maximum(values, 1e-16 * values[0])
    return Rung(psi, values, eigen.leading)


def fit(moments: Moments, rank: int, rung: Rung) -> Rung:
    """Maximum likelihood by Fisher scoring from ``rung``, to the precision that a test needs."""
    floor = np.maximum(0.02 * moments.ceiling, 1e-13 * moments.variances)
    if np.any(rung.psi < 0.2 * moments.ceiling):  # a Heywood case of the rank below would stick
        rung = decompose(moments, np.maximum(rung.psi, 0.5 * moments.ceiling))
    for _ in range(30):
        matrix, vectors = _trusted(moments, rung, rank), rung.vectors(rank)
        residual = moments.variances / rung.psi - 1 - vectors**2 @ (rung.values[:rank] - 1).clip(0)
        free = (rung.psi > 1.01 * floor) | (residual > 0)
        step = np.zeros(len(free))
        if len(free) <= _COUPLED:
            projection = np.eye(free.sum()) - vectors[free] @ vectors[free].T
            step[free] = np.linalg.solve(projection**2 + 1e-7 * np.eye(free.sum()), residual[free])
        else:
            step[free] = (residual / (1.001 - (vectors**2).sum(axis=1)) ** 2)[free]
        # The gain in the log-likelihood that is left, against the noise in the test statistic.
        if matrix is None and moments.dof * step @ residual / 4 < 0.002 * len(free):
            break
        before = rung
        for size in (1, 0.3, 0.05):
            psi = np.maximum(before.psi * (1 + size * step.clip(-0.95, 3)), floor)
            rung = decompose(moments, np.minimum(psi, moments.variances), matrix)
            gain = moments.dof * (before.misfit(rank) - rung.misfit(rank)) / 2
            if gain > 0 or matrix is not None:
                break
        if matrix is None and gain < 0:
            return before
        if abs(gain) < 0.004 * len(free) + (matrix is not None) * 1e-3 * moments.dof * _left(
            rung, rank
        ):
            break
    return rung


def _left(rung: Rung, rank: int) -> float:
    return float(((rung.values[rank:] - 1) ** 2).sum())


def _trusted(moments: Moments, rung: Rung, rank: int) -> FloatArray | None:
    """The matrix with each imprecise entry drawn towards the fit, until all are equally noisy."""
    if moments.excess is None:
        return None
    w = rung.loadings(rank)
    weights = 1 / np.sqrt(1 + moments.dof * moments.excess / np.outer(rung.psi, rung.psi))
    return np.asarray(weights * moments.matrix + (1 - weights) * (w @ w.T))


class Test(NamedTuple):
    """Whether the largest eigenvalue that a rank leaves stands out."""

    score: float  #: in standard deviations of its null law
    p: float


def edge_test(moments: Moments, rung: Rung, rank: int, equal_noise: bool) -> Test:
    """NaN if the fit leaves nothing to test."""
    p = len(rung.psi)
    width, left = p - rank, rung.values[rank:]
    entries = width * (width + 1) / 2 - 1
    # Fitting the variances takes p − 1 of the residual matrix's entries, and narrows it so much.
    share = 1.0 if equal_noise else (entries - p + 1) / max(entries, 1)
    if len(left) < 2 or left.sum() <= 0:
        return Test(np.nan, np.nan)
    if share <= 0:
        # There are as many variances as entries, so any misfit is one that no noise can explain,
        # as when the rows lie near a plane. Principal components may go on past such a rank.
        misfit = edge_test(moments, rung, rank, True)
        return misfit if moments.loose and misfit.p < _UNEXPLAINED else Test(np.nan, np.nan)
    small, large = len(left), (max(p, moments.dof) - rank) / moments.dispersion
    large /= 1.0 if moments.wide else share
    score = float(edge_score(left[0] / left.mean(), small, large))
    chance = float(edge_p(score, small, large))
    if moments.loose and small >= _BULK:
        # Weak dimensions behind this one widen the spread too. Then the last of them stands out.
        scores, sides, gaps = spread_scores(left, large)
        last = int(np.where(np.r_[True, gaps[1:] > _GAP], scores, -np.inf).argmax())
        if scores[last] < score:
            score = float(scores[last])
            chance = float(edge_p(score, small - last, sides[last]))
    return Test(score, chance)


def has_late_cliff(values: FloatArray) -> bool:
    """Whether a spectrum breaks off in its second half. Then its bulk is signal, not noise.

    A break is a fall by a quarter, and six times the usual one of the five that follow.
    """
    if len(values) < _BULK:
        return False
    falls = -np.diff(np.log(values[len(values) // 2 - 1 :].clip(1e-300)))
    windows = np.lib.stride_tricks.sliding_window_view(falls, 6)
    return bool(np.any(windows[:, 0] > np.maximum(0.29, 6 * np.median(windows[:, 1:], axis=1))))


def step_up(moments: Moments, below: Rung, rank: int, refit: bool) -> tuple[Rung, Test]:
    """The fit and the test of ``rank``, from the fit of a rank near it.

    Unless ``refit``, ψ stays as it is where the verdict is beyond doubt.
    """
    test = edge_test(moments, below, rank, False)
    if not (refit or -2 < test.score < _CERTAIN):
        return below, test
    rung = fit(moments, rank, below)
    return rung, edge_test(moments, rung, rank, False)


def clear_rank(values: FloatArray, large: int, most: int | None = None) -> int:
    """A rank that no kind of noise inflates: the last eigenvalue to stand clear of the rest."""
    scores, _, gaps = spread_scores(values, large)
    return int(np.flatnonzero(np.r_[True, ((scores > 3) & (gaps > 2 * _GAP))[:most]])[-1])


def pilot(moments: Moments, rung: Rung, most: int | None = None) -> tuple[int, Rung]:
    """`clear_rank` and its fit."""
    rank = clear_rank(rung.values, max(moments.dof, len(rung.psi)), most)
    return rank, fit(moments, rank, rung)


def residuals_of(z: FloatArray, rung: Rung, rank: int) -> tuple[FloatArray, FloatArray]:
    """What the first axes leave of the whitened rows, and the rows' scores of unit length."""
    out, axes = z / np.sqrt(rung.psi), rung.vectors(rank)
    scores = out @ axes
    for block in range(0, len(out), 1000):
        out[block : block + 1000] -= scores[block : block + 1000] @ axes.T
    return out, scores / np.linalg.norm(scores, axis=0)
