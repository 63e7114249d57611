"""Whether a bridge from one run of a user's posterior gives its evidence, and what it needs."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.transforms import circular

from bayesrank.bayes.bridge import Bridge
from bayesrank.bayes.convergence import r_hat
from bayesrank.bayes.normal import fitted
from bayesrank.bayes.nuts import AFFORDABLE_DRAWS, POINT, Engine
from bayesrank.bayes.trace import Trace
from bayesrank.core.arrays import FloatArray
from bayesrank.core.internals import distribution, has_default_transform
from bayesrank.protocols.sampling import Evaluate, Joint

#: Short chains from draws of the prior, which look for other modes. Of two modes that attract
#: alike, they miss one once in 4,000 times.
_SCOUTS, _SCOUT_DRAWS = 12, 30
#: Another mode matters unless it seems to have this many nats less mass.
_MINOR = 5.0
#: The worst of many coordinates exceeds the usual limit by chance.
_MAX_R_HAT = 1.1
#: Gradients in a typical draw of NUTS.
_GRADIENTS = 8
_NORMALISED = pm.MvNormal | pm.MvStudentT | pm.Dirichlet | pm.ZeroSumNormal
_UNIVARIATE = ("pymc.distributions.continuous", "pytensor.tensor.random.basic")


def is_normalised(model: pm.Model, potentials: list[str]) -> bool:
    """Whether the prior is sure to integrate to 1. A Potential or an ordering may restrict it."""

    def plain(variable: Any) -> bool:
        op = distribution(variable)
        known = isinstance(op, _NORMALISED) or type(op).__module__ in _UNIVARIATE
        periodic = isinstance(model.rvs_to_transforms[variable], type(circular))
        return known and not periodic and has_default_transform(model, variable)

    return len(model.potentials) == len(potentials) and all(map(plain, model.free_RVs))


def from_run(run: Trace, evaluate: Evaluate) -> Joint | None:
    """The density that the run sampled, unless its chains disagree about any coordinate."""
    draws = run.draws.values[POINT]
    if r_hat(draws) > _MAX_R_HAT:
        return None
    halves = (part.reshape(-1, draws.shape[2]) for part in np.array_split(draws, 2, axis=1))
    return near(np.concatenate(list(halves)), evaluate)._replace(convergence=run.convergence())


def near(points: FloatArray, evaluate: Evaluate) -> Joint:
    """A density, from points that are spread like it."""
    scale = np.maximum(points.std(axis=0), 1e-12)
    return Joint(evaluate, points, scale, 4 * _GRADIENTS * AFFORDABLE_DRAWS)


def prior_mass(run: Trace, evaluate: Evaluate, rng: np.random.Generator) -> Bridge | None:
    """The log integral of a prior as PyMC writes it, from a run at β = 0."""
    if (joint := from_run(run, evaluate)) is None:
        return None
    bridge = Bridge(joint, rng)
    while bridge.mcse > 0.01 and bridge.improve(0.01, 0.1):
        pass
    return bridge if bridge.overlaps else None


def has_other_modes(
    joint: Joint, engine: Engine, data: dict[str, Any], rng: np.random.Generator
) -> bool:
    """Whether a chain from the prior settles far from the run's draws, and on enough mass.

    A mixture's copies under relabelling are such modes, and all of a run's chains may be in one.
    """
    prior = engine.explore(data, 0.0, rng, 1, 100)
    scouts = engine.explore(data, 1.0, rng, _SCOUTS, _SCOUT_DRAWS, next(iter(prior), None))
    own = joint.points[: 40 * _SCOUT_DRAWS]
    normal = fitted(own, joint.evaluate(own)[1], joint.scale)
    reach = np.linalg.norm(normal.standard(joint.points), axis=1).max()
    far = [x for x in scouts if np.median(np.linalg.norm(normal.standard(x), axis=1)) > reach]
    if not far:
        return False
    mass = partial(_rough_mass, joint)
    usual = [mass(part) for part in np.array_split(own, max(len(own) // _SCOUT_DRAWS, 1))]
    return max(map(mass, far)) > min(usual) - _MINOR


def _rough_mass(joint: Joint, points: FloatArray) -> float:
    """The mean log density along a stretch of a chain, plus the log of the volume that it fills."""
    logs, gradients = joint.evaluate(points)
    with np.errstate(all="ignore"):
        volume = np.log(points.std(axis=0) / gradients.std(axis=0)) / 2
    return float(logs.mean() + volume.sum()) if np.isfinite(volume).all() else -np.inf
