"""The checks that need more sampling: convergence, LOO, predictive checks and prior sensitivity."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesrank.core import compat
from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import listing, named
from bayesrank.present.notes import SUBJECTS, sampling_notes
from bayesrank.selection.evaluation import evaluate

if TYPE_CHECKING:
    import xarray as xr

    from bayesrank.api.result import Result

_PRIOR_FACTOR = 3
_PARETO_K = 0.7
#: Columns of a table are checked one by one up to this many, and pooled beyond.
_COLUMNS = 50


def run_checks(result: Result) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables and the findings, for the recommended rank, its neighbours and its rivals."""
    index, noun = result.table.index, result.noun
    centre = index.get_loc(result.rank)
    near = index[index.isin([*result.best.values(), *index[max(centre - 1, 0) : centre + 2]])]
    runs = {label: result.store.posterior(result.key(label)) for label in near}
    tables = {
        "posterior": pd.DataFrame(
            [run["sample_stats"].attrs for run in runs.values()], near
        ).astype({"separate_modes": bool}),
        "loo": _loo(runs, near),
        "predictive": _predictive(runs[result.rank]),
        "prior_sensitivity": _sensitivity(result),
    }
    notes = [
        *sampling_notes(
            runs[result.rank]["sample_stats"].attrs,
            f"The posterior of {named(noun, [result.rank])}",
        ),
        *_loo_notes(tables["loo"], result, noun),
        *_predictive_notes(tables["predictive"], named(noun, [result.rank])),
        *_sensitivity_notes(tables["prior_sensitivity"], result, noun),
    ]
    return {name: table for name, table in tables.items() if len(table)}, notes


def _loo(runs: dict[Any, dict[str, xr.Dataset]], index: pd.Index) -> pd.DataFrame:
    if not all("log_likelihood" in run for run in runs.values()):
        return pd.DataFrame()
    pointwise, shapes = zip(
        *(compat.loo(_flat(run["log_likelihood"])) for run in runs.values()), strict=True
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


def _flat(group: xr.Dataset) -> FloatArray:
    """All variables of a group, as (chain, draw, entry)."""
    return np.concatenate(
        [array.values.reshape(*array.shape[:2], -1) for array in group.values()], axis=2
    )


def _loo_notes(table: pd.DataFrame, result: Result, noun: str) -> Iterator[str]:
    if table.empty:
        yield "LOO was not run: it needs the likelihood of each observation, within its size limit."
        return
    own = table.loc[result.rank]
    if own["difference"] < -max(2 * own["difference_se"], 4):
        yield (
            f"LOO prefers {named(noun, [table['elpd_loo'].idxmax()])} for prediction, by "
            f"{-own['difference']:.1f} ± {own['difference_se']:.1f} nats."
        )
    if own["high_pareto_k"]:
        yield (
            f"{own['high_pareto_k']:.0f} of the observations have great influence on the fit "
            f"(Pareto k above {_PARETO_K}), so LOO is rough. Check them for errors."
        )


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


def _predictive_notes(table: pd.DataFrame, what: str) -> Iterator[str]:
    if table.empty:
        yield "Predictive checks were not run: they need raw data, and a model that can draw more."
    # Dozens of statistics are looked at, so only one that is far outside its draws is a finding.
    failed = table[(table["p"] < 0.1 / max(len(table), 10)) & (table["z"].abs() > 4)]
    if len(failed):
        worst = failed.iloc[failed["z"].abs().argmax()]
        others = f", and {len(failed)} statistics are off in all" * (len(failed) > 1)
        yield (
            f"Data drawn from {what} do not look like yours: the {worst.name} is "
            f"{worst['observed']:.3g} against {worst['expected']:.3g}{others}. Look for outliers, "
            "or transform the data."
        )


def _sensitivity(result: Result) -> pd.DataFrame:
    """The sampled criteria with the prior's scale divided and multiplied by 3."""
    store = result.store
    names = tuple(name for name in ("wbic", "evidence") if name in result.table)
    if not names:
        return pd.DataFrame()
    options = replace(store.options, criteria=names, mcse=None)
    columns: dict[str, FloatArray] = {}
    for tag, factor in (("narrow", 1 / _PRIOR_FACTOR), ("wide", _PRIOR_FACTOR)):
        out = evaluate(
            store.models.with_prior_scaled(factor),
            result.settings["ranks"],
            options,
            store.seed,
            store.workers,
        )
        columns |= {f"{name}_{tag}": out.columns[name] for name in names}
    table = pd.DataFrame(columns, result.table.index).join(result.table[list(names)])
    return table[[f"{name}{tag}" for name in names for tag in ("_narrow", "", "_wide")]]


def _sensitivity_notes(table: pd.DataFrame, result: Result, noun: str) -> Iterator[str]:
    for name, title in SUBJECTS.items():
        if name in table:
            narrow, usual, wide = (
                listing([table[name + tag].idxmax()]) for tag in ("_narrow", "", "_wide")
            )
            if len({narrow, usual, wide}) > 1:
                yield (
                    f"{title} depends on the prior here: it picks {noun} {usual}. With a prior a "
                    f"third as wide it picks {narrow}, and with one three times as wide {wide}."
                )
