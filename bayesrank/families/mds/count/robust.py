"""The robust test of each rank: a wild bootstrap of what one more dimension gains."""

import numpy as np
from scipy.special import fdtrc, stdtr

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.count.pooling import Pooled
from bayesrank.families.mds.count.survey import Chain, lifted
from bayesrank.families.mds.geometry import square

#: The share of the level that a rank's test spends on the dimensions after the next. Dimensions of
#: one size hide each other: the first of them gains little against a misfit that holds the rest.
_LATER = 0.1
#: Under noise the ratio is about F times 1 to 1.5. Over this factor, F's tail is a safe bound.
_INFLATION = 3.0
#: The bootstrap's first batch and its most draws, for small and for large designs.
_BATCH, _MOST = (16, 256), (6, 24)
_LARGE = 100


def robust_p_values(chain: Chain, alpha: float, rng: np.random.Generator) -> FloatArray:
    """From rank 1 to the first that is not rejected, by Bonferroni's rule over the later steps."""
    sketch, ratios, own = chain.sketch, chain.ratios, dict[int, float]()

    def tail(rank: int, inflation: float) -> float:
        spare = max(sketch.spare(rank + 1), 1)
        return float(fdtrc(sketch.m - rank - 1, spare, ratios[rank - 1] / inflation))

    def step(rank: int, level: float) -> float:
        if (bound := tail(rank, _INFLATION)) < level / 10:
            return bound
        if rank not in own:
            own[rank] = _bootstrap(chain, rank, level, rng) if ratios[rank - 1] else 1.0
        return own[rank]

    p_values: list[float] = []
    for rank in range(1, len(chain.maps)):
        p = step(rank, alpha * (1 - _LATER)) / (1 - _LATER)
        for later in range(rank + 1, len(chain.maps)):
            share = _LATER / 2 ** (later - rank)
            if p > alpha and tail(later, 1.0) < alpha * share:
                p = min(p, step(later, alpha * share) / share)
        p_values.append(min(max(p, 1e-300), 1.0))
        if p > alpha:
            break
    return np.array(p_values)


def _bootstrap(chain: Chain, rank: int, level: float, rng: np.random.Generator) -> float:
    """Cube roots of the ratio are close to normal, so a few draws give its tail by Student's t."""
    sketch, null = chain.sketch, chain.maps[rank - 1]
    observed, draws = np.cbrt(sketch.ratio(null, lifted(sketch, null, 1))), list[float]()
    batch, most = _BATCH if sketch.m <= _LARGE else _MOST
    while True:
        for _ in range(max(batch, len(draws))):
            replicate = sketch.resampled(null, rng)
            refit = replicate.climb(null.x, null.v)
            draws.append(np.cbrt(replicate.ratio(refit, lifted(replicate, refit, 1))))
        count = len(draws)
        t = (observed - np.mean(draws)) / (np.std(draws, ddof=1) * np.sqrt(1 + 1 / count) + 1e-9)
        error = 2 * np.sqrt((1 + t * t / 2) / count)
        low, p, high = stdtr(count - 1, -t + np.array([-error, 0, error]))
        if count >= most or not low < level < high:
            return float(p)


def structure_p(pooled: Pooled, objects: int, rng: np.random.Generator) -> float:
    """A permutation test that two objects near a third are near each other, as on any map."""
    m = min(objects, _LARGE)
    seen = pooled.counts[: m * (m - 1) // 2] > 0
    values, cells = pooled.means[: len(seen)][seen], np.zeros(len(seen))

    def transitivity(order: FloatArray) -> float:
        cells[seen] = values.mean() - order
        near = square(cells, m)
        near -= near.mean(axis=0) + near.mean(axis=1, keepdims=True)
        return float(np.sum(near @ near * near))

    observed = transitivity(values)
    return (1 + sum(transitivity(rng.permutation(values)) >= observed for _ in range(199))) / 200
