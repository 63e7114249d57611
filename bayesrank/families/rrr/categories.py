"""Categorical predictors and controls, as indicator columns such as ``site[north]``."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.labels import as_text, shown
from bayesrank.data.inputs import from_polars

#: The levels of each categorical column, as text. The first is the reference.
Levels = dict[str, list[str]]


def indicator(column: object, level: str) -> str:
    """The label of one level's column."""
    return f"{shown(column)}[{level}]"


def as_frame(data: Any) -> Any:
    """A DataFrame, if ``data`` could hold categories. Anything else is left to `as_table`."""
    data = from_polars(data)
    if isinstance(data, pd.Categorical):
        return {0: data}
    if isinstance(data, np.ndarray) and data.dtype.kind in "OU" and data.ndim in (1, 2):
        return dict(enumerate(data.reshape(len(data), -1).T))
    return data.to_frame() if isinstance(data, pd.Series) else data


def levels_of(name: str, data: Any) -> Levels:
    """Of the columns that are typed as categories, or hold words and no numbers."""
    if isinstance(data, dict):
        columns = [(label, pd.Series(values)) for label, values in data.items()]
    elif isinstance(data, pd.DataFrame) and data.columns.is_unique:
        columns = [(label, data[label]) for label, kind in data.dtypes.items() if kind.kind == "O"]
    else:
        return {}
    found = {}
    for label, column in columns:
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = [
                as_text(level) for level in column.cat.remove_unused_categories().cat.categories
            ]
        elif column.dtype.kind == "O" and _are_words(column.dropna()):
            levels = sorted({as_text(cell) for cell in column.dropna().unique()})
        else:
            continue
        if len(levels) == 1 or len(levels) > max(len(column) / 2, 2):
            raise InputError(
                f"{name} column {listing([label])} holds text or categories, "
                + (
                    f"and is {listing(levels)} in every row. Drop it."
                    if len(levels) == 1
                    else f"with {len(levels):,} values in {len(column):,} rows, as an ID or a date "
                    "has. Drop it or make it the index. If it marks related rows, pass it as "
                    "`groups`."
                )
            )
        found[shown(label)] = list(dict.fromkeys(levels))
    return found


def _are_words(cells: pd.Series) -> bool:
    """A column that is mostly numbers has slips in it, and no categories."""
    if not len(cells) or pd.api.types.infer_dtype(cells) != "string":
        return False
    return bool(pd.to_numeric(cells, errors="coerce").notna().mean() < 0.5)


def with_indicators(name: str, data: Any, levels: Levels, every: str | None = None) -> Any:
    """A column for each level after the first, in its category's place. ``every`` keeps all."""
    if not levels or not isinstance(data, dict | pd.DataFrame):
        return data
    columns: dict[Any, Any] = {}
    for label, values in data.items():
        known = levels.get(shown(label))
        if known is None:
            columns[label] = values
            continue
        column = pd.Series(values)
        codes, seen = pd.factorize(column)
        if (codes < 0).any():
            raise InputError(
                f"{name} column {listing([label])} is empty in "
                f"{named('row', column.index[codes < 0])}. Drop those rows, or give them a level "
                "of their own."
            )
        texts = np.array([as_text(level) for level in seen])
        if unknown := sorted(set(texts) - set(known)):
            raise InputError(
                f"{name} column {listing([label])} has {named('level', unknown)}, which the fit "
                f"has not seen. It knows {listing(known)}."
            )
        for level in known[shown(label) != every :]:
            ones = (texts == level)[codes] * 1.0
            if (made := indicator(label, level)) in data:
                raise InputError(f"{name} has a column {made!r} already. Rename or drop it.")
            columns[made] = pd.Series(ones, column.index) if isinstance(values, pd.Series) else ones
    return pd.DataFrame(columns) if isinstance(data, pd.DataFrame) else columns
