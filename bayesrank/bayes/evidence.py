"""The log evidence: by a bridge from the posterior where that is sound, and otherwise a ladder."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayesrank.bayes.bridge import Bridge
from bayesrank.bayes.ladder import Ladder
from bayesrank.protocols.outcome import Finding
from bayesrank.protocols.sampling import Sampler

#: Evaluations of the density that the bridge gets for each of the `draws` that a user asks for.
_EVALUATIONS = 24
#: A first estimate with poor overlap tends to be low. It is mended at once if that takes no more
#: than this share of the default work, about a tenth of a second.
_CHEAP = 0.02


class Evidence:
    """The log marginal likelihood of one model."""

    subject = "The evidence"

    def __init__(self, sampler: Sampler, rng: np.random.Generator, draws: int | None) -> None:
        self.method = _bridge(sampler, rng, draws) or Ladder(sampler, rng, draws)

    @property
    def value(self) -> float:
        return self.method.value

    @property
    def mcse(self) -> float:
        return self.method.mcse

    @property
    def diagnostics(self) -> dict[str, float]:
        return self.method.diagnostics

    def improve(self, target: float, share: float | None) -> bool:
        return self.method.improve(target, share)

    def findings(self, what: str) -> Iterator[Finding]:
        return self.method.findings(what)


def _bridge(sampler: Sampler, rng: np.random.Generator, draws: int | None) -> Bridge | None:
    joint = sampler.joint(rng, draws)
    if joint is None:
        return None
    bridge = Bridge(joint, rng)
    drawn = joint.convergence is not None
    while not bridge.overlaps and bridge.spend(1.0, joint.affordable * (0.5 if drawn else _CHEAP)):
        pass
    if drawn:
        return bridge if bridge.overlaps else None
    # A family's coordinates are made to be nearly normal, so no ladder would do better.
    while draws and bridge.spend(1e-3, _EVALUATIONS * draws * sampler.chains):
        pass
    return bridge if np.isfinite(bridge.mcse) else None
