"""What the fits of probabilistic PCA and factor analysis have in common."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import InputError, listing
from bayesrank.core.labels import shortened, shown
from bayesrank.data.inputs import Table, with_columns
from bayesrank.data.ordinal import as_items, latent_correlations, positive_definite
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.numerics.linalg import procrustes
from bayesrank.protocols.fit import Fit, Labelled


class GaussianFit(Fit):
    """x = mean + scale · (loadings · z + noise), with standard normal scores z."""

    noise_name: ClassVar[str]
    #: What one dimension is called.
    noun: ClassVar[str] = "component"

    #: Variables × components.
    loadings = Labelled()
    mean = Labelled()
    #: What each variable was divided by: its standard deviation, or 1.
    scale = Labelled()
    #: Each component's share of the total variance on that scale.
    variance_explained = Labelled()
    #: Of the sample covariance on that scale.
    eigenvalues = Labelled()

    def __getitem__(self, name: str) -> Any:
        """Columns that were left out as constant are in their places."""
        found = super().__getitem__(name)
        if self.arrays[name][0][:1] != ("column",):
            return found
        return self._in_place(found, {"mean": None, "scale": 1.0}.get(name, 0.0))

    def _in_place(self, by_column: Any, fill: float | str | None) -> Any:
        """With rows for the constant columns, which hold ``fill`` or else the constants."""
        if "constants" not in self.arrays:
            return by_column
        constants = super().__getitem__("constants")
        if fill is None:
            return constants.fillna(by_column).rename(by_column.name)
        return by_column.reindex(constants.index, fill_value=fill)

    @property
    def noise(self) -> FloatArray:
        """The noise variance of each variable."""
        return np.broadcast_to(self.values(self.noise_name), len(self.values("mean")))

    @property
    def score_root(self) -> FloatArray:
        """A root of the scores' correlation matrix."""
        return np.eye(self.rank)

    @property
    def uncorrelated(self) -> FloatArray:
        """Loadings of the same model, on scores that are uncorrelated."""
        return self.values("loadings") @ self.score_root

    @property
    def latent(self) -> bool:
        """Whether it was fitted to polychoric correlations."""
        return "latent_correlations" in self

    def family(self) -> Any:
        """The family that it was fitted to, with the data."""
        if self.source is None:
            raise InputError("This needs the data, and the fit no longer has them.")
        return self.source()

    @property
    def questions(self) -> pd.Series:
        """Each variable's question, or "" where the file had none."""
        texts = self.family().sample.questions if self.source else ()
        return pd.Series(texts or "", self.coords["column"], name="question")

    @property
    def captions(self) -> list[str]:
        """What a plot calls each variable: its name, and its question without what all share."""
        asked = self.questions.tolist()
        short = iter(shortened(filter(None, asked), 52))
        pairs = zip(map(shown, self.coords["column"]), asked, strict=True)
        return [f"{name}: {next(short)}" if text else name for name, text in pairs]

    def _with_questions(self, table: pd.DataFrame) -> pd.DataFrame:
        if not any(questions := self.questions):
            return table
        return pd.concat([table, self._in_place(questions, "")], axis=1)

    def draws(self, posterior: xr.Dataset, count: int) -> tuple[FloatArray, ...]:
        """About ``count`` loadings, noise variances and means, aligned with `uncorrelated`."""
        shape = tuple(posterior.sizes.get(dim, 0) for dim in ("column", "component"))
        if self.noise_name not in posterior or shape != self.values("loadings").shape:
            raise InputError(f"These draws are not of this fit. Use result.idata({self.rank}).")
        flat = posterior.stack(sample=("chain", "draw")).transpose("sample", ...)
        flat = flat.isel(sample=slice(None, None, max(flat.sizes["sample"] // count, 1)))
        means = flat["mean"].values
        w = flat["loadings"].values if self.rank else np.empty((*means.shape, 0))
        noise = np.broadcast_to(flat[self.noise_name].values.reshape(len(w), -1), means.shape)
        return procrustes(w, self.uncorrelated), noise, means

    def read_like(self, w: FloatArray, noise: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Draws of the loadings in this fit's rotation, and of the correlations of the scores."""
        return w, np.broadcast_to(np.eye(self.rank), (len(w), self.rank, self.rank))

    @property
    def covariance(self) -> pd.DataFrame:
        """The fitted covariance, in the data's units."""
        w, scale = self.uncorrelated, self.values("scale")
        matrix = (w @ w.T + np.diag(self.noise)) * np.outer(scale, scale)
        frame = pd.DataFrame(matrix, self.coords["column"], self.coords["column"])
        return self._in_place(self._in_place(frame, 0.0).T, 0.0)

    def table(self, X: Any = None) -> Table:
        """New rows, matched to the fit's columns, or by default the rows that were fitted."""
        sample = self.source().sample if self.source else None
        if sample is not None and not sample.means_known:
            raise InputError(
                "A covariance matrix does not say where the rows are centred. To score rows, pass "
                "`mean` to from_covariance: the columns' means, or 0 for centred rows."
            )
        if X is not None:
            table = with_columns("X", X, self.coords.get("given_column", self.coords["column"]))
            if "constants" in self.arrays:
                varying = table.values[:, np.isnan(self.values("constants"))]
                table = table._replace(values=varying, columns=self.coords["column"])
            if np.isinf(table.values).any():
                column = table.columns[np.isinf(table.values).any(axis=0).argmax()]
                raise InputError(f"X column {listing([column])} has an infinite value.")
            return table
        if sample is None or sample.data is None:
            raise InputError("This fit was made from a covariance matrix. Pass the rows to score.")
        values, rows = sample.data, sample.rows
        if sample.empty_rows:
            places, labels = zip(*sample.empty_rows, strict=True)
            before = np.subtract(places, range(len(places)))
            order = np.insert(np.arange(len(values)), before, len(values) + np.arange(len(places)))
            values = np.insert(values, before, np.nan, axis=0)
            rows = pd.Index(rows).append(pd.Index(labels, name=pd.Index(rows).name))[order]
        return Table("X", values, rows, sample.columns, True)

    def scores(self, X: Any = None) -> pd.DataFrame:
        """The expected scores of each row, given the cells that it has; NaN if it has none."""
        table, root = self.table(X), self.score_root
        rows = (table.values - self.values("mean")) / self.values("scale")
        scores = by_row(rows, self.uncorrelated, self.noise)[1] @ root.T
        scores[np.isnan(rows).all(axis=1)] = np.nan
        return pd.DataFrame(scores, table.rows, self.coords["component"])

    def score_table(self) -> pd.DataFrame:
        """The fitted rows' scores in the rotation that the tables show, with names for a file."""
        scores = self.for_reading().scores().add_prefix(f"{self.noun}_")
        return scores.rename_axis(scores.index.name or "row")

    def reconstruct(self, X: Any = None) -> pd.DataFrame:
        """The expected value of each row without its noise. This also fills empty cells."""
        scores = self.scores(X)
        values = self.values("mean") + self.values("scale") * (
            scores.values @ self.values("loadings").T
        )
        frame = pd.DataFrame(values, scores.index, self.coords["column"])
        if "constants" not in self.arrays:
            return frame
        return self._in_place(frame.T, 0.0).T + self["constants"].fillna(0.0)

    def polychoric(self) -> Self:
        """This rank fitted again, to the polychoric correlations of the items.

        The loadings are then those of the normal variables behind the answers. ``loglik`` is NaN,
        because it would not be that of the data.
        """
        family = self.source() if self.source else None
        if family is None or family.sample.data is None:
            raise InputError("Polychoric correlations need the rows, not only their covariance.")
        sample = family.sample
        matrix = positive_definite(
            latent_correlations(as_items(sample.data), sample.weights).matrix
        )
        latent = family.from_covariance(matrix, max(sample.n, sample.p + 1)).fit(self.rank)
        kept = {name: self.arrays[name] for name in ("mean", "constants") if name in self.arrays}
        arrays = latent.arrays | kept | {"scale": (("column",), np.sqrt(sample.variances))}
        arrays["latent_correlations"] = ("column", "other_column"), matrix
        coords = {**self.coords, "other_column": sample.columns}
        coords |= {name: latent.coords[name] for name in ("axis", "component")}
        return replace(self, loglik=np.nan, arrays=arrays, coords=coords)

    def for_reading(self) -> Self:
        """The rotation that the plots show."""
        return self

    @property
    def loadings_title(self) -> str:
        return "loadings"

    def tables(self) -> dict[str, pd.DataFrame]:
        return {self.loadings_title: self._with_questions(self.loadings)} if self.rank else {}
