"""The posterior of a map whose axes each subject weights. No rotation is left to fix."""

from __future__ import annotations

from math import lgamma
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.laws.rating_kernel import contrast, summing_to_zero
from bayesrank.families.mds.posterior import MapPosterior, add_prior, centred_frame
from bayesrank.families.mds.weights import Views, stretched_loglik
from bayesrank.numerics.frames import Frame, from_frame, reflect, to_frame
from bayesrank.numerics.jit import jit
from bayesrank.protocols.sampling import Density, Values

#: The prior sd of a log stretch. A subject may well weight an axis at a fifth or five times usual.
STRETCH_SD = 0.5


class Target(NamedTuple):
    """The packed vector is the map in the frame, each axis's contrasts of log stretches, and v."""

    data: Any
    views: Views
    frame: Frame
    rank: int
    subjects: int
    centres: FloatArray  #: of the whole vector
    spreads: FloatArray


@jit
def _log_density(
    x: FloatArray, beta: float, target: Target, gradient: FloatArray
) -> tuple[float, float]:
    m, k, free, (left, right) = (
        len(target.frame.left),
        target.rank,
        target.subjects - 1,
        target.frame,
    )
    at, end = (m - 1) * k, (m - 1 + free) * k
    points, stretches = np.zeros((m, k)), np.empty((free + 1, k))
    for a in range(k):
        logs = summing_to_zero(x[at + a * free : at + (a + 1) * free])
        for s in range(free + 1):
            stretches[s, a] = np.exp(logs[s])
        for i in range(1, m):
            points[i, a] = x[(i - 1) * k + a]
    reflect(left, right, points)
    slope, d_stretches = np.zeros((k, m)), np.zeros((free + 1, k))
    loglik = stretched_loglik(
        target.data,
        target.views,
        points.T.copy(),
        stretches,
        x[end:],
        slope,
        d_stretches,
        gradient[end:],
    )
    points = slope.T.copy()
    reflect(right, left, points)
    logs = np.empty(free + 1)
    for a in range(k):
        for s in range(free + 1):
            logs[s] = d_stretches[s, a] * stretches[s, a]
        logs = contrast(logs)
        for s in range(free):
            gradient[at + a * free + s] = logs[s]
        for i in range(1, m):
            gradient[(i - 1) * k + a] = points[i, a]
    return beta * loglik + add_prior(x, beta, target.centres, target.spreads, gradient), loglik


def contrasts(size: int) -> FloatArray:
    """The matrix that takes ``size`` − 1 free values to ``size`` that sum to zero."""
    return np.array([summing_to_zero(axis) for axis in np.eye(size - 1)])


class WeightedPosterior(MapPosterior):
    """Also reads ``stretches`` (subjects × dimensions), whose geometric mean on an axis is 1."""

    def kernel(self, beta: float) -> Density:
        law, rank, m, count = self._law, self._rank, self._law.m, len(self._law.data.subjects)
        assert law.views is not None
        logs = np.log(np.maximum(np.asarray(self._solution.stretches), 0.2))
        x = self._within_prior(self._solution.x * np.exp(logs.mean(axis=0))[:, None])
        frame, basis, others = centred_frame(x), contrasts(count), self._others(beta)
        # What a subject's judgements say of a stretch grows with the length of its axis.
        known = beta * law.n / count * 2 * x.var(axis=1) ** 2 / x.var(axis=1).sum() / self._noise**2
        share = np.repeat(known / (known + STRETCH_SD**-2), count - 1)
        at, end = (m - 1) * rank, (m + count - 2) * rank
        row, column = np.divmod(np.arange(at), rank)

        def values(states: FloatArray) -> Values:
            lead = states.shape[:-1]
            padded = np.concatenate([np.zeros((*lead, rank)), states[..., :at]], axis=-1)
            own = np.exp(states[..., at:end].reshape(*lead, rank, count - 1) @ basis).mT
            points = from_frame(frame, padded.reshape(*lead, m, rank))
            return {"x": points, "stretches": own, "v": states[..., end:]}

        centres = np.r_[np.zeros(end), others.centres]
        spreads = np.r_[np.full(at, self._prior_sd), np.full(end - at, STRETCH_SD), others.spreads]
        return Density(
            _log_density,
            Target(law.kernel, law.views, frame, rank, count, centres, spreads),
            np.r_[to_frame(frame, x.T)[1:].ravel(), share * (basis @ logs).T.ravel(), others.start],
            np.r_[np.full(at, self._step(beta)), STRETCH_SD * np.sqrt(1 - share), others.scale],
            np.r_[column, np.full(end - at, rank), rank + 1 + others.groups],
            np.r_[row == column, np.zeros(len(spreads) - at, bool)],
            values,
            # Each axis has two signs, and the axes have every order. The draws keep to one of each.
            float(np.log(np.sqrt(2 * np.pi) * spreads).sum() - rank * np.log(2) - lgamma(rank + 1)),
        )

    def log_prior(self, values: Values) -> Values:
        squares = np.sum(np.log(values["stretches"]) ** 2, axis=(-2, -1))
        return super().log_prior(values) | {"weights": -squares / (2 * STRETCH_SD**2)}

    def _common(self, values: Values) -> FloatArray:
        """The map for which each axis has a mean weight of 1."""
        return values["x"] * np.sqrt(np.mean(values["stretches"] ** 2, axis=-2, keepdims=True))

    def _aligned(self, values: Values) -> tuple[FloatArray, FloatArray]:
        """The axes may only change their order and their signs."""
        from scipy.optimize import linear_sum_assignment

        x, own = self._common(values), values["stretches"]
        overlaps = self._solution.x @ x
        turns = np.zeros_like(overlaps)
        for draw in np.ndindex(x.shape[:-2]):
            fitted, drawn = linear_sum_assignment(np.abs(overlaps[draw]), maximize=True)
            turns[draw][drawn, fitted] = np.where(overlaps[draw][fitted, drawn] < 0, -1, 1)
        return x @ turns, own / np.sqrt(np.mean(own**2, axis=-2, keepdims=True)) @ np.abs(turns)
