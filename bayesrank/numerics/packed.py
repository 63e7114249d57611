"""Many small symmetric matrices, each packed as its lower triangle, row after row.

One at a time, their short loops cost far more than their arithmetic. Indices are unsigned where
that spares numba's check for a negative one.
"""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.jit import inlined, jit

#: How many to give `invert` at once: enough for vector registers, and few enough for the cache.
LANES = 64


@jit
def invert(stack: FloatArray, side: int, log_dets: FloatArray) -> None:
    """Invert the positive definite matrix in each of the first columns of ``stack``, by sweeping.

    There is one for each entry of ``log_dets``, to which its log determinant is added.
    """
    lanes = len(log_dets)
    column, ratios, dets = np.empty((side, lanes)), np.empty((side, lanes)), np.ones(lanes)
    for c in range(side):
        for a in range(side):
            t = max(a, c) * (max(a, c) + 1) // 2 + min(a, c)
            for g in range(lanes):
                column[a, g], stack[t, g] = stack[t, g], 0.0
        for g in range(lanes):
            dets[g] *= column[c, g]
            ratios[c, g], column[c, g] = -1 / column[c, g], -1.0
        t = 0
        for a in range(side):
            for g in range(lanes * (a != c)):
                ratios[a, g] = -column[a, g] * ratios[c, g]
            for b in range(a + 1):
                for g in range(lanes):
                    stack[t, g] -= column[a, g] * ratios[b, g]
                t += 1
        if c % 16 == 15 or c == side - 1:  # before the product can overflow
            for g in range(lanes):
                log_dets[g] += np.log(dets[g])
                dets[g] = 1.0
    for t in range(side * (side + 1) // 2):
        for g in range(lanes):
            stack[t, g] = -stack[t, g]


@inlined
def times(stack: FloatArray, lane: int, side: int, vector: FloatArray, out: FloatArray) -> None:
    """Put the product of one of the matrices and a vector into ``out``."""
    t = np.uintp(0)
    for a in range(side):
        total, own = 0.0, vector[a]
        for b in range(a):
            total += stack[t, lane] * vector[b]
            out[b] += stack[t, lane] * own
            t += np.uintp(1)
        out[a] = total + stack[t, lane] * own
        t += np.uintp(1)
