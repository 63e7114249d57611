"""Linear algebra: one pass over tall data, and the small solves that inner loops need."""

import numpy as np
from scipy.linalg import lapack

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import jit

#: A column is a linear combination of others if less than this share of its norm is its own.
DEPENDENT = 1e-7
_BLOCK_CELLS = 1 << 17
_SMALL_PRODUCT = 1600


def triangular_root(data: FloatArray, centre: FloatArray | float = 0.0) -> FloatArray:
    """The R of a QR decomposition of ``data - centre``, which is read once, a block at a time.

    Unlike the matrix of cross-products, R does not square the condition number.
    """
    n, p = data.shape
    rows = max(_BLOCK_CELLS // p, 8 * p)
    root: FloatArray = np.empty((0, p))
    for start in range(0, n, rows):
        block = data[start : start + rows]
        stack = np.empty((len(root) + len(block), p), order="F")
        stack[: len(root)] = root
        np.subtract(block, centre, out=stack[len(root) :])
        size = min(stack.shape)
        packed = lapack.dgeqrt(min(size, 8 if p < 100 else 32), stack, overwrite_a=1)[0]
        root = np.multiply(packed[:size], np.arange(size)[:, None] <= np.arange(p), order="C")
    return root


def column_means(data: FloatArray) -> FloatArray:
    """Means taken about the first row, so that a large origin costs no precision."""
    total, rows = 0.0, _BLOCK_CELLS // data.shape[1] + 1
    for start in range(0, len(data), rows):
        total += np.einsum("ij->j", data[start : start + rows] - data[0])
    return np.asarray(data[0] + total / len(data))


def r_factor(matrices: FloatArray) -> FloatArray:
    """The R of the QR decomposition of a small matrix, or of each in a stack."""
    return np.asarray(np.linalg.qr(matrices, mode="r"))


def first_dependence(root: FloatArray) -> IntArray:
    """The columns of the first linear dependence in a triangular root, the dependent one last.

    Empty if the columns are independent.
    """
    norms = np.sqrt(np.einsum("ij,ij->j", root, root))
    own = np.abs(root.diagonal()) > DEPENDENT * norms[: len(root)]
    if (j := len(own) if own.all() else own.argmin()) == len(norms):
        return np.empty(0, dtype=np.int64)
    weights = np.linalg.solve(root[:j, :j], root[:j, j]) * norms[:j]
    return np.append(np.flatnonzero(np.abs(weights) > 100 * DEPENDENT * norms[j]), j)


def random_directions(rng: np.random.Generator, rows: int, columns: int) -> FloatArray:
    """A uniformly distributed matrix with orthonormal columns."""
    if not columns:
        return np.empty((rows, 0))
    packed, weights = lapack.dgeqrf(rng.standard_normal((columns, rows)).T)[:2]
    return np.asarray(lapack.dorgqr(packed, weights)[0] * np.sign(packed.diagonal()))


def procrustes(source: FloatArray, target: FloatArray) -> FloatArray:
    """``source`` (or a stack of them), rotated or reflected to lie closest to ``target``."""
    if source.shape[-1] == 0:
        return source
    left, _, right = np.linalg.svd(source.mT @ target)
    return source @ (left @ right)


def leading_signs(columns: FloatArray) -> FloatArray:
    """The sign of each column's largest entry: dividing by it makes a basis reproducible."""
    largest = columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)


@jit
def cholesky(a: FloatArray) -> bool:
    """Overwrite the lower triangle of ``a`` with its Cholesky factor. False if there is none."""
    for j in range(len(a)):
        for i in range(j, len(a)):
            total = a[i, j]
            for c in range(j):
                total -= a[i, c] * a[j, c]
            if i > j:
                a[i, j] = total / a[j, j]
            elif total > 0:
                a[j, j] = np.sqrt(total)
            else:
                return False
    return True


@jit
def solve_lower(factor: FloatArray, b: FloatArray) -> None:
    """Overwrite the matrix ``b`` with L⁻¹b, where L is the lower triangle of ``factor``."""
    for i in range(len(b)):
        for j in range(i):
            weight = factor[i, j]
            for c in range(b.shape[1]):
                b[i, c] -= weight * b[j, c]
        weight = 1 / factor[i, i]
        for c in range(b.shape[1]):
            b[i, c] *= weight


@jit
def solve_upper(factor: FloatArray, b: FloatArray) -> None:
    """Overwrite the matrix ``b`` with L⁻ᵀb, where L is the lower triangle of ``factor``."""
    for i in range(len(b) - 1, -1, -1):
        for j in range(i + 1, len(b)):
            weight = factor[j, i]
            for c in range(b.shape[1]):
                b[i, c] -= weight * b[j, c]
        weight = 1 / factor[i, i]
        for c in range(b.shape[1]):
            b[i, c] *= weight


@jit
def log_diagonal(factor: FloatArray) -> float:
    """The log determinant of a triangular matrix with a positive diagonal."""
    total = 0.0
    for i in range(len(factor)):
        total += np.log(factor[i, i])
    return total


@jit
def dot(a: FloatArray, b: FloatArray) -> float:
    """The inner product of two vectors, without the cost of a call to BLAS."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@jit
def product(a: FloatArray, b: FloatArray) -> FloatArray:
    """a·b. Small ones bypass BLAS, whose lock would make two threads slower than one."""
    (m, inner), n = a.shape, b.shape[1]
    out = np.empty((m, n))
    if m * inner * n > _SMALL_PRODUCT:
        return np.dot(a, b, out)
    for i in range(0, m, 2):
        for j in range(0, n, 2):
            # Four entries at a time. At an odd edge, the last row or column is done twice.
            k, q = min(i + 1, m - 1), min(j + 1, n - 1)
            ij = iq = kj = kq = 0.0
            for c in range(inner):
                ij, iq = ij + a[i, c] * b[c, j], iq + a[i, c] * b[c, q]
                kj, kq = kj + a[k, c] * b[c, j], kq + a[k, c] * b[c, q]
            out[i, j], out[i, q], out[k, j], out[k, q] = ij, iq, kj, kq
    return out
