"""The prior of a map, and its posterior with translation and rotation fixed exactly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import positive
from bayesrank.families.mds.geometry import distances, pull_back
from bayesrank.families.mds.judgements import Judgements, Solution
from bayesrank.families.mds.likelihood import evaluate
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
from bayesrank.protocols.fit import components, labelled_draws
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
            logp -= (points[i, a] / target.prior_sd) ** 2 / 2
            points[i, a] = beta * slope[a, i] - points[i, a] / target.prior_sd**2
    reflect(right, left, points)
    logp += pack_gradient(x, points[1:], gradient, k)
    for j in range(len(x) - at):
        z = (x[at + j] - target.centres[j]) / target.spreads[j]
        logp -= z * z / 2
        gradient[at + j] = beta * gradient[at + j] - z / target.spreads[j]
    return logp, loglik


class MapPosterior(Posterior):
    """Reads the values ``x`` (objects × dimensions) and ``v``, on the working scale."""

    def __init__(self, data: Judgements, solution: Solution, prior_sd: float, noise: float) -> None:
        self._data, self._solution, self._prior_sd, self._noise = data, solution, prior_sd, noise
        self._rank = len(solution.x)
        self.offset = data.log_jacobian
        self.size = solution.x.size + len(solution.v) + self._rank + 1
        self.cost = 12 * (4000 + data.cost + (15 + 5 * self._rank) * len(data.pair_counts))

    def kernel(self, beta: float) -> Density:
        data, solution, rank, m = self._data, self._solution, self._rank, self._data.m
        weight = beta * data.n
        # A start outside the prior's range, as from a fit that ran away, is drawn into it.
        x = solution.x * min(1, 3 * self._prior_sd / solution.x[0].std())
        noise, log_variance = self._noise, [2 * np.log(self._noise)] * data.has_noise
        v = np.r_[data.restart(solution.v) if weight > 10 else data.centres, log_variance]
        frame, (row, column) = centred_frame(x), trapezoid_cells(m - 1, rank)
        step = (beta * data.degrees.mean() / (rank * noise**2) + self._prior_sd**-2) ** -0.5
        packed = to_trapezoid(to_frame(frame, x.T)[1:])
        packed = np.where(row == column, np.hypot(packed, step * np.sqrt(rank - column)), packed)
        steps = (beta * (0.2 / noise / data.steps) ** 2 + data.spreads**-2) ** -0.5
        scale = np.r_[
            np.full(len(row), step),
            steps,
            [(NOISE_SPREAD**-2 + weight / 2) ** -0.5] * data.has_noise,
        ]

        def values(states: FloatArray) -> Values:
            lower = from_trapezoid(states, m - 1, rank)
            padded = np.concatenate([np.zeros_like(lower[..., :1, :]), lower], axis=-2)
            return {"x": from_frame(frame, padded), "v": states[..., len(row) :]}

        centres, spreads = (
            np.r_[data.centres, log_variance],
            np.r_[data.spreads, [NOISE_SPREAD] * data.has_noise],
        )
        target = Target(data.kernel, frame, rank, self._prior_sd, centres, spreads)
        groups = np.r_[
            column, np.full(len(steps), rank), np.full(int(data.has_noise), rank + bool(len(steps)))
        ]
        return Density(
            _log_density,
            target,
            np.r_[packed, v],
            scale,
            groups,
            np.r_[row == column, np.zeros(len(v), bool)],
            values,
            log_trapezoid_mass(m - 1, rank, rank, self._prior_sd)
            + np.log(np.sqrt(2 * np.pi) * spreads).sum(),
        )

    def log_prior(self, values: Values) -> Values:
        target, v = self.kernel(1.0).data, values.get("v", np.empty(0))
        parts = {"coordinates": -(values["x"] ** 2).sum(axis=(-2, -1)) / (2 * self._prior_sd**2)}
        if v.size:
            parts["response"] = -(((v - target.centres) / target.spreads) ** 2).sum(axis=-1) / 2
        return parts

    def summary(self, values: Values) -> Values:
        """The singular values are the standard deviations along the map's principal axes."""
        x, data = values["x"], self._data
        neighbours = np.linalg.norm(np.diff(x[..., :13, :], axis=-2), axis=-1)
        sizes = np.linalg.svd(x, compute_uv=False) * data.unit / np.sqrt(data.m)
        return {"singular_values": sizes, "distances": data.unit * neighbours}

    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        data = self._data
        arrays = {
            "coordinates": (
                ("object", "dimension"),
                data.unit * procrustes(values["x"], self._solution.x.T),
            ),
            "singular_values": (("dimension",), self.summary(values)["singular_values"]),
            **data.parameters(values.get("v", np.empty(0))),
        }
        return labelled_draws(
            arrays, {"object": data.objects, "dimension": components(self._rank), **data.coords()}
        )

    def observed(self) -> xr.DataArray:
        return self._data.observed()

    def pointwise(self, draw: Values) -> FloatArray:
        return self._data.pointwise(*working(self._data, draw))

    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        return self._data.replicate(*working(self._data, draw), rng)


def working(data: Judgements, parameters: Values) -> tuple[FloatArray, FloatArray]:
    """The distances and the other parameters of a fit or a draw, on the working scale."""
    x = np.ascontiguousarray(parameters["coordinates"].T) / data.unit
    return distances(x, 0.0), data.read(parameters)
