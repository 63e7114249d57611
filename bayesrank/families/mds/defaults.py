"""The model of ratings that the data call for, decided once and before any rank is tested.

Each choice is made at the major number, which the count finds without assuming any of them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from bayesrank.core.errors import InputError, listing, of_type, one_of
from bayesrank.core.options import ERRORS, RESPONSES
from bayesrank.families.mds.count.verdict import Verdict
from bayesrank.families.mds.data.judgements import Ratings
from bayesrank.families.mds.geometry import pair_ends, principal
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.form import Form
from bayesrank.families.mds.laws.ratings import RatingLaw
from bayesrank.families.mds.laws.scale_ends import OPEN, find_ends
from bayesrank.families.mds.laws.spline import spline_size
from bayesrank.families.mds.noise_levels import NoiseLevels, deleted, noise_levels
from bayesrank.families.mds.weighted_search import WeightedSearch

#: Weights must pass a χ² test at this level, and gain this many nats each, where noise gains ½.
_WEIGHTS_LEVEL, _WEIGHTS_NATS = 1e-4, 1.25
#: A subject needs this many judgements for each weight.
_PER_WEIGHT = 5


class Wishes(NamedTuple):
    """The user's options."""

    errors: str = "auto"
    response: str = "auto"
    subject_scales: bool | None = None
    subject_weights: bool | None = None


def choose_form(data: Ratings, wishes: Wishes, named: bool, verdict: Callable[[], Verdict]) -> Form:
    """``named`` subjects have scales by default. A linear response is plain least squares."""
    errors = one_of("errors", wishes.errors, ERRORS)
    response = one_of("response", wishes.response, RESPONSES)
    scales, weights = (
        None if wish is None else of_type(name, wish, bool)
        for name, wish in list(wishes._asdict().items())[2:]
    )
    _check(data, errors, response, weights)
    several, plain = len(data.subjects) > 1, response == "linear"
    if response == "auto":
        enough = np.count_nonzero(data.pair_counts()) >= 3 * data.m and spline_size(data.values) > 2
        bent = enough and (find_ends(data.values) != OPEN or verdict().bent)
        response = "spline" if bent else "linear"
    form = Form(
        "normal" if errors == "auto" else errors,
        response,
        several and not weights and (named if scales is None else scales),
        bool(weights),
        spline_size(data.values) if response == "spline" else None,
        OPEN if response == "linear" else find_ends(data.values),
    )
    if weights is None and several and not (plain or scales) and _differ(data, form, verdict()):
        form = form._replace(subject_scales=False, subject_weights=True)
    wary = errors == "robust" or (errors == "auto" and not plain)
    if wary and (levels := _unequal_noise(data, form, verdict())):
        form = form._replace(errors="robust", levels=levels)
    return form


def _check(data: Ratings, errors: str, response: str, weights: bool | None) -> None:
    if errors == "lognormal" and data.values.min() <= 0:
        pair = [label[0] for label in data.pair_labels(data.pair[[data.values.argmin()]]).values()]
        raise InputError(
            f"Lognormal errors need positive dissimilarities, and that of {listing(pair)} is "
            f'{data.values.min():g}. Use errors="normal".'
        )
    if response == "spline" and spline_size(data.values) == 1:
        raise InputError(
            'The ratings take too few distinct values for a spline. Use response="linear".'
        )
    if weights and len(data.subjects) < 2:
        raise InputError(
            "`subject_weights` needs at least two subjects: pass a matrix for each, or name a long "
            "table's column with `subject`."
        )


def _start(law: RatingLaw, verdict: Verdict) -> Solution:
    """The count's map, at the size of the law's distances."""
    found = verdict.solution
    size = np.sqrt(np.mean(law.rough_distances(None) ** 2) / np.mean(found.distances**2))
    return Solution(size * principal(found.x), law.start, np.nan)


def _climb(law: RatingLaw, start: Solution) -> Solution:
    if law.views is None:
        return law.landscape.climb(start.x, start.v, 0.01)
    return WeightedSearch(law, None).climb(start, 0.01)


def _differ(data: Ratings, form: Form, verdict: Verdict) -> bool:
    """Whether weights fit clearly better than one map does, with or without subjects' scales."""
    rank = verdict.rank
    laws = [
        RatingLaw(data, form._replace(subject_scales=scales, subject_weights=weights))
        for scales, weights in ((False, True), (True, False))
    ]
    few = np.median(np.bincount(data.subject)) < _PER_WEIGHT * rank
    if rank == 1 or few or not laws[0].supports(rank):
        return False
    weighted, scaled = (_climb(law, _start(law, verdict)) for law in laws)
    if laws[1].is_perfect(scaled):
        return False
    extra = laws[0].map_params(rank) - laws[1].map_params(rank) - (len(data.subjects) - 1)
    needed = max(chdtri(extra, _WEIGHTS_LEVEL) / 2, _WEIGHTS_NATS * extra)
    # Stretches alone can also stand for scales, so the axes' own must beat both.
    law, own = laws[0], np.asarray(weighted.stretches)
    sizes = np.sqrt(own**2 @ weighted.x.var(axis=1) / weighted.x.var(axis=1).sum())
    even = law.loglik(weighted._replace(stretches=np.repeat(sizes[:, None], rank, axis=1)))
    return bool(weighted.loglik - max(scaled.loglik, even) > needed)


def _unequal_noise(data: Ratings, form: Form, verdict: Verdict) -> NoiseLevels | None:
    """It starts from the count's distrust of each pair, so that no slip has bent the map."""
    trust = np.ones(data.pairs)
    trust[data.pair_counts() > 0] = getattr(verdict.chain.sketch, "trust", 1.0)
    levels = NoiseLevels(trust[data.pair])
    ends = pair_ends(data.m)[0][data.pair], pair_ends(data.m)[1][data.pair]
    solution = None
    for _ in range(3):
        law = RatingLaw(data, form._replace(levels=levels))
        leverage = 1 - law.unshrink(verdict.rank) ** -2
        solution = _climb(law, solution or _start(law, verdict))
        # Beyond this leverage the residuals are mostly each other's echoes.
        if leverage > 0.8 or (law.is_perfect(solution) and np.ptp(levels.precisions) == 0):
            return None
        residuals = law.residuals(solution, np.random.default_rng(0))
        residuals = deleted(residuals, levels.precisions, leverage)
        levels = noise_levels(residuals, leverage, ends, law.expected(solution), data.subject)
        if levels.equal:
            return None
    return levels
