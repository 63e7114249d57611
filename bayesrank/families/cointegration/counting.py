"""From the tests of each rank to the number of relations, and how sure it is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax

from bayesrank.core.arrays import FloatArray
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy
from bayesrank.families.cointegration.bootstrap import Bootstrap
from bayesrank.families.cointegration.vecm import Vecm
from bayesrank.families.cointegration.volatility import weighted
from bayesrank.protocols.counting import Count
from bayesrank.protocols.outcome import Finding

#: A drift at this level may pass for a relation, and one at the second is allowed for anyway.
_DRIFT_SUSPECTED, _DRIFT_CLEAR = 0.05, 1e-3
#: Volatility that changes by more than this factor is worth a note.
_UNEVEN = 2.0
#: The slopes of `log_odds`, fitted to simulations by `python -m benchmarks.cointegration slopes`.
SLOPES = (3.3, 0.7, 0.63)
#: Ranks are weighed until one is this many nats less likely than the best.
_NEGLIGIBLE = 6.0


class Steps(NamedTuple):
    """Where the sequence of tests stopped."""

    bootstrap: Bootstrap  #: with any weights and, if the series drift, a free constant
    rank: int
    drift_p: float  #: of a drift that the model as given lacks; 1 if that is no concern

    @property
    def unevenness(self) -> float:
        """The highest volatility over the lowest, as the tests weighted for it."""
        weights = self.bootstrap.model.weights
        return float(weights.max() / weights.min())


class Counter:
    """Steps up from rank 0 until a test does not reject."""

    def __init__(self, model: Vecm) -> None:
        self.bootstrap = Bootstrap(model)

    @lazy
    def _robust(self) -> Bootstrap:
        model = weighted(self.bootstrap.model)
        return self.bootstrap if model is self.bootstrap.model else Bootstrap(model)

    @lazy
    def _drifting(self) -> Bootstrap:
        return Bootstrap(weighted(self.bootstrap.model.with_terms("constant")))

    def steps(self, options: Options) -> Steps:
        """A restricted constant can only fit a drift by a false relation, which is not counted."""
        model, rank = self._robust.model, _first_kept(self._robust, options)
        if model.series.deterministic == "restricted_constant":
            free, chances = self._drifting, self._drifting.drift_p
            if min(chances[: rank + 1]) < _DRIFT_SUSPECTED:
                other = _first_kept(free, options)
                least = float(chances[: other + 1].min())
                if least < _DRIFT_CLEAR or (other < rank and chances[other] < _DRIFT_SUSPECTED):
                    return Steps(free, other, least)
        return Steps(self._robust, rank, 1.0)

    def p_values(self, top: int, options: Options) -> FloatArray:
        """The robust test of the ranks up to ``top``, as far as they have one."""
        bootstrap = self.steps(options).bootstrap
        ranks = range(min(top + 1, bootstrap.model.series.width))
        return np.array([_robust_p(bootstrap, rank, options) for rank in ranks])

    def count(self, top: int, options: Options) -> Count:
        steps, series = self.steps(options), self.bootstrap.model.series
        for last in range(steps.rank, series.width + 1):
            odds = log_odds(self.p_values(last, options), options.alpha, series.n, series.width)
            if odds.max() - odds[-1] > _NEGLIGIBLE:
                break
        widened, uneven = steps.bootstrap is not self._robust, steps.unevenness > 1
        return Count(
            self.p_values(max(top, last), options),
            steps.rank,
            softmax(odds),
            _METHOD.format(alpha=options.alpha) + _WIDENED * widened + _WEIGHTED * uneven,
            tables={"statistics and their critical values": self._table(top, options)},
        )

    def _table(self, top: int, options: Options) -> pd.DataFrame:
        model = self.bootstrap.model
        ranks = range(min(top + 1, model.series.width))
        critical = np.array(
            [self.bootstrap.tests(k, options.alpha, options.resamples).critical for k in ranks]
        )
        level = f"{100 * options.alpha:g}%"
        columns = {
            "eigenvalue": model.eigenvalues[ranks],
            "trace": [model.trace(rank) for rank in ranks],
            f"trace at {level}": critical[:, 1],
            "largest root": model.gains[ranks],
            f"largest root at {level}": critical[:, 0],
        }
        return pd.DataFrame(columns, pd.Index(ranks, name="rank"))

    def findings(self, options: Options) -> Iterator[Finding]:
        """What the robust test allowed for, if the user should know."""
        steps = self.steps(options)
        if steps.bootstrap is not self._robust:
            yield Finding("series_drift", {"p": steps.drift_p, "rank": steps.rank})
        if "major" in options.criteria and steps.unevenness > _UNEVEN:
            yield Finding("series_volatility", {"ratio": steps.unevenness})


def _robust_p(bootstrap: Bootstrap, rank: int, options: Options) -> float:
    return bootstrap.tests(rank, options.alpha, options.resamples).either.value


def _first_kept(bootstrap: Bootstrap, options: Options) -> int:
    width = bootstrap.model.series.width
    kept = (rank for rank in range(width) if _robust_p(bootstrap, rank, options) > options.alpha)
    return next(kept, width)


def log_odds(
    p_values: FloatArray, alpha: float, n: int, width: int, slopes: tuple[float, ...] = SLOPES
) -> FloatArray:
    """Of each rank against rank 0, from the tests of all those below it.

    One more relation has even odds where its p-value is α, so the likeliest rank is where the
    tests stop. The log odds are linear in the p-value's normal score on either side. A test
    that does not reject says less where few rows stand against many common trends.
    """
    scores = ndtri(alpha) - ndtri(np.maximum.accumulate(p_values).clip(1e-12, 0.999))
    rows_each = n / (width - np.arange(len(scores)))
    slope = np.where(scores > 0, slopes[0], slopes[1] * (rows_each / 100) ** slopes[2])
    # A p-value of exactly α rejects, and the first of equal ranks would be the lower.
    return np.r_[0, np.cumsum(slope * scores + 1e-9 * (scores >= 0))]


_METHOD = (
    "Each rank was tested by the more extreme of the trace and largest-root statistics (Johansen "
    "1991), against a wild bootstrap from that rank's fit (Cavaliere, Rahbek and Taylor 2014). We "
    "took the first rank that was not rejected at α = {alpha:g}. Its probability comes from the "
    "p-values, by a formula fitted to simulations."
)
_WIDENED = " The series drift, so those tests had an unrestricted constant."
_WEIGHTED = " Those tests weighted each period by the inverse of its smoothed variance."
