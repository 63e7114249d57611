"""All subjects' ratings as one matrix that has the dimensions of their common map."""

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.mds.geometry import totals
from bayesrank.families.mds.noise_levels import robust_variance

#: A subject needs this many judgements to have a scale and a noise level of their own.
_ENOUGH = 10
#: Residuals are cut back to this many standard deviations.
_CLIP = 3.0


class Pooled(NamedTuple):
    """A mean for each pair, in units of a typical one."""

    means: FloatArray
    counts: FloatArray  #: the judgements behind each, with a mean of 1 where there are any
    unit: float
    error: float  #: the variance of a mean with a count of 1, from the replicates
    error_df: int


def pool(pair: IntArray, subject: IntArray, values: FloatArray, pairs: int) -> Pooled:
    """Put the subjects on one scale, tame their slips, and undo what their weights do to a mean.

    Subjects who stretch the axes differently have mean distances that fit no flat map. Their root
    mean squares do, in just the dimensions of the common map.
    """
    counts, sizes = totals(pair, np.ones(len(pair)), pairs), np.bincount(subject)
    df, error = len(pair) - int(np.count_nonzero(counts)), 0.0

    def by_pair(entries: FloatArray, weights: Any = None) -> FloatArray:
        if weights is None:
            return totals(pair, entries, pairs) / np.maximum(counts, 1)
        return totals(pair, entries * weights, pairs) / np.maximum(
            totals(pair, weights, pairs), 1e-300
        )

    means = by_pair(values)
    if df:
        for _ in range(3):
            own, usual = totals(subject, values), totals(subject, means[pair])
            known = (sizes >= _ENOUGH) & (own > 0) & (usual > 0)
            values = values * np.divide(usual, own, np.ones(len(own)), where=known)[subject]
            means = by_pair(values)
        spare = np.sqrt(counts / np.maximum(counts - 1, 1))[pair]
        repeated, pattern, weights = counts[pair] > 1, np.zeros(len(pair)), np.ones(len(pair))
        residuals = values - means[pair]
        for _ in range(3 * (df >= 2 * np.count_nonzero(counts))):
            squares = ((residuals - pattern) * spare) ** 2
            usual_variance = robust_variance(squares[repeated])
            capped = np.minimum(squares, 25 * usual_variance) * repeated
            variances = (totals(subject, capped) + _ENOUGH * usual_variance) / (
                totals(subject, repeated * 1.0) + _ENOUGH
            )
            # Only a subject who is clearly worse than the rest counts for less.
            weights = np.minimum(2 * usual_variance / variances, 1)[subject]
            limit = _CLIP * np.sqrt(usual_variance / weights)
            tamed = pattern + np.clip(values - means[pair] - pattern, -limit, limit)
            means = means + by_pair(tamed, weights)
            pattern = _pattern(pair, subject, tamed * np.sqrt(weights), pairs) / np.sqrt(weights)
            residuals = pattern + np.clip(values - means[pair] - pattern, -limit, limit)
        error = float(weights @ (residuals - pattern) ** 2 / weights.mean()) / df
        means = np.sign(means) * np.sqrt(means**2 + by_pair(pattern**2, weights))
    usual_count = counts[counts > 0].mean()
    unit = float(np.sqrt(counts @ means**2 / counts.sum()))
    return Pooled(means / unit, counts / usual_count, unit, error / usual_count / unit**2, df)


def _pattern(pair: IntArray, subject: IntArray, residuals: FloatArray, pairs: int) -> FloatArray:
    """The part of a subjects × pairs table that stands above the edge of its noise."""
    subjects = int(subject.max()) + 1
    if subjects < 3 or len(pair) < 0.7 * subjects * pairs:
        return np.zeros(len(pair))
    cell = subject * pairs + pair
    table = totals(cell, residuals / np.bincount(cell)[cell], subjects * pairs)
    table = table.reshape(subjects, pairs)
    tall = table if subjects > pairs else table.T
    values, axes = np.linalg.eigh(tall.T @ tall)
    edge = 1.2 * (1 + np.sqrt(tall.shape[1] / len(tall))) ** 2 * np.median(values[1:])
    strong = axes[:, values > edge]
    part = tall @ strong @ strong.T
    return np.asarray((part if subjects > pairs else part.T).ravel()[cell])
