"""Rows and cells whose noise is out of line with the rest, found without knowing the rank.

Each cell is predicted from all the others by ridge regression, with the median eigenvalue as the
penalty. That is the resolvent of Landa and Kluger's (2023) Dyson equalizer. The residuals of a
low-rank fit would not do: an outlier becomes a component before it can become a residual.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import chdtri, pdtrc, polygamma

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint

#: Each check raises a false alarm about this often.
LEVEL = 0.001
#: The normal deviate of that level.
CRITICAL = 3.29
#: Residuals are cut to this many standard deviations, which leaves 99.7% of normal ones alone.
_CLIP = 3.0
#: A scale counts squares up to 2.5², where a standard normal's have the mean 0.9776.
_CAP, _CAPPED_MEAN = 6.25, 0.9776
#: No normal table has a residual this far out.
_WILD = 8.0
_PASSES = 6


class Cleaned(NamedTuple):
    """A table with its outliers cut back and its gaps filled, and the size of its noise."""

    values: FloatArray
    weights: FloatArray  #: of each row; all 1 unless the rows' noise differs
    scales: FloatArray  #: the noise's rough standard deviation in each column
    #: 0 if the rows' noise is equal. Otherwise the degrees of freedom behind each weight.
    unequal_rows: float
    outlying_rows: list[int]
    clipped: int  #: cells that were cut back
    wildest: tuple[int, int] | None  #: the worst of them, if it is no mere heavy tail

    def centred(self) -> FloatArray:
        """A new matrix whose noise is about standard. It is orthogonal to ``weights``."""
        out = self.values - self.weights**2 @ self.values / (self.weights @ self.weights)
        out *= self.weights[:, None]
        out /= self.scales
        return out


def clean(data: FloatArray, discrete: Any) -> Cleaned:
    """Cells are not cut in the ``discrete`` columns, where a rare value is no outlier."""
    gaps = np.isnan(data)
    values = np.where(gaps, np.nanmean(data, axis=0), data) if gaps.any() else data
    state = Cleaned(values, np.ones(len(data)), values.std(axis=0), 0.0, [], 0, None)
    # A column that mostly holds one value is all rare events, which are its noise. Discounting
    # the rows that have them would shrink its scale, and so make them look wilder still.
    some = values[:: len(values) // 500 + 1]
    floor = 0.5 * state.scales * (np.mean(some == np.median(some, axis=0), axis=0) > 0.75)
    for count in range(_PASSES):
        before, state = state, _pass(data, gaps, discrete, floor, state)
        moves = np.log(state.weights / before.weights), np.log(state.scales / before.scales)
        settled = max(np.abs(move - move.mean()).max() for move in moves) < 0.25
        if settled and (count > 1 or state.values is data):
            break
    return state


def _pass(data: FloatArray, gaps: Any, discrete: Any, floor: FloatArray, state: Cleaned) -> Cleaned:
    checkpoint()
    residuals, dof = _left_out_residuals(state.centred())
    residuals *= state.scales
    residuals /= state.weights[:, None]
    filled = (state.values[gaps] - residuals[gaps]) if gaps.any() else None
    if state.values is not data:
        residuals += data
        residuals -= state.values
        residuals[gaps] = 0
    rows, columns = _noise_variances(residuals, gaps, discrete, state)
    shown = dof * (1 - gaps.mean(axis=1))
    # Beside sampling error, allow for the capped scale's inefficiency and the rows' leverage.
    chance = 1.15 * polygamma(1, shown / 2).mean() * (1 + 6 / np.sqrt(len(rows))) + 0.01
    unequal = bool(np.log(rows).var() > chance)
    outlying = rows > np.maximum(1.3 * chdtri(shown, LEVEL / len(rows)) / shown, 4)
    weights = np.where(outlying | unequal, 1 / np.sqrt(rows), 1.0)
    scales = np.maximum(np.sqrt(columns), floor)
    residuals *= weights[:, None]
    residuals /= scales
    residuals[:, discrete] = 0
    extreme = max(residuals.max(), -residuals.min())
    beyond = np.count_nonzero(residuals > 4) + np.count_nonzero(residuals < -4)
    values, clipped, wildest = data, 0, None
    # A normal cell is beyond 4 once in 16,000 times, or thrice that with an estimated scale.
    if extreme > _WILD or (beyond and pdtrc(beyond - 1, 2e-4 * residuals.size) < LEVEL):
        i, j = np.nonzero((residuals > _CLIP) | (residuals < -_CLIP))
        far = residuals[i, j]
        values, clipped, worst = data.copy(), len(far), np.abs(far).argmax()
        values[i, j] -= (far - far.clip(-_CLIP, _CLIP)) * scales[j] / weights[i]
        wildest = (int(i[worst]), int(j[worst])) if extreme > 2 * _WILD else None
    if filled is not None:
        values = data.copy() if values is data else values
        values[gaps] = filled
    named = np.flatnonzero(rows > 25 if unequal else outlying)
    named = named[np.argsort(-rows[named])].tolist()
    return Cleaned(values, weights, scales, unequal * dof, named, clipped, wildest)


def _left_out_residuals(z: FloatArray) -> tuple[FloatArray, float]:
    """Each cell less its prediction from the others, and the degrees of freedom in a row of them.

    With A = Z(ZᵀZ + ηI)⁻¹ and leverages h = diag(AZᵀ), leaving out a cell's column and then its
    row gives A / ((1 − h) · diag(ZᵀZ + ηI)⁻¹ + A²).
    """
    tall = z if len(z) >= z.shape[1] else z.T
    gram = tall.T @ tall
    values = np.linalg.eigvalsh(gram).clip(0)
    penalty = max(float(np.median(values)), 1e-12 * values[-1])
    gram[np.diag_indices_from(gram)] += penalty
    inverse = lapack.dpotri(lapack.dpotrf(gram.T, overwrite_a=1)[0], overwrite_c=1)[0]
    inverse += np.triu(inverse, 1).T
    out = tall @ inverse
    spare = np.maximum(1 - np.einsum("ij,ij->i", out, tall), 1e-12)
    np.multiply.outer(spare, inverse.diagonal(), out=tall)
    for block in range(0, len(tall), 1000):
        tall[block : block + 1000] += out[block : block + 1000] ** 2
    out /= tall
    sizes = values / (values + penalty) ** 2
    return out if tall is z else out.T, z.shape[1] * sizes.mean() ** 2 / (sizes**2).mean()


def _noise_variances(
    residuals: FloatArray, gaps: Any, discrete: Any, state: Cleaned
) -> tuple[FloatArray, FloatArray]:
    """Factors for the rows, with median 1, and for the columns, that outlying cells hardly move."""
    squares = np.divide(residuals, state.scales, out=np.empty(residuals.shape, np.float32))
    np.square(squares.clip(-1e12, 1e12, out=squares), out=squares)  # within single precision
    capped = np.empty_like(squares)
    counts = len(gaps) - gaps.sum(axis=0), gaps.shape[1] - gaps.sum(axis=1)
    cap = np.where(discrete, np.inf, _CAP).astype(np.float32)
    rows = (state.weights**-2).astype(np.float32)
    columns = (1 / rows) @ squares / counts[0].astype(np.float32) + 1e-12
    for _ in range(4):
        np.minimum(squares, np.outer(rows, cap * columns, capped), out=capped)
        rows = capped @ (1 / columns) / counts[1].astype(np.float32)
        # A row that is predicted almost exactly, as one of zeros is, must not take over.
        rows = np.maximum(rows / max(np.median(rows), 1e-12), 0.05)
        columns = ((1 / rows) @ capped / counts[0] / _CAPPED_MEAN + 1e-12).astype(np.float32)
    return rows.astype(np.float64), columns * state.scales**2
