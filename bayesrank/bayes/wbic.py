"""WBIC (Watanabe 2013), and the learning coefficient that the same draws estimate."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesrank.bayes.convergence import in_different_modes
from bayesrank.bayes.trace import Trace, draw_limit, more_draws, sampling_findings
from bayesrank.core.deferred import xr
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Sampler

#: The most numbers that a rank's labelled tempered draws may hold.
_CELLS = 400_000
_FEWEST_KEPT = 25


class WBIC:
    """The mean log-likelihood under prior × likelihood^(1 / log n). Higher is better."""

    subject = "WBIC"
    value: float
    mcse: float

    def __init__(self, sampler: Sampler, rng: np.random.Generator, draws: int | None) -> None:
        keep = max(_CELLS // (sampler.size * sampler.chains), _FEWEST_KEPT)
        self._trace = Trace(sampler, 1 / np.log(sampler.n), rng, draws or sampler.first_draws, keep)
        self._label_seed = rng.integers(2**63)
        self.value, self.mcse = self._trace.mean()

    def improve(self, target: float, share: float | None) -> bool:
        trace = self._trace
        limit = draw_limit(trace.sampler, share)
        count = int(more_draws(len(trace), len(trace) * (self.mcse / target) ** 2, limit))
        # Chains in different modes keep their error however long they run.
        if count < 10 or (len(trace) >= 2000 and in_different_modes(trace.draws.loglik)):
            return False
        trace.extend(count)
        self.value, self.mcse = trace.mean()
        return True

    @cached_property
    def diagnostics(self) -> dict[str, float]:
        """Convergence of the log-likelihood and other identified quantities, and λ."""
        trace = self._trace
        variance, error = trace.variance()
        return trace.convergence() | {
            "learning_coefficient": trace.beta**2 * variance,
            "learning_coefficient_mcse": trace.beta**2 * error,
        }

    def findings(self, what: str) -> Iterator[Finding]:
        return sampling_findings(self.diagnostics, what)

    def groups(self) -> dict[str, xr.Dataset]:
        """The tempered draws, as InferenceData groups."""
        sampler = self._trace.sampler
        brief = sampler.size * sampler.chains * _FEWEST_KEPT > 5 * _CELLS
        return self._trace.groups(np.random.default_rng(self._label_seed), brief)
