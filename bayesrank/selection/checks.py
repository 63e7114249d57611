"""The checks that need more sampling: convergence, LOO, predictive checks and prior sensitivity."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayesrank.bayes.trace import sampling_findings
from bayesrank.core import compat
from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import listing, named
from bayesrank.criteria.sampled import Sampled
from bayesrank.protocols.family import Bayesian
from bayesrank.protocols.outcome import Finding
from bayesrank.selection.comparison import Comparison
from bayesrank.selection.evaluation import evaluate

_PRIOR_FACTOR = 3
_PRIORS = {"narrow": "_narrow", "usual": "", "wide": "_wide"}
_PARETO_K = 0.7
#: Among more observations than this, one is calm if its log-likelihood's range is below that.
_FEW_OBSERVATIONS, _CALM = 2000, 1.0
#: Columns of a table are checked one by one up to this many, and pooled beyond.
_COLUMNS = 50
#: For each group, the numbers that it is thinned to, and the fewest useful draws of a chain.
_BUDGETS = {"log_likelihood": (10_000_000, 100), "posterior_predictive": (4_000_000, 15)}


def run_checks(result: Comparison) -> tuple[dict[str, pd.DataFrame], list[Finding]]:
    """The tables and the findings, for the recommended rank, its neighbours and its rivals."""
    index, what = result.table.index, named(result.noun, [result.rank])
    centre = index.get_loc(result.rank)
    near = index[index.isin([*result.best.values(), *index[max(centre - 1, 0) : centre + 2]])]
    runs = {label: _with_data(result, label, "log_likelihood") for label in near}
    sensitivity, choices = _sensitivity(result)
    tables = {
        "posterior": pd.DataFrame(
            [run["sample_stats"].attrs for run in runs.values()], near
        ).astype({"separate_modes": bool}),
        "loo": _loo(runs, near),
        "predictive": _predictive(_with_data(result, result.rank, "posterior_predictive")),
        "prior_sensitivity": sensitivity,
    }
    findings = [
        *sampling_findings(runs[result.rank]["sample_stats"].attrs, f"The posterior of {what}"),
        *_loo_findings(tables["loo"], result),
        *_predictive_findings(tables["predictive"], what),
        *_sensitivity_findings(choices, result),
    ]
    return {name: table for name, table in tables.items() if len(table)}, findings


def _with_data(result: Comparison, label: Any, name: str) -> dict[str, xr.Dataset]:
    store, rank, (cells, fewest) = result.store, result.key(label), _BUDGETS[name]
    return store.with_data(rank, store.posterior(rank), cells, [name], fewest)


def _loo(runs: dict[Any, dict[str, xr.Dataset]], index: pd.Index) -> pd.DataFrame:
    if not all("log_likelihood" in run for run in runs.values()):
        return pd.DataFrame()
    pointwise, shapes = zip(
        *(leave_one_out(_flat(run["log_likelihood"])) for run in runs.values()), strict=True
    )
    totals = np.array([terms.sum() for terms in pointwise])
    best = pointwise[totals.argmax()]
    errors = [
        np.sqrt(len(best)) * np.std(terms - best) if len(terms) == len(best) else np.nan
        for terms in pointwise
    ]
    return pd.DataFrame(
        {
            "elpd_loo": totals,
            "difference": totals - totals.max(),
            "difference_se": errors,
            "high_pareto_k": [int(np.sum(k > _PARETO_K)) for k in shapes],
        },
        index,
    )


def leave_one_out(loglik: FloatArray) -> tuple[FloatArray, FloatArray]:
    """`compat.loo`. ArviZ smooths one observation at a time, so of many it gets only the restless.

    The others have nearly equal importance weights, which need no smoothing and have no tail.
    """
    if loglik.shape[2] <= _FEW_OBSERVATIONS:
        return compat.loo(loglik)
    restless = np.ptp(loglik, axis=(0, 1)) > _CALM
    terms = np.log(loglik[..., 0].size) - logsumexp(-loglik, axis=(0, 1))
    shapes = np.zeros(len(terms))
    if restless.any():
        terms[restless], shapes[restless] = compat.loo(loglik[..., restless])
    return terms, shapes


def _flat(group: xr.Dataset) -> FloatArray:
    """All variables of a group, as (chain, draw, entry)."""
    return np.concatenate(
        [array.values.reshape(*array.shape[:2], -1) for array in group.values()], axis=2
    )


def _loo_findings(table: pd.DataFrame, result: Comparison) -> Iterator[Finding]:
    if table.empty:
        yield Finding("no_loo", {})
        return
    own = table.loc[result.rank]
    gap, error = -own["difference"], own["difference_se"]
    if gap > max(2 * error, 4):
        what = named(result.noun, [table["elpd_loo"].idxmax()])
        yield Finding("loo_prefers", {"what": what, "gap": gap, "error": error})
    if own["high_pareto_k"]:
        yield Finding("influential", {"count": own["high_pareto_k"], "limit": _PARETO_K})


def _statistics(values: FloatArray) -> dict[str, FloatArray]:
    """Of each column of (…, observation, column) data, whose NaN are missing."""
    centred = values - np.nanmean(values, axis=-2, keepdims=True)
    sd = np.sqrt(np.nanmean(centred**2, axis=-2))
    z = centred / np.maximum(sd, 1e-300)[..., None, :]
    return {
        "sd": sd,
        "skewness": np.nanmean(z * z * z, axis=-2),
        "kurtosis": np.nanmean((z * z) ** 2, axis=-2),
    }


def _predictive(run: dict[str, xr.Dataset]) -> pd.DataFrame:
    """Where each statistic of the data lies among those of data drawn from the posterior."""
    rows = []
    for name, replicas in run.get("posterior_predictive", {}).items():
        data = run["observed_data"][name]
        if data.size < 8:
            continue
        split = data.ndim == 2 and data.shape[1] <= _COLUMNS
        labels = (
            [f"{name}[{label}]" for label in data[data.dims[1]].values] if split else [str(name)]
        )
        seen = data.values.astype(np.float64).reshape(-1, len(labels))
        drawn = np.where(np.isnan(seen), np.nan, replicas.values.reshape(-1, *seen.shape))
        expected = _statistics(drawn)
        for statistic, observed in _statistics(seen).items():
            draws = expected[statistic]
            tail = np.minimum(
                (draws >= observed - 1e-12).mean(axis=0), (draws <= observed + 1e-12).mean(axis=0)
            )
            z = (observed - draws.mean(axis=0)) / np.maximum(draws.std(axis=0), 1e-12)
            columns = zip(
                labels, observed, draws.mean(axis=0), z, np.minimum(2 * tail, 1), strict=True
            )
            rows += [(f"{statistic} of {label}", *numbers) for label, *numbers in columns]
    return pd.DataFrame(rows, columns=["statistic", "observed", "expected", "z", "p"]).set_index(
        "statistic"
    )


def _predictive_findings(table: pd.DataFrame, what: str) -> Iterator[Finding]:
    if table.empty:
        yield Finding("no_predictive", {})
    # Dozens of statistics are looked at, so only one that is far outside its draws is a finding.
    failed = table[(table["p"] < 0.1 / max(len(table), 10)) & (table["z"].abs() > 4)]
    if len(failed):
        worst = failed.iloc[failed["z"].abs().argmax()]
        facts = {"what": what, "statistic": worst.name, "count": len(failed)}
        yield Finding("misfit", facts | worst[["observed", "expected"]].to_dict())


def _sensitivity(result: Comparison) -> tuple[pd.DataFrame, dict[str, dict[str, Any]]]:
    """The sampled criteria under a third of the prior's scale and thrice it, and their choices."""
    setup, names = result.setup, result.sampled
    choices = {"usual": result.best}
    if not names:
        return pd.DataFrame(), choices
    options = replace(setup.options, criteria=tuple(names), mcse=None)
    columns: dict[str, FloatArray] = {}
    for tag, factor in (("narrow", 1 / _PRIOR_FACTOR), ("wide", _PRIOR_FACTOR)):
        models = Bayesian.of(result.store.models, "The check").with_prior_scaled(factor)
        run = evaluate(models, setup.ranks, options, setup.seed, result.store.workers)
        columns |= {f"{name}_{tag}": run.columns[name] for name in names}
        choices[tag] = {name: models.labels([run.best[name]])[0] for name in names}
    table = pd.DataFrame(columns, result.table.index).join(result.table[names])
    return table[[f"{name}{tag}" for name in names for tag in _PRIORS.values()]], choices


def _sensitivity_findings(
    choices: dict[str, dict[str, Any]], result: Comparison
) -> Iterator[Finding]:
    for each in result.criteria:
        if isinstance(each, Sampled):
            picks = {key: listing([choices[key][each.name]]) for key in _PRIORS}
            if len(set(picks.values())) > 1:
                facts = {"what": each.estimator.subject, "noun": result.noun}
                yield Finding("prior_matters", facts | picks)
