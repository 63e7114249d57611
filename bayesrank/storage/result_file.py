"""Saving and loading a result (docs/file-format.md)."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

import bayesrank.families.builtin  # noqa: F401  (registers the families and their fits)
from bayesrank.bayes.data_groups import single_precision
from bayesrank.core.errors import InputError
from bayesrank.core.files import writable
from bayesrank.core.labels import storable
from bayesrank.core.options import Options
from bayesrank.core.threads import Workers, count_cores
from bayesrank.criteria import checked_names
from bayesrank.protocols.family import Bayesian, Family, Storable
from bayesrank.protocols.fit import Fit
from bayesrank.protocols.outcome import Finding, Setup
from bayesrank.selection.comparison import Comparison
from bayesrank.selection.store import Groups, Store
from bayesrank.storage import netcdf

_FRAMES = {"criteria": "table", "details": "details", "diagnostics": "diagnostics"}
#: A file that does not name its rule was recommended by the first of these that it has.
_UNNAMED_RULES = ("lrt", "evidence", "sbic", "wbic", "bic")
#: The most numbers in a saved group with an entry for each draw and observation, as long as LOO
#: has enough draws.
_CELLS = 1_500_000


def save(result: Comparison, path: str | os.PathLike[str]) -> None:
    """Write everything that the result holds, and what it needs to compute the rest."""
    writable(path)
    store, ranks, chosen = result.store, result.setup.ranks, result.key(None)
    models = store.models if store.data is None else None
    if "loglik" in result.table:
        for rank in ranks:
            store.fit(rank)
    # Of models that cannot be saved, such as a user's, whatever could be asked for is drawn now.
    lost = isinstance(models, Bayesian) and not isinstance(models, Storable)
    for rank in ranks if lost else [chosen] * bool(result.sampled):
        store.posterior(rank)
    for rank in store.runs:
        store.tempered_posterior(rank)

    frames = {name: getattr(result, field) for name, field in _FRAMES.items()}
    frames |= {f"tables/{name}": frame for name, frame in result.tables.items()}
    frames["temperatures"] = store.temperatures(sorted(store.curves))
    frames |= {f"checks/{name}": frame for name, frame in result.checks.items()}
    groups = {name: _frame_to_dataset(frame) for name, frame in frames.items()}
    if store.data is not None:
        groups["data"] = store.data
    elif isinstance(models, Storable):
        groups["data"] = models.to_dataset()
    groups |= {f"ranks/{rank}/fit": fit.to_dataset() for rank, fit in store.fits.items()}
    for rank, run in store.tempered.items():
        groups |= {f"ranks/{rank}/tempered/{name}": data for name, data in run.items()}
    for rank in store.posteriors:
        folder = "" if rank == chosen else f"ranks/{rank}/idata/"
        groups |= {folder + name: data for name, data in _kept(store, rank, lost, chosen).items()}
    saved = ("rank", "rule", "best", "extras", "findings", "notes", "settings")
    meta = {name: getattr(result, name) for name in saved}
    meta["indexes"] = {name: [f.index.name, f.index.tolist()] for name, f in frames.items()}
    netcdf.write(path, "result", meta, groups)


def _kept(store: Store, rank: int, lost: bool, chosen: int) -> Groups:
    """A posterior, with only those data groups that `az.loo` needs or that loading cannot draw."""
    run = store.posteriors[rank]
    if lost:
        return store.with_data(rank, run, _CELLS)
    if rank != chosen or "log_likelihood" in run:
        return run
    run = store.with_data(rank, run, _CELLS, ["log_likelihood"])
    return run | {name: single_precision(run[name]) for name in {"log_likelihood"} & set(run)}


def _frame_to_dataset(frame: pd.DataFrame) -> xr.Dataset:
    dim = frame.index.name or "entry"
    columns = {name: (dim, frame[name].to_numpy()) for name in frame}
    return xr.Dataset(columns, {dim: storable(frame.index)})


def _rebuild(setup: Setup, data: xr.Dataset) -> Storable:
    family = Family.registry.get(setup.family, Family)
    if not issubclass(family, Storable):
        raise InputError(
            "This needs the models themselves, which a saved result does not hold. Import "
            "the family's class before loading, or compare the models again."
        )
    return family.from_dataset(data, setup.model)


def restored(meta: dict[str, Any], groups: dict[str, xr.Dataset]) -> Comparison:
    """The inverse of `save`, from what `netcdf.read` gives. The recommendation is the saved one."""
    frames = {
        name: pd.DataFrame(
            {column: array.values for column, array in groups.pop(name).items()},
            pd.Index(labels, name=index_name),
        )
        for name, (index_name, labels) in meta["indexes"].items()
    }
    options, data = meta["settings"]["options"], groups.pop("data", xr.Dataset())
    options = Options(**options | {"criteria": checked_names(options["criteria"])})
    setup = Setup(**meta["settings"] | {"options": options})
    store = Store(
        partial(_rebuild, setup, data), setup, Workers(count_cores(None), True), data=data
    )
    if len(ladders := frames["temperatures"]):
        for row, curve in ladders.groupby("row"):
            store.curves[setup.ranks[row]] = curve.drop(columns="row").reset_index(drop=True)
    result = Comparison(
        setup,
        rank=meta["rank"],
        rule=meta.get("rule") or next(rule for rule in _UNNAMED_RULES if rule in meta["best"]),
        best=meta["best"],
        tables=_folder(frames, "tables/"),
        extras=meta.get("extras", {}),
        checks=_folder(frames, "checks/"),
        findings=[Finding(*finding) for finding in meta.get("findings", ())],
        notes=meta["notes"],
        store=store,
        **{field: frames[name] for name, field in _FRAMES.items()},
    )
    for name, group in groups.items():
        match name.split("/"):
            case ["ranks", rank, "fit"]:
                store.fits[int(rank)] = Fit.from_dataset(group, store.family)
            case ["ranks", rank, "tempered", part]:
                store.tempered.setdefault(int(rank), {})[part] = group
            case ["ranks", rank, "idata", part]:
                store.posteriors.setdefault(int(rank), {})[part] = group
            case [part] if part not in ("ranks", "checks", "tables"):
                store.posteriors.setdefault(result.key(None), {})[part] = group
    return result


def _folder(frames: dict[str, pd.DataFrame], prefix: str) -> dict[str, pd.DataFrame]:
    return {name.removeprefix(prefix): f for name, f in frames.items() if name.startswith(prefix)}
