"""Sentences on the data of PPCA and factor analysis."""

from collections.abc import Callable
from typing import Any

from bayesrank.core.errors import counted, listing

_PLACES = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
#: Two factors that correlate this much are commonly read as parts of one.
_ALIKE = 0.5
#: A lower autocorrelation widens a variance by under 1%. The methods paragraph still tells it.
_SLIGHT = 0.05


def _place(number: int) -> str:
    return "the " + [*_PLACES.split(), "next"][min(number, 13) - 1]


def _share(share: float) -> str:
    return f"{100 * share:.2g}%" if share > 1e-6 else "almost none"


def _rows(rows: list[Any], count: int) -> str:
    named = listing(rows) if count == len(rows) else f"{listing(rows)}, among {count:,},"
    return f"row{'s' * (count > 1)} {named}"


def _minor_factor(place: int, items: int, variance: float, correlation: float) -> str:
    if items < 3:
        own = f"only {counted(items, 'item')}" if items else "no item"
        return f"{_place(place)} is the main factor of {own}"
    alike = f", and correlates {correlation:.2f} with another" * (correlation > _ALIKE)
    return f"{_place(place)} adds {_share(variance)} of the variance{alike}"


def _minor_component(place: int, variance: float, last: float) -> str:
    against = f", against {_share(last)} for the one before" * (place > 1)
    return f"{_place(place)} has {_share(variance)} of the variance{against}"


def _ordinal(items: int, others: int) -> str:
    return (
        f"The major and detectable numbers treat {'the' if not others else items} columns as "
        f"ordered categories, through polychoric{' and polyserial' * bool(others)} correlations."
    )


def _scale(kind: str) -> Callable[[bool], str]:
    return lambda logged: (
        f"The cells look like {kind}. The major and detectable numbers are those of "
        + ("their logarithms" if logged else "the cells as given, and not of their logarithms")
        + ": the dimensions stand out more clearly on that scale."
    )


_ALLOWED = "The major and detectable numbers allow for that."

SENTENCES: dict[str, str | Callable[..., str]] = {
    "minor_factor": _minor_factor,
    "minor_component": _minor_component,
    "too_few_columns": lambda rank, noun: (
        f"With so few variables, unequal noise cannot be told from more than {counted(rank, noun)}"
        ", so the major and detectable numbers stop there. If all columns have the same noise, "
        "believe the calibrated test, which is the criterion 'lrt'."
    ),
    "ordinal": _ordinal,
    "sparse_tables": lambda pairs: (
        f"The answers to {counted(pairs, 'pair')} of items leave cells so empty that their "
        "correlation would be ±1. Each such table was given half an answer, and little weight."
    ),
    "careless_rows": lambda rows, count: (
        f"About {count:,} of the rows look like answers at random, most of all "
        f"{listing(rows[:5])}. They have little weight in the major and detectable numbers."
    ),
    "copied_rows": lambda rows, count: (
        f"In {_rows(rows, count)} X repeats an earlier row. A copy can look like a dimension, so "
        "the major and detectable numbers leave copies out."
    ),
    "outlying_rows": lambda rows, count: (
        f"The noise in {_rows(rows, count)} is far above that of the rest. Such a row can look "
        "like a dimension, so it has little weight in the major and detectable numbers."
    ),
    "outlying_cell": lambda rows, columns, count: (
        f"The cell in row {listing(rows)} and column {listing(columns)} is very far from what the "
        "others predict. If it is a slip or a code for a missing value, correct it."
    ),
    "heavy_tails": lambda cells: (
        f"The noise has heavy tails or outliers. For the major and detectable numbers, "
        f"{counted(cells, 'cell')} {'was' if cells == 1 else 'were'} cut back."
    ),
    "survey_weights": "",  # the title has the effective n
    "unequal_rows": f"Some rows are noisier than others. {_ALLOWED}",
    "groups": f"The noise of two rows in one group correlates {{correlation:.2f}}. {_ALLOWED}",
    "ordered_rows": lambda correlation: (
        (
            f"The noise of neighbouring rows correlates {correlation:.2f}, as in a time series or "
            f"in clusters. {_ALLOWED}"
        )
        * (abs(correlation) > _SLIGHT)
    ),
    "smooth_noise": f"The noise of neighbouring columns correlates {{correlation:.2f}}. {_ALLOWED}",
    "counts": _scale("counts"),
    "shares": _scale("shares"),
}
