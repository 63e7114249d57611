"""Learning coefficients by sampling, on data drawn from the smaller model, as in Imai's WsBIC."""

from __future__ import annotations

import copy
from contextlib import suppress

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
    job = source.forward.replicates(parameters, rng)
    return [
        dict(zip(source.forward.observed, job.compute({}), strict=True)) for _ in range(SIMULATIONS)
    ]


def estimate(sampler: ModelSampler, data: Values, rng: np.random.Generator) -> float:
    """The learning coefficient of the sampler's model, when it observes ``data`` instead."""
    own = sampler.forward.observed
    other = copy.copy(sampler)
    other.data = {data_name(i): data[name].astype(own[name].dtype) for i, name in enumerate(own)}
    return WBIC(other, rng, None).diagnostics["learning_coefficient"]


def check_simulable(samplers: list[ModelSampler]) -> None:
    """Each model but the last must be able to draw data that the later ones can observe."""
    shapes = [{name: a.shape for name, a in each.forward.observed.items()} for each in samplers]
    if not any(each.potentials for each in samplers) and shapes.count(shapes[0]) == len(shapes):
        with suppress(NotImplementedError):  # a CustomDist that has only a density
            for each in samplers[:-1]:
                each.forward.try_drawing()
            return
    raise InputError(
        "To estimate learning coefficients, data are drawn from each model for the larger ones. "
        "That needs the same observed variables in all, each of which can be drawn, and no "
        "likelihood Potential. Pass `learning_coefficients` instead."
    )
