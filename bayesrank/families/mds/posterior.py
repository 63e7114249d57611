"""The prior of a map, and its posterior with translation and rotation fixed exactly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import positive
from bayesrank.families.mds.data.labelled import observed
from bayesrank.families.mds.geometry import distances, pull_back
from bayesrank.families.mds.kernels import evaluate
from bayesrank.families.mds.labelling import coords, labelled, working
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.law import Law
from bayesrank.numerics.frames import (
    Frame,
    frame_along,
    from_frame,
    from_trapezoid,
    log_trapezoid_mass,
    pack_gradient,
    reflect,
    to_frame,
    to_trapezoid,
    trapezoid_cells,
    unpack,
)
from bayesrank.numerics.jit import jit
from bayesrank.numerics.linalg import procrustes
from bayesrank.protocols.fit import labelled_draws
from bayesrank.protocols.sampling import Density, Posterior, Values


@dataclass(frozen=True)
class MapPrior:
    """Independent normal coordinates, and a response curve that is centred on a straight line.

    The log noise variance is normal, with standard deviation 0.5, about the log residual variance
    of the rank's own fit. Under a vaguer prior, tempering leaves a single matrix too little weight
    to hold its map together, and WBIC picks one dimension whatever the data.

    Parameters
    ----------
    scale
        The spread of the objects along one axis, relative to the spread that would account for
        the judgements in one dimension.
    """

    scale: float = 0.8

    def __post_init__(self) -> None:
        vars(self)["scale"] = positive("scale", self.scale)


NOISE_SPREAD = 0.5


def centred_frame(x: FloatArray) -> Frame:
    """Its first axis is the translation, which is left out, and the next are the map's own."""
    return frame_along(np.c_[np.ones(x.shape[1]), x.T])


class Target(NamedTuple):
    """The packed vector is L (`numerics.frames`), the other parameters and any log variance."""

    data: Any
    frame: Frame
    rank: int
    prior_sd: float
    centres: FloatArray
    spreads: FloatArray


@jit
def add_prior(
    x: FloatArray, beta: float, centres: FloatArray, spreads: FloatArray, gradient: FloatArray
) -> float:
    """The log of a normal prior. The likelihood's ``gradient`` becomes the tempered density's."""
    logp = 0.0
    for j in range(len(x)):
        z = (x[j] - centres[j]) / spreads[j]
        logp -= z * z / 2
        gradient[j] = beta * gradient[j] - z / spreads[j]
    return logp


@jit
def _log_density(
    x: FloatArray, beta: float, target: Target, gradient: FloatArray
) -> tuple[float, float]:
    m, k, (left, right) = len(target.frame.left), target.rank, target.frame
    points = np.zeros((m, k))
    at = unpack(x, points[1:])
    reflect(left, right, points)
    axes, slope = points.T.copy(), np.zeros((k, m))
    d = distances(axes, 0.0)
    d_d = np.empty(len(d))
    loglik = evaluate(target.data, d, x[at:], d_d, gradient[at:])
    pull_back(axes, d, d_d, slope)
    logp = beta * loglik
    for i in range(m):
        for a in range(k):
            logp -= np.square(points[i, a] / target.prior_sd) / 2
            points[i, a] = beta * slope[a, i] - points[i, a] / np.square(target.prior_sd)
    reflect(right, left, points)
    logp += pack_gradient(x, points[1:], gradient, k)
    return logp + add_prior(x[at:], beta, target.centres, target.spreads, gradient[at:]), loglik


class _Others(NamedTuple):
    """The parameters besides the map: where they start, and their prior."""

    start: FloatArray
    scale: FloatArray
    groups: IntArray
    centres: FloatArray
    spreads: FloatArray


class MapPosterior(Posterior):
    """Reads the values ``x`` (objects × dimensions) and ``v``, on the working scale."""

    def __init__(self, law: Law, solution: Solution, prior_sd: float, noise: float) -> None:
        self._law, self._solution, self._prior_sd, self._noise = law, solution, prior_sd, noise
        self._rank, self.offset = len(solution.x), law.log_jacobian
        self.size = law.map_params(self._rank) + len(solution.v) + self._rank**2 + 1
        self.cost = 12 * (4000 + law.gradient_cost(self._rank))

    def _within_prior(self, x: FloatArray) -> FloatArray:
        """A start outside the prior's range, as from a fit that ran away, is drawn into it."""
        return x * min(1, 3 * self._prior_sd / x[0].std())

    def _step(self, beta: float) -> float:
        """The rough posterior standard deviation of a coordinate."""
        known = beta * self._law.degrees.mean() / (self._rank * self._noise**2)
        return float((known + self._prior_sd**-2) ** -0.5)

    def _others(self, beta: float) -> _Others:
        law, weight, free = self._law, beta * self._law.n, len(self._law.centres)
        log_variance = [2 * np.log(self._noise)] * law.has_noise
        steps = (beta * (0.2 / self._noise / law.steps[:free]) ** 2 + law.spreads**-2) ** -0.5
        return _Others(
            np.r_[
                law.restart(self._solution.v)[:free] if weight > 10 else law.centres, log_variance
            ],
            np.r_[steps, [(NOISE_SPREAD**-2 + weight / 2) ** -0.5] * law.has_noise],
            np.array([0] * free + [int(free > 0)] * law.has_noise, dtype=np.int64),
            np.r_[law.centres, log_variance],
            np.r_[law.spreads, [NOISE_SPREAD] * law.has_noise],
        )

    def kernel(self, beta: float) -> Density:
        law, rank, m = self._law, self._rank, self._law.m
        x, step, others = self._within_prior(self._solution.x), self._step(beta), self._others(beta)
        frame, (row, column) = centred_frame(x), trapezoid_cells(m - 1, rank)
        packed = to_trapezoid(to_frame(frame, x.T)[1:])
        packed = np.where(row == column, np.hypot(packed, step * np.sqrt(rank - column)), packed)

        def values(states: FloatArray) -> Values:
            lower = from_trapezoid(states, m - 1, rank)
            padded = np.concatenate([np.zeros_like(lower[..., :1, :]), lower], axis=-2)
            return {"x": from_frame(frame, padded), "v": states[..., len(row) :]}

        return Density(
            _log_density,
            Target(law.kernel, frame, rank, self._prior_sd, others.centres, others.spreads),
            np.r_[packed, others.start],
            np.r_[np.full(len(row), step), others.scale],
            np.r_[column, rank + others.groups],
            np.r_[row == column, np.zeros(len(others.start), bool)],
            values,
            log_trapezoid_mass(m - 1, rank, rank, self._prior_sd)
            + np.log(np.sqrt(2 * np.pi) * others.spreads).sum(),
        )

    def log_prior(self, values: Values) -> Values:
        others, v = self._others(1.0), values.get("v", np.empty(0))
        parts = {"coordinates": -(values["x"] ** 2).sum(axis=(-2, -1)) / (2 * self._prior_sd**2)}
        if v.size:
            parts["response"] = -(((v - others.centres) / others.spreads) ** 2).sum(axis=-1) / 2
        return parts

    def _common(self, values: Values) -> FloatArray:
        return values["x"]

    def _aligned(self, values: Values) -> tuple[FloatArray, FloatArray | None]:
        """The map and any stretches, with the axes of the fit."""
        return procrustes(values["x"], self._solution.x.T), None

    def summary(self, values: Values) -> Values:
        """The singular values are the standard deviations along the map's principal axes."""
        x, law = self._common(values), self._law
        neighbours = np.linalg.norm(np.diff(x[..., :13, :], axis=-2), axis=-1)
        sizes = np.linalg.svd(x, compute_uv=False) * law.unit / np.sqrt(law.m)
        return {"singular_values": sizes, "distances": law.unit * neighbours}

    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        arrays = labelled(self._law, *self._aligned(values), values.get("v", np.empty(0)))
        arrays["singular_values"] = ("dimension",), self.summary(values)["singular_values"]
        return labelled_draws(arrays, coords(self._law, self._rank))

    def observed(self) -> xr.DataArray:
        return observed(self._law.data)

    def pointwise(self, draw: Values) -> FloatArray:
        return self._law.pointwise(working(self._law, draw))

    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        return self._law.replicate(working(self._law, draw), rng)
