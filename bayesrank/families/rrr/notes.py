"""What to distrust in the likelihood criteria of a regression."""

import numpy as np

from bayesrank.core.errors import named
from bayesrank.core.options import Options
from bayesrank.data.inputs import row_counters
from bayesrank.families.residuals import outlier_notes, sample_rows
from bayesrank.families.rrr.data import Regression
from bayesrank.families.rrr.observations import Observations

UNEVEN = (
    'The size of the noise varies with X, so the tests may reject too often. `test="permutation"` '
    "allows for that."
)


def cell_notes(observations: Observations) -> list[str]:
    """On slips, codes for missing values and row numbers."""
    x, y = observations.tables()
    rows = sample_rows(len(x.values))
    notes = [*outlier_notes(x, rows), *outlier_notes(y, rows)]
    if counters := row_counters(x):
        notes.append(
            f"In X, {named('column', counters)} goes up by one in every row, as a row number "
            "or an ID does. It was used as a predictor: drop it unless a trend is meant."
        )
    return notes


def exact_note(rank: int) -> str:
    """For data with no noise."""
    return (
        f"The fit of rank {rank} is exact: Y has no noise beyond rounding. The likelihood is "
        "computed with a noise level of 1e-7 of each response's spread."
    )


def units_note(regression: Regression) -> str:
    """For noise that is not full."""
    sds = np.sqrt((regression.residual**2).sum(axis=0) / regression.dof)
    assumed = "the same" if regression.known_sd is None else f"{regression.known_sd:g}"
    return (
        f"The noise's standard deviation is assumed to be {assumed} for every response, so the "
        f"ranks depend on the responses' units. Those of the residuals run from {sds.min():.3g} to "
        f'{sds.max():.3g}. `noise="full"` is free of units.'
    )


def shape_notes(observations: Observations, options: Options) -> list[str]:
    """On sBIC, where it is known to overshoot."""
    (m, q), n = observations.design.shape, len(observations.data)
    lopsided = min(m, q) > 1 and (max(m, q) >= 3 * min(m, q) or m + q > n / 2)
    better = "major number" if "major" in options.criteria else "calibrated test"
    return [
        f"sBIC tends to pick too high a rank for a shape like this ({m} predictors, {q} "
        f"responses, {n:,} rows). Prefer the {better}."
    ] * (lopsided and "sbic" in options.criteria)
