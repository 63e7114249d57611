"""From judgements to the major number, and to the `Count` that the criterion reads."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.count.features import features
from bayesrank.families.mds.count.pooling import pool
from bayesrank.families.mds.count.robust import robust_p_values, structure_p
from bayesrank.families.mds.count.sketches import ChoiceSketch, RatingSketch, Sketch
from bayesrank.families.mds.count.survey import Chain, Survey, survey
from bayesrank.families.mds.data.judgements import Comparisons, Judgements
from bayesrank.families.mds.geometry import principal
from bayesrank.families.mds.landscape import Solution
from bayesrank.numerics import network
from bayesrank.protocols.counting import Count
from bayesrank.protocols.outcome import Finding

MAX_DIMENSIONS = 20
#: The nats that a curve must gain. On straight data it gains about 2, and seldom this many.
_BENT = 6.0
#: And this many for each pair, or a thousand objects would get a curve that hardly bends.
_BENT_EACH = 0.01
#: Noise gets one dimension, or many with a probability under this. Only then is it tested for.
_DOUBT = 0.7


class Verdict(NamedTuple):
    """All that needs no random draws."""

    survey: Survey
    probabilities: FloatArray  #: from rank 1

    @property
    def rank(self) -> int:
        return int(self.probabilities.argmax()) + 1

    @property
    def bent(self) -> bool:
        """Whether the judgements are clearly a curve of the distances."""
        straight, curved, rank = self.survey.straight, self.survey.curved, self.rank
        if rank > len(curved.maps):
            return False
        gain = curved.maps[rank - 1].loglik - straight.maps[rank - 1].loglik
        size, pairs = curved.sketch.size, len(curved.sketch.guess)
        return bool(
            gain * curved.sketch.spare(rank) / size > max(_BENT, _BENT_EACH * min(size, pairs))
        )

    @property
    def chain(self) -> Chain:
        return self.survey.curved if self.bent else self.survey.straight

    @property
    def solution(self) -> Solution:
        return self.chain.maps[self.rank - 1]


def sketch_of(data: Judgements) -> Sketch:
    """Where the count starts, whatever model the user chose."""
    if isinstance(data, Comparisons):
        return ChoiceSketch(data.m, False, data)
    return RatingSketch(data.m, False, pool(data.pair, data.subject, data.values, data.pairs))


def judge(sketch: Sketch) -> Verdict:
    """Survey the ranks, and let the learned rule weigh them."""
    found = survey(sketch, min(sketch.m - 1, MAX_DIMENSIONS))
    return Verdict(found, network.probabilities("map", features(found), __package__)[:, 0])


def count(verdict: Verdict, most: int, alpha: float, rng: np.random.Generator) -> Count:
    """``most`` is the family's largest rank, which stands for any beyond it."""
    chances, chain = verdict.probabilities, verdict.chain
    chances = np.r_[chances[: most - 1], chances[most - 1 :].sum()][: len(chances)]
    p_values, major = robust_p_values(chain, alpha, rng)[:most], int(chances.argmax()) + 1
    detectable = min(int(np.sum(p_values <= alpha)) + 1, most)
    findings, minor, sizes = [], None, _sizes(chain)
    if detectable < major:
        p = p_values[detectable - 1] if detectable <= len(p_values) else None
        findings.append(Finding("map_unconfirmed", {"rank": major, "tested": detectable, "p": p}))
    elif detectable > major:
        kind = "map_minor_at_least" if (p_values <= alpha).all() else "map_minor"
        minor = Finding(kind, {"rank": major + 1, "size": float(sizes[major])})
    if isinstance(chain.sketch, RatingSketch) and (major == 1 or chances.max() < _DOUBT):
        p = structure_p(chain.sketch.pooled, chain.sketch.m, rng)
        findings[:0] = [Finding("map_shuffled", {"p": p})] * (p > alpha)
    ratings = isinstance(chain.sketch, RatingSketch)
    return Count(
        p_values,
        max(detectable, major),
        chances,
        _method(ratings, verdict.bent),
        findings,
        minor,
        tables={"what each dimension adds": _table(chain, sizes, max(detectable, major) + 1)},
    )


def _sizes(chain: Chain) -> FloatArray:
    """The spread of each map's last axis, relative to its first."""
    spreads = (principal(each.x).std(axis=1) for each in chain.maps)
    return np.array([each[-1] / each[0] for each in spreads])


def _table(chain: Chain, sizes: FloatArray, top: int) -> pd.DataFrame:
    columns = {"last axis / first": sizes, "gain / noise": np.r_[np.nan, chain.ratios]}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(sizes) + 1, name="rank")).iloc[:top]


def _method(ratings: bool, bent: bool) -> str:
    fits = (
        "by weighted least squares to the pooled dissimilarities, with less weight on slips and on "
        "vague objects"
        if ratings
        else "by a probit model with a share of random responses"
    )
    return (
        f"Maps of each rank were also fitted {fits}, with and without a monotone curve from "
        "distance to judgement. A network trained on simulated judgements turned their gains and "
        "the sizes of their axes into probabilities for the number of major dimensions. The robust "
        f"test referred each further dimension's gain, {'with' if bent else 'without'} the curve, "
        f"to a {'wild' if ratings else 'parametric'} bootstrap, with Bonferroni's rule over the "
        "later dimensions."
    )
