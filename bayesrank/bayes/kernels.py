"""Sampling a family's posterior with its compiled kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesrank.bayes.bridge import PILOT_POINTS
from bayesrank.bayes.hmc import HamiltonianChains, evaluate_all
from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.threads import checkpoint
from bayesrank.protocols.sampling import (
    Density,
    Draws,
    Joint,
    Marginal,
    PerDraw,
    Posterior,
    Sweeps,
    Values,
)

#: Multiply-adds between checks for Ctrl-C, and in all of one rank's default run.
_BLOCK_WORK = 1e8
_AFFORDABLE_WORK = 1e10
#: A first run is brief if it would otherwise cost more than this. It only has to show which ranks
#: contend, and it still has enough draws for the control variates.
_FIRST_WORK, _FIRST_DRAWS, _BRIEF_DRAWS = 2e8, 200, 72
#: Gradients in a typical draw of `HamiltonianChains`, by which `Posterior.cost` is divided.
_GRADIENTS = 6
#: A bridge's own arithmetic, in multiply-adds for each coordinate of a point.
_BRIDGE_WORK = 150
_BURN_IN = 50
_AXES = ("chain", "draw")


class PosteriorSampler:
    """The part of a `Sampler` that reads draws of a family's posterior."""

    def __init__(self, posterior: Posterior, n: int, chains: int) -> None:
        self.posterior, self.n, self.chains = posterior, n, chains
        self.size = posterior.size
        self.summary = posterior.summary

    def joint(
        self, rng: np.random.Generator, draws: int | None, near: Values | None = None
    ) -> Joint | None:
        """Each pivot is its scale times a softplus, which is linear but for the last step to 0."""
        posterior = self.posterior
        marginal = posterior.marginal() or _whole(posterior)
        if marginal is None or not marginal.start.size:
            return None
        pivots = np.flatnonzero(marginal.pivots)
        knee, start = marginal.scale[pivots], marginal.start
        constant = posterior.offset - posterior.collapsed / 2 * np.log1p(self.n)

        def evaluate(points: FloatArray) -> tuple[FloatArray, FloatArray]:
            x, u = points.copy(), points[:, pivots] / knee
            softplus = np.logaddexp(0, u)
            x[:, pivots], sigmoid = knee * softplus, np.exp(u - softplus)
            logs, gradients = marginal.evaluate(x)
            gradients[:, pivots] = gradients[:, pivots] * sigmoid + (1 - sigmoid) / knee
            return logs + (u - softplus).sum(axis=1) + constant, gradients

        points = start + marginal.scale * rng.normal(0, 0.7, (PILOT_POINTS, len(start)))
        cost = marginal.cost + _BRIDGE_WORK * len(start)
        return Joint(evaluate, points, marginal.scale, 2 * _AFFORDABLE_WORK / cost)

    def label(self, values: Values, beta: float, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        loglik = values["loglik"]
        if self.posterior.collapsed and "shift" not in values:
            sd = (1 + self.n * beta) ** -0.5
            shift = rng.normal(0, sd, (*loglik.shape, self.posterior.collapsed))
            values = values | {"shift": shift}
            loglik = loglik - self.n / 2 * (shift**2).sum(axis=-1)
        groups = {"posterior": self.posterior.label(values, rng).assign(loglik=(_AXES, loglik))}
        if beta == 1 and (parts := self.posterior.log_prior(values)):
            groups["log_prior"] = xr.Dataset({name: (_AXES, part) for name, part in parts.items()})
        return groups

    def data_groups(
        self, posterior: xr.Dataset, rng: np.random.Generator
    ) -> tuple[xr.Dataset | None, dict[str, PerDraw]]:
        source, observed = self.posterior, self.posterior.observed()
        if observed is None:
            return None, {}
        first = observed.isel(dict.fromkeys(observed.dims[1:], 0), drop=True)
        return observed.to_dataset(), {
            "log_likelihood": PerDraw(_real(first), lambda d: [source.pointwise(d)], True),
            "posterior_predictive": PerDraw(_real(observed), lambda d: [source.replicate(d, rng)]),
        }


def _whole(posterior: Posterior) -> Marginal | None:
    """The kernel's own density, if the mass of its prior is known."""
    kernel = posterior.kernel(1.0)
    if not isinstance(kernel, Density) or (mass := kernel.log_mass) is None:
        return None

    def evaluate(points: FloatArray) -> tuple[FloatArray, FloatArray]:
        logs, gradients = evaluate_all(kernel, points)
        return logs - mass, gradients

    # A start may have any signs, and a column changes its sign with its pivot.
    start, flipped = kernel.start, kernel.groups[kernel.pivots & (kernel.start < 0)]
    start = np.where(np.isin(kernel.groups, flipped), -start, start)
    return Marginal(evaluate, start, kernel.scale, kernel.pivots, posterior.cost / _GRADIENTS)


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

    def advance(self, chain: int, slots: IntArray, *outputs: FloatArray) -> dict[str, Any]:
        x, sweeps = self.points[chain], self._sweeps
        sweeps.function(x, self._beta, sweeps.data, self._rng, slots, *outputs)
        return {"diverging": np.zeros(len(slots), dtype=bool)}


class KernelSampler(PosteriorSampler):
    """A `Sampler` that needs no PyMC, and whose chains can be resumed."""

    thinning = 2

    def __init__(self, posterior: Posterior, n: int, chains: int) -> None:
        super().__init__(posterior, n, chains)
        self.collapsed = posterior.collapsed
        self.affordable_draws = int(min(_AFFORDABLE_WORK / (posterior.cost * chains), 50_000))
        brief = posterior.cost * chains * _FIRST_DRAWS > _FIRST_WORK
        self.first_draws = _BRIEF_DRAWS if brief else _FIRST_DRAWS

    def start(
        self, beta: float, rng: np.random.Generator, count: int
    ) -> Callable[[int, int], Draws]:
        kernel = self.posterior.kernel(beta)
        chains = (
            HamiltonianChains(kernel, beta, self.chains, rng, count <= _BRIEF_DRAWS)
            if isinstance(kernel, Density)
            else GibbsChains(kernel, beta, self.chains, rng)
        )
        block = max(int(_BLOCK_WORK / self.posterior.cost), 1)

        def draw(count: int, keep: int) -> Draws:
            kept = np.arange(1, keep + 1) * count // max(keep, 1) - 1
            slots = np.full(count, -1)
            slots[kept] = np.arange(keep)
            loglik, parts = np.empty((self.chains, count)), []
            controls = np.zeros((self.chains, count, chains.n_controls))
            states = np.empty((self.chains, keep, chains.points.shape[1]))
            for chain in range(self.chains):
                for start in range(0, count, block):
                    checkpoint()
                    part = slice(start, start + block)
                    outputs = loglik[chain, part], controls[chain, part], states[chain]
                    parts.append(chains.advance(chain, slots[part], *outputs))
            loglik += self.posterior.offset
            stats = {"loglik": loglik} | {
                name: np.concatenate([part[name] for part in parts]).reshape(loglik.shape)
                for name in parts[0]
            }
            values = {name: series[:, kept] for name, series in stats.items()}
            values = kernel.unpack(states) | values if keep else {}
            return Draws(loglik, controls, int(stats["diverging"].sum()), values)

        return draw
