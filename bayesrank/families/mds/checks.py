"""What to tell the user about the judgements, and about the recommended map."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import listing, named
from bayesrank.core.labels import pick
from bayesrank.core.options import Options
from bayesrank.families.mds.geometry import square
from bayesrank.families.mds.laws.law import Law
from bayesrank.families.mds.laws.ratings import RatingLaw
from bayesrank.families.mds.measures import overall
from bayesrank.families.mds.solver import Solver
from bayesrank.protocols.outcome import Finding

#: A dimension that explains less than this share of the variance is called small.
_SMALL = 0.01
#: An object or a subject is named if its noise is this many times the usual.
_NOISY = 1.5
_NAMED_SLIPS = 4


def slips(law: RatingLaw) -> pd.DataFrame:
    """The judgements that were taken for slips, the worst first."""
    data, rows = law.data, law.form.levels.slips if law.form.levels else np.empty(0, np.int64)
    columns: dict[str, Any] = data.pair_labels(data.pair[rows])
    if len(data.subjects) > 1:
        columns["subject"] = [data.subjects[i] for i in data.subject[rows]]
    return pd.DataFrame(columns | {"dissimilarity": data.values[rows]}, rows)


def of_data(law: Law, rank: int, options: Options) -> Iterator[Finding]:
    """These need no fit."""
    if isinstance(law, RatingLaw):
        yield from _of_ratings(law)
        if "sbic" in options.criteria and law.n < 3 * law.n_pairs:
            yield Finding("map_rough_sbic", {})
    if not law.pair_counts.all():
        partners = square((law.pair_counts > 0) * 1.0, law.m).sum(axis=0)
        if loose := pick(law.data.objects, partners <= rank):
            yield Finding("map_loose", {"objects": named("object", loose), "rank": rank})
        if "sbic" in options.criteria:
            yield Finding("map_incomplete", {})


def _of_ratings(law: RatingLaw) -> Iterator[Finding]:
    data, form, levels = law.data, law.form, law.form.levels
    if data.copies:
        labels, places = data.copies
        twins = [pick(labels, places == place) for place in np.flatnonzero(np.bincount(places) > 1)]
        yield Finding("map_copies", {"groups": list(map(listing, twins[:6])), "count": len(twins)})
    if levels and len(levels.slips):
        worst = [
            listing([row["a"], row["b"]])
            + (f" by {listing([row['subject']])}" if "subject" in row else "")
            for row in slips(law).head(_NAMED_SLIPS).to_dict("records")
        ]
        yield Finding("map_slips", {"count": len(levels.slips), "worst": worst})
    noisy = [] if levels is None else [levels.vagueness, levels.carelessness]
    for noun, labels, variances in zip(
        ("object", "subject"), (data.objects, data.subjects), noisy, strict=False
    ):
        if variances is not None:
            order = np.argsort(-variances)[: max(np.sum(variances > _NOISY**2), 1)]
            who, factor = named(noun, [labels[i] for i in order]), float(np.sqrt(variances.max()))
            yield Finding("map_noisy", {"who": who, "noun": noun, "factor": factor})
    if form.subject_weights:
        yield Finding("map_weights", {})
    if law.has_intervals and not form.ends.step:
        yield Finding("map_censored", {"share": float(1 - law.exact.mean())})


def of_fit(solver: Solver, rank: int, options: Options) -> Iterator[Finding]:
    """These need the maps up to ``rank``."""
    law, solution = solver.law, solver.solution(rank)
    if law.is_perfect(solution):
        exact = isinstance(law, RatingLaw)
        yield Finding("map_exact" if exact else "map_separable", {"rank": rank})
        return
    if law.is_degenerate(solution):
        yield Finding("map_runaway", {"rank": rank})
    shares = [overall(law, solver.solution(k))["variance_explained"] for k in range(1, rank + 1)]
    if shares[-1] < 0.3:
        yield Finding("map_structureless", {"share": max(shares[-1], 0)})
    enough = next(k for k, share in enumerate(shares, 1) if share > shares[-1] - _SMALL)
    if enough < rank and "major" not in options.criteria:
        facts = {"enough": enough, "rank": rank, "share": shares[enough - 1], "whole": shares[-1]}
        yield Finding("map_small", facts)
    if "lrt" in options.criteria and law.saturated(solution) is None:
        yield Finding("map_unreplicated", {})
