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

from bayesrank.bayes.data_groups import data_groups, each_draw
from bayesrank.bayes.nuts import AFFORDABLE_DRAWS, FIRST_DRAWS, Engine, key_of
from bayesrank.bayes.tempering import LOGLIK, STRETCH, temper
from bayesrank.families.user_models.forward import Forward
from bayesrank.protocols.sampling import Draws, Values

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
                variable.set_value(value)
            yield
        finally:
            for variable, value in now.items():
                variable.set_value(value, borrow=True)

    def start(self, beta: float, rng: np.random.Generator) -> Callable[[int, int], Draws]:
        return self._as_compared()(self.engine.start(self.data, beta, rng))

    def summary(self, values: Values) -> Values:
        return {name: values[key_of(name)].astype(np.float64) for name in self._identified}

    def label(self, values: Values, beta: float, rng: np.random.Generator) -> xr.Dataset:
        free = {v.name: values[key_of(v.name)] for v in self.model.free_RVs}
        self._example = {name: array[0, 0] for name, array in free.items()}
        posterior = self.forward.labelled({"loglik": values[LOGLIK]} | free, _AXES)
        if self.model.deterministics:
            with self._as_compared():
                posterior.update(each_draw(posterior, self.forward.deterministics(self._example)))
        return posterior

    def data_groups(self, posterior: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        """A Potential cannot be simulated or split by observation, so a model with one has none."""
        if self.potentials:
            return {}
        forward = self.forward
        with self._as_compared():
            jobs = {"log_likelihood": forward.log_likelihood(self._example)}
            with suppress(NotImplementedError):  # a CustomDist that has only a density
                jobs["posterior_predictive"] = forward.replicates(self._example, rng)
            return data_groups(posterior, forward.labelled(forward.observed), **jobs)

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
