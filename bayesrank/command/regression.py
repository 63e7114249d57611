"""From a file and the options of `bayesrank rrr` to a regression."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from bayesrank.command.columns import kept_columns, matching, measurements, without_codes
from bayesrank.core.errors import InputError, named
from bayesrank.data.files.tables import Format, with_row_labels
from bayesrank.families.rrr import RRR, RRRPrior


def regression(
    file: Path,
    form: Format,
    notes: list[str],
    *,
    x: Any,
    y: Any,
    controls: Any,
    drop: Any,
    prior_scale: float | None = None,
    **options: Any,
) -> RRR:
    """By default every column that has no other use is a predictor."""
    table = kept_columns(file, form, drop, notes)
    responses, fixed = matching(table, y, "--y"), matching(table, controls, "--controls")
    others = [name for name in table if name not in (*responses, *fixed)]
    predictors = (
        [name for name in matching(table, x, "--x") if name not in fixed]
        if x
        else measurements(table[others], notes, "--x", 1, options.get("intercept") is False)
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
    table = without_codes(with_row_labels(table, used)[used], form.missing)
    prior = None if prior_scale is None else RRRPrior(prior_scale)
    given = table[fixed] if fixed else None
    return RRR(table[predictors], table[responses], controls=given, prior=prior, **options)
