"""The InferenceData groups that have an entry for each draw and observation, within a budget."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from bayesrank.bayes.trace import spaced
from bayesrank.core.deferred import xr
from bayesrank.core.threads import checkpoint, each
from bayesrank.protocols.sampling import PerDraw, Sampler

PER_DRAW = ("log_likelihood", "posterior_predictive", "log_prior")
#: The most numbers in one group, which is left out if even the fewest draws need more.
MOST_CELLS = 200_000_000
#: A larger group of replicated data has single precision, which is far below their noise.
_DOUBLE_CELLS = 4_000_000


def data_groups(
    sampler: Sampler,
    posterior: xr.Dataset,
    rng: np.random.Generator,
    cells: int,
    names: Collection[str] = PER_DRAW,
    fewest: int = 100,
) -> dict[str, xr.Dataset]:
    """``observed_data``, and those of the groups ``names`` that the sampler can give.

    They all have the same draws, as ArviZ expects: as many as keep the largest within ``cells``,
    but the ``fewest`` of each chain that are of use. By default that is what LOO needs.
    """
    observed, jobs = sampler.data_groups(posterior, rng)
    chains, fewest = posterior.sizes["chain"], min(fewest, posterior.sizes["draw"])
    sizes = {
        name: chains * sum(a.size for a in job.template.values()) for name, job in jobs.items()
    }
    sizes = {name: size for name, size in sizes.items() if name in names and size}
    sizes = {name: size for name, size in sizes.items() if size * fewest <= MOST_CELLS}
    count = max(cells // max(sizes.values(), default=1), fewest)
    draws = posterior.isel(draw=spaced(posterior.sizes["draw"], count))
    groups = {} if observed is None else {"observed_data": observed}
    for name, size in sizes.items():
        job = jobs[name]
        if name == "posterior_predictive" and size * draws.sizes["draw"] > _DOUBLE_CELLS:
            job = job._replace(template=single_precision(job.template))
        groups[name] = each_draw(draws, job)
    return groups


def single_precision(group: xr.Dataset) -> xr.Dataset:
    """The group with its real numbers in half the space."""
    return group.assign({n: a.astype(np.float32) for n, a in group.items() if a.dtype.kind == "f"})


def each_draw(posterior: xr.Dataset, job: PerDraw) -> xr.Dataset:
    """The job's arrays at every draw."""
    shaped = job.template.expand_dims({axis: posterior[axis].values for axis in ("chain", "draw")})
    arrays = {str(name): array.values for name, array in posterior.items()}
    values = {name: np.empty(array.shape, array.dtype) for name, array in shaped.items()}

    def fill(chain: int) -> None:
        for draw in range(posterior.sizes["draw"]):
            checkpoint()
            computed = job.compute({name: array[chain, draw] for name, array in arrays.items()})
            for store, array in zip(values.values(), computed, strict=True):
                store[chain, draw] = array

    list((each if job.any_order else map)(fill, range(posterior.sizes["chain"])))
    return shaped.copy(deep=False, data=values)
