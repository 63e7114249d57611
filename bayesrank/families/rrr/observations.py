"""The checked data of a reduced rank regression. Nothing here changes once it is made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.deferred import xr
from bayesrank.core.labels import storable
from bayesrank.data.inputs import Table
from bayesrank.families.rrr.categories import Levels
from bayesrank.families.rrr.spaces import Columns
from bayesrank.numerics.linalg import column_means

_DIMS = ("observation", "control", "predictor", "response")


class Design(NamedTuple):
    """The labels and the form of the model. The data's columns are controls, X and Y."""

    rows: Any
    controls: Any
    predictors: Any
    responses: Any
    noise: str | float
    intercept: bool

    @property
    def z(self) -> slice:
        """Where the controls are."""
        return slice(0, len(self.controls))

    @property
    def x(self) -> slice:
        """Where the predictors are."""
        return slice(len(self.controls), len(self.controls) + len(self.predictors))

    @property
    def y(self) -> slice:
        """Where the responses are."""
        return slice(len(self.controls) + len(self.predictors), None)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of predictors and of responses."""
        return len(self.predictors), len(self.responses)

    @property
    def n_nuisance(self) -> int:
        """The terms outside the rank constraint."""
        return len(self.controls) + self.intercept

    @property
    def dof(self) -> int:
        """The degrees of freedom of the residuals of the full-rank fit."""
        return len(self.rows) - self.n_nuisance - len(self.predictors)

    @property
    def full(self) -> bool:
        """Whether the noise has a covariance of any form."""
        return self.noise == "full"

    @property
    def known_sd(self) -> float | None:
        """The noise's standard deviation, if the user gave it."""
        return None if isinstance(self.noise, str) else self.noise

    def n_params(self, rank: int) -> int:
        """The dimension of the model. That of rank 0 counts the regular parameters."""
        m, q = self.shape
        noise = q * (q + 1) // 2 if self.full else self.known_sd is None
        return rank * (m + q - rank) + self.n_nuisance * q + noise


@dataclass(frozen=True, eq=False)
class Observations:
    """Only cells of Y may be empty."""

    data: FloatArray
    design: Design
    groups: IntArray | None = None
    #: Of ``"predictor"`` and ``"control"``, if some were categorical.
    levels: Mapping[str, Levels] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.data.flags.writeable = False

    @property
    def responses(self) -> FloatArray:
        """Y."""
        return self.data[:, self.design.y]

    def tables(self) -> tuple[Table, Table]:
        """X and Y."""
        design = self.design
        return (
            Table("X", self.data[:, design.x], design.rows, design.predictors, True),
            Table("Y", self.responses, design.rows, design.responses, True),
        )

    def columns(self, rows: Any = slice(None)) -> Columns:
        """Some rows, with the intercept as the last control. Beside it the rest are centred."""
        design, data = self.design, self.data[rows]
        if not design.intercept:
            return Columns(data[:, design.z], data[:, design.x], data[:, design.y])
        z, x, y = (data[:, part] - means(data[:, part]) for part in (design.z, design.x, design.y))
        return Columns(np.hstack([z, np.ones((len(z), 1))]), x, y)

    def mean(self, parameters: Any, rows: Any = slice(None)) -> FloatArray:
        """The expected responses, from a mapping that holds the coefficients."""
        design, data = self.design, self.data[rows]
        mean = data[:, design.x] @ parameters["coefficients"] + parameters.get("intercept", 0.0)
        if len(design.controls):
            mean += data[:, design.z] @ parameters["control_coefficients"]
        return np.asarray(mean)

    def with_responses(self, responses: FloatArray, rows: IntArray | None = None) -> Observations:
        """The same design, or its ``rows``, with other responses."""
        fixed = self.data[slice(None) if rows is None else rows, : self.design.x.stop]
        data = np.concatenate([fixed, responses], axis=1)
        if rows is None:
            return Observations(data, self.design, self.groups, self.levels)
        return Observations(data, self.design._replace(rows=range(len(rows))), None, self.levels)

    def of_rows(self, kept: IntArray) -> Observations:
        """Some of the rows, with their labels."""
        rows = self.design.rows
        labels = rows[kept] if hasattr(rows, "dtype") else kept
        groups = None if self.groups is None else np.unique(self.groups[kept], False, True)[1]
        design = self.design._replace(rows=labels)
        return replace(self, data=self.data[kept], design=design, groups=groups)

    def to_dataset(self) -> xr.Dataset:
        """The numbers and their labels."""
        design = self.design
        blocks = {"controls": design.z, "X": design.x, "Y": design.y}
        arrays: dict[str, Any] = {
            name: (("observation", dim), self.data[:, part].copy())
            for (name, part), dim in zip(blocks.items(), _DIMS[1:], strict=True)
        }
        if self.groups is not None:
            arrays["groups"] = "observation", self.groups
        return xr.Dataset(arrays, dict(zip(_DIMS, map(storable, design[:4]), strict=True)))

    @classmethod
    def from_dataset(cls, data: xr.Dataset, settings: dict[str, Any]) -> Observations:
        """The inverse of `to_dataset`, given the family's settings."""
        rows, controls, predictors, responses = (data.indexes[dim].rename(None) for dim in _DIMS)
        design = Design(
            rows, controls, predictors, responses, settings["noise"], settings["intercept"]
        )
        values = np.concatenate([data[name].values for name in ("controls", "X", "Y")], axis=1)
        groups = data["groups"].values if "groups" in data else None
        return cls(values, design, groups, settings.get("levels", {}))


def means(columns: FloatArray) -> FloatArray:
    """Of the cells that are not empty."""
    found = column_means(columns) if columns.size else np.zeros(columns.shape[1])
    return np.nanmean(columns, axis=0) if np.isnan(found).any() else found
