"""L-BFGS for compiled objectives. A bootstrap refits thousands of small problems, on which
the Python loop of SciPy's optimiser would cost many times more than the objective."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint
from bayesrank.numerics.jit import call_with, jit
from bayesrank.numerics.linalg import dot

#: ``objective(x, data, gradient)`` returns the value and fills in the gradient.
Objective = Callable[[FloatArray, Any, FloatArray], float]
_MEMORY = 12
#: Bytes of data to pass over between checks for Ctrl-C, at about a nanosecond each.
_BLOCK_BYTES = 2 * 10**8


def minimise(
    objective: Objective,
    data: Any,
    start: FloatArray,
    scale: FloatArray | None = None,
    tolerance: float = 1e-8,
    iterations: int = 2000,
) -> tuple[FloatArray, float]:
    """A local minimum and its value (Nocedal and Wright 2006, algorithm 7.5).

    ``scale`` is the rough size of a step in each coordinate. The search ends when three steps
    in a row gain less than ``tolerance``.
    """
    x = np.array(start, dtype=np.float64).ravel()
    metric = np.ones(len(x)) if scale is None else scale.ravel() ** 2
    vectors, numbers = np.empty((2 * _MEMORY + 1, len(x))), np.zeros(_MEMORY + 4)
    block = _BLOCK_BYTES // (_bytes(data) + vectors.nbytes + 1) + 1
    for first in range(0, max(iterations, 1), block):
        checkpoint()
        state = vectors, numbers, first, min(first + block, iterations)
        if call_with(_descend, objective, (x, data, x), data, x, metric, tolerance, *state):
            break
    return x, float(numbers[_MEMORY])


def _bytes(data: Any) -> int:
    return sum(map(_bytes, data)) if isinstance(data, tuple) else getattr(data, "nbytes", 0)


@jit
def _descend(
    objective: Objective,
    data: Any,
    x: FloatArray,
    metric: FloatArray,
    tolerance: float,
    vectors: FloatArray,
    numbers: FloatArray,
    first: int,
    last: int,
) -> bool:
    """Run these iterations, from and into ``vectors`` and ``numbers``. True if the search ended."""
    d = len(x)
    trial, trial_gradient, direction = np.empty(d), np.empty(d), np.empty(d)
    moves, changes, gradient = vectors[:_MEMORY], vectors[_MEMORY:-1], vectors[-1]
    curvature, kept, weights = numbers[:_MEMORY], numbers[_MEMORY:], np.empty(_MEMORY)
    if first == 0:
        kept[0], kept[1] = objective(x, data, gradient), 1.0
    value, size, stored, stalled = kept[0], kept[1], int(kept[2]), int(kept[3])
    for _ in range(first, last):
        for i in range(d):
            direction[i] = -gradient[i]
        oldest = max(stored - _MEMORY, 0)
        for back in range(stored - 1, oldest - 1, -1):
            m = back % _MEMORY
            weights[m] = weight = dot(moves[m], direction) / curvature[m]
            for i in range(d):
                direction[i] -= weight * changes[m, i]
        for i in range(d):
            direction[i] *= size * metric[i]
        for forward in range(oldest, stored):
            m = forward % _MEMORY
            weight = weights[m] - dot(changes[m], direction) / curvature[m]
            for i in range(d):
                direction[i] += weight * moves[m, i]
        slope = dot(direction, gradient)
        if not slope < 0:
            return True

        # Bracket a step that meets the weak Wolfe conditions, which also suit kinks.
        step, low, high, trial_value = 1.0, 0.0, np.inf, np.inf
        for _ in range(40):
            for i in range(d):
                trial[i] = x[i] + step * direction[i]
            trial_value = objective(trial, data, trial_gradient)
            if not trial_value <= value + 1e-4 * step * slope:
                high = step
            elif dot(direction, trial_gradient) < 0.9 * slope:
                low = step
            else:
                break
            step = 3 * step if high == np.inf else low + 0.3 * (high - low)
        if not trial_value < value:
            return True

        m, norm = stored % _MEMORY, 0.0
        for i in range(d):
            moves[m, i], changes[m, i] = trial[i] - x[i], trial_gradient[i] - gradient[i]
            x[i], gradient[i] = trial[i], trial_gradient[i]
            norm += metric[i] * np.square(changes[m, i])
        curvature[m] = dot(moves[m], changes[m])
        if curvature[m] > 0:
            stored, size = stored + 1, curvature[m] / norm
        else:
            stored = 0
        stalled = stalled + 1 if value - trial_value < tolerance else 0
        value = trial_value
        kept[0], kept[1], kept[2], kept[3] = value, size, stored, stalled
        if stalled == 3:
            return True
    return False
