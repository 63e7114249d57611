"""The maximum-likelihood fit of one cointegration rank."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import Figure
from bayesrank.core.labels import distinct
from bayesrank.families.cointegration.series import Series
from bayesrank.families.cointegration.vecm import Vecm
from bayesrank.numerics.linalg import triangular_root
from bayesrank.protocols.fit import Fit, Labelled, Plot, components

#: A relation is solved for the first series that has this share of the largest weight in it.
_WEIGHTY = 0.15


class CointegrationFit(Fit):
    """change = adjustment · vectorsᵀ · (last levels, term) + short_run · regressors + noise."""

    #: β: terms × relations. Each has 1 for one series, which the other relations leave out.
    vectors = Labelled()
    vectors_se = Labelled()
    #: α: series × relations. The share of a relation's gap that a series takes up in a period.
    adjustment = Labelled()
    adjustment_se = Labelled()
    #: Π = αβᵀ: series × terms.
    long_run = Labelled()
    #: Series × regressors: free terms, seasons, ``exog`` and lagged changes.
    short_run = Labelled()
    noise_covariance = Labelled()
    #: Periods × relations: the vectors applied to the data.
    relations = Labelled()
    #: All of them, whatever the rank: the squared canonical correlations.
    eigenvalues = Labelled()
    #: The moduli of the autoregression's roots, less the unit roots that the rank imposes.
    roots = Labelled()

    def tables(self) -> dict[str, pd.DataFrame]:
        if self.rank == 0:
            return {}
        return {
            "cointegrating vectors": _with_errors(self.vectors, self.vectors_se),
            "adjustment speeds": _with_errors(self.adjustment, self.adjustment_se),
        }

    def plots(self) -> dict[str, Plot]:
        return {"relations": _plot_relations} if self.rank else {}


def _with_errors(values: pd.DataFrame, errors: pd.DataFrame) -> pd.DataFrame:
    pairs = (((f"relation {j}", values[j]), (f"s.e. {j}", errors[j])) for j in values)
    return pd.DataFrame(dict(column for pair in pairs for column in pair))


def _plot_relations(figure: Figure, fit: CointegrationFit, draws: Any) -> None:
    from bayesrank.families.cointegration.plots import relations

    relations(figure, fit.relations, fit.vectors, fit.vectors_se)


def pivots(model: Vecm, rank: int) -> list[int]:
    """The series that the relations are solved for: the first, unless one is hardly in them."""
    weights = np.linalg.solve(model.spread, model.solution(rank)[1][: model.series.width])
    # By its changes alone a smooth series would count too little, and by its levels alone any
    # wandering one too much.
    sizes = np.sqrt(np.linalg.norm(model.spread, axis=0) * model.series.values.std(axis=0))
    weights = np.linalg.qr(weights * sizes[:, None])[0]
    chosen = []
    for _ in range(rank):
        sizes = np.linalg.norm(weights, axis=1)
        chosen.append(pivot := int(np.argmax(sizes >= _WEIGHTY * sizes.max())))
        weights = weights - np.outer(weights @ weights[pivot], weights[pivot]) / sizes[pivot] ** 2
    return sorted(chosen)


def parameters(
    model: Vecm, rank: int, coefficients: FloatArray, covariance: FloatArray
) -> dict[str, tuple[tuple[str, ...], FloatArray]]:
    """Standard coefficients and noise, or stacks of them, by name and in the series' units."""
    short, long = np.split(model.in_units(coefficients), [model.series.n_short], axis=-2)
    solved, sds = pivots(model, rank), np.linalg.norm(model.spread, axis=0)
    scaled = long[..., solved, :] * sds[solved, None] / sds
    vectors = (long / sds) @ np.linalg.pinv(scaled) * sds[solved]
    vectors[..., solved, :] = np.eye(rank)
    return {
        "vectors": (("term", "relation"), vectors),
        "adjustment": (("series", "relation"), long[..., solved, :].mT),
        "long_run": (("series", "term"), long.mT),
        "short_run": (("series", "regressor"), short.mT),
        "noise_covariance": (
            ("series", "other_series"),
            model.spread.T @ covariance @ model.spread,
        ),
    }


def coefficients_of(parameters: dict[str, FloatArray]) -> FloatArray:
    """Regressors × series, from a fit's arrays or a draw's, which has no empty ones."""
    return np.hstack([parameters[n] for n in ("short_run", "long_run") if n in parameters]).T


def coordinates(series: Series, rank: int) -> dict[str, Any]:
    """The labels of each dimension of a fit or a posterior."""
    return {
        "series": series.names,
        "other_series": series.names,
        "term": pd.Index(series.terms, tupleize_cols=False),
        "regressor": series.regressors,
        "relation": components(rank),
        "component": components(rank),
    }


def fit_rank(model: Vecm, rank: int) -> CointegrationFit:
    series, shocks = model.series, model.residuals(rank)
    arrays = parameters(model, rank, model.solution(rank)[0], shocks.T @ shocks / series.n)
    vectors, adjustment, noise = (
        arrays[name][1] for name in ("vectors", "adjustment", "noise_covariance")
    )
    # Johansen's asymptotic errors, from the terms net of the short run.
    root = triangular_root(series.columns()[:, : series.n_regressors])
    terms = root[series.n_short :, series.n_short :]
    free = np.setdiff1d(range(len(vectors)), pivots(model, rank))
    vectors_se = np.zeros_like(vectors)
    vectors_se[free] = np.outer(
        _errors(terms[:, free]), _errors(np.linalg.solve(np.linalg.cholesky(noise), adjustment))
    )
    every = series._replace(lags=0)
    roots = np.abs(model.roots(rank))
    arrays |= {
        "vectors_se": (("term", "relation"), vectors_se),
        "adjustment_se": (
            ("series", "relation"),
            np.outer(np.sqrt(noise.diagonal()), _errors(terms @ vectors)),
        ),
        "relations": (("time", "relation"), np.c_[series.values, every.restricted(1)] @ vectors),
        "eigenvalues": (("canonical_pair",), model.eigenvalues),
        "roots": (("root",), roots),
    }
    unique = pd.Index(series.rows).is_unique
    coords = coordinates(series, rank) | {
        "time": series.rows if unique else distinct(series.rows),
        "canonical_pair": components(series.width),
        "root": components(len(roots)),
    }
    n_params = model.regression.n_params(rank)
    return CointegrationFit(rank, float(model.logliks[rank]), n_params, arrays, coords)


def _errors(design: FloatArray) -> FloatArray:
    """The standard errors of a regression on these columns, if its noise has unit variance."""
    return np.asarray(np.linalg.norm(np.linalg.inv(np.linalg.qr(design)[1]), axis=1))
