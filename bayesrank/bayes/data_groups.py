"""The InferenceData groups that have an entry for each draw and observation, within a budget."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.protocols.sampling import Values

#: For each group, the numbers that it is thinned to, and the fewest useful draws of a chain.
_BUDGETS = {"log_likelihood": (10_000_000, 100), "posterior_predictive": (4_000_000, 15)}
_MOST_CELLS = 50_000_000


class PerDraw(NamedTuple):
    """``compute`` turns one draw into an array for each variable of ``template``."""

    template: xr.Dataset
    compute: Callable[[Values], list[FloatArray]]


def data_groups(
    posterior: xr.Dataset, observed: xr.Dataset, **wanted: PerDraw
) -> dict[str, xr.Dataset]:
    """Each group at as many evenly spaced draws as fit. One that is too large is left out."""
    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    groups, omitted = {"observed_data": observed}, []
    for name, job in wanted.items():
        (cells, fewest), size = _BUDGETS[name], sum(array.size for array in job.template.values())
        count = min(draws, max(cells // (chains * size), fewest))
        if chains * count * size > _MOST_CELLS:
            omitted.append(name)
        else:
            groups[name] = each_draw(posterior.isel(draw=np.arange(count) * draws // count), job)
    if omitted:
        posterior.attrs["left_out_for_size"] = " ".join(omitted)
    return groups


def each_draw(posterior: xr.Dataset, job: PerDraw) -> xr.Dataset:
    """The job's arrays at every draw."""
    shaped = job.template.expand_dims({axis: posterior[axis].values for axis in ("chain", "draw")})
    arrays = {str(name): array.values for name, array in posterior.items()}
    values = {name: np.empty(array.shape, array.dtype) for name, array in shaped.items()}
    for at in np.ndindex(posterior.sizes["chain"], posterior.sizes["draw"]):
        computed = job.compute({name: array[at] for name, array in arrays.items()})
        for store, array in zip(values.values(), computed, strict=True):
            store[at] = array
    return shaped.copy(deep=False, data=values)
