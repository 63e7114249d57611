"""What the fits of probabilistic PCA and factor analysis have in common."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing
from bayesrank.data.inputs import Table, with_columns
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
        return pd.DataFrame(matrix, self.coords["column"], self.coords["column"])

    def table(self, X: Any = None) -> Table:
        """New rows, matched to the fit's columns, or by default the rows that were fitted."""
        sample = self.source().sample if self.source else None
        if sample is not None and not sample.means_known:
            raise InputError(
                "A covariance matrix does not say where the rows are centred. To score rows, pass "
                "`mean` to from_covariance: the columns' means, or 0 for centred rows."
            )
        if X is not None:
            table = with_columns("X", X, self.coords["column"])
            if np.isinf(table.values).any():
                column = table.columns[np.isinf(table.values).any(axis=0).argmax()]
                raise InputError(f"X column {listing([column])} has an infinite value.")
            return table
        if sample is None or sample.data is None:
            raise InputError("This fit was made from a covariance matrix. Pass the rows to score.")
        return Table("X", sample.data, sample.rows, sample.columns, True)

    def scores(self, X: Any = None) -> pd.DataFrame:
        """The expected scores of each row, given the cells that it has."""
        table, root = self.table(X), self.score_root
        rows = (table.values - self.values("mean")) / self.values("scale")
        scores = by_row(rows, self.values("loadings") @ root, self.noise)[1] @ root.T
        return pd.DataFrame(scores, table.rows, self.coords["component"])

    def reconstruct(self, X: Any = None) -> pd.DataFrame:
        """The expected value of each row without its noise. This also fills empty cells."""
        scores = self.scores(X)
        values = self.values("mean") + self.values("scale") * (
            scores.values @ self.values("loadings").T
        )
        return pd.DataFrame(values, scores.index, self.coords["column"])

    def for_reading(self) -> Self:
        """The rotation that the plots show."""
        return self

    @property
    def loadings_title(self) -> str:
        return "loadings"

    def tables(self) -> dict[str, pd.DataFrame]:
        return {self.loadings_title: self.loadings} if self.rank else {}
