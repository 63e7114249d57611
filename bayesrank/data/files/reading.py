"""`read_table`: a file as the DataFrame that a family takes."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.core.errors import InputError, listing, named, one_of
from bayesrank.core.labels import folded
from bayesrank.data.answers import FEWEST_ITEMS, coded, codings
from bayesrank.data.exports import bookkeeping
from bayesrank.data.files.correlations import as_covariance
from bayesrank.data.files.matrices import as_matrix
from bayesrank.data.files.numbers import as_codes, is_number
from bayesrank.data.files.tables import Format, parse, with_row_labels
from bayesrank.data.vocabulary import plain


def read_table(
    path: str | os.PathLike[str],
    kind: str = "rows",
    *,
    missing: Iterable[Any] = (),
    order: Iterable[Any] = (),
    metadata: bool = False,
    **form: Any,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, SPSS, Stata or Parquet file as the command does.

    Answers in words become the numbers of their scale. ``attrs["answers"]`` has each column's words
    by number, and ``attrs["questions"]`` its question. What is left out is told in a warning.

    Parameters
    ----------
    kind
        ``"rows"`` of a table, indexed by a first column of labels or else by line number; or a
        square matrix, or one triangle, of ``"distances"`` or ``"covariances"``.
    missing
        Numbers or words that mean a missing value.
    order
        The words of a scale that is not a usual one, lowest first; or a list of such scales.
    metadata
        Keep a survey platform's own columns, such as progress, duration and location.
    **form
        ``sep``, ``decimal``, ``header`` and ``sheet``, where the content does not settle them;
        ``encoding``, if it is not UTF-8; and the lines to ``skip`` at the top.
    """
    one_of("kind", kind, ("rows", "distances", "covariances"))
    codes = tuple(map(str, [missing] if pd.api.types.is_scalar(missing) else missing))
    scales = list(order)
    if isinstance(order, str) or (scales and not pd.api.types.is_list_like(scales[0])):
        scales = [[order] if isinstance(order, str) else scales]
    notes: list[str] = []
    file, layout = Path(path).expanduser(), Format(missing=codes, order=scales, **form)
    if kind == "rows":
        table = read_rows(file, layout, notes)
        if not metadata and (own := platform_columns(table)):
            notes.append(
                f"Left out, as the survey platform's own: {named('column', own)}. To keep them, "
                "pass metadata=True."
            )
            kept = sorted(table.columns.drop(own), key=lambda name: folded(name) != "responseid")
            table = table[kept]
        if (labelled := with_row_labels(table, [])) is not table:
            table = labelled.iloc[:, 1:]
    else:
        table = parse(file, layout, notes)
        table = as_matrix(table, False) if kind == "distances" else as_covariance(table, notes)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return table.mask(table.isin(as_codes(codes))) if codes else table


def read_rows(path: Path, form: Format, notes: list[str]) -> pd.DataFrame:
    """A table of observations. If it is a questionnaire, its answers in words become numbers."""
    for scale in form.order:
        if len({plain(word) for word in scale}) < max(len(scale), 2):
            raise InputError(
                f"`order` must list two or more different words, not {listing(scale)}."
            )
    table = parse(path, form, notes)
    attrs, table.attrs = table.attrs, {}  # pandas copies them with every column that is taken
    if absent := {plain(word) for word in form.missing if not is_number(word)} - {"none"}:
        for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
            gone = [cell for cell in table[name].dropna().unique() if plain(cell) in absent]
            table[name] = table[name].mask(table[name].isin(gone))
            if gone and isinstance(table[name].dtype, pd.CategoricalDtype):
                table[name] = table[name].cat.remove_categories(gone)
    found = codings(table.drop(columns=bookkeeping(table.columns)), form.order)
    # One or two such columns are more often groups than items, and stay as they are.
    if len(found) >= FEWEST_ITEMS or form.order:
        table = table.assign(**{name: coded(table[name], found[name]) for name in found})
        attrs["answers"] |= {
            name: dict(sorted((code, str(word)) for word, code in coding.items() if code == code))
            for name, coding in found.items()
        }
    table.attrs = attrs
    return table


def platform_columns(table: pd.DataFrame) -> list[str]:
    """Of a table that `read_rows` gave, the columns that a survey platform added."""
    return bookkeeping(table.columns, len(table.attrs.get("answers", ())) >= FEWEST_ITEMS)
