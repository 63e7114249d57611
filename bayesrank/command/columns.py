"""Choosing a table's columns."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError, listing, named
from bayesrank.data.answers import worded_items
from bayesrank.data.codes import one_column, suspect_codes
from bayesrank.data.files.numbers import as_codes, is_text
from bayesrank.data.files.reading import platform_columns, read_rows
from bayesrank.data.files.tables import Format
from bayesrank.data.inputs import Table, is_id

#: A smaller share of columns that have the same words are groups, such as each parent's country.
_ITEM_SHARE = 0.25


def matching(table: pd.DataFrame, patterns: Iterable[str], option: str) -> list[str]:
    """Columns by name, list, pattern (``y_*``) or span (``a:f``), in any letter case."""
    names, chosen = list(table.columns), list[str]()
    folded = [str(name).casefold() for name in names]
    for given in patterns:
        for pattern in [given] if given.casefold() in folded else map(str.strip, given.split(",")):
            wanted, pairs = pattern.casefold(), list(zip(names, folded, strict=True))
            found = (
                [name for name in names if name == pattern]
                or [name for name, plain in pairs if plain == wanted]
                or [name for name, plain in pairs if fnmatchcase(plain, wanted)]
            )
            first, _, last = wanted.partition(":")
            if not found and first in folded and last in folded:
                found = names[folded.index(first) : folded.index(last) + 1]
            if not found:
                raise InputError(
                    f"{option} {pattern!r} matches no column. The file has {listing(names, 20)}."
                )
            chosen += found
    return list(dict.fromkeys(chosen))


def kept_columns(path: Path, form: Format, drop: Iterable[str], notes: list[str]) -> pd.DataFrame:
    """A file's table, without the columns of ``--drop``."""
    table = read_rows(path, form, notes)
    return table.drop(columns=matching(table, drop, "--drop"))


def _numeric(table: pd.DataFrame) -> Table:
    part = table.select_dtypes("number")
    return Table("the table", part.to_numpy(np.float64), part.index, part.columns, True)


def _labels_rows(numbers: Table) -> list[str]:
    """Columns that are IDs by name, count the rows, or rise for too long to be chance."""
    values, steps = numbers.values, np.diff(numbers.values, axis=0)
    rising = (steps > 0).all(axis=0) & (values == np.round(values)).all(axis=0)
    rising &= (len(values) > 12) | ((len(values) > 5) & (steps <= 1).all(axis=0))
    return [
        name for j, name in enumerate(numbers.columns) if rising[j] or is_id(name, values[:, j])
    ]


def measurements(
    table: pd.DataFrame, notes: list[str], option: str, fewest: int, constants: bool = False
) -> list[str]:
    """Of the columns that the user did not name, those that vary and do not just label the rows."""
    answers, platform = table.attrs.get("answers", {}), platform_columns(table)
    table = table.drop(columns=platform)
    table.attrs = {}  # pandas copies them with every column that is taken
    numbers, words = _numeric(table), table.select_dtypes(exclude=["number", "bool"])
    low, high = np.fmin.reduce(numbers.values), np.fmax.reduce(numbers.values)
    # Items whose words could not be coded stay, so that the family refuses them and says why.
    items = worded_items(words, (word for each in answers.values() for word in each.values()))
    if not answers and len(items) < _ITEM_SHARE * table.shape[1]:
        items = []
    text = [name for name in words if is_text(words[name]) and name not in items]
    flat = [*numbers.columns[np.isnan(low) | ((low == high) & (not constants))]]
    flat += [name for name in text if words[name].isna().all()]
    labels = {*_labels_rows(numbers), *(name for name in text if words[name].is_unique)} - {*flat}
    reasons = {
        "the survey platform's own": platform,
        "row labels, IDs or dates": [name for name in table if name in labels],
        "text": [name for name in text if name not in labels and name not in flat],
        "empty or constant": flat,
    }
    left_out = "; ".join(f"{why}: {named('column', of)}" for why, of in reasons.items() if of)
    unused = {name for names in reasons.values() for name in names}
    used = [name for name in table if name not in unused]
    if len(used) < fewest and left_out:
        raise InputError(
            f"Too few columns hold measurements: {listing(used) or 'none'}. The rest are "
            f"{left_out}. Each variable needs a column of its own, with its answers as numbers."
        )
    if left_out:
        notes.append(f"Not analysed, as {left_out}. To choose the columns, use {option}.")
    return used


def without_codes(
    table: pd.DataFrame, missing: Sequence[str], pooled: bool = False
) -> pd.DataFrame:
    """The table with the declared codes empty. A likely other one is refused, unless with 'none'.

    ``pooled`` columns share one scale, as those of a matrix do.
    """
    table = table.mask(table.isin(as_codes(missing))) if missing else table
    if "none" in map(str.lower, missing):
        return table
    numbers = _numeric(table)
    if pooled:
        numbers = one_column(numbers.name, numbers.values)
    if numbers.values.size and (codes := suspect_codes(numbers.values)):
        raise InputError(
            f"{codes.described(numbers)} If so, pass "
            f"--missing={','.join(f'{code:g}' for code in codes.values)}. If not, --missing=none."
        )
    return table
