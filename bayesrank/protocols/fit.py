"""Maximum-likelihood fits: plain arrays inside, the user's labels outside."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.compat import group
from bayesrank.core.deferred import Figure, xr
from bayesrank.core.errors import one_of
from bayesrank.core.labels import distinct, storable
from bayesrank.core.printing import Printable

#: Draws a figure from a fit and its draws, if there are any.
Plot = Callable[[Figure, Any, "xr.Dataset | None"], None]


class Labelled:
    """A fit's array, read as a float, a Series or a DataFrame."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, fit: Fit | None, owner: type) -> Any:
        return self if fit is None else fit[self.name]


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printable):
    """The maximum-likelihood fit of one rank. Families add named attributes and methods."""

    rank: int
    loglik: float
    n_params: int
    arrays: Mapping[str, tuple[tuple[str, ...], Any]]  #: name -> (dimensions, values)
    coords: Mapping[str, Any]  #: dimension -> labels
    #: Gives the family, for the methods that need the data.
    source: Callable[[], Any] | None = None

    registry: ClassVar[dict[str, type[Fit]]] = {}

    def __init_subclass__(cls) -> None:
        Fit.registry[cls.__name__] = cls

    def values(self, name: str) -> FloatArray:
        """One array, without labels."""
        return np.asarray(self.arrays[name][1])

    def plain(self) -> dict[str, FloatArray]:
        """Every array, without labels."""
        return {name: self.values(name) for name in self.arrays}

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __getitem__(self, name: str) -> Any:
        if name not in self.arrays:
            raise AttributeError(f"This fit has no `{name}`. It has {', '.join(self.arrays)}.")
        dims, values = self.arrays[name][0], self.values(name)
        if not dims:
            return values.item()
        if len(dims) > 2:
            return self.to_dataset()[name]
        axes = [
            pd.Index(self.coords.get(dim, range(size)), tupleize_cols=True)
            for dim, size in zip(dims, values.shape, strict=True)
        ]
        if len(dims) == 1:
            return pd.Series(values, axes[0], name=name, copy=True)
        return pd.DataFrame(values, *axes, copy=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """What a reader wants to see of the fit, by title."""
        return {}

    def slow_tables(self) -> dict[str, pd.DataFrame]:
        """Further ones for a report, which may take some seconds."""
        return {}

    @property
    def indices(self) -> dict[str, float]:
        """The field's usual measures of how well this rank fits."""
        return {}

    def plots(self) -> dict[str, Plot]:
        """The family's own plots by name."""
        return {}

    def plot(self, kind: str, idata: Any = None) -> Figure:
        """One of the family's plots, with posterior intervals if ``idata`` is given."""
        from bayesrank.core.figures import new_figure

        draw, figure = self.plots()[one_of("kind", kind, self.plots())], new_figure()
        draw(figure, self, None if idata is None else group(idata, "posterior"))
        return figure

    def to_dataset(self) -> xr.Dataset:
        """Every array, as an xarray Dataset."""
        used = {dim for dims, _ in self.arrays.values() for dim in dims}
        coords = {dim: storable(labels) for dim, labels in self.coords.items() if dim in used}
        attrs = {"rank": self.rank, "loglik": self.loglik, "n_params": self.n_params}
        return xr.Dataset(self.arrays, coords, attrs | {"kind": type(self).__name__}).copy(
            deep=True
        )

    @staticmethod
    def from_dataset(data: xr.Dataset, source: Callable[[], Any] | None = None) -> Fit:
        """The inverse of `to_dataset`."""
        attrs = data.attrs
        return Fit.registry.get(attrs["kind"], Fit)(
            int(attrs["rank"]),
            float(attrs["loglik"]),
            int(attrs["n_params"]),
            {
                str(name): (tuple(map(str, array.dims)), array.values)
                for name, array in data.items()
            },
            {str(dim): index.rename(None) for dim, index in data.indexes.items()},
            source,
        )

    def __repr__(self) -> str:
        head = f"{type(self).__name__} of rank {self.rank}: log-likelihood {self.loglik:.3f}"
        shapes = (
            f"  .{name:<24}{' × '.join(dims)}".rstrip() for name, (dims, _) in self.arrays.items()
        )
        return "\n".join([f"{head}, {self.n_params} parameters", *shapes])


def annotated(
    table: pd.DataFrame, note: str, salient: tuple[float, int] | None = None
) -> pd.DataFrame:
    """A table with the note that goes under it.

    ``salient`` is the size from which a number is marked, and in how many leading columns.
    """
    table.attrs = {"note": note, "salient": salient}
    return table


def components(rank: int) -> range:
    """The labels of a fit's dimensions, which count from 1."""
    return range(1, rank + 1)


def labelled_draws(arrays: Mapping[str, tuple[Any, Any]], coords: Mapping[str, Any]) -> xr.Dataset:
    """Arrays as a Dataset, where each has chain and draw before the dimensions that it names."""
    filled = {name: (("chain", "draw", *dims), a) for name, (dims, a) in arrays.items() if a.size}
    used = {dim for dims, _ in filled.values() for dim in dims}
    return xr.Dataset(
        filled, {dim: distinct(labels) for dim, labels in coords.items() if dim in used}
    )
