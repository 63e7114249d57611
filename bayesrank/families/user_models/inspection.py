"""Reading a user's model, and refusing one whose tempered likelihood would be the wrong thing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import rvs_in_graph
from pytensor.graph.traversal import ancestors

from bayesrank.bayes.tempering import observed_values
from bayesrank.core.errors import InputError, counted, named, one_of, whole
from bayesrank.core.internals import distribution, is_imputed, is_minibatch


def likelihood_potentials(model: Any, roles: Mapping[str, str] | None) -> list[str]:
    """The Potentials that are likelihood, after the checks that any criterion needs."""
    if not isinstance(model, pm.Model):
        raise InputError(
            f"Expected a PyMC model, not {type(model).__name__}. For a family, use br.compare."
        )
    if roles is not None and not isinstance(roles, Mapping):
        raise InputError('`potentials` must map each Potential\'s name to "likelihood" or "prior".')
    graph = [*model.named_vars.values(), *model.rvs_to_values.values()]
    if any(map(is_minibatch, ancestors(graph))):
        raise InputError(
            "The model uses `total_size` or pm.Minibatch, so its likelihood is only an estimate, "
            "from part of the data. Observe all of the data, without either."
        )
    tagged = {p.name: "likelihood" for p in model.potentials if hasattr(p.tag, "likelihood_of")}
    roles = {**tagged, **(roles or {})}
    if unsaid := [p.name for p in model.potentials if p.name not in roles]:
        raise InputError(
            f"The model has {named('Potential', unsaid)}, which could be prior or likelihood, and "
            "only the likelihood is tempered. Say which: "
            f'potentials={{"{unsaid[0]}": "likelihood"}} or "prior".'
        )
    kinds = {
        p: one_of("potentials", roles[p.name], ("likelihood", "prior")) for p in model.potentials
    }
    names = [p.name for p, kind in kinds.items() if kind == "likelihood"]
    if not model.observed_RVs and not names:
        raise InputError("The model has no likelihood: no variable is observed.")
    _check_proper(model, [p for p, kind in kinds.items() if kind == "prior"])
    for variable in model.observed_RVs:
        if is_imputed(variable) and _support_ndim(variable.owner.inputs[0]):
            raise InputError(
                f"{variable.name!r} is a multivariate likelihood with imputed (NaN) cells. PyMC "
                "puts the density of the missing cells in it too, so tempering it would give a "
                "wrong number. Write the likelihood of the observed cells alone, one pattern at "
                "a time, or use br.PPCA or br.FactorAnalysis, which do."
            )
    return names


def check_names(
    models: Sequence[pm.Model], potentials: Mapping[str, str] | None, identified: Sequence[str] = ()
) -> list[str]:
    """Refuse a Potential or a variable that no model has. Returns ``identified`` as a list."""
    known = {potential.name for model in models for potential in model.potentials}
    if unknown := [name for name in potentials or () if name not in known]:
        raise InputError(f"There is no {named('Potential', unknown)} to give a role to.")
    names = [identified] if isinstance(identified, str) else list(identified)
    known = {variable.name for model in models for variable in model.unobserved_RVs}
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"`identified` names {named('variable', unknown)}, which no model has.")
    return names


def count_parameters(model: pm.Model) -> int:
    """The numbers that a sampler moves, whether or not they are identified."""
    return sum(value.size for value in model.initial_point(0).values())


def check_terms(model: pm.Model, potentials: list[str]) -> None:
    """A dimension is read from the scores of the likelihood's terms, so there must be enough."""
    if not potentials and not any(map(_support_ndim, model.observed_RVs)):
        return
    count = sum(int(np.prod(shape)) for shape in _batch_shapes(model))
    count += sum(np.size(_at_random(model[name], model)) for name in potentials)
    if count < count_parameters(model):
        raise InputError(
            f"The model's dimension cannot be read from its {counted(count, 'likelihood term')}: "
            "a time series, a table of counts or a summed Potential holds many observations in "
            "one. Write a term for each observation, or pass `learning_coefficients`."
        )


def _support_ndim(variable: Any) -> int:
    return int(getattr(variable.owner.op, "ndim_supp", 0) or 0)


def _is_flat(variable: Any) -> bool:
    op = distribution(variable)
    if isinstance(op, pm.Uniform):
        bounds = variable.owner.inputs[-2:]
        fixed = (bound for bound in bounds if not rvs_in_graph(bound))
        return any(np.isinf(bound.eval(mode="FAST_COMPILE")).any() for bound in fixed)
    return isinstance(op, pm.Flat | pm.HalfFlat | pm.ICAR)


def _at_random(graph: Any, model: pm.Model) -> Any:
    """The value of a graph, with random numbers for the model's variables."""
    rng, start = np.random.default_rng(0), model.initial_point(0)
    point = {
        name: value + rng.random(value.shape).astype(value.dtype) for name, value in start.items()
    }
    (replaced,) = model.replace_rvs_by_values([graph])
    return replaced.eval(
        {v: point[v.name] for v in model.value_vars}, mode="FAST_COMPILE", on_unused_input="ignore"
    )


def _check_proper(model: pm.Model, priors: list[Any]) -> None:
    """A flat prior passes only if a prior Potential has a slope in it: a constraint has none."""
    improper = []
    for variable in model.free_RVs:
        others = [other for other in model.free_RVs if other is not variable]
        if any(_is_flat(node) for node in ancestors([variable], others) if node not in others):
            slopes = (
                pytensor.grad(p.sum(), variable, disconnected_inputs="ignore")
                for p in priors
                if p.dtype.startswith("float")
            )
            if not any(np.any(_at_random(slope, model)) for slope in slopes):
                improper.append(variable.name)
    if improper:
        raise InputError(
            f"The prior of {named('variable', improper)} is improper (flat), so the marginal "
            "likelihood is not defined. Give it a proper prior."
        )


def _whole_name(model: pm.Model, variable: Any) -> str:
    """For the observed part of an imputed variable, the name of the whole."""
    whole_name = variable.name.removesuffix("_observed")
    return str(whole_name if f"{whole_name}_unobserved" in model.named_vars else variable.name)


def _batch_shapes(model: pm.Model) -> list[tuple[int, ...]]:
    """For each observed variable, the shape of its independent entries."""
    data = observed_values(model)
    return [data[v.name].shape[: v.ndim - _support_ndim(v)] for v in model.observed_RVs]


def sample_size(model: pm.Model, potentials: list[str], n: int | None) -> int:
    """``n`` as given, or else the number of observations where that has only one reading."""
    if n is not None:
        return whole("n", n, 3)
    known = [getattr(model[name].tag, "likelihood_of", None) for name in potentials]
    if len(known) == 1 and known[0] and not model.observed_RVs:
        return int(known[0])
    shapes = [tuple(size for size in shape if size > 1) for shape in _batch_shapes(model)]
    names = [_whole_name(model, variable) for variable in model.observed_RVs]
    dims = {model.named_vars_to_dims.get(name, (name,))[:1] for name in names}
    flattened = any(
        model[name].ndim > v.ndim for name, v in zip(names, model.observed_RVs, strict=True)
    )
    if potentials:
        reason = "a Potential does not say how many observations it holds"
    elif len(shapes) > 1 and (len(dims) > 1 or len(set(shapes)) > 1):
        reason = (
            f"{named('variable', names)} could hold separate observations, or parts of the same "
            "ones"
        )
    elif len(shapes[0]) > 1 or flattened:
        reason = (
            f"{names[0]!r} is a table, and either its rows or its cells could be the observations"
        )
    elif np.prod(shapes[0]) < 3:
        reason = f"{names[0]!r} has under 3 entries, which may be totals of many observations"
    elif shapes[0][0] < 30 and isinstance(
        model.observed_RVs[0].owner.op, pm.Binomial | pm.Multinomial
    ):
        reason = (
            f"{names[0]!r} holds a few totals, and either they or their trials could be the "
            "observations"
        )
    else:
        return shapes[0][0]
    raise InputError(
        f"Pass `n`, the number of independent observations. It cannot be inferred: {reason}."
    )


def check_no_latents(model: pm.Model, potentials: list[str], n: int) -> None:
    """WBIC's theory is for a fixed number of parameters, with the rest integrated out."""
    feeding = set(ancestors([*model.observed_RVs, *(model[name] for name in potentials)]))
    counts = {n, *(shape[0] for shape in _batch_shapes(model) if shape and shape[0] > 2)}
    shapes = model.eval_rv_shapes() if any(v.ndim for v in model.free_RVs) else {}

    def per_observation(shape: tuple[int, ...]) -> bool:
        """An axis as long as the data, one shorter as innovations are, or a flattened table."""
        long = n >= 20 and (n - 1 in shape or (len(shape) == 1 and shape[0] % n == 0 < shape[0]))
        return long or bool(counts & set(shape))

    latent = [
        v.name
        for v in model.free_RVs
        if v in feeding
        and (v.name.endswith("_unobserved") or per_observation(shapes.get(v.name, ())))
    ]
    if latent:
        raise InputError(
            "The model seems to have a latent value for each observation, in "
            f"{named('variable', latent)}. WBIC needs the likelihood with those integrated out, "
            "and is far too low otherwise. Use a marginal likelihood such as pm.Mixture or "
            "pm.MvNormal, or the evidence, which is right either way. If they are ordinary "
            "parameters, pass check_latent=False."
        )
