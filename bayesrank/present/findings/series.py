"""Sentences on the data of cointegration."""

from collections.abc import Callable

from bayesrank.core.errors import counted


def _p(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.1g}"


def _drift(p: float, rank: int) -> str:
    return (
        f"The series drift ({_p(p)}), which a restricted constant can only fit by a false "
        f"relation. Allowing for the drift, as the robust test does, the rank is {rank}. The other "
        'columns and the fits do not allow for it: run again with `deterministic="constant"`.'
    )


def _gaps(count: int, after: str) -> str:
    return (
        f"The dates have {counted(count, 'gap')}, the first after {after}. The rows on either side "
        "were taken as neighbours, which also shifts any seasons."
    )


def _lag_too_short(lags: int, p: float) -> str:
    return (
        f"With {counted(lags, 'lag')} the residuals still depend on the past ({_p(p)}), which can "
        "make or hide a relation. Try more `lags`, or `seasons` if the series are seasonal."
    )


def _stationary(trend: bool) -> str:
    return (
        f"At full rank every series is stationary{' about a trend' * trend}, so none wanders and "
        "each is a relation by itself. Cointegration needs levels: were these already changes?"
    )


SENTENCES: dict[str, str | Callable[..., str]] = {
    "series_drift": _drift,
    "series_sorted": "The rows were put in the order of their dates, the oldest first.",
    "series_gaps": _gaps,
    "series_explode": "The fit of rank {rank} is explosive (a root of {root:.3f}), and the tests "
    "assume that it is not. If the series grow by a share of their size, take logarithms.",
    "series_second_unit_root": "The fit of rank {rank} has a further root near 1 ({root:.3f}), so "
    "the changes may wander too, or a relation hardly holds. The tests are then unreliable. "
    "Prices often do this: try real quantities, and inflation in place of a price level.",
    "series_seasonal_root": "The fit of rank {rank} has a cycle that hardly dies out (a root of "
    "{root:.3f}). If the series are seasonal, give `seasons` or adjust them first.",
    "series_volatility": "Volatility changes over time, by a factor of {ratio:.1f}. The robust "
    "test gives the calm periods more weight. The other criteria, the fit and its standard errors "
    "do not.",
    "series_lag_too_short": _lag_too_short,
    "series_jump": "Series {name!r} jumps by {size:.0f} usual shocks in row {row}. If that is a "
    "slip, correct it. If it is an event, give it a dummy in `exog`: a lasting shift can hide a "
    "relation.",
    "series_stationary": _stationary,
}
