"""The search for the maximum-likelihood map when each subject weights its axes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import each
from bayesrank.families.mds.geometry import classical, pair_number, square, totals
from bayesrank.families.mds.kernels import evaluate
from bayesrank.families.mds.landscape import Solution, best_of, lifted_maps
from bayesrank.families.mds.laws.law import Law
from bayesrank.families.mds.ordering import best_line
from bayesrank.families.mds.weights import climb_stretched

#: Starts with the axes turned at random: the most, and how many in a row may bring nothing.
_TURNS, _PATIENCE = 12, 3
#: Judgements times dimensions, over all of one rank's turns. Large data leave few local maxima.
_TURN_WORK = 6e5
#: Beyond this many judgements, likelihood ratios run to hundreds of nats and a climb stops sooner.
_MANY = 5000
_SAME = 0.01


class WeightedSearch:
    """Like `Search`. Many subjects leave few local maxima, and those differ mostly by a turn."""

    def __init__(self, law: Law, hint: Solution | None) -> None:
        assert law.views is not None
        self._law, self._views, self._hint = law, law.views, hint
        self._found: dict[int, Solution] = {}

    def __call__(self, rank: int) -> Solution:
        if rank not in self._found:
            hint = self._hint
            if hint is None or rank < len(hint.x):
                self._found[rank] = self._thorough(rank)
            elif rank == len(hint.x):
                self._found[rank] = self.climb(hint)
            else:
                self._found[rank] = best_of(*self._lifted(self(rank - 1)))
        return self._found[rank]

    def climb(self, start: Solution, tolerance: float = 1e-4) -> Solution:
        """From any map. One without stretches starts with equal ones."""
        law, own = self._law, start.stretches
        own = np.ones((len(law.data.subjects), len(start.x))) if own is None else own
        start = start._replace(v=law.restart(start.v), stretches=own)
        return climb_stretched(
            law.landscape, self._views, start, tolerance * max(law.n / _MANY, 1) ** 1.5
        )

    def _from(self, x: FloatArray, v: FloatArray) -> Solution:
        return self.climb(Solution(x, v, np.nan), 1e-3)

    def _thorough(self, rank: int) -> Solution:
        law, rng = self._law, np.random.default_rng(rank)
        guess = np.asarray(law.rough_distances(None))
        best = self._from(classical(guess, law.m, rank)[0], law.start)
        if rank == 1:
            kicks = int(np.clip(3e5 / law.m**2, 2, 150))
            matrix = square(np.asarray(law.rough_distances(best)), law.m)
            line = best_line(matrix, np.argsort(best.x[0]), kicks, rng)
            best = best_of(best, self._from(line[None], best.v))
        # A weak last axis may be a poor one, and then the rank below is the better start.
        elif rank > 2 or best.x[-1].std() < 0.5 * best.x[0].std():
            best = best_of(best, *self._lifted(self(rank - 1)))
        failures = 0
        for _ in range(int(np.clip(_TURN_WORK / (law.n * rank), 1, _TURNS)) * (rank > 1)):
            turn = np.linalg.qr(rng.standard_normal((rank, rank)))[0]
            found = self._from(turn @ best.x, best.v)
            failures = 0 if found.loglik > best.loglik + _SAME else failures + 1
            best = best_of(best, found)
            if failures == _PATIENCE:
                break
        return best_of(best, self.climb(best, 1e-8 if law.n < _MANY else 1e-4))

    def _lifted(self, below: Solution) -> list[Solution]:
        starts = () if self._law.is_perfect(below) else self._lifts(below)
        return [below.padded(), *each(lambda start: self.climb(start, 1e-3), starts)]

    def _lifts(self, below: Solution) -> Iterator[Solution]:
        """A new axis for all subjects, or at first just for the one whom the map fits worst."""
        law, (subject, later, earlier) = self._law, self._views
        d, pair = law.distances(below), pair_number(later.astype(np.int64), earlier)
        slope, own = np.empty_like(d), np.array(below.padded().stretches)
        evaluate(law.kernel, d, below.v, slope, np.empty_like(below.v))
        worst = np.arange(len(own)) == totals(subject, slope**2).argmax()
        for users, count in ((np.ones(len(own)), 2), (worst, 1)):
            own[:, -1] = 0.1 + 0.9 * users
            pooled = totals(pair, slope * users[subject], law.data.pairs)
            for x in lifted_maps(below.x, pooled, law.noise(below), count):
                yield Solution(x, below.v, np.nan, own.copy())
