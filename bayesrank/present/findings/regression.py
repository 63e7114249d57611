"""Sentences on the data of reduced rank regression."""

from collections.abc import Callable
from typing import Any

from bayesrank.core.errors import joined, listing


def _named(noun: str, labels: list[Any], count: int) -> str:
    words = [listing([label]) for label in labels]
    more = [f"{count - len(labels):,} more"] * (count > len(labels))
    return f"{noun}{'s' * (count != 1)} {joined(words + more)}"


def _allowed(robust: bool, others: bool, how: str = "allows for that") -> str:
    """Which criteria a blemish misleads."""
    if not robust:
        return "These criteria do not allow for that, and may pick too high a rank. 'major' does."
    return f"The major number {how}{', and the other criteria do not' * others}."


def _integrated(x: dict[str, Any], y: dict[str, Any], robust: bool, others: bool) -> str:
    how = "is found from their changes" if robust else ""
    return (
        f"X {_named('column', **x)} and Y {_named('column', **y)} wander like random walks, and "
        f"such series seem related when they are not. {_allowed(robust, False, how)} "
        + "Trust neither the other criteria nor the fit in levels. " * (robust and others)
        + "For long-run relations between the levels, use br.Cointegration."
    )


def _feedback(x: dict[str, Any], robust: bool, others: bool) -> str:
    return (
        f"The noise feeds into X {_named('column', **x)}, whose values wander like random walks, "
        "as when changes are regressed on earlier levels. No test here then has its level, and the "
        "rank may be spurious. Use br.Cointegration on the levels."
    )


def _few_groups(count: int, robust: bool, others: bool) -> str:
    if not robust:
        return f"Rows of one group may be dependent. {_allowed(robust, others)}"
    return (
        "The groups are too few, or too unequal, to be compared with each other. The major number "
        f"rests on variation within the {count} large ones, so it misses what differs only between "
        "them, and takes their slopes to be the same."
    )


def _extreme(labels: list[Any], count: int, robust: bool, others: bool) -> str:
    rows = _named("Row", labels, count)
    weight = f" The major number gives {'it' if count == 1 else 'them'} little weight." * robust
    return (
        f"{rows} {'lies' if count == 1 else 'lie'} far from the rest.{weight} The fit"
        f"{' and the other criteria give' if robust and others else ' gives'} every row full "
        "weight, so check for errors."
    )


def _copies(labels: list[Any], count: int, robust: bool, others: bool) -> str:
    return (
        f"{_named('Row', labels, count)} {'repeats' if count == 1 else 'each repeat'} an earlier "
        f"row exactly. {_allowed(robust, others, 'counts each row once')}"
    )


def _serial(correlation: float, notable: bool, robust: bool, others: bool) -> str:
    size = f" (by {correlation:.2f} on average, for neighbours)" * (abs(correlation) >= 0.1)
    return (
        f"The noise of nearby rows is correlated{size}. {_allowed(robust, others)} If the rows are "
        "repeated measures and no time series, pass `groups`."
    ) * notable


def _groups(count: int, correlation: float, robust: bool, others: bool) -> str:
    return (
        f"The noise of rows in one group is correlated, by {correlation:.2f}. "
        f"{_allowed(robust, others)}"
    ) * (others and correlation >= 0.02)


def _noise(what: str) -> Callable[..., str]:
    return lambda robust, others: f"{what} {_allowed(robust, others)}" * others


SENTENCES: dict[str, str | Callable[..., str]] = {
    "regression_integrated": _integrated,
    "regression_feedback": _feedback,
    "regression_few_groups": _few_groups,
    "regression_extreme": _extreme,
    "regression_copies": _copies,
    "regression_serial": _serial,
    "regression_groups": _groups,
    "regression_uneven": _noise("The size of the noise varies with X."),
    "regression_tails": _noise("The noise is not normal, or some rows have great leverage."),
    "ridge_fit": "{why}",
    "nearly_saturated": "The predictors leave only {dof} degrees of freedom, so the major number "
    "was found by cross-validating ridge fits. `ridge=True` gives such fits, which predict better.",
    "no_response": lambda rows, count: (
        f"Left out, as every response is empty: {_named('row', rows, count)}."
    ),
    "constant_predictors": lambda columns: (
        f"X is constant in {_named('column', columns[:8], len(columns))}. Such a predictor is left "
        "out, and its coefficients are 0."
    ),
    "closed_responses": "Every row of Y sums to {total:.6g}, so the ranks are those within that "
    "constraint. The likelihood is that of all responses but the last, which follows from them.",
    "slight_component": "the next has a canonical correlation of only {correlation:.2g}",
    "doubtful_component": "the next is weak, and may be chance (p = {p:.2g})",
}
