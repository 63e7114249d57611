"""What the rule for questionnaires reads of each rank: do its factors look like scales?"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.counting.robust import USUAL_ALPHA, Ladder
from bayesrank.numerics.rotation import promax, varimax

#: An item belongs to the factor on which it loads most, if it loads this much: the usual cut-off.
SALIENT = 0.3
#: Ranks are read until this many in a row have brought no further factor with items of its own.
_PATIENCE = 4
_SHAPE_FEATURES = 22


class Structure(NamedTuple):
    """The factors of one rank, after a promax rotation."""

    pattern: FloatArray
    correlations: FloatArray

    @property
    def own(self) -> FloatArray:
        """The size of each item's largest loading, in its factor's column, and 0 elsewhere."""
        sizes = np.abs(self.pattern)
        return np.where(sizes >= sizes.max(axis=1, keepdims=True, initial=0), sizes, 0)

    @property
    def variances(self) -> FloatArray:
        """The variance that each factor explains. They sum to the common variance."""
        return np.asarray((self.correlations * (self.pattern.T @ self.pattern)).sum(axis=1))


def structures(ladder: Ladder) -> list[Structure]:
    """Those of the ranks from 0 that could be the major one, and of the next."""
    p = len(ladder.table.scales)
    found, rotated = [Structure(np.empty((p, 0)), np.empty((0, 0)))], np.empty((p, 0))
    best, gained, undetected = 0, 0, int(not ladder.step(0, True).test.p <= USUAL_ALPHA)
    for rank in range(1, min(ladder.top, p // 2 + 1) + 1):
        step = ladder.step(rank, True)
        w = step.loadings[:, :rank]
        first = varimax(w, np.c_[rotated, w[:, -1]])
        rotated, turn = w @ first, promax(w, first)
        inverse = np.linalg.inv(turn)
        found.append(Structure(w @ turn, inverse @ inverse.T))
        scales = np.minimum((found[-1].own > SALIENT).sum(axis=0) - 1, 2).clip(0).sum()
        if scales > best:
            best, gained = scales, rank
        undetected += undetected > 0 or not step.test.p <= USUAL_ALPHA
        # Factors with no simple structure bring no scales, but are too strong to stop at.
        strong = np.mean(step.loadings[:, rank] ** 2) > 0.02
        if undetected > 2 or (rank - gained >= _PATIENCE and not strong):
            break
    return found


def features(ladder: Ladder, found: list[Structure]) -> FloatArray:
    """A row for each rank. None depends on the items' order, direction or units."""
    table, p = ladder.table, len(ladder.table.scales)
    n = table.moments.dof / table.moments.dispersion
    roots = np.log(np.r_[p, table.roots, np.zeros(3)].clip(0.01))
    common = [np.log(n), np.log(p), table.fidelity, roots[1] - np.log(p)]
    rows = []
    for rank, structure in enumerate(found):
        step = ladder.step(rank)
        excess = np.r_[step.values[0], step.values, np.ones(3)][rank : rank + 4] - 1
        misfit = np.sqrt(np.mean((step.values[rank:] - 1) ** 2)) + 1e-3
        following = np.sort(np.abs(step.loadings[:, rank]))[::-1]
        rows.append(
            [
                *common,
                rank == 0,
                rank == 1,
                np.log1p(rank),
                np.isnan(step.test.score),
                np.arcsinh(np.nan_to_num(step.test.score) / 2),
                *np.log(excess.clip(0) + 0.02),
                np.log((max(excess[0], 0) + 0.02) / (max(excess[1], 0) + 0.02)),
                np.log((max(excess[1], 0) + 0.02) / (max(excess[2], 0) + 0.02)),
                np.log(misfit),
                excess[1] / misfit,
                np.log(following @ following + 0.01),
                *following[[0, 2]],
                *roots[rank : rank + 2],
                np.sqrt(max(roots[rank] - roots[rank + 1], 0)),
                roots[rank + 1] - 2 * np.log1p(np.sqrt(p / n)),
                *(_shape(structure) if rank else np.zeros(_SHAPE_FEATURES)),
            ]
        )
    return np.array(rows, dtype=np.float64)


def _shape(structure: Structure) -> list[float]:
    (p, rank), own = structure.pattern.shape, structure.own
    squares = structure.pattern**2
    leading = np.sort(np.vstack([own, np.zeros((6, rank))]), axis=0)[::-1][[0, 1, 2, 3, 5]].clip(
        0, 1
    )
    items, main = (own > SALIENT).sum(axis=0), own.max(axis=1)
    inflation = np.linalg.inv(structure.correlations).diagonal()
    sizes, apart = (own**2).sum(axis=0) + 0.05, squares.sum(axis=0) / inflation + 0.01
    correlations = np.abs(structure.correlations - np.eye(rank))
    purity = (own**2).sum(axis=0) / (squares.sum(axis=0) + 1e-9)
    return [
        *leading.min(axis=1),
        leading[2].mean(),
        np.log1p(items.min()),
        np.log1p((own > 0).sum(axis=0).min()),
        np.mean(items < 3),
        np.log(sizes.min()),
        np.log(sizes.min() / sizes.mean()),
        np.log(apart.min()),
        np.log(apart.min() / apart.mean()),
        correlations.max(),
        correlations.sum() / max(rank * (rank - 1), 1),
        1 - 1 / inflation.max(),
        purity.min(),
        purity.mean(),
        np.mean((squares > 0.25**2).sum(axis=1) > 1),
        np.mean(main < SALIENT),
        np.log(structure.variances.sum() / p + 0.01),
        main.clip(0, 1).std(),
    ]
