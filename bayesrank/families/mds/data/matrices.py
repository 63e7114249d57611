"""Matrices, stacks and condensed vectors, as lists of judgements."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import InputError, listing
from bayesrank.data.codes import code_notes, one_column
from bayesrank.data.inputs import Table, as_square, as_table, blank_zero_triangle
from bayesrank.families.mds.data.copies import without_copies
from bayesrank.families.mds.data.judgements import Ratings, check_objects
from bayesrank.families.mds.geometry import pair_ends
from bayesrank.families.residuals import sample_rows

#: A matrix is a mirrored triangle if at least this share of its pairs agree.
_MIRRORED = 0.8


def from_matrices(data: Any, similarity: bool) -> Ratings:
    """One square matrix, one triangle, a condensed vector, or a stack, list or dict of them."""
    matrices = _layers(data)
    tables = [
        _matrix("D" if len(matrices) == 1 else f"D[{name!r}]", matrix)
        for name, matrix in matrices.items()
    ]
    first = next((table for table in tables if table.labelled), tables[0])
    objects = first.columns
    check_objects(len(objects), len(tables) * len(objects) * (len(objects) - 1) // 2)
    pairs, subjects, values, diagonals, differing = [], [], [], [], 0
    for number, table in enumerate(tables):
        matrix = _in_order(table, first)
        sides, below = blank_zero_triangle(matrix), np.tri(len(matrix), k=-1, dtype=bool)
        pair, value, odd = merge_orders(sides[below], sides.T[below])
        pairs.append(pair)
        subjects.append(np.full(len(pair), number))
        values.append(value)
        diagonals.append(matrix.diagonal())
        differing += odd
    pair, subject, value = map(np.concatenate, (pairs, subjects, values))
    records = Ratings(objects, list(matrices), pair, subject, value)
    return dissimilarities(records, np.concatenate(diagonals), similarity, differing)


def _layers(data: Any) -> dict[Any, Any]:
    if isinstance(data, Mapping):
        layers = dict(data)
    elif hasattr(data, "dims") and getattr(data, "ndim", 0) == 3:
        stack = data.dims[0] if data.shape[1] == data.shape[2] else data.dims[2]
        layers = {
            label: data.isel({stack: i}) for i, label in enumerate(data[stack].values.tolist())
        }
    elif isinstance(data, np.ndarray) and data.ndim == 3:
        layers = dict(
            enumerate(data if data.shape[1] == data.shape[2] else np.moveaxis(data, 2, 0))
        )
    elif (
        isinstance(data, list | tuple)
        and data
        and (isinstance(data[0], pd.DataFrame | pd.Series) or np.ndim(data[0]) == 2)
    ):
        layers = dict(enumerate(data))
    else:
        layers = {0: data}
    if not layers:
        raise InputError("D holds no matrices.")
    return layers


def is_long(table: Any) -> bool:
    """Whether it has a row for each judgement, with the objects in columns ``a`` and ``b``."""
    names = {str(column).strip().lower() for column in getattr(table, "columns", ())}
    return {"a", "b"} <= names and len(names) not in (len(table), len(table) + 1)


def _unstacked(name: str, pairs: pd.Series) -> pd.DataFrame:
    if pairs.index.nlevels > 2 or pairs.index.has_duplicates:
        raise InputError(f"{name} has several values for a pair. Use MDS.from_pairs.")
    objects = pd.unique(pairs.index.to_frame().to_numpy().ravel())
    return pairs.unstack().reindex(index=objects, columns=objects)


def _matrix(name: str, data: Any) -> Table:
    if isinstance(data, pd.Series) and data.index.nlevels > 1:
        data = _unstacked(name, data)
    if is_long(data):
        raise InputError(
            f"{name} is a long table. Use MDS.from_pairs for dissimilarities, or "
            "MDS.from_comparisons for triads and tetrads."
        )
    if getattr(data, "ndim", 2) != 1 and not (
        isinstance(data, list | tuple) and data and np.isscalar(data[0])
    ):
        return _square(name, data)
    vector = as_table(name, data).values.ravel()
    m = round((1 + np.sqrt(1 + 8 * len(vector))) / 2)
    if m * (m - 1) // 2 != len(vector):
        raise InputError(
            f"{name} has {len(vector)} entries, but a condensed vector of m objects has m(m−1)/2, "
            f"such as {m * (m - 1) // 2}."
        )
    check_objects(m, len(vector))
    matrix = np.full((m, m), np.nan)
    matrix[np.triu_indices(m, 1)] = vector
    return Table(name, matrix, range(m), range(m), False)


def _square(name: str, data: Any) -> Table:
    """Raw rows are told from dissimilarities by their shape, their labels or their triangles."""
    advice = "If each row describes one object, as sites by species do, use MDS.from_table."
    table = as_table(name, data)
    try:
        table = as_square(name, data)
    except InputError as error:
        if table.values.shape[0] == table.values.shape[1] and set(table.rows) & set(table.columns):
            raise
        raise InputError(f"{error} {advice}") from None
    x, below = table.values, np.tri(len(table.values), k=-1, dtype=bool)
    if len(x) >= 8 and np.isfinite(x).all() and np.ptp(x.diagonal()) > 0:
        lower, upper = x[below] - x[below].mean(), x.T[below] - x.T[below].mean()
        unrelated = lower @ upper < 0.2 * np.linalg.norm(lower) * np.linalg.norm(upper)
        if unrelated and abs(x.diagonal().mean() - x.mean()) < x.std():
            raise InputError(
                f"The two triangles of {name} are unrelated, and its diagonal is like the rest, so "
                f"it does not hold dissimilarities. {advice}"
            )
    return table


def _in_order(table: Table, first: Table) -> FloatArray:
    if len(table.columns) == len(first.columns) and (table is first or not table.labelled):
        return table.values
    ours, theirs = (pd.Index([str(label) for label in t.columns]) for t in (table, first))
    if set(ours) != set(theirs):
        raise InputError(
            f"{table.name} and {first.name} must have the same objects, but only one of them has "
            f"{listing(ours.symmetric_difference(theirs))}."
        )
    order = ours.get_indexer(theirs)
    return table.values[np.ix_(order, order)]


def merge_orders(lower: FloatArray, upper: FloatArray) -> tuple[IntArray, FloatArray, int]:
    """Judgements from the two orders of each pair: positions, values, and odd ones in a mirror."""
    if np.array_equal(lower, upper):
        return np.arange(len(lower)), lower, 0
    both = np.isfinite(lower) & np.isfinite(upper)
    same, odd = np.zeros(len(lower), dtype=bool), 0
    if both.any():
        same[both] = np.abs(lower[both] - upper[both]) <= _rounding(np.r_[lower[both], upper[both]])
        mirrored = same.sum() >= _MIRRORED * both.sum()
        odd, same = int((both & ~same).sum()) * mirrored, same & mirrored
    values = np.r_[np.where(same, lower / 2 + upper / 2, lower), np.where(same, np.nan, upper)]
    given = np.flatnonzero(~np.isnan(values))
    return given % len(lower), values[given], odd


def _rounding(values: FloatArray) -> float:
    """The difference that rounding explains: one in the last digit, if that digit is a fine one."""
    spread = float(values.std())
    for digits in range(-3, 10):
        step = 10.0**-digits
        if step < 0.04 * spread and np.allclose(values, np.round(values, digits), 0, step * 1e-4):
            return max(1.01 * step, 1e-3 * spread)
    return 1e-3 * spread


def dissimilarities(
    records: Ratings, diagonal: FloatArray, similarity: bool, differing: int
) -> Ratings:
    """Check the values, and turn similarities round."""
    values, diagonal = records.values, diagonal[np.isfinite(diagonal)]
    if len(values) == 0:
        raise InputError("There are no dissimilarities: every pair is empty.")

    def pair_at(position: Any) -> str:
        return listing(
            records.objects[ends[records.pair[position]]]
            for ends in pair_ends(len(records.objects))[::-1]
        )

    low, high = values.min(), values.max()
    if not -1e100 < low <= high < 1e100:
        raise InputError(
            f"The value for {pair_at(np.abs(values).argmax())} is infinite or huge. Leave it "
            "empty or correct it."
        )
    if high - low <= 1e-12 * abs(high):
        raise InputError(f"Every pair has the value {high:g}, so there is nothing to map.")
    if similarity:
        values, diagonal = (diagonal.max(initial=high) - each for each in (values, diagonal))
    elif len(diagonal) and np.median(diagonal) > low and np.median(diagonal) > np.median(values):
        raise InputError(
            "Objects score higher with themselves than with others, so these are similarities, "
            "not distances. Pass `similarity=True`."
        )
    elif low < -1e-9 * high:
        raise InputError(
            f"The dissimilarity of {pair_at(values.argmin())} is negative ({low:g}). Leave missing "
            "pairs empty. For correlations or other similarities, pass `similarity=True`."
        )
    remark = (
        f"The matrix mirrors itself except in {differing} pairs, which count as two judgements "
        "each. Check them for typing errors."
    )
    given = one_column("the judgements", records.values)
    remarks = [remark] * bool(differing) + code_notes(given, sample_rows(len(values)))
    present = np.unique(records.subject)  # a subject whose matrix is empty has no parameters
    records = replace(
        records,
        subjects=[records.subjects[i] for i in present],
        subject=np.searchsorted(present, records.subject),
        values=values,
        remarks=(*records.remarks, *remarks),
    )
    return without_copies(records, float(diagonal.max(initial=0)))
