"""How well a map fits: as a whole, and for each object and subject."""

import numpy as np
from scipy.special import ndtr

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.geometry import pair_ends, totals
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.comparisons import ChoiceLaw
from bayesrank.families.mds.laws.law import Arrays, Law
from bayesrank.families.mds.laws.ratings import RatingLaw


def disparities(law: RatingLaw, solution: Solution) -> tuple[FloatArray, FloatArray]:
    """Each judgement as a distance, and the map's distance for it."""
    g, d = law.transformed(solution.v), law.distances(solution)[law.cell]
    target = np.exp(g) if law.log else np.maximum(g, 0) if law.response.size else g
    # A rating at an end of its scale is met by any distance beyond its cut.
    met = ((law.high == np.inf) & (d > target)) | ((law.low == -np.inf) & (d < target))
    return np.where(met, d, target), d


def overall(law: Law, solution: Solution) -> dict[str, float]:
    """They include ``variance_explained``: of the disparities, or Efron's of the responses."""
    if isinstance(law, ChoiceLaw):
        data, p = law.data, ndtr(law.differences(solution))
        agreeing = np.where(p > 0.5, data.yes, data.trials - data.yes).sum()
        squares = data.yes @ (1 - p) ** 2 + (data.trials - data.yes) @ p**2
        return {
            "agreement": float(agreeing / law.n),
            "variance_explained": float(1 - 4 * squares / law.n),
        }
    assert isinstance(law, RatingLaw)
    target, d = disparities(law, solution)
    raw = float(np.sum((target - d) ** 2))
    return {
        "stress_1": float(np.sqrt(raw / (d @ d))),
        "stress": float(np.sqrt(raw / (target @ target))),
        "variance_explained": 1 - raw / float(law.n * target.var()),
        "raw_stress": raw * law.unit**2,
    }


def by_source(law: Law, solution: Solution) -> Arrays:
    """Each object's and subject's percentage of the raw stress, and any noise level of its own."""
    if not isinstance(law, RatingLaw):
        return {}
    data, places, levels = law.data, law.data.given.places, law.form.levels
    squares = np.subtract(*disparities(law, solution)) ** 2
    shares = 100 * squares / max(squares.sum(), 1e-300)
    by_object = sum(totals(ends[data.pair], shares / 2, law.m) for ends in pair_ends(law.m))
    # An object's copies divide its share between them.
    arrays: Arrays = {"object_stress": (("object",), (by_object / np.bincount(places))[places])}
    if len(data.subjects) > 1:
        arrays["subject_stress"] = ("subject",), totals(data.subject, shares, len(data.subjects))
    if solution.stretches is not None:
        spreads = solution.x.var(axis=1)
        sizes = np.sqrt(solution.stretches**2 @ spreads / spreads.sum()) + 1e-300
        arrays["subject_scale"] = ("subject",), sizes / np.exp(np.log(sizes).mean())
    if levels and levels.vagueness is not None:
        arrays["object_noise"] = ("object",), np.sqrt(levels.vagueness)[places]
    if levels and levels.carelessness is not None:
        arrays["subject_noise"] = ("subject",), np.sqrt(levels.carelessness)
    return arrays
