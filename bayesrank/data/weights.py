"""Survey weights: how many members of the population each row stands for."""

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, named
from bayesrank.core.labels import pick
from bayesrank.data.inputs import Table, aligned, as_table


def as_weights(weights: Any, table: Table) -> FloatArray:
    """One for each row of ``table``, the largest being 1. A Series is matched by its index."""
    given = as_table("`weights`", weights) if np.ndim(weights) else None
    if given is None or given.values.shape[1] != 1:
        raise InputError(
            "`weights` must hold one number for each row, as a column such as table['weight'] does."
        )
    values = aligned(table, given).values[:, 0]
    for wrong, what in (
        (np.isnan(values), "empty"),
        (np.isinf(values), "infinite"),
        (values < 0, "negative"),
    ):
        if wrong.any():
            raise InputError(
                f"`weights` is {what} in {named('row', pick(table.rows, wrong))}. Give every row "
                "a positive weight, or 0 to leave it out."
            )
    if not values.any():
        raise InputError("`weights` is 0 in every row.")
    return np.asarray(values / values.max())


def effective_size(weights: FloatArray) -> float:
    """Kish's (1965): the number of unweighted rows that would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights))
