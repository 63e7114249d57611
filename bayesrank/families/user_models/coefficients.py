"""Learning coefficients by sampling, on data drawn from the smaller model, as in Imai's WsBIC."""

from __future__ import annotations

import copy

import numpy as np

from bayesrank.bayes.tempering import data_name
from bayesrank.bayes.wbic import WBIC
from bayesrank.core.errors import InputError
from bayesrank.families.user_models.sampler import ModelSampler
from bayesrank.protocols.sampling import Values

#: Data sets simulated from each model.
SIMULATIONS = 4


def simulated_data(
    source: ModelSampler, parameters: Values, rng: np.random.Generator
) -> list[Values]:
    """New values of every observed variable, for each simulation."""
    if source.potentials:
        raise _cannot_simulate()
    job = source.forward.replicates(parameters, rng)
    return [
        dict(zip(source.forward.observed, job.compute({}), strict=True)) for _ in range(SIMULATIONS)
    ]


def estimate(sampler: ModelSampler, data: Values, rng: np.random.Generator) -> float:
    """The learning coefficient of the sampler's model, when it observes ``data`` instead."""
    own = sampler.forward.observed
    shapes = [{name: array.shape for name, array in each.items()} for each in (own, data)]
    if sampler.potentials or shapes[0] != shapes[1]:
        raise _cannot_simulate()
    other = copy.copy(sampler)
    other.data = {data_name(i): data[name].astype(own[name].dtype) for i, name in enumerate(own)}
    return WBIC(other, rng, None).diagnostics["learning_coefficient"]


def _cannot_simulate() -> InputError:
    return InputError(
        "To estimate learning coefficients, data are drawn from each model for the larger "
        "ones. That needs the same observed variables in all, and no likelihood Potential. "
        "Pass `learning_coefficients` instead."
    )
