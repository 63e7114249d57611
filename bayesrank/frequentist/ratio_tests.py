"""Likelihood-ratio tests of a rank against the next and against the saturated model."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from scipy.special import chdtrc

from bayesrank.core.arrays import FloatArray, stream
from bayesrank.core.threads import ahead
from bayesrank.frequentist.monte_carlo import PValue, bounded_p, pivotal_p, resampled_p
from bayesrank.protocols.family import Candidates, Shuffling, Simulating


class WildBootstrapping(Simulating):
    """One wild bootstrap of the family's own calibrates both tests."""

    ability = "a family with a wild bootstrap"

    @abstractmethod
    def wild_p(self, rank: int, alpha: float, resamples: int | None) -> tuple[PValue, PValue]:
        """The tests of ``rank`` against the next and against the saturated model."""


@dataclass(frozen=True)
class RatioTests:
    """Both tests of any rank of one family."""

    family: Simulating
    calibration: str
    alpha: float
    resamples: int | None
    seed: int
    brief: bool = False  #: as in `default_resamples`
    resample: bool = True  #: if not, a p-value that would need resamples is NaN

    def __call__(self, rank: int) -> dict[str, float]:
        """The rank's statistics and p-values, for those of the tests that exist."""
        return self._next(rank) | self._saturated(rank)

    def _next(self, rank: int) -> dict[str, float]:
        family = self.family
        if rank + 1 not in family.ranks or not family.can_test(rank):
            return {}
        observed = family.lr_next(rank)
        law = family.null_law(rank) if self.calibration == "auto" else None
        if wild := self._wild(rank):
            p = wild[0]
        elif law is None:
            p = self._bounded(rank, observed) or self._resampled(
                rank, "next", observed, lambda resample: resample.lr_next(rank)
            )
        else:
            p = pivotal_p(observed, law, self.alpha)
        df = family.n_params(rank + 1) - family.n_params(rank)
        return {
            "lr_next": observed,
            "df_next": df,
            "p_next": p.value,
            "p_next_mcse": p.mcse,
            "null_draws": p.draws,
            "p_next_chi2": chdtrc(df, observed),
        }

    def _bounded(self, rank: int, observed: float) -> PValue | None:
        law = self.family.bounding_law(rank) if self.calibration == "auto" else None
        return None if law is None or self.resamples else bounded_p(observed, law, self.alpha)

    def _resampled(
        self, rank: int, purpose: str, observed: float, statistic: Callable[[Simulating], float]
    ) -> PValue:
        if not self.resample:
            return PValue(np.nan, np.nan, 0)
        rng = stream(self.seed, purpose, rank)
        resamples: Iterator[Simulating]
        if purpose == "next" and self.calibration == "permutation":
            family = Shuffling.of(self.family, "A permutation test")
            resamples = map(family.shuffle, repeat(rank), repeat(rng))
        else:
            resamples = map(self.family.simulate, repeat(self.family.fit(rank)), repeat(rng))
        with ahead(statistic, resamples) as draws:
            return resampled_p(observed, draws.__next__, self.alpha, self.resamples, self.brief)

    def _saturated(self, rank: int) -> dict[str, float]:
        test = self.family.saturated_test(rank)
        if test is None:
            return {}
        p = test.p if test.df > 0 and self.family.can_test(rank) else np.nan
        if p is None and (wild := self._wild(rank)):
            p = wild[1].value
        elif p is None:

            def statistic(resample: Simulating) -> float:
                replicate = resample.saturated_test(rank)
                return np.inf if replicate is None else replicate.statistic

            p = self._resampled(rank, "saturated", test.statistic, statistic).value
        return {
            "lr_saturated": test.statistic,
            "df_saturated": test.df,
            "chi2_saturated": test.corrected,
            "p_saturated": p,
        }

    def _wild(self, rank: int) -> tuple[PValue, PValue] | None:
        if self.calibration == "auto" and isinstance(self.family, WildBootstrapping):
            return self.family.wild_p(rank, self.alpha, self.resamples)
        return None


def calibration(family: Candidates, rank: int, test: str) -> str | None:
    """What the option ``test`` comes to: law, wild, bootstrap or permutation."""
    if not isinstance(family, Simulating):
        return None
    if test != "auto":
        return test
    if isinstance(family, WildBootstrapping):
        return "wild"
    return "bootstrap" if family.null_law(rank) is None else "law"


def first_not_rejected(p: FloatArray, alpha: float) -> int:
    """Step up until a test does not reject or does not exist. If all reject, the last."""
    kept = ~(p <= alpha)
    return int(kept.argmax()) if kept.any() else len(p) - 1
