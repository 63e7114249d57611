"""A run at one temperature that grows on demand, and the rule that says which runs to grow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from bayesrank.bayes.convergence import ess, in_different_modes, mean_with_error, r_hat
from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.threads import Workers
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Draws, Sampler

#: The most draws in one chain, whatever the target error.
MAX_DRAWS = 1_000_000
POSTERIOR_DRAWS = 500
#: A rank contends if it may lie within this many nats of the best.
_MARGIN = 3.0
#: The share of the default work that a rank gets if it wins clearly.
_LITTLE = 0.2
#: The most numbers that an ordinary posterior holds by default: 40 MB.
_CELLS = 5_000_000
MAX_R_HAT, MIN_ESS, MAX_DIVERGENT_SHARE = 1.05, 100, 0.02


class Trace:
    """Every draw of the log-likelihood at one β, and ``keep`` evenly spread draws of the rest."""

    def __init__(
        self, sampler: Sampler, beta: float, rng: np.random.Generator, count: int, keep: int = 0
    ) -> None:
        self.sampler, self.beta, self._keep = sampler, beta, min(keep, count)
        self._draw = sampler.start(beta, rng, count)
        self.draws = self._draw(count, self._keep)

    def __len__(self) -> int:
        return self.draws.loglik.shape[1]

    def extend(self, count: int) -> None:
        """Add ``count`` draws to each chain."""
        fresh = self._keep * count // (len(self) + count)
        old, new = self.draws, self._draw(count, fresh)
        stay = np.arange(self._keep - fresh) * self._keep // max(self._keep - fresh, 1)
        values = {
            name: np.concatenate([old.values[name][:, stay], array], axis=1)
            for name, array in new.values.items()
        }
        self.draws = Draws(
            np.concatenate([old.loglik, new.loglik], axis=1),
            np.concatenate([old.controls, new.controls], axis=1),
            old.divergences + new.divergences,
            values if fresh else old.values,
        )

    def take(self, count: int) -> FloatArray:
        """Remove the first draws of a run that keeps no parameters; return their log-likelihood."""
        old = self.draws
        self.draws = old._replace(loglik=old.loglik[:, count:], controls=old.controls[:, count:])
        return old.loglik[:, :count]

    def mean(self) -> tuple[float, float]:
        """The mean log-likelihood and its error. The collapsed means add their exact share."""
        mean, error = mean_with_error(self.draws.loglik, self.draws.controls)
        return mean - self.sampler.collapsed / 2 * self._collapsed_spread(), error

    def variance(self) -> tuple[float, float]:
        """The variance of the log-likelihood and its error."""
        loglik = self.draws.loglik
        squares = (loglik - loglik.mean()) ** 2
        variance, error = mean_with_error(squares)
        if variance > 0:
            # A run that misses the long tail understates the variance and its error together. So
            # the error is at least that of the gamma limit law, at the upper end of the interval.
            kurtosis = 3 + 6 / max(self.beta**2 * variance, 0.5)
            relative = max(error / variance, np.sqrt((kurtosis - 1) / ess(squares)))
            error = variance * relative * (1 + 2 * relative)
        return variance + self.sampler.collapsed / 2 * self._collapsed_spread() ** 2, error

    def convergence(self) -> dict[str, float]:
        """The worst R-hat among identified quantities, and the log-likelihood's sample size."""
        loglik = self.draws.loglik
        # The summaries cost more than the draws, and this many are enough for R-hat.
        step = max(self._keep // 128, 1)
        summary = self.sampler.summary({k: v[:, ::step] for k, v in self.draws.values.items()})
        return {
            "draws": loglik.size,
            "r_hat": max(r_hat(series) for series in (loglik, *summary.values()) if series.size),
            "ess": ess(loglik),
            "divergences": self.draws.divergences,
            "separate_modes": in_different_modes(loglik),
        }

    def _collapsed_spread(self) -> float:
        return self.sampler.n / (1 + self.sampler.n * self.beta)

    def groups(
        self, rng: np.random.Generator, most: int = MAX_DRAWS, brief: bool = False
    ) -> dict[str, xr.Dataset]:
        """At ``most`` so many draws as InferenceData groups. ``brief`` keeps the summary alone."""
        axes, kept = ("chain", "draw"), spaced(self._keep, most)
        values = {name: array[:, kept] for name, array in self.draws.values.items()}
        if brief:
            summary = {
                name: ((*axes, *(f"{name}_dim_{i}" for i in range(array.ndim - 2))), array)
                for name, array in self.sampler.summary(values).items()
            }
            groups = {"posterior": xr.Dataset(summary)}
        else:
            groups = self.sampler.label(values, self.beta, rng)
        filled = [name for name, array in groups["posterior"].items() if array.size]
        groups["posterior"] = groups["posterior"][filled].assign_attrs(beta=self.beta)
        groups["sample_stats"] = xr.Dataset(
            {name: (axes, values[name]) for name in ("diverging", "energy") if name in values}
        )
        coords = {"chain": np.arange(self.sampler.chains), "draw": np.arange(len(kept))}
        return {name: group.assign_coords(coords) for name, group in groups.items()}


def spaced(count: int, most: int) -> IntArray:
    """The positions of at ``most`` so many of ``count`` draws, evenly spread."""
    return np.arange(min(count, most)) * count // min(count, most)


def sampling_findings(check: Mapping[str, float], what: str) -> Iterator[Finding]:
    """The findings in `Trace.convergence`. ``what`` names the run."""
    facts = {"what": what, **check}
    if check["separate_modes"]:
        yield Finding("separate_modes", facts)
    elif check["r_hat"] > MAX_R_HAT or check["ess"] < MIN_ESS:
        yield Finding("not_converged", facts)
    if check["divergences"] > MAX_DIVERGENT_SHARE * check["draws"]:
        yield Finding("divergences", facts)


def target_findings(what: str, error: float, target: float | None) -> Iterator[Finding]:
    """Whether sampling ended short of the error that the user asked for."""
    if target is not None and error > target:
        yield Finding("short_of_target", {"what": what, "error": error, "target": target})


def ordinary_posterior(sampler: Sampler, draws: int | None, rng: np.random.Generator) -> Trace:
    """A run at β = 1. A very large model keeps fewer draws of each chain, above all by default."""
    cells = _CELLS if draws is None else 4 * _CELLS
    draws = draws or POSTERIOR_DRAWS
    keep = min(draws, max(cells // (sampler.size * sampler.chains), 25))
    return Trace(sampler, 1.0, rng, sampler.thinning * min(draws, 8 * keep), keep)


def draw_limit(sampler: Sampler, share: float | None) -> float:
    """The most draws in a chain, for `Estimate.improve`."""
    return MAX_DRAWS if share is None else share * sampler.affordable_draws


def more_draws(have: int | FloatArray, want: float | FloatArray, limit: float) -> FloatArray:
    """How many to add towards ``want``: with a reserve, but not all at once on a rough guess."""
    goal = np.minimum(np.clip(1.1 * want, 1.25 * have, 30 * have), limit)
    return np.where(want > have, np.maximum(np.floor(goal) - have, 0), 0)


class Estimate(Protocol):
    """A Monte Carlo estimate that more draws improve."""

    @property
    def value(self) -> float: ...

    @property
    def mcse(self) -> float: ...

    def improve(self, target: float, share: float | None) -> bool:
        """Draw towards the target error, within ``share`` of the default work, if that is given.

        False if no more can be drawn.
        """


def contenders(values: FloatArray, errors: FloatArray, margin: float = _MARGIN) -> FloatArray:
    """Which estimates may be the best, or within ``margin`` of it."""
    best = values.argmax()
    return values + 3 * np.hypot(errors, errors[best]) + margin >= values[best]


def refine(
    estimates: Sequence[Estimate], target: float, effort: float | None, workers: Workers
) -> None:
    """Sample until every contender has the target error, or can have no more draws.

    With an ``effort`` the work is capped at that share of the default. Most of it is then kept for
    a close race, which a little of it shows. With less than all of it, a race ends as soon as its
    winner is clear.
    """
    _refine(estimates, target, effort and _LITTLE * effort, 1, _MARGIN, workers)
    if effort:
        _refine(estimates, target, effort, 2, _MARGIN * (effort >= 1), workers)


def _refine(
    estimates: Sequence[Estimate],
    target: float,
    share: float | None,
    fewest: int,
    margin: float,
    workers: Workers,
) -> None:
    growing, stalls = np.ones(len(estimates), dtype=bool), np.zeros(len(estimates))

    def grow(i: int) -> bool:
        before = estimates[i].mcse
        # The work is that of a race between two, however many take part.
        if not estimates[i].improve(target, share and share * min(2 / near.sum(), 1)):
            return False
        # Far from the target a step multiplies the draws. If the error stays, the chains are stuck.
        stalls[i] = stalls[i] + 1 if estimates[i].mcse > max(0.7 * before, 4 * target) else 0
        return bool(stalls[i] < 2)

    while True:
        values, errors = np.array([(e.value, e.mcse) for e in estimates]).T
        near = contenders(values, errors, margin)
        due = np.flatnonzero(near * growing * (errors > target)).tolist()
        if not due or near.sum() < min(fewest, len(estimates)):
            return
        title = f"Reducing the error from {errors[due].max():.2g} to {target:g}"
        growing[due] = workers.map(grow, due, title)
