"""A kernel whose judgements follow a rising curve of the distance, and not the distance itself.

The curve runs from distances to judgements, the other way from the family's response. So it needs
no Jacobian, it can flatten out as a saturating index does, and replicates enter by their means.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.kernels import KERNELS, evaluate
from bayesrank.numerics.jit import inlined, jit

#: The curve's slope is linear between this many even knots, and constant beyond the last.
KNOTS = 6
#: Their spacing, in typical distances. Few pairs are more than 2.5 typical distances apart.
_SPACING = 0.45
#: Prior sds of a positive and of a negative constant, and of a fall and of a rise in the log slope
#: from one knot to the next. A curve that starts below zero or bends upwards is rare, and would
#: let spare dimensions fit noise: they can add almost anything to all distances at once.
_ABOVE_SD, _BELOW_SD, _FALL_SD, _RISE_SD = 0.5, 0.04, 0.8, 0.3


class Bent(NamedTuple):
    """``v`` is the log slope at each knot and a constant. If it is empty, there is no curve."""

    inner: Any
    typical: float  #: distance


@inlined
def _piece(distance: float, width: float) -> tuple[int, float, float]:
    """The knot below, the way from it in knots, and the integral of the next knot's hat."""
    place = distance / width
    knot = int(place) if place < KNOTS - 1 else KNOTS - 1
    way = place - knot
    return knot, way, way * way / 2


@jit
def bend(d: FloatArray, v: FloatArray, typical: float) -> FloatArray:
    """The curve at these distances."""
    if len(v) == 0:
        return d
    width, out = _SPACING * typical, np.empty(len(d))
    rises, heights = np.empty(KNOTS + 1), np.empty(KNOTS + 1)
    for b in range(KNOTS + 1):
        rises[b] = width * np.exp(v[min(b, KNOTS - 1)])
        heights[b] = heights[b - 1] + (rises[b - 1] + rises[b]) / 2 if b else v[KNOTS] * typical
    for p in range(len(d)):
        b, way, hat = _piece(d[p], width)
        out[p] = heights[b] + rises[b] * (way - hat) + rises[b + 1] * hat
    return out


@jit
def _bent(data: Bent, d: FloatArray, v: FloatArray, d_d: FloatArray, d_v: FloatArray) -> float:
    loglik = evaluate(data.inner, bend(d, v, data.typical), v[:0], d_d, d_v[:0])
    if len(v) == 0:
        return loglik
    width = _SPACING * data.typical
    slopes, sums, d_rises = np.empty(KNOTS + 1), np.zeros(KNOTS), np.zeros(KNOTS + 1)
    for b in range(KNOTS + 1):
        slopes[b] = np.exp(v[min(b, KNOTS - 1)])
    for p in range(len(d)):
        b, way, hat = _piece(d[p], width)
        sums[b] += d_d[p]
        d_rises[b] += d_d[p] * (way - hat)
        d_rises[b + 1] += d_d[p] * hat
        d_d[p] *= slopes[b] + way * (slopes[b + 1] - slopes[b])
    d_rises[KNOTS - 1] += d_rises[KNOTS]
    beyond = 0.0
    for b in range(KNOTS - 1, -1, -1):
        d_v[b] = (d_rises[b] + beyond / 2 + (beyond + sums[b]) / 2 * (b > 0)) * width * slopes[b]
        beyond += sums[b]
    sd = _ABOVE_SD if v[KNOTS] > 0 else _BELOW_SD
    d_v[KNOTS] = beyond * data.typical - v[KNOTS] / np.square(sd)
    loglik -= np.square(v[KNOTS] / sd) / 2
    for b in range(1, KNOTS):
        sd = _RISE_SD if v[b] > v[b - 1] else _FALL_SD
        change = (v[b] - v[b - 1]) / sd
        loglik -= np.square(change) / 2
        d_v[b] -= change / sd
        d_v[b - 1] += change / sd
    # The map's size can stand in for the curve's steepness, so one slope is held near 1.
    d_v[1] -= 4 * v[1]
    return loglik - 2 * np.square(v[1])


KERNELS[Bent] = _bent
