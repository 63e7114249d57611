"""WBIC (Watanabe 2013), and the learning coefficient that the same draws estimate."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesrank.bayes.bridge import Bridge
from bayesrank.bayes.convergence import in_different_modes
from bayesrank.bayes.trace import Trace, draw_limit, more_draws, sampling_findings
from bayesrank.core.deferred import xr
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Sampler

#: The most numbers that a rank's tempered draws may hold.
_CELLS = 400_000
_FEWEST_KEPT = 25
#: WBIC is not believed beyond this many nats from the evidence. A regular model with a prior of
#: about one observation's weight stays within 1, and 3 decide a comparison.
TOLERANCE = 2.0
#: The error at which a rough evidence is enough, and the most evaluations spent on it.
_ROUGH, _ROUGH_EVALUATIONS = 0.5, 12_000


class WBIC:
    """The mean log-likelihood under prior × likelihood^(1 / log n). Higher is better."""

    subject = "WBIC"
    value: float
    mcse: float

    def __init__(self, sampler: Sampler, rng: np.random.Generator, draws: int | None) -> None:
        keep = max(_CELLS // (sampler.size * sampler.chains), _FEWEST_KEPT)
        self._trace = Trace(sampler, 1 / np.log(sampler.n), rng, draws or sampler.first_draws, keep)
        self._label_seed, self._check_seed = rng.integers(2**63, size=2)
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

    @cached_property
    def rough_evidence(self) -> tuple[float, float]:
        """The log evidence and its error, from some of these draws carried on to β = 1.

        It is just precise enough to say whether WBIC is near it. Both are NaN if it cannot be had.
        """
        trace, rng = self._trace, np.random.default_rng(self._check_seed)
        if not np.ptp(loglik := trace.draws.loglik):  # there is nothing to sample
            return float(
                loglik[0, 0] - trace.sampler.collapsed / 2 * np.log1p(trace.sampler.n)
            ), 0.0
        if (joint := trace.sampler.joint(rng, None, trace.draws.values)) is None:
            return np.nan, np.nan
        bridge, budget = Bridge(joint, rng), min(joint.affordable / 2, _ROUGH_EVALUATIONS)
        while bridge.mcse > max(_ROUGH, (abs(self.value - bridge.value) - TOLERANCE) / 4):
            if not bridge.spend(_ROUGH, budget):
                break
        return (bridge.value, bridge.mcse) if np.isfinite(bridge.mcse) else (np.nan, np.nan)

    def trust(self, what: str, evidence: tuple[float, float] | None = None) -> Iterator[Finding]:
        """A finding if WBIC is far from the ``evidence``, or by default from the rough one."""
        value, error = evidence or self.rough_evidence
        gap, error = self.value - value, float(np.hypot(error, self.mcse))
        if abs(gap) > max(TOLERANCE, 2 * error):
            facts = {"what": what, "gap": gap, "error": error, "rough": evidence is None}
            yield Finding("wbic_far", facts)
        elif evidence is None and not self.rough_evidence[1] < TOLERANCE:
            yield Finding("wbic_unchecked", {"what": what})

    def findings(self, what: str) -> Iterator[Finding]:
        return sampling_findings(self.diagnostics, what)

    def groups(self, cells: int = _CELLS) -> dict[str, xr.Dataset]:
        """The tempered draws as InferenceData groups, thinned to about so many numbers."""
        each = self._trace.sampler.size * self._trace.sampler.chains
        rng, most = np.random.default_rng(self._label_seed), max(cells // each, _FEWEST_KEPT)
        return self._trace.groups(rng, most, brief=each * _FEWEST_KEPT > 5 * cells)
