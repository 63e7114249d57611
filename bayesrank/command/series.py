"""From a file and the options of `bayesrank coint` to a cointegration model."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.command.columns import kept_columns, matching, measurements, without_codes
from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.labels import as_text
from bayesrank.data.files.tables import Format, with_row_labels
from bayesrank.families.cointegration import Cointegration, CointegrationPrior

#: Columns with these names tell the time, even if they hold numbers.
_CALENDAR = re.compile(r"(?i:(observation.?)?date|time|period|year|quarter|qtr|month|week|day)")


def cointegration(
    file: Path,
    form: Format,
    notes: list[str],
    *,
    columns: Any,
    exog: Any,
    drop: Any,
    prior_scale: float | None = None,
    **options: Any,
) -> Cointegration:
    """By default every column that neither tells the time nor is exogenous is a series."""
    table = kept_columns(file, form, drop, notes)
    names, fixed = matching(table, columns, "--columns"), matching(table, exog, "--exog")
    if both := [name for name in names if name in fixed]:
        raise InputError(f"A series cannot be exogenous too, and {named('column', both)} would be.")
    others = [name for name in table if name not in (*names, *fixed)]
    calendar = [name for name in others if _CALENDAR.fullmatch(str(name).strip())]
    if not names:
        notes += [f"The rows are labelled by {listing(calendar)}."] * bool(calendar)
        rest = table[[name for name in others if name not in calendar]]
        names = measurements(rest, notes, "--columns", 2) if rest.size else []
    if not names:
        raise InputError("No column is left for the series. Name them with --columns.")
    used = [*names, *fixed]
    table = _dated(table, calendar) if calendar else with_row_labels(table, used)
    table = without_codes(table[used], form.missing)
    prior = None if prior_scale is None else CointegrationPrior(prior_scale)
    return Cointegration(table[names], exog=table[fixed] if fixed else None, prior=prior, **options)


def _dated(table: pd.DataFrame, calendar: list[str]) -> pd.DataFrame:
    """The table under labels such as 1974, 1974Q2, 1974-06 or 1974-06-30."""
    if len(calendar) == 1:
        return table.set_axis(table[calendar[0]].to_list())
    parts = {str(name).strip().lower(): table[name].map(as_text) for name in calendar}
    if "date" in parts:
        return table.set_axis(parts["date"].to_list())
    labels = parts.pop("year", None)
    for name, part in parts.items():
        quarter = name in ("quarter", "qtr")
        piece = "Q" + part.str.lstrip("Qq") if quarter else "-" + part.str.zfill(2)
        labels = part if labels is None else labels + piece
    return table.set_axis(pd.Series(labels).to_list())
