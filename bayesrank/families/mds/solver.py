"""A law with all that is computed from it once: its maps, and the count."""

from __future__ import annotations

from typing import Self

import numpy as np

from bayesrank.core.errors import InputError
from bayesrank.core.threads import lazy, serial_blas
from bayesrank.families.mds.count.verdict import MAX_DIMENSIONS, Verdict, judge, sketch_of
from bayesrank.families.mds.data.judgements import Comparisons, Judgements, check_connected
from bayesrank.families.mds.defaults import Wishes, choose_form
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.comparisons import ChoiceLaw
from bayesrank.families.mds.laws.law import Law
from bayesrank.families.mds.laws.ratings import RatingLaw
from bayesrank.families.mds.search import Search
from bayesrank.families.mds.weighted_search import WeightedSearch
from bayesrank.numerics.linalg import leading_signs


class _Counter:
    """The count is made only if a default or a criterion asks for it, and then once."""

    def __init__(self, data: Judgements) -> None:
        self._data = data

    @lazy
    def verdict(self) -> Verdict:
        with serial_blas:
            return judge(sketch_of(self._data))


class Solver:
    """``hint`` is the fit that resampled data were drawn from."""

    def __init__(self, law: Law, hint: Solution | None = None, counter: _Counter | None = None):
        self.law, self._counter = law, counter or _Counter(law.data)
        self._search = (Search if law.views is None else WeightedSearch)(law, hint)
        top = 0
        while top < min(law.m - 1, MAX_DIMENSIONS) and law.supports(top + 1):
            top += 1
        if top == 0:
            raise InputError(
                f"{law.n} judgements are too few to place {law.m} objects even on a line. Add "
                'pairs or replicates, or fit less with response="linear" and subject_scales=False.'
            )
        self.ranks = range(1, top + 1)

    @classmethod
    def of(cls, data: Judgements, wishes: Wishes | None = None, named: bool = False) -> Self:
        """For new data, with the model that `choose_form` makes of the user's options."""
        check_connected(data)
        if isinstance(data, Comparisons):
            return cls(ChoiceLaw(data))
        counter = _Counter(data)
        with serial_blas:
            form = choose_form(data, wishes or Wishes(), named, lambda: counter.verdict)
        return cls(RatingLaw(data, form), None, counter)

    @property
    def verdict(self) -> Verdict:
        return self._counter.verdict

    def solution(self, rank: int) -> Solution:
        """The fit on the working scale."""
        with serial_blas:
            found = self._search(rank)
        return found._replace(x=found.x * leading_signs(found.x.T)[:, None])

    def resampled(self, law: Law, source: Solution | None) -> Self:
        """For data that were drawn from the fit ``source``."""
        if source is None:
            return type(self)(law)
        v = np.array(source.v[: len(law.start)])
        if len(v) < len(law.start):  # these data have intervals, and those of the source had none
            v = self.law.with_noise(source)
        return type(self)(law, source._replace(x=source.x * (self.law.unit / law.unit), v=v))
