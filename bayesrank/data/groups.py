"""Labels that say which rows may depend on each other."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import IntArray
from bayesrank.core.errors import InputError, named
from bayesrank.core.labels import pick
from bayesrank.data.inputs import Table, aligned

#: How much groups differ cannot be told from fewer.
_FEWEST = 5


def as_groups(groups: Any, table: Table) -> IntArray:
    """A number from 0 for each row of ``table``. A Series is matched by its index."""
    if isinstance(groups, pd.DataFrame) and groups.shape[1] == 1:
        groups = groups.iloc[:, 0]
    if isinstance(groups, str) or not hasattr(groups, "__len__") or getattr(groups, "ndim", 1) != 1:
        raise InputError(
            "`groups` must hold one label for each row, as a column such as table['subject'] does."
        )
    labelled = isinstance(groups, pd.Series)
    labels = groups if labelled else pd.Series(list(groups), dtype=object)
    given = Table("`groups`", pd.factorize(labels)[0][:, None], labels.index, [0], labelled)
    codes = aligned(table, given).values[:, 0]
    if (codes < 0).any():
        raise InputError(
            f"`groups` is empty in {named('row', pick(table.rows, codes < 0))}. Give every row a "
            "label: a row that depends on no other can have one of its own."
        )
    if codes.max() + 1 < _FEWEST:
        raise InputError(
            f"`groups` has {codes.max() + 1} labels, and at least {_FEWEST} are needed. It is for "
            "many small clusters, such as subjects or classes. For a few large ones, subtract "
            "each one's mean or, in a regression, pass them as `controls`."
        )
    return np.asarray(pd.factorize(codes)[0], dtype=np.int64)
