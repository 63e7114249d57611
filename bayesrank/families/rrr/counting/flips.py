"""The test of a rank by sign flips of its scores (Hemerik, Goeman and Finos 2020).

At rank r, the variates of X and of Y after the first r are uncorrelated but for noise. The
largest singular value of their cross-products is referred to its law under a random sign for each
block of rows, which assumes nothing of the noise within a block or of its size.
"""

from collections.abc import Iterator

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.options import Options
from bayesrank.families.rrr.spaces import Split, basis
from bayesrank.frequentist.monte_carlo import resampled_p, tail_p
from bayesrank.frequentist.resampling import FlippedProducts
from bayesrank.numerics.linalg import r_factor

#: Flips made at once. Most tests stop within the first batch.
_BATCH = 40
#: These many flips show which components are far beyond doubt.
_FEW = 20
#: Weights and filters are estimated from the same rows, which makes the test a little liberal.
#: With this factor on the null law it held its level in simulations.
_MARGIN = 1.04
#: Neighbouring blocks may be correlated up to this. A signal that drifts would seem to add more.
_MOST_OVERLAP = 0.2


class FlipTests:
    """The tests of one regression. Unless its noise is ``full``, Y keeps its units."""

    def __init__(self, parts: Split, blocks: IntArray, ordered: bool, full: bool) -> None:
        y, self._full, self._fixed = basis(parts.y) if full else parts.y, full, parts.fixed.shape[1]
        if y.shape[1] > len(y):
            y = r_factor(y.T).T
        left, self._values, right = np.linalg.svd(parts.free.T @ y)
        y = y @ right.T
        self._n, self._ordered, self._sizes = len(y), ordered, (y**2).sum(axis=0)
        self._products = FlippedProducts(np.c_[parts.fixed, parts.free @ left], y, blocks)
        shares = self._values**2 / (self._sizes[: len(self._values)] + 1e-300)
        #: The independent predictors and responses, and the degrees of freedom.
        self.shape = parts.free.shape[1], y.shape[1], parts.dof
        #: What each component explains of its variate, over what it leaves.
        self.gains = shares / np.maximum(1 - shares, 1e-15)

    def p_value(self, rank: int, options: Options, rng: np.random.Generator) -> float:
        """Of the hypothesis that the components after the first ``rank`` are noise."""
        if rank >= len(self._values) or self._sizes[rank:].sum() <= 1e-13 * self._sizes.sum():
            return 1.0
        observed, draws = self._scaled(self._values[rank] ** 2, rank), self._draws(rank, rng)
        return resampled_p(float(observed), draws.__next__, options.alpha, options.resamples).value

    def bounds(self, rng: np.random.Generator) -> FloatArray:
        """Rough p-values that err upwards, under full noise: rank 0's null law is the highest."""
        draws = np.fromiter(self._draws(0, rng), float, _FEW)
        return np.array([tail_p(each, draws).value for each in self._scaled(self._values**2, 0)])

    def _scaled(self, squares: FloatArray, rank: int) -> FloatArray:
        """On the scale of a likelihood ratio."""
        if self._full:
            return np.asarray(-self._n * np.log1p(-np.minimum(squares, 1 - 1e-15)))
        return np.asarray(self._n * squares / self._sizes[rank:].mean())

    def _draws(self, rank: int, rng: np.random.Generator) -> Iterator[float]:
        # The variates of Y have no part along the terms that were fitted, and flipped ones do.
        fitted = self._fixed + rank
        lost = self._products.variances[:fitted, rank:].sum() / self._sizes[rank:].sum()
        overlap = self._ordered * self._products.overlap(np.s_[fitted:, rank:])
        factor = _MARGIN * (1 + 2 * np.clip(overlap, 0, _MOST_OVERLAP)) / max(1 - lost, 0.1)
        while True:
            rest = self._products.draw(rng, _BATCH)[:, fitted:, rank:]
            inner = rest @ rest.mT if rest.shape[1] < rest.shape[2] else rest.mT @ rest
            yield from self._scaled(np.linalg.eigvalsh(inner)[:, -1], rank) * factor
