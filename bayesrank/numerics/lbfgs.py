"""L-BFGS for compiled objectives. A bootstrap refits thousands of small problems, on which
the Python loop of SciPy's optimiser would cost many times more than the objective."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.numerics.jit import call_with, jit
from bayesrank.numerics.linalg import dot

#: ``objective(x, data, gradient)`` returns the value and fills in the gradient.
Objective = Callable[[FloatArray, Any, FloatArray], float]
_MEMORY = 12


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
    value = call_with(_descend, objective, (x, data, x), data, x, metric, tolerance, iterations)
    return x, value


@jit
def _descend(
    objective: Objective,
    data: Any,
    x: FloatArray,
    metric: FloatArray,
    tolerance: float,
    iterations: int,
) -> float:
    d = len(x)
    gradient, trial, trial_gradient, direction = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    moves, changes = np.empty((_MEMORY, d)), np.empty((_MEMORY, d))
    curvature, weights = np.empty(_MEMORY), np.empty(_MEMORY)
    value = objective(x, data, gradient)
    stored, stalled, size = 0, 0, 1.0
    for _ in range(iterations):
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
            break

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
            break

        m, norm = stored % _MEMORY, 0.0
        for i in range(d):
            moves[m, i], changes[m, i] = trial[i] - x[i], trial_gradient[i] - gradient[i]
            x[i], gradient[i] = trial[i], trial_gradient[i]
            norm += metric[i] * changes[m, i] ** 2
        curvature[m] = dot(moves[m], changes[m])
        if curvature[m] > 0:
            stored, size = stored + 1, curvature[m] / norm
        else:
            stored = 0
        stalled = stalled + 1 if value - trial_value < tolerance else 0
        value = trial_value
        if stalled == 3:
            break
    return value
