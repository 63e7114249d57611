"""What the fits of probabilistic PCA and factor analysis have in common."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing
from bayesrank.data.inputs import Table, with_columns
from bayesrank.data.ordinal import as_items, latent_correlations, positive_definite
from bayesrank.families.gaussian.likelihood import by_row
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

    def _in_place(self, by_column: Any, fill: float | None) -> Any:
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
    def covariance(self) -> pd.DataFrame:
        """The fitted covariance, in the data's units."""
        w, scale = self.values("loadings") @ self.score_root, self.values("scale")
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
            order = np.insert(np.arange(sample.n), before, sample.n + np.arange(len(places)))
            values = np.insert(values, before, np.nan, axis=0)
            rows = pd.Index(rows).append(pd.Index(labels, name=pd.Index(rows).name))[order]
        return Table("X", values, rows, sample.columns, True)

    def scores(self, X: Any = None) -> pd.DataFrame:
        """The expected scores of each row, given the cells that it has; NaN if it has none."""
        table, root = self.table(X), self.score_root
        rows = (table.values - self.values("mean")) / self.values("scale")
        scores = by_row(rows, self.values("loadings") @ root, self.noise)[1] @ root.T
        scores[np.isnan(rows).all(axis=1)] = np.nan
        return pd.DataFrame(scores, table.rows, self.coords["component"])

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
        matrix = positive_definite(latent_correlations(as_items(sample.data)).matrix)
        latent = family.from_covariance(matrix, max(sample.n, sample.p + 1)).fit(self.rank)
        kept = {name: self.arrays[name] for name in ("mean", "constants") if name in self.arrays}
        arrays = latent.arrays | kept | {"scale": (("column",), np.sqrt(sample.variances))}
        coords = {**self.coords, "axis": latent.coords["axis"]}
        return replace(self, loglik=np.nan, arrays=arrays, coords=coords)

    def for_reading(self) -> Self:
        """The rotation that the plots show."""
        return self

    @property
    def loadings_title(self) -> str:
        return "loadings"

    def tables(self) -> dict[str, pd.DataFrame]:
        return {self.loadings_title: self.loadings} if self.rank else {}
