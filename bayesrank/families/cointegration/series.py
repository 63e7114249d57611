"""Time series, checked, and the columns of their error-correction model."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, counted, joined, listing, named, one_of, whole
from bayesrank.core.labels import pick, shown
from bayesrank.core.options import DETERMINISTIC
from bayesrank.data.inputs import Table, aligned, as_table, check_cells
from bayesrank.numerics.linalg import first_dependence, triangular_root
from bayesrank.protocols.outcome import Finding

CONSTANT, TREND = "(constant)", "(trend)"
#: Johansen's five cases: the terms outside the relations, and the one within them.
CASES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "none": ((), ()),
    "restricted_constant": ((), (CONSTANT,)),
    "constant": ((CONSTANT,), ()),
    "restricted_trend": ((CONSTANT,), (TREND,)),
    "trend": ((CONSTANT, TREND), ()),
}
#: An index of whole numbers in this range is taken to hold years.
_YEARS = 1000, 2500


class Series(NamedTuple):
    """The data, oldest row first, and the form of the model.

    The model's `columns` are, in this order: the `fixed` terms; the changes at lags 1 to
    ``lags − 1``; last period's levels; any term restricted to the relations; and the changes.
    """

    values: FloatArray
    rows: Any
    names: Any
    exog: FloatArray
    exog_names: Any
    deterministic: str
    seasons: int  #: 1 if there are none
    lags: int

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def n(self) -> int:
        """The changes that are modelled. The first ``lags`` rows are taken as given."""
        return len(self.values) - self.lags

    @property
    def n_fixed(self) -> int:
        return len(CASES[self.deterministic][0]) + self.seasons - 1 + self.exog.shape[1]

    @property
    def n_short(self) -> int:
        """The columns whose coefficients are outside the rank constraint."""
        return self.n_fixed + (self.lags - 1) * self.width

    @property
    def n_regressors(self) -> int:
        return self.n_short + self.width + len(CASES[self.deterministic][1])

    @property
    def levels(self) -> slice:
        return slice(self.n_short, self.n_short + self.width)

    @property
    def terms(self) -> list[Any]:
        """The labels of what a relation combines."""
        return [*self.names, *CASES[self.deterministic][1]]

    @property
    def regressors(self) -> list[str]:
        """The labels of the first `n_short` columns."""
        return [
            *CASES[self.deterministic][0],
            *(f"(season {season})" for season in range(1, self.seasons)),
            *map(shown, self.exog_names),
            *(f"Δ{shown(name)}, lag {lag}" for lag in range(1, self.lags) for name in self.names),
        ]

    def _powers(self, terms: tuple[str, ...], ahead: int = 0) -> FloatArray:
        """The trend is the number of last period's row, from 1."""
        time = np.arange(self.lags, len(self.values), dtype=np.float64) + ahead
        return np.asarray(time[:, None] ** np.array([term == TREND for term in terms], float))

    def restricted(self, ahead: int = 0) -> FloatArray:
        """The term within the relations, as it goes with last period's levels or later ones."""
        return self._powers(CASES[self.deterministic][1], ahead)

    def fixed(self) -> FloatArray:
        """The free terms, centred dummies for the seasons from the first row's on, and ``exog``."""
        season = np.arange(self.lags, len(self.values)) % self.seasons
        dummies = (season[:, None] == np.arange(self.seasons - 1)) - 1 / self.seasons
        free = self._powers(CASES[self.deterministic][0])
        return np.hstack([free, dummies, self.exog[self.lags :]])

    def columns(self) -> FloatArray:
        changes, lags = np.diff(self.values, axis=0), self.lags
        lagged = [changes[lags - 1 - lag : -lag] for lag in range(1, lags)]
        levels = self.values[lags - 1 : -1]
        return np.hstack([self.fixed(), *lagged, levels, self.restricted(), changes[lags - 1 :]])

    def centre(self) -> FloatArray:
        """An origin for the levels, if the model has a constant to absorb it."""
        return np.asarray(self.values.mean(axis=0) * (self.deterministic != "none"))

    def most_lags(self, share: float = 1.0) -> int:
        """The longest lag at which the model's columns are at most this share of its rows."""
        base = self._replace(lags=1).n_regressors
        return int((share * len(self.values) - base) // (self.width + share))


def read(
    y: Any, deterministic: str, seasons: int | None, exog: Any
) -> tuple[Series, list[Finding]]:
    """The user's tables as a model with one lag, and what was found in the dates."""
    one_of("deterministic", deterministic, DETERMINISTIC)
    table = as_table("Y", y)
    extra = Table("exog", table.values[:, :0], table.rows, (), False)
    if exog is not None:
        extra = aligned(table, as_table("exog", exog))
    order, findings = _in_time(table.rows)
    rows = pd.Index(table.rows)[order]
    table, extra = (t._replace(values=t.values[order], rows=rows) for t in (table, extra))
    _check_complete(table)
    if exog is not None:
        _check_complete(extra)
    period = 1 if seasons is None else whole("seasons", seasons, 1)
    series = Series(
        table.values, rows, table.columns, extra.values, extra.columns, deterministic, period, 1
    )
    check_length(series)
    _check_distinct(series)
    return series, findings


def when(label: object) -> str:
    """A row's label as text. A date has no time of day."""
    return shown(label).removesuffix(" 00:00:00")


def _times(rows: Any) -> pd.Index | None:
    """The row labels as points in time, if they are that."""
    index = pd.Index(rows)
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif index.dtype.kind in "iu":
        return index if _YEARS[0] <= index.min() and index.max() <= _YEARS[1] else None
    elif index.inferred_type in ("string", "date", "datetime"):
        with suppress(ValueError):
            index = pd.to_datetime(index, format="ISO8601", utc=True)
        with suppress(ValueError, AttributeError):
            if index.str.fullmatch(r"\d{4}-?Q[1-4]").all():
                index = pd.PeriodIndex(index, freq="Q").to_timestamp()
    return index if isinstance(index, pd.DatetimeIndex) and not index.hasnans else None


def _in_time(rows: Any) -> tuple[Any, list[Finding]]:
    """The order that puts the oldest row first, and whether any period is absent."""
    times, labels = _times(rows), pd.Index(rows)
    if times is None or len(times) < 3:
        return np.arange(len(rows)), []
    dated, order = isinstance(times, pd.DatetimeIndex), times.argsort(kind="stable")
    if times.has_duplicates:
        if times.is_monotonic_increasing and (not dated or labels.value_counts().median() > 2):
            return order, []  # the labels are coarser than the rows, as years are for quarters
        raise InputError(
            f"Y has more than one row for {listing(labels[times.duplicated()].unique(), 3)}. Each "
            "period needs one row, and each series a column of its own."
        )
    findings = [Finding("series_sorted", {})] * (not times.is_monotonic_increasing)
    steps = np.diff((times.asi8 if dated else times.to_numpy())[order])
    # Markets close at night, at weekends and on holidays, and those are no gaps.
    coarse = not dated or (times[order[1:]] - times[order[:-1]]).median() > pd.Timedelta(days=6)
    if coarse and len(gaps := np.flatnonzero(steps > 1.75 * np.median(steps))):
        after = when(labels[order[gaps[0]]])
        findings.append(Finding("series_gaps", {"count": len(gaps), "after": after}))
    return order, findings


def _check_complete(table: Table) -> None:
    if check_cells(table, empty=True, trend=table.name == "exog"):
        gaps = np.isnan(table.values)
        raise InputError(
            f"{table.name} has empty cells (NaN) in "
            f"{named('row', pick(table.rows, gaps.any(axis=1)))} "
            f"({named('column', pick(table.columns, gaps.any(axis=0)))}). Keep the span of time "
            "that every series covers. Dropping a row within it would join periods that are not "
            "neighbours."
        )


def check_length(series: Series) -> None:
    """Refuse a model that leaves too few rows to estimate the noise's covariance."""
    if (most := series.most_lags()) < series.lags:
        need = series.n_regressors + series.width + series.lags
        advice = f"Use `lags` of at most {most}" if most > 0 else "Use fewer series or terms"
        raise InputError(
            f"{len(series.values)} rows are too few for {series.width} series with "
            f"{counted(series.lags, 'lag')} and these terms, which need {need}. {advice}. If the "
            "rows are series, the data are transposed."
        )


def _check_distinct(series: Series) -> None:
    changes = np.diff(series.values, axis=0)
    involved = first_dependence(triangular_root(np.c_[np.ones(len(changes)), changes]))
    if names := [series.names[j - 1] for j in involved if j]:
        what = "a straight line in time"
        if names[:-1]:
            what = f"a linear combination of {listing(names[:-1])}, apart from any trend"
        raise InputError(
            f"Y column {listing(names[-1:])} is {what}, so it has no noise of its own. Drop it."
        )


def dependence(series: Series) -> list[int]:
    """The `columns` in the first linear dependence among them, if there is one."""
    centred = series._replace(values=series.values - series.centre())
    return list(first_dependence(triangular_root(centred.columns())))


def check_independent(series: Series) -> None:
    """Refuse a term that repeats others, and a series that its past gives exactly."""
    if involved := dependence(series):
        levels = [f"{shown(name)}, lag 1" for name in series.names]
        changes = [f"Δ{shown(name)}" for name in series.names]
        labels = [*series.regressors, *levels, *series.terms[series.width :], *changes]
        *others, last = (repr(labels[j]) for j in involved)
        what = f"is a linear combination of {joined(others[:8])}" if others else "is always zero"
        raise InputError(
            f"Among the model's terms, {last} {what}. Drop any series that is a lag or a change of "
            "another, and any column of `exog` that repeats a series, a season or a trend."
        )
