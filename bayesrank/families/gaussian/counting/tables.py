"""From a table as it is given to its corrected form: what kind of table is it?"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.data.ordinal import ordinal_columns
from bayesrank.families.gaussian.counting.corrected import Corrected
from bayesrank.families.gaussian.counting.items import correct_items
from bayesrank.families.gaussian.counting.ladder import Moments, clear_rank, decompose
from bayesrank.families.gaussian.counting.measurements import correct_measurements
from bayesrank.protocols.outcome import Finding

#: PPCA reads a table with more columns than this as a matrix, however coarse they are. No
#: questionnaire is that long, and the pairs' tables grow with the square.
_MOST_ITEMS = 300


def holds_items(data: FloatArray, factors: bool) -> bool:
    """Whether most columns are ordinal. ``factors`` is true for factor analysis."""
    n, p = data.shape
    return 2 < p < n and (factors or p <= _MOST_ITEMS) and 2 * ordinal_columns(data).sum() > p


def correct_table(
    data: FloatArray,
    groups: IntArray | None = None,
    *,
    factors: bool,
    constraint: FloatArray | None = None,
    survey: FloatArray | None = None,
) -> Corrected:
    """``constraint`` is the direction in which each row was moved to give it a fixed sum.

    ``survey`` holds the rows' survey weights, with a mean of 1.
    """
    fixed_sum = constraint is not None
    if not fixed_sum and holds_items(data, factors):
        return correct_items(data, groups, survey)
    discrete, means = ordinal_columns(data), np.nanmean(data, axis=0)
    amounts, p = bool(np.nanmin(data) >= 0), len(means)
    counts = amounts and _skewed_counts(data[:: len(data) // 2000 + 1])
    linear = correct_measurements(
        data,
        discrete | counts,
        groups,
        ordered_columns=not factors,
        constraint=constraint,
        survey=survey,
    )
    if not (counts or (amounts and fixed_sum)):
        return linear
    # Amounts may add, as in a mixture, or multiply, as in gene expression. The scale on which a
    # few dimensions stand further out of the noise is the one on which they act.
    offset = means / 4 if counts or np.nanmin(data) == 0 else 0
    logged = correct_measurements(
        np.log(data + offset),
        discrete | counts,
        groups,
        ordered_columns=not factors,
        curved=counts,
        constraint=np.ones(p) if fixed_sum else None,
        survey=survey,
    )
    ranks = [clear_rank(table.start.values, max(data.shape)) for table in (linear, logged)]
    lead = _sharpness(linear.spectrum, min(ranks)) - _sharpness(logged.spectrum, min(ranks))
    # Where effects are small the scales are about equally sharp, and the wrong one adds dimensions.
    chosen = linear if lead > 0.2 * min(ranks) * (ranks[0] >= ranks[1]) else logged
    finding = Finding("counts" if counts else "shares", {"logged": chosen is logged})
    return replace(chosen, findings=[finding, *chosen.findings])


def _skewed_counts(values: FloatArray) -> bool:
    if (np.floor(values) < values).any() or np.nanmax(values) < 3:
        return False
    centred = values - np.nanmean(values, axis=0)
    squares = centred**2
    skewness = np.nanmean(squares * centred, axis=0) / (np.nanmean(squares, axis=0) + 1e-12) ** 1.5
    # That of a Poisson count with a mean of 10. Less, and a logarithm changes little.
    return bool(np.median(skewness) > 0.3)


def _sharpness(spectrum: FloatArray, rank: int) -> float:
    return float(np.log(spectrum[:rank] / spectrum[rank:].mean()).sum())


def correct_covariance(covariance: FloatArray, n: int, *, factors: bool) -> Corrected:
    """Without the rows, only the columns' noise can be allowed for."""
    moments = Moments(covariance, n - 1, loose=not factors)
    standard = decompose(moments, moments.variances)
    # One step of the equalizer, as `cleaning` takes for rows.
    ridge = 1 / (
        standard.vectors(moments.side) ** 2 @ (1 / (standard.values + np.median(standard.values)))
    )
    noise = moments.variances * (ridge - np.median(standard.values)).clip(1e-10)
    start = standard if moments.side < len(noise) else decompose(moments, noise)
    scales = np.sqrt(moments.variances)
    return Corrected(
        moments, start, standard.values, start.values, scales, 1.0, np.ones(len(noise))
    )
