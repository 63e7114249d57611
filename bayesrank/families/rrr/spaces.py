"""Orthonormal bases of the controls and the predictors, whatever their rank."""

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray

#: A direction with less than this share of the largest variance is rounding error.
NOTHING = 1e-13
#: One decomposition of cross-products is accurate while no direction has less than this share.
_ACCURATE = 1e-5


class Columns(NamedTuple):
    """The three blocks of a regression. The intercept, if any, is among the ``controls``."""

    controls: FloatArray
    x: FloatArray
    y: FloatArray

    def rows(self, which: Any) -> "Columns":
        """Some of the rows."""
        return Columns(*(block[which] for block in self))

    def weighted(self, weights: FloatArray) -> "Columns":
        """Each row times its weight."""
        return Columns(*(block * weights[:, None] for block in self))


class Split(NamedTuple):
    """A regression with its controls taken out."""

    fixed: FloatArray  #: a basis of the controls
    free: FloatArray  #: a basis of the predictors, net of the controls
    y: FloatArray  #: net of the controls

    @property
    def terms(self) -> FloatArray:
        """Both bases."""
        return np.hstack([self.fixed, self.free])

    @property
    def residuals(self) -> FloatArray:
        """Those of the full-rank fit."""
        return net_of(self.y, self.free)

    @property
    def dof(self) -> int:
        """The degrees of freedom of `residuals`."""
        return len(self.y) - self.fixed.shape[1] - self.free.shape[1]


def split(columns: Columns) -> Split:
    """A predictor that the controls explain wholly is lost."""
    fixed = basis(columns.controls)
    free = basis(net_of(columns.x, fixed), norms(columns.x))
    return Split(fixed, free, net_of(columns.y, fixed))


def net_of(columns: FloatArray, orthonormal: FloatArray) -> FloatArray:
    """The residuals from a projection."""
    return np.asarray(columns - orthonormal @ (orthonormal.T @ columns))


def norms(columns: FloatArray) -> FloatArray:
    """The length of each column, kept above zero."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", columns, columns)) + 1e-150)


def squares(rows: FloatArray) -> FloatArray:
    """The squared length of each row."""
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def basis(columns: FloatArray, sizes: FloatArray | None = None) -> FloatArray:
    """Orthonormal columns that span the same space. What is negligible beside ``sizes`` is lost."""
    sizes = norms(columns) if sizes is None else sizes
    if columns.shape[1] > len(columns):
        left, roots, _ = np.linalg.svd(columns / sizes, full_matrices=False)
        return np.asarray(left[:, roots**2 > NOTHING * max(roots[0] ** 2, 1)])
    values, vectors = np.linalg.eigh(columns.T @ columns / np.outer(sizes, sizes))
    kept = values > NOTHING * values.max(initial=1.0)
    span = columns @ (vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None])
    rough = values[kept].min(initial=1.0) < _ACCURATE * values.max(initial=0.0)
    return basis(span) if rough else np.asarray(span)
