"""From a file and the options of `bayesrank rrr` to a regression."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.command.columns import kept_columns, matching, measurements, without_codes
from bayesrank.core.errors import InputError, named
from bayesrank.data.files.numbers import is_text
from bayesrank.data.files.tables import Format, with_row_labels
from bayesrank.families.rrr import RRR, RRRPrior

#: A column of words is a predictor by default if it has this few levels, with this many rows each.
_MOST_LEVELS, _ROWS_A_LEVEL = 12, 5
_RIDGE = {"auto": None, "yes": True, "no": False}


def regression(
    file: Path,
    form: Format,
    notes: list[str],
    *,
    x: Any,
    y: Any,
    controls: Any,
    drop: Any,
    categorical: Any,
    groups: str | None = None,
    ridge: str = "auto",
    prior_scale: float | None = None,
    **options: Any,
) -> RRR:
    """By default every column that has no other use is a predictor."""
    table = kept_columns(file, form, drop, notes)
    responses, fixed = matching(table, y, "--y"), matching(table, controls, "--controls")
    coded, labels = matching(table, categorical, "--categorical"), _group_column(table, groups)
    if x:
        predictors = [name for name in matching(table, x, "--x") if name not in fixed]
    else:
        others = [name for name in table if name not in (*responses, *fixed, *labels)]
        kinds = [name for name in others if name in coded or _has_few_words(table[name])]
        rest, constants = table[others].drop(columns=kinds), options.get("intercept") is False
        kept = measurements(rest, notes, "--x", not kinds, constants) if rest.size else []
        predictors = [name for name in others if name in (*kinds, *kept)]
    if stray := [name for name in coded if name not in (*predictors, *fixed)]:
        raise InputError(
            f"--categorical is for predictors and controls, unlike {named('column', stray)}."
        )
    if both := [name for name in (*predictors, *fixed) if name in responses]:
        raise InputError(
            f"A response cannot be a predictor too, and {named('column', both)} would be."
        )
    if not predictors:
        raise InputError("No column is left for the predictors. Narrow --y.")
    with suppress(KeyError, ValueError):
        options["noise"] = float(options["noise"])
    used = [*responses, *predictors, *fixed]
    table = with_row_labels(table, [*used, *labels])
    numbers = without_codes(table[[name for name in used if name not in coded]], form.missing)
    chosen = numbers.assign(**{name: table[name].astype("category") for name in coded})
    return RRR(
        chosen[predictors],
        chosen[responses],
        controls=chosen[fixed] if fixed else None,
        groups=table[labels[0]] if labels else None,
        ridge=_ridge(ridge),
        prior=None if prior_scale is None else RRRPrior(prior_scale),
        **options,
    )


def _group_column(table: pd.DataFrame, pattern: str | None) -> list[str]:
    labels = matching(table, [] if pattern is None else [pattern], "--groups")
    if len(labels) > 1:
        raise InputError(f"--groups takes one column, and matches {named('column', labels)}.")
    return labels


def _has_few_words(column: pd.Series) -> bool:
    """Whether a column is plainly a category, and no remark or label of a subject."""
    return (
        is_text(column)
        and bool(column.notna().all())
        and 1 < column.nunique() <= min(_MOST_LEVELS, len(column) // _ROWS_A_LEVEL)
    )


def _ridge(text: str) -> bool | float | None:
    try:
        return _RIDGE[text] if text in _RIDGE else float(text)
    except ValueError:
        raise InputError(f"--ridge must be auto, yes, no or a penalty, not {text!r}.") from None
