"""Fixing the rotation of a matrix exactly.

Where a density of W (rows × k) is unchanged by W → WR for orthogonal R, write W = Q·L·R with Q a
fixed orthogonal matrix and L lower-trapezoidal. L then has the density of W times
∏ |L_jj|^(k−1−j), and everything that ignores the rotation keeps its law. If Q begins with the
principal axes of the fit, L is nearly diagonal and its entries are nearly independent.
"""

from math import lgamma
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import product, r_factor


class Frame(NamedTuple):
    """The orthogonal matrix Q = I − left·rightᵀ, which is never formed."""

    left: FloatArray
    right: FloatArray


def frame_along(axes: FloatArray) -> Frame:
    """A frame whose first j columns span the first j columns of ``axes``, for every j."""
    (packed, weights), _ = qr(axes, mode="raw")
    right = np.tril(packed, -1)[:, : len(weights)] + np.eye(len(axes), len(weights))
    left = np.zeros_like(right)
    for j, weight in enumerate(weights):
        left[:, j] = weight * (right[:, j] - left @ (right.T @ right[:, j]))
    return Frame(np.ascontiguousarray(left), np.ascontiguousarray(right))


def from_frame(frame: Frame, matrix: Any) -> Any:
    """Q·matrix, for an array, a stack of arrays or a PyTensor variable."""
    return matrix - frame.left @ (frame.right.T @ matrix)


def to_frame(frame: Frame, matrix: Any) -> Any:
    """Qᵀ·matrix."""
    return matrix - frame.right @ (frame.left.T @ matrix)


@jit
def reflect(left: FloatArray, right: FloatArray, matrix: FloatArray) -> None:
    """`from_frame` in place, for compiled code. With the halves swapped it is `to_frame`."""
    change = product(left, product(right.T, matrix))
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] -= change[i, j]


def trapezoid_cells(rows: int, rank: int) -> tuple[IntArray, IntArray]:
    """The row and column of each free entry of L, in the order in which they are packed."""
    return np.tril_indices(rows, 0, rank)


def log_trapezoid_mass(rows: int, rank: int, degrees: int, sd: float) -> float:
    """The log integral of exp(−‖L‖² / 2sd²) · ∏ L_jj^(degrees−1−j) where every L_jj is positive."""
    below, pivots = rows * rank - rank * (rank + 1) // 2, range(degrees, degrees - rank, -1)
    return float(
        below * np.log(np.sqrt(2 * np.pi) * sd)
        + sum(df * np.log(np.sqrt(2) * sd) - np.log(2) + lgamma(df / 2) for df in pivots)
    )


def to_trapezoid(matrix: FloatArray) -> FloatArray:
    """The packed entries of the L that is a rotation of ``matrix``."""
    return r_factor(matrix.T).T[trapezoid_cells(*matrix.shape)]


def from_trapezoid(packed: FloatArray, rows: int, rank: int) -> FloatArray:
    """L from its packed entries, for a stack of them."""
    matrix = np.zeros((*packed.shape[:-1], rows, rank))
    row, column = trapezoid_cells(rows, rank)
    matrix[..., row, column] = packed[..., : len(row)]
    return matrix


@jit
def unpack(x: FloatArray, matrix: FloatArray) -> int:
    """Fill the trapezoid of ``matrix`` from the start of ``x``; return the entries used."""
    at = 0
    for i in range(matrix.shape[0]):
        for j in range(min(i + 1, matrix.shape[1])):
            matrix[i, j] = x[at]
            at += 1
    return at


@jit
def pack_gradient(x: FloatArray, slope: FloatArray, gradient: FloatArray, degrees: int) -> float:
    """Pack the gradient ``slope`` with respect to L, and add that of ∏ |L_jj|^(degrees−1−j).

    Returns the log of that product. It is the Jacobian if ``degrees`` is the rank, and 1 for 0.
    """
    rank, at, log_jacobian = slope.shape[1], 0, 0.0
    for i in range(slope.shape[0]):
        for j in range(min(i + 1, rank)):
            gradient[at] = slope[i, j]
            at += 1
        if i < min(rank, degrees - 1):
            log_jacobian += (degrees - 1 - i) * np.log(abs(x[at - 1]))
            gradient[at - 1] += (degrees - 1 - i) / x[at - 1]
    return log_jacobian
