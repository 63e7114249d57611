"""Objects that were entered twice. Their judgements share one error, which looks like structure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank.families.mds.data.judgements import Copies, Ratings
from bayesrank.families.mds.geometry import pair_ends, pair_number, square, totals


def without_copies(data: Ratings, floor: float) -> Ratings:
    """Keep the first of any objects that have the same values with every other object.

    Their own dissimilarity must be at most ``floor``, that of an object with itself. Otherwise
    they are merely alike, as siblings in a tree are.
    """
    values, m = data.values, data.m
    close = values <= floor + 1e-9 * values.max()
    if not close.any():
        return data
    later, earlier = pair_ends(m)
    a, b = later[data.pair], earlier[data.pair]
    # Each object's row becomes one number, a random sum. A pair's own entries are taken back out.
    keys = np.random.default_rng(0).uniform(1, 2, (len(data.subjects), m))
    entries = 1 + values / values.max()
    sums = []
    for ends, own, other in ((later, a, b), (earlier, b, a)):
        terms = entries * keys[data.subject, other]
        sums.append((totals(own, terms, m), totals(data.pair, terms, data.pairs), ends))
    whole, counts = sums[0][0] + sums[1][0], data.pair_counts()
    first, second = (whole[ends] - mutual for _, mutual, ends in sums)
    partners = square(np.minimum(counts, 1), m).sum(axis=0)
    same = (counts > 0) & (totals(data.pair, close, data.pairs) == counts) & (partners[later] > 3)
    same &= np.abs(first - second) <= 1e-11 * first
    original = np.arange(m)
    np.minimum.at(original, later[same], earlier[same])
    kept, places = np.unique(original[original], return_inverse=True)
    rows = np.isin(a, kept) & np.isin(b, kept)
    if len(kept) in (m, 1, 2) or np.ptp(values[rows]) == 0:
        return data
    return replace(
        data,
        objects=pd.Index(data.objects)[kept],
        pair=pair_number(places[a[rows]], places[b[rows]]),
        subject=data.subject[rows],
        values=values[rows],
        copies=Copies(data.objects, places),
    )
