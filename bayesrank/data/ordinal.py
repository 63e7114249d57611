"""Correlations of the normal variables behind ordinal and binary items.

They are Olsson's (1979) two-step estimates: each item's thresholds from its own answers, and each
correlation by maximum likelihood from the table of the rows that have both answers.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesrank.core.arrays import FloatArray
from bayesrank.data.inputs import as_table, check_cells

#: A column with at most this many different values is an item. Scales run to 0–10.
MOST_CATEGORIES = 11
_LIMIT = 0.999
#: Stands for an infinite threshold: the normal density there is below 1e-21.
_FAR = 10.0
#: Pairs and rows are taken in blocks of about this many numbers, which stay in the cache.
_BLOCK = 1 << 16


class Items(NamedTuple):
    """A table's columns as ordered categories."""

    codes: Any  #: (row, column), from 0; −1 in an empty cell or in a column that is no item
    ordinal: Any  #: which columns are items
    #: The expected normal value of each cell given its category or rank, with variance 1 in each
    #: column, and 0 in an empty cell.
    scores: FloatArray
    seen: Any


class LatentCorrelations(NamedTuple):
    """Polychoric between two items, polyserial between an item and another column."""

    matrix: FloatArray  #: pairwise estimates, so it may be indefinite
    variances: FloatArray  #: of each estimate; infinite if no row has both answers
    fidelity: FloatArray  #: the correlation of each column's scores with its normal variable
    sparse_pairs: int  #: tables whose empty cells left no maximum


def ordinal_columns(values: FloatArray) -> Any:
    """Which columns take only a few values, each of them more than twice on average."""
    ordered = np.sort(values[:: len(values) // 5000 + 1], axis=0)
    counts = 1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)
    return (counts <= MOST_CATEGORIES) & (2 * counts < np.isfinite(ordered).sum(axis=0))


def as_items(values: FloatArray) -> Items:
    """Code the columns. A category that nobody chose does not exist."""
    seen, ordinal = ~np.isnan(values), np.zeros(values.shape[1], dtype=bool)
    codes, scores = np.full(values.shape, -1, np.int8, "F"), np.zeros(values.shape, order="F")
    for j, column in enumerate(np.asfortranarray(values).T):
        answers = column[seen[:, j]]
        levels = np.unique(answers)
        places = np.searchsorted(levels, answers)
        _, means, fidelity = _categories(np.bincount(places)[None] / len(answers))
        scores[seen[:, j], j] = (means[0] / fidelity)[places]
        ordinal[j] = len(levels) <= MOST_CATEGORIES
        if ordinal[j]:
            codes[seen[:, j], j] = places
    return Items(codes, ordinal, scores, seen)


def _categories(shares: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Thresholds, the normal variable's mean in each category, and the spread of those means."""
    below = shares.cumsum(axis=1)[:, :-1]
    cuts = np.where(below < 1 - 1e-12, ndtri(below.clip(1e-20, 1 - 1e-12)), _FAR)
    heights = np.zeros((len(cuts), cuts.shape[1] + 2))
    heights[:, 1:-1] = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    means = -np.diff(heights) / np.maximum(shares, 1e-12)
    return cuts, means, np.sqrt((shares * means**2).sum(axis=1))


def latent_correlations(
    items: Items, weights: FloatArray | None = None, tolerance: float = 1e-3
) -> LatentCorrelations:
    """``weights`` are the rows' frequencies. A last Newton step is at most ``tolerance``."""
    n, p = items.scores.shape
    roots = np.ones((n, 1)) if weights is None else np.sqrt(weights)[:, None]
    scores, seen = roots * items.scores, roots * items.seen
    if weights is not None:
        scores -= seen * (scores * seen).sum(axis=0) / (seen**2).sum(axis=0)
    together, spread = seen.T @ seen, (scores**2).T @ items.seen
    pearson = scores.T @ scores / np.sqrt(np.maximum(spread * spread.T, 1e-300))
    columns, fidelity = np.flatnonzero(items.ordinal), np.ones(p)
    tables = _tables(items.codes[:, columns], roots)
    own = np.einsum("iiaa->ia", tables)
    shares = own / own.sum(axis=1, keepdims=True)
    cuts, _, fidelity[columns] = _categories(shares)
    # With one normal column this is the polyserial moment estimate (Olsson, Drasgow and Dorans
    # 1982). With two items it is the first term of a series, and a good start.
    scale = np.outer(fidelity, fidelity)
    matrix = (pearson / scale).clip(-_LIMIT, _LIMIT)
    with np.errstate(divide="ignore"):
        variances = (1 - pearson.clip(-_LIMIT, _LIMIT) ** 2) ** 2 / (together * scale**2)
    first, second = np.nonzero(np.triu(together[np.ix_(columns, columns)] > 0, 1))
    # Pairs of like size go together, because a large correlation needs more quadrature nodes.
    order = np.argsort(np.abs(matrix[columns[first], columns[second]]))
    sparse = 0
    for block in np.array_split(order, 1 + 4 * len(order) * own.shape[1] ** 2 // _BLOCK):
        a, b = first[block], second[block]
        counts, mended = _with_maximum(tables[a, b])
        i, j = columns[a], columns[b]
        independent = shares[a, :, None] * shares[b, None, :]
        rho, information = _maximise(
            counts, independent, cuts[a, :, None], cuts[b, None, :], matrix[i, j], tolerance
        )
        matrix[i, j] = matrix[j, i] = rho
        variances[i, j] = variances[j, i] = 1 / information
        sparse += mended
    np.fill_diagonal(matrix, 1)
    np.fill_diagonal(variances, 0)
    return LatentCorrelations(matrix, variances, fidelity, sparse)


def _tables(codes: Any, roots: FloatArray) -> FloatArray:
    """Every two-way table, as (item, item, category, category), by one product of indicators."""
    (n, p), width = codes.shape, max(int(codes.max(initial=0)) + 1, 2)
    total, step = np.zeros((width * p, width * p)), max(100 * _BLOCK // (width * p + 1), 1)
    for start in range(0, n, step):
        part = slice(start, start + step)
        marks = np.arange(width, dtype=np.int8)[:, None, None] == codes[part].T
        marks = marks.reshape(width * p, len(roots[part])) * roots[part].T.astype(np.float32)
        total += marks @ marks.T
    return total.reshape(width, p, width, p).transpose(1, 3, 0, 2)


def _with_maximum(counts: FloatArray) -> tuple[FloatArray, int]:
    """Mend the tables whose likelihood rises all the way to ±1, and count them.

    In those no two rows are ordered oppositely, or none alike. They move towards independence
    until their emptiest cell has half an answer, which keeps the margins.
    """
    above = counts.cumsum(axis=1)[:, :-1]
    alike = (counts[:, 1:, 1:] * above.cumsum(axis=2)[:, :, :-1]).sum(axis=(1, 2))
    opposed = (counts[:, 1:, :-1] * above[:, :, :0:-1].cumsum(axis=2)[:, :, ::-1]).sum(axis=(1, 2))
    stuck = np.minimum(alike, opposed) < 0.5
    part = counts[stuck]
    expected = part.sum(axis=2, keepdims=True) * part.sum(axis=1, keepdims=True)
    expected /= part.sum(axis=(1, 2), keepdims=True)
    lacking = np.where(part < 0.5, expected, 0).max(axis=(1, 2), keepdims=True, initial=1)
    counts[stuck] += (expected - part) * 0.5 / lacking
    return counts, int(stuck.sum())


def _maximise(
    counts: FloatArray,
    independent: FloatArray,
    h: FloatArray,
    k: FloatArray,
    start: FloatArray,
    tolerance: float,
) -> tuple[FloatArray, FloatArray]:
    """Newton's method on all tables at once, inside a bracket. Returns ρ and its information."""
    rho, information = start.clip(-0.9, 0.9), np.empty(len(start))
    low, high, due = np.full(len(rho), -_LIMIT), np.full(len(rho), _LIMIT), np.arange(len(rho))
    for _ in range(40):
        if len(due) == 0:
            break
        now = rho[due]
        gain, slope, curve = map(_cells, _bivariate(h[due], k[due], now[:, None, None]))
        cells = np.maximum(independent[due] + gain, 1e-14)
        slope /= cells
        gradient = np.einsum("pab,pab->p", counts[due], slope)
        outer = np.einsum("pab,pab,pab->p", counts[due], slope, slope)
        curvature = outer - np.einsum("pab,pab->p", counts[due], curve / cells)
        information[due] = np.maximum(curvature, 0.1 * outer + 1e-9)
        low[due[gradient > 0]], high[due[gradient < 0]] = now[gradient > 0], now[gradient < 0]
        new = now + gradient / information[due]
        inside = (low[due] <= new) & (new <= high[due])
        rho[due] = np.where(inside, new, (low[due] + high[due]) / 2)
        due = due[np.abs(rho[due] - now) > tolerance * (1 - now**2)]
    return rho, information


def _bivariate(h: FloatArray, k: FloatArray, rho: FloatArray) -> tuple[FloatArray, ...]:
    """Φ₂(h, k; ρ) − Φ(h)Φ(k), and its first two derivatives in ρ.

    The first derivative is the density, so the value is an integral over arcsin ρ (Plackett
    1954). Its integrand is singular at π/2, which sets the nodes needed for 12 digits.
    """
    angle, product, squares = np.arcsin(rho), h * k, (h**2 + k**2) / 2
    reach = np.arccosh(np.pi / max(np.abs(angle).max(), 0.1) - 1)
    gain = np.zeros(product.shape)
    for node, weight in zip(*_quadrature(int(14 / reach) + 1), strict=True):
        sine = np.sin(angle * (node + 1) / 2)
        gain += weight * np.exp((product * sine - squares) / (1 - sine**2))
    rest = 1 - rho**2
    exponent = (product * rho - squares) / rest
    density = np.exp(exponent) / (2 * np.pi * np.sqrt(rest))
    return (
        gain * angle / (4 * np.pi),
        density,
        density * (rho + product + 2 * rho * exponent) / rest,
    )


@cache
def _quadrature(count: int) -> tuple[FloatArray, FloatArray]:
    return np.polynomial.legendre.leggauss(count)


def _cells(corners: FloatArray) -> FloatArray:
    """Each cell's share of a function of the inner corners that vanishes on the border."""
    cells = np.zeros((len(corners), corners.shape[1] + 1, corners.shape[2] + 1))
    cells[:, :-1, :-1] = corners
    cells[:, 1:, :-1] -= corners
    cells[:, :, 1:] -= cells[:, :, :-1].copy()
    return cells


def positive_definite(matrix: FloatArray, floor: float = 0.005) -> FloatArray:
    """The correlation matrix with its eigenvalues raised to about ``floor``, if one is lower."""
    values, vectors = np.linalg.eigh(matrix)
    if values[0] >= floor:
        return matrix
    raised = (vectors * np.maximum(values, floor)) @ vectors.T
    return np.asarray(raised / np.sqrt(np.outer(raised.diagonal(), raised.diagonal())))


def polychoric(X: Any) -> pd.DataFrame:
    """The polychoric correlations of a table's items, each from the rows that have both answers.

    A column of more than 11 different values is taken as continuous, and its correlations with
    items are polyserial. The matrix may be indefinite.
    """
    table = as_table("X", X)
    check_cells(table, empty=True)
    return pd.DataFrame(latent_correlations(as_items(table.values)).matrix, *[table.columns] * 2)
