"""Maximum likelihood at every rank: in closed form, or by EM around empty cells."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import named
from bayesrank.core.labels import pick
from bayesrank.core.threads import serial_blas
from bayesrank.families.rrr.data import Regression, Unidentified
from bayesrank.families.rrr.fit import RRRFit, fit_rank
from bayesrank.families.rrr.gaps import Completions
from bayesrank.families.rrr.observations import Observations, means
from bayesrank.families.rrr.spaces import split


class Complete:
    """Maximum likelihood, with every cell seen."""

    def __init__(self, observations: Observations) -> None:
        self._regression = Regression(observations)
        self.top = len(self._regression.logliks) - 1
        #: The rows that the data are worth.
        self.worth = len(observations.data)

    def regression(self, rank: int) -> Regression:
        """The complete data whose fit of ``rank`` is the maximum."""
        return self._regression

    def loglik(self, rank: int) -> float:
        """The maximum."""
        return self._regression.logliks[rank]

    def fit(self, rank: int) -> RRRFit:
        """Where it lies."""
        return fit_rank(self.regression(rank), rank, self.loglik(rank))


class Incomplete(Complete):
    """Maximum likelihood of the cells of Y that were seen."""

    def __init__(self, observations: Observations) -> None:
        design, y = observations.design, observations.responses
        self._observations, self._centre = observations, means(y) * design.intercept
        empty = np.isnan(y)
        # Dependent columns are refused as in complete data.
        Regression(observations.with_responses(np.where(empty, self._centre, y)))
        lacking = empty.sum(axis=0)
        if (sparse := design.dof - lacking < (y.shape[1] if design.full else 1)).any():
            raise Unidentified(
                f"Y has too few values in {named('column', pick(design.responses, sparse))}",
                "Leave that out",
            )
        with serial_blas:
            columns = observations.columns()
            self.completions = Completions(split(columns)._replace(y=columns.y), design)
            self.top, self.worth = self.completions.top, round(len(y) - lacking.mean())
            self.completions(self.top)

    def regression(self, rank: int) -> Regression:
        y, unseen, _ = self.completions(rank)
        values, vectors = np.linalg.eigh(unseen if unseen.ndim == 2 else np.diag(unseen))
        root: FloatArray = (vectors * np.sqrt(values.clip(0))).T
        return Regression(self._observations.with_responses(y + self._centre), root)

    def loglik(self, rank: int) -> float:
        return float(self.completions(rank).loglik)

    def fit(self, rank: int) -> RRRFit:
        fit, name = super().fit(rank), "canonical_correlations"
        return replace(fit, arrays={**fit.arrays, name: super().fit(self.top).arrays[name]})


def maximum_likelihood(observations: Observations) -> Complete:
    """Raises `Unidentified` if there is no single maximum."""
    return (Incomplete if np.isnan(observations.responses.sum()) else Complete)(observations)
