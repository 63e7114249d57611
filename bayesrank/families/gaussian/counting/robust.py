"""The robust test of each rank of a corrected table."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from scipy.special import chdtrc

from bayesrank.core.arrays import FloatArray
from bayesrank.families.gaussian.counting.cleaning import LEVEL
from bayesrank.families.gaussian.counting.corrected import Corrected
from bayesrank.families.gaussian.counting.ladder import (
    Rung,
    Test,
    decompose,
    edge_test,
    has_late_cliff,
    step_up,
)

#: Every rank of a matrix with at most this many eigenvalues is fitted. That takes milliseconds.
_SMALL = 100
#: Beyond this many, fitting the variances costs the test too little power to be worth a check.
_LARGE = 500
#: The learned rules look as far as the test at this level does, whatever the user's α.
USUAL_ALPHA = 0.05


class Step(NamedTuple):
    """What is kept of one rank."""

    test: Test
    values: FloatArray  #: the eigenvalues in units of the noise
    loadings: FloatArray  #: on the correlation scale, with the next dimension's beside them


class Ladder:
    """The ranks of one table. They are fitted in order, as far as they are asked for."""

    def __init__(self, table: Corrected, may_be_equal: bool) -> None:
        """``may_be_equal`` says that the columns may have one noise variance in their units."""
        moments, equal = table.moments, None
        if may_be_equal and table.equal is not None and moments.side <= _LARGE:
            equal = decompose(moments, table.equal)
        if moments.loose and has_late_cliff(table.roots if equal is None else equal.values):
            table = replace(table, moments=replace(moments, loose=False))
        self.table, self._rung, self._steps = table, table.start, list[Step]()
        #: The highest rank. It has no test.
        self.top = table.moments.side - 1 - table.known
        self.equal_noise = False
        if equal is not None:
            self._try_equal_noise(equal)

    def step(self, rank: int, refit: bool = False) -> Step:
        """``refit`` asks for the loadings in earnest, and not only for a verdict."""
        moments, known = self.table.moments, self.table.known
        while len(self._steps) <= rank:
            k = len(self._steps) + known
            if self.equal_noise:
                test = edge_test(moments, self._rung, k, True)
                rung = self._rung.levelled(k)
            elif moments.side > _LARGE and not refit and self._is_past():
                rung, test = self._rung, edge_test(moments, self._rung, k, False)
            else:
                rung, test = step_up(moments, self._rung, k, refit or moments.side <= _SMALL)
                self._rung = rung
            loadings = rung.loadings(k + 1)[:, known:] / self.table.scales[:, None]
            self._steps.append(Step(test, rung.values[known:], loadings))
        return self._steps[rank]

    def _is_past(self) -> bool:
        """Whether only noise is left, so that one more dimension would hardly change ψ."""
        return bool(self._steps) and self._steps[-1].test.p > USUAL_ALPHA

    def detectable(self, alpha: float = USUAL_ALPHA) -> int:
        """The first rank that is not rejected, or that has no test."""
        return next((k for k in range(self.top) if not self.step(k).test.p <= alpha), self.top)

    def _try_equal_noise(self, rung: Rung) -> None:
        """Equal noise gives a more powerful test, and is assumed unless the data speak against it.

        It is judged at the rank that unequal noise needs. More dimensions can mimic unequal
        noise, so if it asks for more, it must also hold its own by AIC.
        """
        moments, p = self.table.moments, len(rung.psi)
        rank = self.detectable()
        free = step_up(moments, self._rung, k := rank + self.table.known, True)[0]

        def deviance(size: int) -> float:
            same = rung.levelled(size)
            return (moments.dof - k) / moments.dispersion * (same.misfit(size) - free.misfit(k))

        tests = (edge_test(moments, rung, size, True) for size in range(moments.side))
        needed = next(size for size, test in enumerate(tests) if not test.p <= USUAL_ALPHA)
        # Bartlett's correction for variances, and the entries of the fit that are identified.
        df = min(p - 1, (p - k) * (p - k + 1) / 2 - 1)
        statistic = deviance(k) / (1 + 1 / (3 * max(moments.dof - k, 1)))
        extra = sum(p - size for size in range(k, needed))
        if chdtrc(df, max(statistic, 0)) > LEVEL or (
            0 < extra < df and deviance(needed) + 2 * extra < 2 * df
        ):
            self.equal_noise, self._rung, self._steps = True, rung, []
