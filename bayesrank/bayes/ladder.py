"""The log evidence, from a ladder of temperatures joined by bridge sampling.

Each ratio Z(β′)/Z(β) of neighbours is E_β[L^h] / E_β′[L^−h] with h = (β′ − β)/2, the geometric
bridge of Meng and Wong (1996). The identity is exact for any spacing. So, unlike the trapezoid
rule on the same ladder, the estimate has no discretisation error, and its Monte Carlo error is
its whole error.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesrank.bayes.convergence import mean_with_error, r_hat
from bayesrank.bayes.trace import MAX_DIVERGENT_SHARE, MAX_DRAWS, Trace, draw_limit, more_draws
from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Sampler

#: Neighbours differ in β by this many reciprocal standard deviations of the log-likelihood.
_SPACING = 1.2
_LOWEST_BETA = 1e-40
#: A ladder may have this many times the draws of one run.
_BUDGET = 4
#: A ladder has dozens of short rungs, so its worst R-hat is larger by chance alone.
_MAX_R_HAT = 1.3
#: The ratio of neighbouring temperatures in a curve, at which its plot looks smooth.
_CURVE_STEP = 1.6


class Ladder:
    """The log marginal likelihood of one model, through its prior. It needs no gradient."""

    value: float
    mcse: float

    def __init__(self, sampler: Sampler, rng: np.random.Generator, draws: int | None) -> None:
        self._sampler, self._rungs = sampler, list[Trace]()
        beta = 1.0
        while True:
            count = draws or sampler.first_draws // 2
            rung = Trace(sampler, beta, rng, count + max(count // 4, 4))
            self._rungs.append(rung)
            # Draws that chose the next step are left out, or a short rung's estimate is biased.
            pilot = rung.take(len(rung) - count)
            if beta == 0:
                break
            beta = _next_beta(beta, pilot)
        self._estimate()

    def _estimate(self) -> None:
        betas = [rung.beta for rung in self._rungs]
        halves = -np.diff([1.0, *betas, 0.0]) / 2
        terms = [_term(rung, *halves[i : i + 2]) for i, rung in enumerate(self._rungs)]
        values, self._errors = np.array(terms).T
        exact = -self._sampler.collapsed / 2 * np.log1p(self._sampler.n)
        self.value, self.mcse = float(values.sum() + exact), float(np.linalg.norm(self._errors))

    def improve(self, target: float, share: float | None) -> bool:
        have = np.array([len(rung) for rung in self._rungs], dtype=np.float64)
        # Neyman allocation, evened out so that a rung whose error came out low is not starved.
        spread = self._errors * np.sqrt(have)
        portion = spread + 0.3 * spread.mean()
        want = portion * (spread**2 / portion).sum() / target**2
        budget = _BUDGET * draw_limit(self._sampler, share)
        counts = more_draws(have, want * min(1, budget / want.sum()), MAX_DRAWS)
        if have.sum() >= budget or counts.max() < 10:
            return False
        for rung, count in zip(self._rungs, counts, strict=True):
            if count >= 10:
                rung.extend(int(count))
        self._estimate()
        return True

    @property
    def diagnostics(self) -> dict[str, float]:
        """The ladder's length, and the worst convergence among the rungs above the prior."""
        warm = self._rungs[:-1]
        draws = sum(rung.draws.loglik.size for rung in warm)
        return {
            "rungs": len(self._rungs),
            "ladder_r_hat": max(r_hat(_weights(rung, rung.beta / 8)[0]) for rung in warm),
            "ladder_divergent_share": sum(rung.draws.divergences for rung in warm) / draws,
        }

    def findings(self, what: str) -> Iterator[Finding]:
        check = self.diagnostics
        if check["ladder_r_hat"] > _MAX_R_HAT:
            yield Finding("ladder_not_converged", {"what": what, **check})
        if check["ladder_divergent_share"] > 2.5 * MAX_DIVERGENT_SHARE:
            yield Finding("ladder_divergences", {"what": what, **check})


def temperature_curve(sampler: Sampler, rng: np.random.Generator) -> pd.DataFrame:
    """The mean log-likelihood from near the prior to β = 1. Its integral is the log evidence."""
    rows, beta = [], 1.0
    while beta:
        rung = Trace(sampler, beta, rng, sampler.first_draws // 2)
        rows.append((beta, *rung.mean()))
        beta *= bool(_next_beta(beta, rung.draws.loglik)) / _CURVE_STEP
    return pd.DataFrame(rows[::-1], columns=["beta", "loglik", "loglik_mcse"])


def _next_beta(beta: float, loglik: FloatArray) -> float:
    # Where β·loglik hardly varies, the likelihood no longer shapes the draws: they are the prior's.
    spread = beta * loglik.std()
    if spread < 0.25:
        return 0.0
    if beta < _LOWEST_BETA or not np.isfinite(spread):
        raise InputError(
            "The likelihood still shapes the draws at any temperature, so the prior is improper "
            "or far too wide, and the evidence is not defined. Give every variable a proper prior."
        )
    return float(beta * np.exp(-np.clip(_SPACING / spread, 0.005, 1.4)))


def _weights(rung: Trace, power: float) -> tuple[np.ndarray, float]:
    """L^power over its mean, and the log of that mean."""
    if power == 0:
        return np.ones_like(rung.draws.loglik), 0.0
    logs = power * np.nan_to_num(rung.draws.loglik, nan=-np.inf, neginf=-np.inf)
    weights = np.exp(logs - logs.max())
    return weights / weights.mean(), float(logs.max() + np.log(weights.mean()))


def _term(rung: Trace, up: float, down: float) -> tuple[float, float]:
    """log E[L^up] − log E[L^−down] at one rung, and its error by the delta method."""
    (above, log_above), (below, log_below) = _weights(rung, up), _weights(rung, -down)
    correction, error = mean_with_error(above - below, rung.draws.controls)
    return log_above - log_below + correction, error
