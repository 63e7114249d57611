"""Choosing the lag, and testing whether one is long enough."""

from __future__ import annotations

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from bayesrank.families.cointegration.series import (
    Series,
    check_independent,
    check_length,
    dependence,
)
from bayesrank.families.cointegration.vecm import Vecm
from bayesrank.families.cointegration.volatility import weighted
from bayesrank.frequentist.information import bic
from bayesrank.numerics.linalg import triangular_root

#: A chosen model has at most this many columns for each row.
_SHARE = 0.5
#: The level at which one more lag is taken. One too few gives false relations, and one too many
#: only costs some power.
_LEVEL = 0.05


def with_chosen_lags(series: Series) -> Vecm:
    """BIC's lag, raised while the residuals depend on the next.

    BIC alone is too short for many series, where a lag has hundreds of coefficients.
    """
    check_independent(series)
    most = longest(series)
    model = with_lags(series, _by_bic(series, most))
    while model.series.lags < most and _too_short(weighted(model)):
        model = with_lags(series, model.series.lags + 1)
    return model


def with_lags(series: Series, lags: int) -> Vecm:
    """The model with this lag, if the data allow it."""
    check_length(series := series._replace(lags=lags))
    check_independent(series)
    return Vecm(series)


def longest(series: Series) -> int:
    """The longest lag that is tried: 12 (n / 100)^¼, if the rows allow it."""
    most = max(min(int(12 * (len(series.values) / 100) ** 0.25), series.most_lags(_SHARE)), 1)
    # A dummy for one of the first rows is zero in a sample that starts after it.
    while most > 1 and series.exog.size and dependence(series._replace(lags=most)):
        most -= 1
    return most


def _by_bic(series: Series, most: int) -> int:
    """Of the models of full rank, all on the rows that the longest can use."""
    longer, p = series._replace(values=series.values - series.centre(), lags=most), series.width
    fixed, lagged, terms, changes = np.hsplit(
        longer.columns(), [longer.n_fixed, longer.n_short, longer.n_regressors]
    )
    root = triangular_root(np.hstack([fixed, terms, lagged, changes]))[:, -p:]
    used = longer.n_regressors - p * np.arange(most)[::-1]
    log_dets = np.array([np.linalg.slogdet(root[k:].T @ root[k:])[1] for k in used])
    return 1 + int(bic(-longer.n / 2 * log_dets, 1.0 * p * used, longer.n).argmax())


def _too_short(model: Vecm) -> bool:
    """Judged at BIC's rank: surplus relations would take up some of the dependence."""
    sizes = np.array([model.regression.n_params(rank) for rank in range(len(model.logliks))])
    return next_lag_p(model, int(bic(model.logliks, sizes, model.series.n).argmax())) < _LEVEL


def next_lag_p(model: Vecm, rank: int) -> float:
    """A score test of one more lag of the changes, which allows for uneven volatility.

    It looks at all the lag's coefficients, and at the mean of those of each series on itself,
    where dependence usually lies. The smaller p-value is doubled.
    """
    series, p = model.standard, model.series.width
    taken = model.basis(rank, first=1)
    now, past = model.columns[1:, -p:], np.diff(series.values, axis=0)[: -series.lags]
    past = past * model.weights[1:, None]
    now, past = (each - taken @ (taken.T @ each) for each in (now, past))
    n, free = len(now), len(now) - taken.shape[1]
    left, right = orth(now), orth(past)
    unevenness = n * (left**2).sum(axis=1) @ (right**2).sum(axis=1) / p**2
    every = free * np.sum((left.T @ right) ** 2) / unevenness
    own = (np.linalg.lstsq(now.T @ now, now.T)[0].T * past).sum(axis=1)
    mean = own.sum() ** 2 / (own @ own) * free / n
    return float(min(2 * chdtrc(p**2, every), 2 * chdtrc(1, mean), 1))
