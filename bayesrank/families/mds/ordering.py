"""Least-squares scaling in one dimension, which is a search over the orders of the objects.

For an order, let t_i be the dissimilarities of i to the objects before it, less those to the
objects after it. The best order maximises Σ t_i², and its coordinates are t / m (Defays 1978).
"""

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import dot


@jit
def best_line(
    matrix: FloatArray, order: IntArray, kicks: int, rng: np.random.Generator
) -> FloatArray:
    """Iterated local search: reinsert single objects, then reverse or rotate a random stretch."""
    m, best, best_value = len(order), np.zeros(len(order)), -1.0
    trial, t = order.copy(), np.empty(m)
    for kick in range(kicks + 1):
        for place in range(m):
            trial[place] = order[place]
        for _ in range(3 * (kick > 0)):
            low, high = int(rng.random() * m), int(rng.random() * m)
            low, high = min(low, high), max(low, high)
            for step in range((high - low + 1) // 2):
                trial[low + step], trial[high - step] = trial[high - step], trial[low + step]
        for place in range(m):
            total = 0.0
            for other in range(m):
                total += matrix[trial[place], trial[other]] * (1 if other < place else -1)
            t[trial[place]] = total
        while _reinsert(matrix, trial, t):
            pass
        if dot(t, t) > best_value:
            best_value = dot(t, t)
            for place in range(m):
                order[place], best[place] = trial[place], t[place] / m
    return best


@jit
def _reinsert(matrix: FloatArray, order: IntArray, t: FloatArray) -> bool:
    """Move each object to its best place. Returns whether any moved."""
    m, moved, least = len(order), False, 1e-12 * dot(t, t)
    for place in range(m):
        mover, best_gain, target = order[place], least, place
        for way in (-1, 1):
            own, others = t[mover], 0.0
            for other in range(place + way, m if way > 0 else -1, way):
                change = 2 * way * matrix[mover, order[other]]
                own += change
                others += change * (change - 2 * t[order[other]])
                gain = others + np.square(own) - np.square(t[mover])
                if gain > best_gain:
                    best_gain, target = gain, other
        way = 1 if target > place else -1
        for other in range(place + way, target + way, way):
            change = 2 * way * matrix[mover, order[other]]
            t[mover] += change
            t[order[other]] -= change
            order[other - way], moved = order[other], True
        order[target] = mover
    return moved
