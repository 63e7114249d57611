"""The maximum-likelihood fit of a reduced rank regression."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError
from bayesrank.data.inputs import aligned, with_columns
from bayesrank.families.rrr.data import Regression
from bayesrank.numerics.linalg import leading_signs
from bayesrank.protocols.fit import Fit, Labelled, components


class RRRFit(Fit):
    """Y ≈ intercept + controls · control_coefficients + X · coefficients."""

    #: Predictors × responses; the product of the two factors.
    coefficients = Labelled()
    #: Predictors × components. The components are uncorrelated, with unit variance.
    predictor_factor = Labelled()
    #: Components × responses.
    response_factor = Labelled()
    intercept = Labelled()
    control_coefficients = Labelled()
    #: All of them, whatever the rank, after taking out the controls.
    canonical_correlations = Labelled()
    noise_sd = Labelled()
    #: Only with full noise.
    noise_covariance = Labelled()

    def tables(self) -> dict[str, pd.DataFrame]:
        if self.rank == 0:
            return {}
        return {
            "weights of the predictors in each component": self.predictor_factor,
            "effect of each component on the responses": self.response_factor.T,
            "coefficients": self.coefficients,
        }

    def predict(self, X: Any, controls: Any = None) -> pd.DataFrame:
        """The expected responses. Labelled columns are matched by name."""
        table = with_columns("X", X, self.coords["predictor"])
        mean = table.values @ self.values("coefficients") + self.values("intercept")
        if (controls is None) == ("control_coefficients" in self.arrays):
            raise InputError(
                "This fit has control variables, so `predict` needs `controls` too."
                if controls is None
                else "This fit has no control variables, so `predict` takes no `controls`."
            )
        if controls is not None:
            extra = aligned(table, with_columns("controls", controls, self.coords["control"]))
            mean += extra.values @ self.values("control_coefficients")
        return pd.DataFrame(mean, table.rows, self.coords["response"])


def fit_rank(regression: Regression, rank: int, n_params: int) -> RRRFit:
    """Keep ``rank`` singular values."""
    n, design, cross = regression.n, regression.design, regression.cross
    basis = regression.axes[0][:, :rank]
    basis = basis * leading_signs(cross.T @ basis)
    left, right = regression.from_basis(basis) * np.sqrt(n), basis.T @ cross / np.sqrt(n)
    coefficients = left @ right
    nuisance = regression.nuisance(coefficients)
    residual = np.vstack([cross - basis @ (basis.T @ cross), regression.residual])
    sd = np.sqrt((residual**2).sum(axis=0) / n)
    if not regression.full:
        sd[:] = regression.known_sd or np.sqrt(np.mean(sd**2))
    total = np.linalg.qr(np.vstack([cross, regression.residual]))[0]
    correlations = np.linalg.svd(total[: len(cross)], compute_uv=False).clip(max=1)
    arrays: dict[str, tuple[tuple[str, ...], Any]] = {
        "coefficients": (("predictor", "response"), coefficients),
        "predictor_factor": (("predictor", "component"), left),
        "response_factor": (("component", "response"), right),
        "intercept": (("response",), nuisance["intercept"]),
        "canonical_correlations": (("canonical_pair",), correlations),
        "noise_sd": (("response",), sd),
    }
    if len(design.controls):
        arrays["control_coefficients"] = ("control", "response"), nuisance["control_coefficients"]
    if regression.full:
        arrays["noise_covariance"] = ("response", "other_response"), residual.T @ residual / n
    coords = coordinates(regression, rank) | {"canonical_pair": components(len(correlations))}
    return RRRFit(rank, regression.logliks[rank], n_params, arrays, coords)


def coordinates(regression: Regression, rank: int) -> dict[str, Any]:
    """The labels of each dimension of a fit or a posterior."""
    design = regression.design
    return {
        "predictor": design.predictors,
        "response": design.responses,
        "other_response": design.responses,
        "control": design.controls,
        "component": components(rank),
    }
