"""All that differs between ArviZ 0.x (with PyMC 5) and ArviZ 1.x (with PyMC 6)."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr


def arviz() -> Any:
    """The ArviZ module. Version 0.23 announces its successor on import, which is no news here."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz as az
    return az


def to_arviz(groups: Mapping[str, xr.Dataset]) -> Any:
    """InferenceData for ArviZ 0.x, and a DataTree for 1.x. The caller may change it freely."""
    az = arviz()
    copies = {name: data.copy(deep=True) for name, data in groups.items()}
    return (
        az.InferenceData(**copies)
        if hasattr(az, "from_datatree")
        else xr.DataTree.from_dict({name: _without_slashes(data) for name, data in copies.items()})
    )


def _without_slashes(data: xr.Dataset) -> xr.Dataset:
    """A DataTree reads ``/`` in a name as a path, so the division slash ``∕`` stands for it."""
    names = {str(name) for name in (*data.variables, *data.dims) if "/" in str(name)}
    return data.rename({name: name.replace("/", "∕") for name in names})


def group(trace: Any, name: str) -> xr.Dataset:
    """One group of either kind of trace. It is empty if the trace has none of that name."""
    if isinstance(trace, xr.Dataset):
        return trace
    if name not in trace:
        return xr.Dataset()
    node = trace[name]
    return node.to_dataset() if isinstance(node, xr.DataTree) else node


def loo(loglik: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Leave-one-out log predictive densities and Pareto k, from (chain, draw, observation)."""
    if (loglik == loglik[0, 0]).all():  # a model with no parameters
        return loglik[0, 0], np.zeros(loglik.shape[2])
    groups = {
        "posterior": xr.Dataset({"loglik": (("chain", "draw"), loglik.sum(axis=2))}),
        "log_likelihood": xr.Dataset({"y": (("chain", "draw", "observation"), loglik)}),
    }
    with warnings.catch_warnings(action="ignore"):
        result = arviz().loo(to_arviz(groups), pointwise=True)
    pointwise = result.elpd_i if hasattr(result, "elpd_i") else result.loo_i
    return pointwise.values.ravel(), result.pareto_k.values.ravel()


def interpret_function(inputs: list[Any], outputs: list[Any], rng: Any = None) -> Any:
    """A function that is called too few times to repay compiling. ``rng`` seeds its draws."""
    from pymc.pytensorf import compile as compile_pymc
    from pytensor.graph.op import HasInnerGraph

    seed = None if rng is None else int(rng.integers(2**31))
    build = partial(compile_pymc, inputs, outputs, seed, on_unused_input="ignore")
    with warnings.catch_warnings(action="ignore"):
        function = build(mode="FAST_COMPILE")
        # A loop inside the graph, as in a time series, is too slow to interpret.
        loops = any(
            isinstance(node.op, HasInnerGraph) for node in function.maker.fgraph.apply_nodes
        )
        return build() if loops else function


def compile_function(inputs: list[Any], outputs: list[Any]) -> Any:
    """Compile with numba, which PyMC 6 does by default and PyMC 5 leaves to a C compiler."""
    from pymc.pytensorf import compile as compile_pymc

    return compile_pymc(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
