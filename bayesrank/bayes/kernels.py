"""Sampling a family's posterior with its compiled kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesrank.bayes.data_groups import PerDraw, data_groups
from bayesrank.bayes.hmc import HamiltonianChains
from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.threads import checkpoint
from bayesrank.protocols.sampling import Density, Draws, Posterior, Sweeps, Values

#: Multiply-adds between checks for Ctrl-C, and in all of one rank's default run.
_BLOCK_WORK = 1e8
_AFFORDABLE_WORK = 1e10
_BURN_IN = 50


class PosteriorSampler:
    """The part of a `Sampler` that reads draws of a family's posterior."""

    def __init__(self, posterior: Posterior, n: int, chains: int) -> None:
        self.posterior, self.n, self.chains = posterior, n, chains
        self.size = posterior.size
        self.summary = posterior.summary

    def label(self, values: Values, beta: float, rng: np.random.Generator) -> xr.Dataset:
        loglik = values["loglik"]
        if self.posterior.collapsed and "shift" not in values:
            sd = (1 + self.n * beta) ** -0.5
            shift = rng.normal(0, sd, (*loglik.shape, self.posterior.collapsed))
            values = values | {"shift": shift}
            loglik = loglik - self.n / 2 * (shift**2).sum(axis=-1)
        return self.posterior.label(values, rng).assign(loglik=(("chain", "draw"), loglik))

    def data_groups(self, posterior: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        observed = self.posterior.observed()
        if observed is None:
            return {}
        first = observed.isel(dict.fromkeys(observed.dims[1:], 0), drop=True)
        source, whole = self.posterior, observed.to_dataset()
        return data_groups(
            posterior,
            whole,
            log_likelihood=PerDraw(_real(first), lambda draw: [source.pointwise(draw)]),
            posterior_predictive=PerDraw(_real(observed), lambda d: [source.replicate(d, rng)]),
        )


def _real(array: xr.DataArray) -> xr.Dataset:
    return array.astype(np.float64, copy=False).to_dataset()


class GibbsChains:
    """Chains of a conjugate kernel, with the interface of `HamiltonianChains`."""

    def __init__(self, sweeps: Sweeps, beta: float, chains: int, rng: np.random.Generator):
        self._sweeps, self._beta, self._rng = sweeps, beta, rng
        self.n_controls = sweeps.n_controls
        self.points = np.tile(sweeps.start, (chains, 1))
        discard = np.full(_BURN_IN, -1), np.empty(_BURN_IN), np.zeros((_BURN_IN, self.n_controls))
        for chain in range(chains):
            checkpoint()
            self.advance(chain, *discard, self.points[:0])

    def advance(self, chain: int, slots: IntArray, *outputs: FloatArray) -> Any:
        x, sweeps = self.points[chain], self._sweeps
        sweeps.function(x, self._beta, sweeps.data, self._rng, slots, *outputs)
        return False


class KernelSampler(PosteriorSampler):
    """A `Sampler` that needs no PyMC, and whose chains can be resumed."""

    first_draws = 200
    thinning = 2

    def __init__(self, posterior: Posterior, n: int, chains: int) -> None:
        super().__init__(posterior, n, chains)
        self.collapsed = posterior.collapsed
        self.affordable_draws = int(min(_AFFORDABLE_WORK / (posterior.cost * chains), 50_000))

    def start(self, beta: float, rng: np.random.Generator) -> Callable[[int, int], Draws]:
        kernel = self.posterior.kernel(beta)
        chains = (
            HamiltonianChains(kernel, beta, self.chains, rng)
            if isinstance(kernel, Density)
            else GibbsChains(kernel, beta, self.chains, rng)
        )
        block = max(int(_BLOCK_WORK / self.posterior.cost), 1)

        def draw(count: int, keep: int) -> Draws:
            kept = np.arange(1, keep + 1) * count // max(keep, 1) - 1
            slots = np.full(count, -1)
            slots[kept] = np.arange(keep)
            loglik, diverged = np.empty((self.chains, count)), np.empty((self.chains, count), bool)
            controls = np.zeros((self.chains, count, chains.n_controls))
            states = np.empty((self.chains, keep, chains.points.shape[1]))
            for chain in range(self.chains):
                for start in range(0, count, block):
                    checkpoint()
                    part = slice(start, start + block)
                    diverged[chain, part] = chains.advance(
                        chain,
                        slots[part],
                        loglik[chain, part],
                        controls[chain, part],
                        states[chain],
                    )
            loglik += self.posterior.offset
            stats = {"loglik": loglik[:, kept], "diverging": diverged[:, kept]}
            values = kernel.unpack(states) | stats if keep else {}
            return Draws(loglik, controls, int(diverged.sum()), values)

        return draw
