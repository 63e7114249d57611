"""The tables of a fit, as numbers and as text. Every way of showing them starts here."""

import textwrap
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError
from bayesrank.core.labels import shown, width
from bayesrank.protocols.fit import Fit, annotated
from bayesrank.selection.comparison import Comparison

#: Where nothing else fitted the ranks, indices go this far past those that are of interest.
_BEYOND = 2
_FORMATS = {"variance": ".1%", "chi2": ".2f", "df": ".0f"}


def settled(result: Comparison, rank: Hashable | None, fit: Fit | None) -> tuple[Any, Fit | None]:
    """The row of the table that a user settled on, and its fit if there is one to show."""
    if fit is None:
        key = result.key(rank)
        label = result.rank if rank is None else rank
        return label, result.store.fit(key) if result.has_fit else None
    keys, labels = result.setup.ranks, result.setup.labels
    if not isinstance(fit, Fit) or fit.rank not in keys or not _comes_from(result, fit):
        raise InputError("`fit` must come from this result, as result.fit(3).rotated() does.")
    if rank is not None and result.key(rank) != fit.rank:
        raise InputError(f"`rank` is {rank}, but `fit` is of rank {fit.rank}. Give only one.")
    return labels[keys.index(fit.rank)], fit


def _comes_from(result: Comparison, fit: Fit) -> bool:
    own = result.store.fit(fit.rank)
    return bool(np.isclose(fit.loglik, own.loglik) or np.isnan(fit.loglik))


def indices(result: Comparison, rank: Hashable | None = None) -> pd.DataFrame:
    """Each rank's `Fit.indices`. Of ranks that are not fitted yet, those near the plausible."""
    table, setup = result.table, result.setup
    if not result.has_fit or not result.store.fit(result.key(rank)).indices:
        return pd.DataFrame(index=table.index[:0])
    wanted = [result.key(rank), *(k for k in result.plausible if k in setup.ranks)]
    keys = [k for k in setup.ranks if "loglik" in table or k <= max(wanted) + _BEYOND]
    return pd.DataFrame([result.store.fit(k).indices for k in keys], table.index[: len(keys)])


def comparison_tables(result: Comparison, rank: Hashable | None) -> dict[str, pd.DataFrame]:
    """The fit indices by rank, if the family has any."""
    found = indices(result, rank)
    if found.empty:
        return {}
    note = (
        "By maximum likelihood from Pearson correlations. chi2 has no correction for small "
        "samples, non-normal data or groups, and the interval of RMSEA is at 90%."
    )
    if "kmo" in found:  # it is the data's, and the same at every rank
        note += f" The KMO measure of sampling adequacy is {found.pop('kmo').iloc[0]:.2f}."
    return {"fit indices": annotated(found, note)}


def marked(table: pd.DataFrame) -> Any:
    """Which cells are salient."""
    marks = np.zeros(table.shape, dtype=bool)
    if table.attrs.get("salient"):
        least, count = table.attrs["salient"]
        marks[:, :count] = table.iloc[:, :count].abs() >= least
    return marks


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "fiub"


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Every label and cell as text, with the digits that a reader wants."""
    sizes = table.select_dtypes("floating").drop(columns=list(_FORMATS), errors="ignore").abs()
    usual = ".3f" if sizes.empty or 0.05 < sizes.max(axis=None) < 1e4 else ".4g"

    def texts(name: Any, column: pd.Series) -> list[str]:
        if column.dtype.kind != "f":
            return [shown(value) for value in column]
        form = _FORMATS.get(name, usual)
        return ["–" if np.isnan(v) else _number(name, v, form) for v in column.tolist()]

    index = pd.Index(map(shown, table.index), dtype=object, name=table.index.name)
    cells = dict(enumerate(texts(name, column) for name, column in table.items()))
    return pd.DataFrame(cells, index, dtype=object).set_axis([*map(shown, table.columns)], axis=1)


def _number(name: Any, value: float, form: str) -> str:
    return "<.001" if name == "p" and 0 <= value < 0.001 else format(value, f"z{form}")


def heading(title: str) -> str:
    return title[:1].upper() + title[1:]


def printed(title: str, table: pd.DataFrame) -> str:
    """For a terminal. A star marks what is salient."""
    text, marks = as_text(table), marked(table)
    columns = [_padded([text.index.name or "", *text.index], left=True)]
    for j, (_, column) in enumerate(table.items()):
        cells = [text.columns[j], *text.iloc[:, j]]
        if marks.any() and j < table.attrs["salient"][1]:
            stars = np.where(np.r_[False, marks[:, j]], "*", " ")
            cells = [cell + star for cell, star in zip(cells, stars, strict=True)]
        columns.append(_padded(cells, is_text(column)))
    rows = ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
    return "\n".join([heading(title), *rows, *textwrap.wrap(table.attrs.get("note", ""), 100)])


def _padded(cells: list[str], left: bool) -> list[str]:
    most = max(map(width, cells))
    gaps = [" " * (most - width(cell)) for cell in cells]
    return [cell + gap if left else gap + cell for cell, gap in zip(cells, gaps, strict=True)]
