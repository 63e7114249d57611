"""Sampling a family's own PyMC model, which is compiled once for all ranks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pymc as pm

from bayesrank.bayes.kernels import PosteriorSampler
from bayesrank.bayes.nuts import AFFORDABLE_DRAWS, FIRST_DRAWS, Engine
from bayesrank.bayes.tempering import temper
from bayesrank.protocols.sampling import Draws, Posterior, Values


class TunedSampler(PosteriorSampler):
    """A `Sampler` of a family's PyMC model at one rank."""

    collapsed = 0
    thinning = 1
    first_draws = FIRST_DRAWS
    affordable_draws = AFFORDABLE_DRAWS

    def __init__(self, posterior: Posterior, n: int, rank: int, engine: Engine, padded: set[str]):
        super().__init__(posterior, n, engine.chains)
        self._rank, self._padded = rank, padded
        self._start = partial(engine.start, {"rank": np.float64(rank)})

    def start(
        self, beta: float, rng: np.random.Generator, count: int
    ) -> Callable[[int, int], Draws]:
        draw = self._start(beta, rng)

        def trimmed(count: int, keep: int) -> Draws:
            draws = draw(count, keep)
            values: Values = {
                name: array[..., : self._rank] if name in self._padded else array
                for name, array in draws.values.items()
            }
            return draws._replace(values=values)

        return trimmed


def tuned_samplers(
    model: pm.Model, posterior: Callable[[int], Posterior], n: int, chains: int, cores: int
) -> Callable[[int], TunedSampler]:
    """Samplers for every rank up to the model's own, which share one compilation."""
    padded = {name for name, dims in model.named_vars_to_dims.items() if "component" in dims}
    engine = Engine(temper(model, ["loglik"]), chains, cores)
    return lambda rank: TunedSampler(posterior(rank), n, rank, engine, padded)
