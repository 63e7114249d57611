"""What follows from one draw of a user's parameters: Deterministics, likelihood terms, new data.

`pm.sample_posterior_predictive` is not used. Under PyMC 5 it draws a parameter from its prior, in
silence, if that prior or its shape depends on a `pm.Data`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from bayesrank.bayes.tempering import observed_values
from bayesrank.core.compat import interpret_function
from bayesrank.core.internals import view_of
from bayesrank.core.labels import distinct
from bayesrank.protocols.sampling import PerDraw, Values


class Forward:
    """Functions of the free variables, with the labels that the model had when this was made."""

    def __init__(self, model: pm.Model) -> None:
        self._model, self.observed = model, observed_values(model)
        self._coords = {dim: distinct(v) for dim, v in model.coords.items() if v is not None}

    def labelled(self, arrays: Values, leading: tuple[str, ...] = ()) -> xr.Dataset:
        """Arrays named after the model's variables. One with fewer axes keeps the first."""
        variables = {}
        for name, array in arrays.items():
            count = array.ndim - len(leading)
            dims = self._model.named_vars_to_dims.get(name) or [None] * count
            own = [dim or f"{name}_dim_{i}" for i, dim in enumerate(dims[:count])]
            variables[name] = (*leading, *own), array
        used = {dim for dims, _ in variables.values() for dim in dims}
        return xr.Dataset(variables, {dim: self._coords[dim] for dim in used & set(self._coords)})

    def deterministics(self, example: Values) -> PerDraw:
        model = self._model
        function = interpret_function(model.basic_RVs, model.deterministics)
        return self._job(function, model.basic_RVs, model.deterministics, example)

    def log_likelihood(self, example: Values) -> PerDraw:
        return self._terms(self._model.observed_RVs, example)

    def log_prior(self, example: Values, likelihood_potentials: list[str]) -> PerDraw:
        model = self._model
        potentials = [p for p in model.potentials if p.name not in likelihood_potentials]
        return self._terms([*model.free_RVs, *potentials], example)

    def _terms(self, variables: list[Any], example: Values) -> PerDraw:
        """The log density of each, in the variables as the user wrote them."""
        model, plain = self._model, view_of(self._model)
        plain.rvs_to_transforms = dict.fromkeys(model.basic_RVs)
        values = {variable: variable.type() for variable in model.free_RVs}
        plain.rvs_to_values = {**model.rvs_to_values, **values}
        terms = plain.logp(variables, sum=False) if variables else []
        function = interpret_function(list(values.values()), terms)
        return self._job(function, model.free_RVs, variables, example)

    def replicates(self, example: Values, rng: np.random.Generator) -> PerDraw:
        model = self._model
        function = interpret_function(model.free_RVs, model.observed_RVs, rng)
        return self._job(function, model.free_RVs, model.observed_RVs, example)

    def try_drawing(self) -> None:
        """Raise `NotImplementedError` if an observed variable has a density and no generator."""
        model = self._model
        with suppress(ValueError):  # a draw of the prior at which no data can be drawn
            interpret_function([], model.observed_RVs, np.random.default_rng(0))()

    def _job(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        example: Values,
    ) -> PerDraw:
        def compute(draw: Values) -> Any:
            # A variable with no entries is not among the labelled draws.
            known = example | self.observed | draw
            return function(*(np.asarray(known[v.name], v.dtype) for v in inputs))

        names = (variable.name for variable in outputs)
        return PerDraw(self.labelled(dict(zip(names, compute({}), strict=True))), compute)
