"""The wild bootstrap of the rank tests (Cavaliere, Rahbek and Taylor 2014)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayesrank.core.arrays import FloatArray, stream
from bayesrank.core.threads import checkpoint, lazy
from bayesrank.families.cointegration.paths import LANES, wild_statistics
from bayesrank.families.cointegration.vecm import Vecm
from bayesrank.frequentist.monte_carlo import PValue, default_resamples, tail_p

#: The case in which a free term is restricted to the relations.
_RESTRICTED = {"constant": "restricted_constant", "trend": "restricted_trend"}
#: Samples drift only if the series do at this level. A drift that was fitted to noise would
#: shrink the statistics, and the tests would reject too often.
_DRIFT_LEVEL = 0.01
#: The samples are doubled while a p-value is within this many of its errors of α, this often.
_CLOSE, _DOUBLINGS = 2.5, 4
#: Multiply-adds between checks for Ctrl-C.
_BLOCK_WORK = 5e8


class RankTests(NamedTuple):
    """The tests of one rank, all from the same samples."""

    largest_root: PValue
    trace: PValue
    either: PValue  #: of whichever statistic is further out in its own law
    critical: FloatArray  #: the first two statistics' values at α


class Bootstrap:
    """The tests of one model. The signs have fixed seeds, so p-values depend on the data alone."""

    def __init__(self, model: Vecm) -> None:
        self.model, self._tests = model, dict[tuple[int, float, int | None], RankTests]()

    def tests(self, rank: int, alpha: float, resamples: int | None) -> RankTests:
        key = rank, alpha, resamples
        if key not in self._tests:
            rng = stream(0, "wild bootstrap", rank)
            draws = self.samples(rank, resamples or default_resamples(alpha), rng)
            tests = self._judged(rank, draws, alpha)
            for _ in range(0 if resamples else _DOUBLINGS):
                error = np.sqrt(alpha * (1 - alpha) / draws.shape[1])
                if all(abs(p.value - alpha) > _CLOSE * error for p in tests[:3]):
                    break
                draws = np.hstack([draws, self.samples(rank, draws.shape[1] + 1, rng)])
                tests = self._judged(rank, draws, alpha)
            self._tests[key] = tests
        return self._tests[key]

    def samples(self, rank: int, count: int, rng: np.random.Generator) -> FloatArray:
        """The largest-root and the trace statistic of ``count`` samples from the rank's fit."""
        model, parts = self.model, []
        # At a rank above the true one, the restricted term fits a drift by a false relation.
        source = self._restricted if self.drift_p[: rank + 1].min() > _DRIFT_LEVEL else model
        (n, width), blocks = model.columns.shape, -(-count // LANES)
        step = max(int(_BLOCK_WORK / (LANES * n * width**2)), 1)
        for done in range(0, blocks, step):
            checkpoint()
            signs = rng.integers(2**LANES, size=(min(step, blocks - done), n))
            parts.append(wild_statistics(model, source, rank, signs))
        return np.hstack(parts)[:, :count]

    @lazy
    def _restricted(self) -> Vecm:
        case = _RESTRICTED.get(self.model.series.deterministic)
        return self.model if case is None else self.model.with_terms(case)

    @lazy
    def drift_p(self) -> FloatArray:
        """At each rank, the test that a free constant or trend could be within the relations."""
        gains = np.maximum(2 * (self.model.logliks - self._restricted.logliks), 0)
        return np.append(chdtrc(np.arange(len(gains) - 1, 0, -1), gains[:-1]), 1.0)

    def _judged(self, rank: int, draws: FloatArray, alpha: float) -> RankTests:
        # The statistics of the data go first. A sample that exploded counts as reaching them.
        seen = np.array([[self.model.gains[rank]], [self.model.trace(rank)]])
        both = np.hstack([seen, np.where(np.isfinite(draws), draws, seen)])
        middle, high = np.quantile(both, [0.5, 0.9], axis=1)
        widths = np.maximum(high - middle, 1e-9)
        either = np.maximum(both[1], middle[1] + (both[0] - middle[0]) * widths[1] / widths[0])
        root, trace, joint = (tail_p(row[0], row[1:]) for row in (*both, either))
        return RankTests(root, trace, joint, np.quantile(both[:, 1:], 1 - alpha, axis=1))
