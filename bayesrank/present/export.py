"""Which of a result's tables go into a file."""

import os
from collections.abc import Hashable

from bayesrank.core.errors import InputError, listing
from bayesrank.present.fit_tables import comparison_tables, settled
from bayesrank.present.table_files import Tables, checked_format, write_tables
from bayesrank.protocols.fit import Fit
from bayesrank.selection.comparison import Comparison


def export(
    result: Comparison,
    path: str | os.PathLike[str],
    rank: Hashable | None,
    fit: Fit | None,
    table: str | None,
) -> None:
    """See `Result.export`. What takes long is computed only if it is wanted."""
    single = checked_format(path) == ".csv" or table is not None
    rank, fit = settled(result, rank, fit)
    sources = [
        *([] if fit is None else [fit.tables, fit.slow_tables]),
        lambda: comparison_tables(result, rank),
        lambda: {"criteria": result.table},
    ]
    found: Tables = {}
    for source in sources:
        found |= source()
        for title in found if single else ():
            if title.startswith(str(table or "").lower()):
                return write_tables({title: found[title]}, path)
    if single:
        raise InputError(f"There is no table {table!r}. `table` can be {listing(found, 20)}.")
    return write_tables(found, path)
