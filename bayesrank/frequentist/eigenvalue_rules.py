"""The classic rules that read a correlation matrix. ``root`` is any root of it."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint

#: The normal deviate of the 95th percentile, which is the usual line of parallel analysis.
_DEVIATE = 1.645


def eigenvalues(root: FloatArray) -> FloatArray:
    """Largest first. There are as many as the shorter side of ``root``."""
    gram = root @ root.T if len(root) < root.shape[1] else root.T @ root
    return np.linalg.eigvalsh(gram)[::-1].clip(0)


def parallel_line(n: int, p: int) -> FloatArray:
    """Horn's (1965) line: the 95th percentile of each eigenvalue of independent normal columns.

    It depends on the shape alone, so its seed is fixed. Large matrices vary little and are drawn
    less often.
    """
    rng, side, draws = np.random.default_rng(0), min(n - 1, p), []
    for _ in range(int(np.clip(3e8 / (side**2 * p), 5, 200))):
        checkpoint()
        root = np.triu(rng.standard_normal((side, p)), 1)  # Bartlett's decomposition
        root[np.diag_indices(side)] = np.sqrt(rng.chisquare(n - 1 - np.arange(side)))
        draws.append(eigenvalues(root / np.linalg.norm(root, axis=0)))
    return np.asarray(np.mean(draws, axis=0) + _DEVIATE * np.std(draws, axis=0, ddof=1))


def kaiser_line(values: FloatArray, n: int, p: int) -> FloatArray:
    """Braeken and van Assen's (2017) reference values, for these eigenvalues."""
    left = (p - np.r_[0, values.cumsum()[:-1]]) / (p - np.arange(len(values)))
    return np.maximum(left * (1 + np.sqrt(p / n)) ** 2, 1)


def count_above(values: FloatArray, line: FloatArray) -> int:
    """How many lead the eigenvalues before one fails to pass its line."""
    side = min(len(values), len(line))
    return int(np.argmin(np.r_[values[:side] > line[:side], False]))


def average_partials(root: FloatArray, most: int) -> FloatArray:
    """Velicer's (1976) mean squared partial correlation, given 0 to ``most`` components."""
    _, sizes, axes = np.linalg.svd(root, full_matrices=False)
    left, p, averages = root.T @ root, root.shape[1], []
    for loadings in (sizes[:, None] * axes)[: most + 1]:
        checkpoint()
        if left.diagonal().min() < 1e-10:
            break
        weights = 1 / left.diagonal()
        averages.append((weights @ left**2 @ weights - p) / (p * (p - 1)))
        left -= np.outer(loadings, loadings)
    return np.array(averages)
