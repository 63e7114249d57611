"""Saving and loading a result (docs/file-format.md)."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

import bayesrank.families  # noqa: F401  (registers the built-in families and their fits)
from bayesrank.api.result import Result
from bayesrank.core.errors import InputError
from bayesrank.core.files import writable
from bayesrank.core.labels import storable
from bayesrank.core.threads import Workers, count_cores
from bayesrank.protocols.fit import Fit
from bayesrank.protocols.models import Family
from bayesrank.protocols.options import Options
from bayesrank.selection.store import Store
from bayesrank.storage import netcdf

_FRAMES = {
    "criteria": "table",
    "details": "details",
    "diagnostics": "diagnostics",
    "temperatures": "temperatures",
}


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write everything that the result holds, and what it needs to compute the rest."""
    writable(path)
    store, ranks, chosen = result.store, result.settings["ranks"], result.key(None)
    rebuildable = result.settings["family"] in Family.registry
    if "loglik" in result.table:
        for rank in ranks:
            store.fit(rank)
    # A user's PyMC model cannot be saved, so whatever could be asked of it is drawn now.
    for rank in (
        [chosen] * store.options.sampled if rebuildable or store.data is not None else ranks
    ):
        store.posterior(rank)
    for rank in store.runs:
        store.tempered_posterior(rank)

    frames = {name: getattr(result, field) for name, field in _FRAMES.items()}
    frames |= {f"checks/{name}": frame for name, frame in result.checks.items()}
    groups = {name: _frame_to_dataset(frame) for name, frame in frames.items()}
    if store.data is not None:
        groups["data"] = store.data
    elif isinstance(store.models, Family):
        groups["data"] = store.models.to_dataset()
    groups |= {f"ranks/{rank}/fit": fit.to_dataset() for rank, fit in store.fits.items()}
    for rank, run in store.tempered.items():
        groups |= {f"ranks/{rank}/tempered/{name}": data for name, data in run.items()}
    for rank, run in store.posteriors.items():
        folder = "" if rank == chosen else f"ranks/{rank}/idata/"
        groups |= {folder + name: data for name, data in run.items()}
    meta = {
        "rank": result.rank,
        "best": result.best,
        "notes": result.notes,
        "settings": result.settings,
        "indexes": {
            name: [frame.index.name, frame.index.tolist()] for name, frame in frames.items()
        },
    }
    netcdf.write(path, "result", meta, groups)


def _frame_to_dataset(frame: pd.DataFrame) -> xr.Dataset:
    dim = frame.index.name or "entry"
    columns = {name: (dim, frame[name].to_numpy()) for name in frame}
    return xr.Dataset(columns, {dim: storable(frame.index)})


def _rebuild(settings: dict[str, Any], data: xr.Dataset) -> Family:
    if settings["family"] not in Family.registry:
        raise InputError(
            "This needs the models themselves, which a saved result does not hold. Import "
            "the family's class before loading, or compare the PyMC models again."
        )
    return Family.registry[settings["family"]].from_dataset(data, settings["model"])


def load(path: str | os.PathLike[str]) -> Any:
    """Read a `Result` or a `Study` that ``save`` wrote. Nothing is unpickled."""
    kind, meta, groups = netcdf.read(path)
    if kind == "study":
        from bayesrank.studies.results import Study

        return Study(groups["study"], meta)
    frames = {
        name: pd.DataFrame(
            {column: array.values for column, array in groups.pop(name).items()},
            pd.Index(labels, name=index_name),
        )
        for name, (index_name, labels) in meta["indexes"].items()
    }
    settings, data = meta["settings"], groups.pop("data", xr.Dataset())

    workers = Workers(count_cores(None), progress=True)
    options = Options(**settings["options"])
    store = Store(
        partial(_rebuild, settings, data),
        options,
        settings["seed"],
        workers,
        settings["ranks"][-1],
        data=data,
    )
    result = Result(
        best=meta["best"],
        notes=meta["notes"],
        settings=settings,
        store=store,
        checks={name[7:]: frame for name, frame in frames.items() if name.startswith("checks/")},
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
            case [part] if part not in ("ranks", "checks"):
                store.posteriors.setdefault(result.key(None), {})[part] = group
    return result
