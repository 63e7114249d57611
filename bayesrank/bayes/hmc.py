"""Hamiltonian Monte Carlo on a family's compiled density.

nutpie needs a model compiled in the running process, cannot resume a chain, and returns no
control variates cheaply. These chains are cached on disk, resume until a target error is met,
and yield Stein control variates from gradients that they compute anyway.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.threads import checkpoint
from bayesrank.numerics.jit import call_with, jit
from bayesrank.numerics.linalg import dot
from bayesrank.protocols.sampling import Density

#: Lengths of the warm-up windows. The scales are re-estimated after each but the last.
_WINDOWS = (12, 16, 24, 40, 28)
#: The same for a run that is brief, because its draws are costly.
_BRIEF_WINDOWS = (8, 12, 14)
_ACCEPTANCE = 0.82
_MAX_STEPS, _LONGEST_STEP = 256, 0.7
_DIVERGENT = 1000.0

Function = Callable[[FloatArray, float, Any, FloatArray], tuple[float, float]]


class Stein(NamedTuple):
    """Control variates from Stein's identity, E[φ ∂log p/∂x + ∂φ/∂x] = 0 for any smooth φ.

    The log-likelihood is nearly quadratic, but about the fit and not about the posterior's centre.
    So each group has φ = x − centre for the square, and a second φ for what is linear: x·|x| at its
    pivot, or else ``slope``. Each row of ``shifts`` is one more constant φ, over all groups.
    """

    groups: IntArray
    pivots: Any
    centre: FloatArray
    slope: FloatArray
    shifts: FloatArray

    @property
    def size(self) -> int:
        return 2 * (int(self.groups.max()) + 1) + len(self.shifts)


def _stein(density: Density, scale: FloatArray, points: FloatArray) -> Stein:
    """For a chain that visited these points. Any constants are valid; these remove the most."""
    groups, pivots, mean = density.groups, density.pivots, points.mean(axis=0)
    # Where the density vanishes at zero, φ must too, or its variance is infinite.
    free = ~(pivots & (abs(mean) < 4 * points.std(axis=0)))
    slope = np.where(np.isin(groups, groups[pivots]), 0, scale)
    shifts = np.array([density.start - mean, scale**2 * mean]) * free
    return Stein(groups, pivots, mean * free, slope, shifts)


class HamiltonianChains:
    """Chains that share a step size, a trajectory length and a diagonal metric.

    The metric is sqrt(sd(x) / sd(gradient)), as in nutpie. Trajectories last a random share of
    the median time to a U-turn in warm-up, as in Wu, Stoehr and Robert (2018). The pull of the
    normal law with that metric is followed exactly (Shahbaba et al. 2014), so the step depends on
    how far the density is from that law, and not on its dimension.
    """

    def __init__(
        self,
        density: Density,
        beta: float,
        chains: int,
        rng: np.random.Generator,
        brief: bool = False,
    ):
        self._density, self._beta, self._rng = density, beta, rng
        self._normal = np.array([density.start, density.scale], dtype=np.float64)
        self._centre, self._scale = self._normal
        self.points = density.start + self._scale * rng.normal(0, 0.5, (chains, len(self._scale)))
        self._step, self._time = 0.5, 1.5
        *windows, last = _BRIEF_WINDOWS if brief else _WINDOWS
        for count in windows:
            self._rescale(*self._adapt(count))
        points, _ = self._adapt(last)
        self._steins = [_stein(density, self._scale, visited) for visited in points]
        self.n_controls = self._steins[0].size

    def _call(self, routine: Any, x: FloatArray, *args: Any) -> Any:
        function, data = self._density.function, self._density.data
        common = (data, self._beta, x, self._normal, self._step, self._time, self._rng)
        return call_with(routine, function, (x, self._beta, data, x), *common, *args)

    def _adapt(self, count: int) -> tuple[FloatArray, FloatArray]:
        """Tune the step and the trajectory length. Returns the points and their gradients."""
        points, gradients = np.empty((2, len(self.points), count, self.points.shape[1]))
        steps, turns = [], []
        for chain, x in enumerate(self.points):
            checkpoint()
            step, turn = self._call(_warm_up, x, points[chain], gradients[chain])
            steps.append(step)
            turns.append(turn)
        self._step = float(np.median(steps))
        self._time = 0.55 * float(np.median(turns))
        return points, gradients

    def _rescale(self, points: FloatArray, gradients: FloatArray) -> None:
        spread, stiffness = points.var(axis=1).sum(axis=0), gradients.var(axis=1).sum(axis=0)
        moved = (spread > 0) & (stiffness > 0) & np.isfinite(stiffness)
        self._scale[moved] = (spread[moved] / stiffness[moved]) ** 0.25
        # This is the mean of a normal law, wherever the points lie.
        centre = points.mean(axis=(0, 1)) + self._scale**2 * gradients.mean(axis=(0, 1))
        self._centre[moved] = centre[moved]

    def advance(
        self,
        chain: int,
        slots: IntArray,
        loglik: FloatArray,
        controls: FloatArray,
        states: FloatArray,
    ) -> dict[str, Any]:
        """Draw once for each entry of ``slots``; return each draw's statistics."""
        x, stein = self.points[chain], self._steins[chain]
        diverged, energy = self._call(_sample, x, stein, slots, loglik, controls, states)
        return {"diverging": diverged, "energy": energy}


def evaluate_all(density: Density, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The log density at β = 1 of a stack of points, and its gradients."""
    points, data = np.ascontiguousarray(points), density.data
    example = points[0], 1.0, data, points[0]
    return call_with(_evaluate_all, density.function, example, data, points)


@jit
def _evaluate_all(function: Function, data: Any, points: FloatArray) -> Any:
    logs, gradients = np.empty(len(points)), np.empty(points.shape)
    for i in range(len(points)):
        logs[i] = function(points[i], 1.0, data, gradients[i])[0]
    return logs, gradients


@jit
def _transition(
    function: Function,
    data: Any,
    beta: float,
    x: FloatArray,
    gradient: FloatArray,
    heights: FloatArray,
    normal: FloatArray,
    step: float,
    time: float,
    rng: np.random.Generator,
    to_turn: bool,
) -> tuple[float, float]:
    """One proposal, which updates ``x``, ``gradient`` and ``heights`` if it is accepted.

    ``heights`` are the log density, the log-likelihood and the energy. Returns the energy error
    and the time travelled. With ``to_turn`` it only measures the time to a U-turn.
    """
    d, centre, scale = len(x), normal[0], normal[1]
    y, slope, momentum = x.copy(), gradient.copy(), np.empty(d)
    for i in range(d):
        momentum[i] = rng.standard_normal()
    heights[2] = energy = 0.5 * dot(momentum, momentum) - heights[0]
    # An occasional short step gets a chain out of a corner that is too stiff for the usual one.
    step *= 0.3 if rng.random() < 0.03 else 0.8 + 0.4 * rng.random()
    steps, time = _MAX_STEPS, time * (0.6 + 0.8 * rng.random())
    if not to_turn and time < steps * step:
        steps = int(time / step) + 1
        step = time / steps
    # With the tangent in place of half the step, a centre that is off costs no accuracy.
    cos, sin, kick = np.cos(step), np.sin(step), np.tan(step / 2)
    logp, loglik, error, taken = 0.0, 0.0, 0.0, 0
    while taken < steps:
        taken += 1
        for i in range(d):
            z = (y[i] - centre[i]) / scale[i]
            pushed = momentum[i] + kick * (scale[i] * slope[i] + z)
            y[i], momentum[i] = (
                centre[i] + scale[i] * (cos * z + sin * pushed),
                cos * pushed - sin * z,
            )
        logp, loglik = function(y, beta, data, slope)
        outward = 0.0
        for i in range(d):
            momentum[i] += kick * (scale[i] * slope[i] + (y[i] - centre[i]) / scale[i])
            outward += (y[i] - x[i]) * momentum[i] / scale[i]
        error = 0.5 * dot(momentum, momentum) - logp - energy
        if not error < _DIVERGENT:
            return np.inf, taken * step
        if to_turn and outward < 0:
            return error, (taken - 0.5) * step
    if not to_turn and rng.random() < np.exp(-error):
        for i in range(d):
            x[i], gradient[i] = y[i], slope[i]
        heights[0], heights[1] = logp, loglik
    return error, taken * step


@jit
def _warm_up(
    function: Function,
    data: Any,
    beta: float,
    x: FloatArray,
    normal: FloatArray,
    step: float,
    time: float,
    rng: np.random.Generator,
    points: FloatArray,
    gradients: FloatArray,
) -> tuple[float, FloatArray]:
    """Tune the step size by stochastic approximation; return it and two U-turn times."""
    gradient, heights, turns = np.empty(len(x)), np.empty(3), np.empty(2)
    heights[0], heights[1] = function(x, beta, data, gradient)
    count = len(points)
    for t in range(count + len(turns)):
        # A step that is still far too small must not make trajectories cost the maximum.
        reach = min(time, 64 * step)
        error, travelled = _transition(
            function, data, beta, x, gradient, heights, normal, step, reach, rng, t >= count
        )
        if t >= count:
            turns[t - count] = travelled
            continue
        step *= np.exp((np.exp(-max(error, 0.0)) - _ACCEPTANCE) * 1.5 / (1 + t) ** 0.6)
        step = min(step, _LONGEST_STEP)
        for i in range(len(x)):
            points[t, i], gradients[t, i] = x[i], gradient[i]
    return step, turns


@jit
def _sample(
    function: Function,
    data: Any,
    beta: float,
    x: FloatArray,
    normal: FloatArray,
    step: float,
    time: float,
    rng: np.random.Generator,
    stein: Stein,
    slots: IntArray,
    loglik: FloatArray,
    controls: FloatArray,
    states: FloatArray,
) -> Any:
    gradient, heights, energy = np.empty(len(x)), np.empty(3), np.empty(len(slots))
    heights[0], heights[1] = function(x, beta, data, gradient)
    diverged = np.zeros(len(slots), dtype=np.bool_)
    for t in range(len(slots)):
        error, _ = _transition(
            function, data, beta, x, gradient, heights, normal, step, time, rng, t < 0
        )
        diverged[t], loglik[t], energy[t] = error == np.inf, heights[1], heights[2]
        for j in range(len(stein.shifts)):
            controls[t, j] = dot(stein.shifts[j], gradient)
        for i in range(len(x)):
            at, size = len(stein.shifts) + 2 * stein.groups[i], abs(x[i]) * stein.pivots[i]
            controls[t, at] += (x[i] - stein.centre[i]) * gradient[i] + 1
            controls[t, at + 1] += (size * x[i] + stein.slope[i]) * gradient[i] + 2 * size
            if slots[t] >= 0:
                states[slots[t], i] = x[i]
    return diverged, energy
