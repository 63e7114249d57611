"""Schemes that rearrange residuals or rows. A family decides which of them its null allows."""

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import whole

#: The most numbers in the sums of all blocks that are kept, and in one batch of flips.
_STORED, _BATCH = 4_000_000, 200_000


def permuted(residuals: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Whole rows in a random order. That needs them to be exchangeable."""
    return rng.permutation(residuals)


def signs(rng: np.random.Generator, shape: tuple[int, ...]) -> FloatArray:
    """Independent values of −1 and 1."""
    return rng.choice([-1.0, 1.0], shape)


def flipped(
    residuals: FloatArray, rng: np.random.Generator, groups: IntArray | None = None
) -> FloatArray:
    """Random signs, which remove correlation and keep each cell's size.

    Each cell gets its own. With ``groups``, a number from 0 for each row, a group shares one and
    keeps its dependence: ``arange(n)`` flips rows, and `runs` blocks of a series.
    """
    if groups is None:
        return residuals * signs(rng, residuals.shape)
    return residuals * signs(rng, (groups.max() + 1, 1))[groups]


def runs(n: int, count: int) -> IntArray:
    """``count`` blocks of adjacent rows, of nearly one length: a number from 0 for each row."""
    return np.arange(n) * min(count, n) // n


def dealt(groups: IntArray, count: int) -> IntArray:
    """Whole groups, dealt out to ``count`` blocks like cards, the largest first."""
    places = np.empty(groups.max() + 1, dtype=np.int64)
    places[np.argsort(-np.bincount(groups), kind="stable")] = np.arange(len(places))
    return np.asarray(places[groups] % count)


def members(blocks: IntArray) -> list[IntArray]:
    """The rows of each block."""
    return np.split(np.argsort(blocks, kind="stable"), np.bincount(blocks).cumsum()[:-1])


class FlippedProducts:
    """``left.T @ flipped(right, rng, blocks)``, at a cost that does not grow with the rows."""

    def __init__(self, left: FloatArray, right: FloatArray, blocks: IntArray) -> None:
        self._left, self._right, self._blocks = left, right, blocks
        #: The variance of each entry under random signs.
        self.variances = np.zeros((left.shape[1], right.shape[1]))
        #: The sum, over neighbouring blocks, of the products of their sums.
        self._adjacent = np.zeros_like(self.variances)
        parts = members(blocks)
        stored = len(parts) * self.variances.size <= _STORED
        self._sums = np.empty((len(parts), *self.variances.shape)) if stored else None
        self._mean = left.T @ right / len(parts)
        self._count, before = len(parts), np.zeros_like(self.variances)
        for block, rows in enumerate(parts):
            product = left[rows].T @ right[rows]
            self.variances += product**2
            self._adjacent += before * (product - self._mean)
            before = product - self._mean
            if self._sums is not None:
                self._sums[block] = product

    def overlap(self, entries: tuple[slice, slice]) -> float:
        """The correlation of neighbouring blocks' sums, which flips take to be zero."""
        spread = (self.variances - self._count * self._mean**2)[entries].sum()
        return float(self._adjacent[entries].sum() / max(spread, 1e-300) + 1 / self._count)

    def draw(self, rng: np.random.Generator, most: int) -> FloatArray:
        """A stack of products: ``most`` of them, or fewer if they are large."""
        if self._sums is None:
            return (self._left.T @ flipped(self._right, rng, self._blocks))[None]
        count = min(most, _BATCH // self.variances.size + 1)
        return np.tensordot(signs(rng, (count, len(self._sums))), self._sums, 1)


def resampled_rows(have: int, want: int | None, rng: np.random.Generator) -> IntArray | None:
    """``want`` of a design's rows, each as evenly often as can be. None keeps the design."""
    if want is None or want == have:
        return None
    return np.resize(rng.permutation(have), whole("n", want, 1))
