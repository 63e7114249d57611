"""A view of a PyMC model whose likelihood is raised to a power that can change after compiling."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace

from bayesrank.core.internals import view_of

BETA, STRETCH, LOGLIK = (f"bayesrank_{name}" for name in ("beta", "stretch", "loglik"))


def data_name(index: int) -> str:
    """The name under which a view with ``swap_data`` holds the index-th observed variable."""
    return f"bayesrank_observed_{index}"


class Tempered(pm.Model):
    """prior × likelihood^β. It shares the user's variables, so none may be added to it."""

    def logp(self, vars: Any = None, jacobian: bool = True, sum: bool = True) -> Any:
        if vars is not None or not sum:
            return super().logp(vars, jacobian, sum)
        prior = super().logp(self.prior_terms, jacobian)
        if self.stretched:
            prior = graph_replace(prior, self.stretched, strict=False)
        # At β = 0 the prior and its gradient must be whole, even where the likelihood is NaN.
        warm, loglik = self.beta > 0, super().logp(self.likelihood_terms)
        cut_off = {
            value: _mapped(value, lambda x: pt.switch(warm, x, 0))
            for value in self.continuous_value_vars
        }
        if cut_off:
            loglik = graph_replace(loglik, cut_off, strict=False)
        return prior + pt.switch(warm, self.beta * loglik, 0)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """A function of a value variable, in that variable's own type, which may have named dims."""
    changed = change(getattr(value, "values", value))
    return value.type.filter_variable(pt.cast(changed, value.dtype))


def _towards(centre: Any, factor: Any, x: Any) -> Any:
    return centre + (x - centre) / factor


def observed_values(model: pm.Model) -> dict[str, Any]:
    """The current data of each observed variable."""
    return {
        v.name: np.asarray(model.rvs_to_values[v].eval(mode="FAST_COMPILE"))
        for v in model.observed_RVs
    }


def _centre(model: pm.Model) -> dict[str, Any]:
    """The prior's centre in unconstrained space or, if it has none, the ``initval``."""
    plain = view_of(model)
    plain.rvs_to_initial_values = dict.fromkeys(model.free_RVs)
    given = model.initial_point(0)
    with np.errstate(all="ignore"):
        own = plain.initial_point(0)
    return {name: own[name] if np.isfinite(own[name]).all() else given[name] for name in given}


def temper(
    model: pm.Model,
    likelihood_potentials: Sequence[str] = (),
    *,
    recorded: Collection[str] | None = None,
    swap_data: bool = False,
    stretch: bool = False,
) -> Tempered:
    """The tempered view, with the log-likelihood as one more deterministic.

    Of the model's own it keeps those ``recorded``, and by default all.
    ``swap_data`` makes the observations replaceable.
    ``stretch`` adds a factor that widens the prior about its centre, in unconstrained space.
    """
    view = view_of(model, Tempered)
    view.likelihood_terms = [*model.observed_RVs, *(model[name] for name in likelihood_potentials)]
    view.prior_terms = [
        term for term in (*model.free_RVs, *model.potentials) if term not in view.likelihood_terms
    ]
    view.beta = pytensor.shared(np.float64(1), name=BETA)
    view.inputs = {BETA: view.beta}
    view.stretched = {}
    if stretch:
        factor = view.inputs[STRETCH] = pytensor.shared(np.float64(1), name=STRETCH)
        centre = _centre(model)
        view.stretched = {
            value: _mapped(value, partial(_towards, centre[value.name], factor))
            for value in model.continuous_value_vars
        }
    if swap_data:
        view.rvs_to_values = dict(model.rvs_to_values)
        for index, (name, data) in enumerate(observed_values(model).items()):
            shared = pytensor.shared(data, name=data_name(index), shape=data.shape)
            view.rvs_to_values[model[name]] = view.inputs[data_name(index)] = shared
    loglik = view.logp(view.likelihood_terms)
    # A deterministic is written in random variables, which samplers map back to their values.
    back = {model.rvs_to_values[v]: v for v in model.free_RVs if model.rvs_to_transforms[v] is None}
    view.deterministics = [
        *(v for v in model.deterministics if recorded is None or v.name in recorded),
        graph_replace(loglik, back, strict=False).copy(LOGLIK),
    ]
    return view
