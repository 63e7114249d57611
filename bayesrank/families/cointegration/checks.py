"""Checks of what the rank tests assume."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from bayesrank.core.labels import shown
from bayesrank.families.cointegration.lags import next_lag_p
from bayesrank.families.cointegration.series import dependence, when
from bayesrank.families.cointegration.vecm import Vecm
from bayesrank.protocols.outcome import Finding

#: Residual dependence at this level is worth a note.
_LAG_LEVEL = 0.005
#: An estimated unit root mostly lies within this many n-ths of 1. The roots of relations that
#: the tests can find lie further out.
_UNIT = 10
#: A root that turns by more radians than this repeats within about 14 periods, as seasons do.
_SEASONAL = 0.45
#: A root explodes if it multiplies a shock by more than e² within the sample.
_GROWTH = 2
#: A jump is this many times the usual largest of its neighbours' shocks.
_JUMP, _NEIGHBOURS = 3.0, 12


def model_findings(model: Vecm, rank: int) -> Iterator[Finding]:
    """Those that matter most come first."""
    series = model.series
    largest = np.append(model.roots(rank), 0)[0]
    root = float(abs(largest))
    if root > 1 + _GROWTH / series.n:
        yield Finding("series_explode", {"root": root, "rank": rank})
    elif root > 1 - min(_UNIT / series.n, 0.1):
        kind = "seasonal" if abs(np.angle(largest)) > _SEASONAL else "second_unit"
        yield Finding(f"series_{kind}_root", {"root": root, "rank": rank})
    longer = series._replace(lags=series.lags + 1)
    room = series.most_lags() > series.lags
    if room and (p := next_lag_p(model, rank)) < _LAG_LEVEL and not dependence(longer):
        yield Finding("series_lag_too_short", {"lags": series.lags, "p": p})
    yield from _jumps(model, rank)
    if rank == series.width:
        yield Finding("series_stationary", {"trend": "trend" in series.deterministic})


def _jumps(model: Vecm, rank: int) -> Iterator[Finding]:
    """One shock far beyond both the normal law and its neighbours, so no spell of volatility."""
    series, shocks = model.series, np.abs(model.residuals(rank) @ model.spread)
    usual = np.quantile(shocks, 0.75, axis=0) / 1.15  # the normal law's sd, if ties are few
    sizes = shocks / np.maximum(usual, shocks.mean(axis=0))
    row, column = np.unravel_index(sizes.argmax(), sizes.shape)
    near = sizes[max(row - _NEIGHBOURS, 0) : row + _NEIGHBOURS + 1, column]
    if sizes[row, column] > max(
        2 * chdtri(1, 1 / sizes.size) ** 0.5, _JUMP * np.quantile(near, 0.85)
    ):
        place = {"name": shown(series.names[column]), "row": when(series.rows[series.lags + row])}
        yield Finding("series_jump", place | {"size": sizes[row, column]})
