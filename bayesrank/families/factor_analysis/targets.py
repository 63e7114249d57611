"""A user's target for a rotation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, counted, named
from bayesrank.data.inputs import as_table


def as_target(target: Any, columns: Any, rank: int) -> tuple[FloatArray, Any]:
    """Variables × factors, with NaN where a loading is free; and the factors' names, if any."""
    if isinstance(target, Mapping):
        lists = {k: [items] if isinstance(items, str) else items for k, items in target.items()}
        cells = {name: dict.fromkeys(items, np.nan) for name, items in lists.items()}
        if unknown := [item for own in cells.values() for item in own if item not in columns]:
            raise InputError(f"`target` names {named('variable', unknown)}, which X does not have.")
        rows = [[own.get(item, 0.0) for own in cells.values()] for item in columns]
        target = pd.DataFrame(rows, columns, list(cells))
        target[(target == 0).all(axis=1)] = np.nan  # a variable in no list is free
    table = as_table("`target`", target)
    values = table.values
    if table.labelled and set(columns) <= set(table.rows) and table.rows.is_unique:
        values = values[table.rows.get_indexer(columns)]
    elif table.labelled and not isinstance(table.rows, pd.RangeIndex):
        absent = [name for name in columns if name not in table.rows]
        lacks = f", and lacks {named('variable', absent)}" * bool(absent)
        raise InputError(f"`target` must have one row for each variable{lacks}.")
    if values.shape != (len(columns), rank):
        raise InputError(
            f"`target` has {counted(len(values), 'variable')} and "
            f"{counted(values.shape[1], 'factor')}, but the fit has {len(columns)} and {rank}."
        )
    if np.isinf(values).any() or (np.isfinite(values).sum(axis=0) < rank - 1).any():
        raise InputError(
            f"To fix a rotation, `target` needs at least {counted(rank - 1, 'finite value')} for "
            "each factor, such as zeros for the items of other factors."
        )
    return values, None if isinstance(table.columns, range | pd.RangeIndex) else table.columns
