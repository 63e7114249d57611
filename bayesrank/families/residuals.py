"""Checks of the noise that the families share."""

import numpy as np
from scipy.special import ndtri

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import listing
from bayesrank.core.options import Options
from bayesrank.data.codes import code_notes
from bayesrank.data.inputs import Table

_ROWS = 2000


def sample_rows(n: int) -> IntArray:
    """Evenly spaced rows: enough to judge the noise, at a cost that does not grow with n."""
    count = min(n, _ROWS)
    return np.arange(count) * n // count


def outlier_notes(table: Table, rows: IntArray) -> list[str]:
    """A note on codes for missing values, or else on a very extreme cell among ``rows``."""
    return code_notes(table, rows) or extreme_notes(table, rows)


def extreme_notes(table: Table, rows: IntArray) -> list[str]:
    """A note on a very extreme cell among ``rows``."""
    values = np.sort(table.values[rows], axis=0)  # NaN sorts last
    last, columns = np.isfinite(values).sum(axis=0) - 1, np.arange(values.shape[1])
    low, middle, high = (values[(last * share).astype(int), columns] for share in (0.1, 0.5, 0.9))
    spread = np.where(high > low, high - low, np.inf)
    distance = np.nan_to_num(np.abs(table.values[rows] - middle) / spread)
    row, column = np.unravel_index(distance.argmax(), distance.shape)
    if distance[row, column] < 20:
        return []
    return [
        f"{table.name} column {listing([table.columns[column]])} has the extreme value "
        f"{table.values[rows[row], column]:g} in row {listing([table.rows[rows[row]]])}. If it is "
        "a slip or a code for a missing value, correct it: one such value can look like a "
        "dimension."
    ]


def heavy_tail_notes(residuals: FloatArray, options: Options) -> list[str]:
    """A note if the tests assumed normal noise, and the residuals have heavier tails."""
    if "lrt" not in options.criteria or options.test == "permutation":
        return []
    seen = np.isfinite(residuals)
    squares = np.where(seen, residuals, 0) ** 2
    squares *= seen.sum(axis=0) / np.maximum(squares.sum(axis=0), 1e-300)
    excess = (squares**2).sum() / seen.sum() - 3
    if excess < max(4 * np.sqrt(24 / seen.sum()), 0.3):
        return []
    return [
        f"The noise is not normal: its tails are heavy (excess kurtosis {excess:.1f}). The tests "
        'may then reject too often. `test="permutation"` does not assume normal noise.'
    ]


def noise_follows(residuals: FloatArray, predictors: FloatArray) -> bool:
    """Whether a row's residual size goes with a predictor, or with its distance from the mean.

    Rank correlations, with a Bonferroni bound at 1%.
    """

    def ranked(values: FloatArray) -> FloatArray:
        ordered = np.sort(values, axis=0)
        pairs = zip(ordered.T, values.T, strict=True)
        ranks = np.array([np.searchsorted(a, b) + np.searchsorted(a, b, "right") for a, b in pairs])
        centred = ranks - ranks.mean(axis=1, keepdims=True)
        return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1))

    sizes = (residuals**2 / np.maximum((residuals**2).mean(axis=0), 1e-300)).sum(axis=1)
    features = np.c_[predictors, np.abs(predictors - predictors.mean(axis=0))]
    z = ranked(features) @ ranked(sizes[:, None])[0] * np.sqrt(len(sizes) - 1)
    return bool(np.abs(z).max() > -ndtri(0.005 / len(z)))
