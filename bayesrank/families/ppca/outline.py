"""Roughly where PPCA's tempered posterior lies, so that a sampler can start in it.

With few observations for the columns, it is far from the fit. A longer column of loadings has more
room to tilt, so unless n·β is well above p, only the prior stops it from growing. Its direction
then follows a Bingham law, which may or may not cling to the fit's axis.
"""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import optimize

#: Columns are drawn out if the last one has this many times its axis's variance.
_DRAWN_OUT = 2.0
#: A pivot is safely away from zero if it holds this share of its column, or if the prior's
#: variance is that many times the noise's.
_HELD, _WIDE_PRIOR = 0.7, 100.0


class Outline(NamedTuple):
    """Of a lower-trapezoidal W, whose rows are the principal axes in this ``order``."""

    order: IntArray  #: it is its own inverse
    pivots: FloatArray
    sds: FloatArray  #: of each entry, with a last row for the dimensions without data
    noise: float


def outline(
    values: FloatArray, folded: int, rank: int, weight: float, noise: float, prior_sd: float
) -> Outline:
    """``weight`` is n·β, and ``folded`` counts the dimensions beyond those of ``values``."""
    p, order, variance = len(values) + folded, np.arange(len(values)), prior_sd**2
    signal = np.maximum(values[:rank] - noise, 0)
    if rank and weight > 2:
        half = (p - rank - weight) / 2
        root = np.sqrt(half**2 + weight * signal / variance)
        squares = variance * (root + half) if half >= 0 else weight * signal / (root - half)
        if squares[-1] > _DRAWN_OUT * values[rank - 1]:
            return _drawn_out(values, folded, squares, weight, noise, variance)
    squares = np.minimum(signal, (p + weight) * variance)
    stiffness = weight / (np.r_[squares, np.zeros(len(values) + 1 - rank)] + noise)
    stiffness[-1] *= weight >= 2
    sds = np.broadcast_to((stiffness[:, None] + 1 / variance) ** -0.5, (len(stiffness), rank))
    return Outline(order, np.sqrt(squares), sds, noise)


def _drawn_out(
    values: FloatArray,
    folded: int,
    squares: FloatArray,
    weight: float,
    noise: float,
    variance: float,
) -> Outline:
    """``squares`` are the columns' squared lengths."""
    rank = len(squares)
    rest = np.r_[values[rank:], 0.0]
    counts = np.r_[np.ones(len(rest) - 1), folded]

    def tilts(levels: FloatArray | float) -> FloatArray:
        """The mean squared cosines with the other axes, by the saddle point of Bingham's law."""
        return np.asarray(noise / weight / -np.subtract.outer(rest, levels))

    # An axis below this level cannot hold its column. Each that can takes up one observation.
    least, reach = rest[0] + noise / weight / 2, 2 * counts.sum() * noise / weight
    level = optimize.brentq(lambda x: counts @ tilts(x) - 1, least, least + reach)
    more = weight / max(weight - np.count_nonzero(values[:rank] > level), 1)
    cosines = tilts(np.maximum(values[:rank], level))
    cosines *= np.minimum(more, 1 / (counts @ cosines))
    held, order = (1 - counts @ cosines).clip(0), np.arange(len(values))
    if held[-1] > _HELD or variance > _WIDE_PRIOR * noise:
        # The weakest axis takes the first pivot. Otherwise its column, which is long and free to
        # turn, would pass into all the others, and they must then move together.
        order[:rank] = order[:rank][::-1]
    within = (weight * values[:rank] / np.outer(squares, squares) + 1 / variance) ** -0.5
    first = order[:rank]
    sds = np.vstack([within[first], np.sqrt(squares * cosines)])[:, first]
    return Outline(order, np.sqrt(squares * held)[first], sds, noise * more)
