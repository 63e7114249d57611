"""A user's PyMC model as a `Sampler`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.sharedvar import TensorSharedVariable

from bayesrank.bayes.data_groups import each_draw
from bayesrank.bayes.nuts import AFFORDABLE_DRAWS, FIRST_DRAWS, POINT, Engine, key_of
from bayesrank.bayes.tempering import LOGLIK, STRETCH, temper
from bayesrank.bayes.trace import Trace, spaced
from bayesrank.core.arrays import FloatArray
from bayesrank.families.user_models import joint
from bayesrank.families.user_models.forward import Forward
from bayesrank.protocols.sampling import Draws, Joint, PerDraw, Values

_AXES = ("chain", "draw")


class ModelSampler:
    """``identified`` names the variables to check for convergence, besides the log-likelihood.

    Only those Deterministics are recorded at every draw. The rest are computed for the draws kept.
    """

    collapsed = 0
    thinning = 1
    size = 100  # a nominal one, so that a first run is kept whole, as `pm.sample` would keep it
    first_draws = FIRST_DRAWS
    affordable_draws = AFFORDABLE_DRAWS

    def __init__(
        self,
        model: pm.Model,
        potentials: list[str],
        n: int,
        chains: int,
        cores: int,
        identified: Sequence[str] = (),
        swap_data: bool = False,
    ) -> None:
        self.model, self.potentials, self.n, self.chains = model, potentials, n, chains
        self._identified = [v.name for v in model.unobserved_RVs if v.name in identified]
        view = temper(model, potentials, recorded=identified, swap_data=swap_data)
        self.engine, self.forward = Engine(view, chains, cores), Forward(model)
        self.data: dict[str, Any] = {}
        self._example: Values = {}
        graph = graph_inputs([*model.named_vars.values(), *model.rvs_to_values.values()])
        self._seen = {v: v.get_value() for v in graph if isinstance(v, TensorSharedVariable)}

    @contextmanager
    def _as_compared(self) -> Iterator[None]:
        """Give the model, for a while, the data that it had before any `pm.set_data`."""
        now = {variable: variable.get_value(borrow=True) for variable in self._seen}
        try:
            for variable, value in self._seen.items():
                variable.set_value(value, borrow=True)
            yield
        finally:
            for variable, value in now.items():
                variable.set_value(value, borrow=True)

    def start(
        self, beta: float, rng: np.random.Generator, count: int
    ) -> Callable[[int, int], Draws]:
        return self._as_compared()(self.engine.start(self.data, beta, rng))

    def joint(
        self, rng: np.random.Generator, draws: int | None, near: Values | None = None
    ) -> Joint | None:
        if self.model.discrete_value_vars or not self.model.free_RVs:
            return None
        with self._as_compared():
            if not (size := self.engine.compiled.n_dim):
                return None
        # The usual run is longer than a bridge needs, unless there are many correlations to fit.
        count = draws or min(max(2 * size, FIRST_DRAWS // 2), FIRST_DRAWS)
        density = self.engine.density(self.data, 1.0)
        if near is None:
            found = joint.from_run(Trace(self, 1.0, rng, count, count), density)
            if found is None or joint.has_other_modes(found, self.engine, self.data, rng):
                return None
        else:
            points = near[POINT].reshape(-1, near[POINT].shape[2])
            found = joint.near(points[spaced(len(points), FIRST_DRAWS)], density)
        mass, error = found.points.shape[1] * np.log(self.data.get(STRETCH, 1.0)), 0.0
        if not joint.is_normalised(self.model, self.potentials):
            run = Trace(self, 0.0, rng, count, count)
            if (prior := joint.prior_mass(run, self.engine.density(self.data, 0.0), rng)) is None:
                return None
            mass, error = prior.value, prior.mcse

        def evaluate(points: FloatArray) -> tuple[FloatArray, FloatArray]:
            logs, gradients = density(points)
            return logs - mass, gradients

        return found._replace(evaluate=evaluate, error=error)

    def summary(self, values: Values) -> Values:
        return {name: values[key_of(name)].astype(np.float64) for name in self._identified}

    def label(self, values: Values, beta: float, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        free = {v.name: values[key_of(v.name)] for v in self.model.free_RVs}
        self._example = {name: array[0, 0] for name, array in free.items()}
        posterior = self.forward.labelled({"loglik": values[LOGLIK]} | free, _AXES)
        if self.model.deterministics:
            with self._as_compared():
                posterior.update(each_draw(posterior, self.forward.deterministics(self._example)))
        return {"posterior": posterior}

    def data_groups(
        self, posterior: xr.Dataset, rng: np.random.Generator
    ) -> tuple[xr.Dataset | None, dict[str, PerDraw]]:
        """A likelihood Potential cannot be simulated, nor split by observation."""
        forward, observed = self.forward, None
        with self._as_compared():
            jobs = {"log_prior": forward.log_prior(self._example, self.potentials)}
            if not self.potentials:
                observed = forward.labelled(forward.observed)
                jobs["log_likelihood"] = forward.log_likelihood(self._example)
                with suppress(NotImplementedError):  # a CustomDist that has only a density
                    jobs["posterior_predictive"] = forward.replicates(self._example, rng)
        return observed, {
            name: job._replace(compute=self._as_compared()(job.compute))
            for name, job in jobs.items()
        }

    def stretched(self, factor: float) -> ModelSampler:
        """The sampler of this model with a wider prior. All factors share one compilation."""
        other = copy.copy(self)
        other.engine, other.data = self._stretch_engine, {STRETCH: np.float64(factor)}
        return other

    @cached_property
    def _stretch_engine(self) -> Engine:
        with self._as_compared():
            view = temper(self.model, self.potentials, recorded=self._identified, stretch=True)
        return Engine(view, self.chains, self.engine.cores)
