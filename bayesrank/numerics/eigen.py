"""Every eigenvalue of a symmetric matrix, and only as many eigenvectors as are asked for."""

import numpy as np
from scipy.linalg import eigh_tridiagonal, lapack

from bayesrank.core.arrays import FloatArray

#: Up to this side, all the eigenvectors cost no more than the calls that would pick out a few.
_SMALL = 300
_FEWEST = 16
#: Across a smaller gap, as a share of the largest value, vectors must be found together.
_TIED = 1e-7


class Eigen:
    """``values`` are largest first. The vectors of a large matrix would take most of the time."""

    def __init__(self, matrix: FloatArray, is_root: bool = False) -> None:
        """It may overwrite ``matrix``. A root is a wide matrix R, which stands for RᵀR."""
        self._root, self._found = matrix if is_root else None, np.empty((matrix.shape[1], 0))
        square = matrix @ matrix.T if is_root else matrix
        if len(square) <= _SMALL:
            values, self._vectors = np.linalg.eigh(square)
        else:
            work = int(lapack.dsytrd_lwork(len(square), lower=1)[0])
            packed, *self._bands, self._weights, _ = lapack.dsytrd(square.T, 1, work, overwrite_a=1)
            self._reflectors = np.asfortranarray(packed[1:, :-1])
            values = eigh_tridiagonal(*self._bands, True, lapack_driver="sterf")
        self.values: FloatArray = values[::-1]

    def leading(self, count: int) -> FloatArray:
        """The first ``count`` eigenvectors, as columns."""
        side, found = len(self.values), self._found
        # In fixed steps, so that the numbers do not depend on what was asked for before.
        while (first := found.shape[1]) < min(count, side):
            last = min(max(4 * first, _FEWEST), side)
            if last < side and np.ptp(self.values[last - 1 : last + 1]) < _TIED * self.values[0]:
                last = side
            more = self._rising(side - last, side - first)[:, ::-1]
            if self._root is not None:
                sizes = self.values[first:last].clip(1e-16 * self.values[0])
                more = self._root.T @ (more / np.sqrt(sizes))
            self._found = found = np.hstack([found, more])
        return found[:, :count]

    def _rising(self, start: int, stop: int) -> FloatArray:
        """The square matrix's vectors at these places, counted from the smallest value."""
        side = len(self.values)
        if side <= _SMALL:
            return np.asarray(self._vectors[:, start:stop])
        if start:
            places = start, stop - 1
            vectors = eigh_tridiagonal(*self._bands, False, "i", places, lapack_driver="stebz")[1]
        else:
            diagonal, beside = self._bands
            vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))[1][:, :stop]
        vectors[1:] = lapack.dormqr(
            "L", "N", self._reflectors, self._weights, vectors[1:], 64 * side
        )[0]
        return np.asarray(vectors)
