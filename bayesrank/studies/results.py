"""The results of a study."""

from __future__ import annotations

import os
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from bayesrank.core.deferred import Figure
from bayesrank.core.errors import InputError, one_of
from bayesrank.core.printing import Printable
from bayesrank.present.display import html_table, without_maths
from bayesrank.studies.plan import Record


def assemble(axes: dict[str, list[Any]], replications: int, records: list[Record]) -> xr.Dataset:
    """One Dataset of all cells. Whatever a cell did not compute is NaN."""
    good = [record for record in records if "error" not in record]
    ranks = sorted({rank for record in good for rank in record["ranks"]})
    criteria = list(dict.fromkeys(name for record in good for name in record["best"]))
    names = list(dict.fromkeys(name for record in good for name in record["columns"]))
    shape = (len(records) // replications, replications)
    statistics = np.full((*shape, len(names), len(ranks)), np.nan)
    choices, truth = np.full((*shape, len(criteria)), np.nan), np.full(shape, np.nan)
    errors = np.full(shape, "", dtype=object)
    for record in records:
        at = tuple(record["cell"])
        if "error" in record:
            errors[at] = record["error"]
            continue
        place = slice(None) if record["ranks"] == ranks else np.searchsorted(ranks, record["ranks"])
        absent = [np.nan] * len(record["ranks"])
        statistics[at][:, place] = [record["columns"].get(name, absent) for name in names]
        choices[at], truth[at] = (
            [record["best"].get(name, np.nan) for name in criteria],
            record["true_rank"],
        )

    def laid_out(values: Any, *last: str) -> tuple[tuple[str, ...], Any]:
        return (*axes, "replication", *last), values.reshape(
            *map(len, axes.values()), *values.shape[1:]
        )

    arrays = {
        "choice": laid_out(choices, "criterion"),
        "true_rank": laid_out(truth),
        "error": laid_out(errors),
    }
    arrays |= {name: laid_out(statistics[:, :, i], "rank") for i, name in enumerate(names)}
    return xr.Dataset(
        arrays, axes | {"replication": range(replications), "criterion": criteria, "rank": ranks}
    )


@dataclass(frozen=True, repr=False, eq=False)
class Study(Printable):
    """``data`` has every choice and statistic, by setting, replication and criterion or rank."""

    data: xr.Dataset
    settings: dict[str, Any]

    def __getitem__(self, name: str) -> xr.DataArray:
        return self.data[name]

    @property
    def failures(self) -> pd.Series:
        """The message of each cell that failed."""
        messages = self.data["error"].to_series()
        return messages[messages != ""]

    def hit_rates(self, level: float = 0.95) -> xr.Dataset:
        """How often each criterion finds the true rank, with Wilson's interval.

        A cell that failed counts as a miss, and ``failed`` says how many did.
        """
        if not 0 < level < 1:
            raise InputError(f"`level` must lie between 0 and 1, not {level}.")
        gap, n, z = (
            self.data["choice"] - self.data["true_rank"],
            self.data.sizes["replication"],
            ndtri((1 + level) / 2),
        )
        rate = (gap == 0).mean("replication")
        centre = (rate + z**2 / (2 * n)) / (1 + z**2 / n)
        reach = z * np.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
        return xr.Dataset(
            {
                "rate": rate,
                "low": (centre - reach).clip(0, rate),
                "high": (centre + reach).clip(rate, 1),
                "too_low": (gap < 0).mean("replication"),
                "too_high": (gap > 0).mean("replication"),
                "failed": (self.data["error"] != "").sum("replication"),
            }
        )

    def frequencies(self) -> xr.DataArray:
        """The share of data sets in which each criterion picks each rank."""
        ranks = np.union1d(self.data["rank"], self.data["choice"].to_series().dropna().astype(int))
        return (self.data["choice"] == xr.DataArray(ranks, {"rank": ranks})).mean("replication")

    def sample_size(self, rate: float = 0.9) -> xr.DataArray:
        """The least ``n`` of the grid from which on each criterion is right so often; else NaN."""
        if "n" not in self.settings["grid"]:
            raise InputError("This needs a study whose grid has a dimension `n`.")
        reached = (self.hit_rates()["rate"] >= rate).sortby("n", ascending=False)
        return reached["n"].where(reached.cumprod("n") > 0).min("n").rename("sample_size")

    def plot(self, kind: str = "frequencies") -> Figure:
        """``"frequencies"`` of each choice, ``"hit_rates"``, or ``"qq"`` plots of the tests."""
        from bayesrank.core.figures import new_figure
        from bayesrank.studies.plots import PLOTS

        plot = PLOTS[one_of("kind", kind, PLOTS)]
        if kind == "qq" and "lr_next" not in self.data:
            raise InputError("Q-Q plots need 'lrt' among the study's criteria.")
        figure = new_figure()
        plot(self, figure)
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file that `load` reads."""
        from bayesrank.storage import netcdf

        netcdf.write(path, "study", self.settings, {"study": self.data})

    def points(self) -> list[tuple[str, dict[str, Any]]]:
        """A title and the coordinates of each point of the grid."""
        dims = self.settings["grid"]
        varying = [dim for dim in dims if self.data.sizes[dim] > 1]
        found = []
        for position in np.ndindex(*(self.data.sizes[dim] for dim in dims)):
            at = {dim: self.data.indexes[dim][i] for dim, i in zip(dims, position, strict=True)}
            title = ", ".join(
                str(at[dim]) if dim == "setting" else f"{dim} = {at[dim]}" for dim in varying
            )
            found.append((title or "all", at))
        return found

    def _summary(self) -> tuple[str, pd.DataFrame]:
        rates, rows = self.hit_rates(), {}
        for title, at in self.points():
            own = rates.sel(at)
            cells = zip(
                *(own[name].values for name in ("criterion", "rate", "low", "high")), strict=True
            )
            rows[title] = {
                name: f"{rate:.2f} [{low:.2f}, {high:.2f}]" for name, rate, low, high in cells
            }
            rows[title] |= {"failed": str(int(own["failed"]))} if rates["failed"].any() else {}
        head = (
            f"Share of {self.data.sizes['replication']:,} data sets in which each rule finds the "
            "true rank [95% interval]"
        )
        if len(self.failures):
            head += (
                f". {len(self.failures)} failed and count as misses; the first: "
                f"{self.failures.iloc[0]}"
            )
        return head, pd.DataFrame.from_dict(rows, orient="index")

    def __repr__(self) -> str:
        head, table = self._summary()
        return f"{head}\n{table.to_string()}"

    def _repr_html_(self) -> str:
        head, table = self._summary()
        return without_maths(f"<p>{escape(head)}</p>{html_table(table, '')}")
