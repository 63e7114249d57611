"""The fit of a reduced rank regression."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError
from bayesrank.core.labels import shown
from bayesrank.data.inputs import Table, aligned, with_columns
from bayesrank.families.rrr.categories import Levels, as_frame, indicator, with_indicators
from bayesrank.families.rrr.data import Regression
from bayesrank.families.rrr.observations import Design, Observations
from bayesrank.families.rrr.reading import Modelled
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
    #: Only in a ridge fit: the penalty on the coefficients of standardised predictors.
    penalty = Labelled()

    def tables(self) -> dict[str, pd.DataFrame]:
        if self.rank == 0:
            return {}
        return {
            "weights of the predictors in each component": self.predictor_factor,
            "effect of each component on the responses": self.response_factor.T,
            "coefficients": self.coefficients,
        }

    def predict(self, X: Any, controls: Any = None) -> pd.DataFrame:
        """The expected responses. Columns are matched by name, and categories by level."""
        table = self._new("X", X, "predictor")
        mean = table.values @ self.values("coefficients") + self.values("intercept")
        if (controls is None) == ("control_coefficients" in self.arrays):
            raise InputError(
                "This fit has control variables, so `predict` needs `controls` too."
                if controls is None
                else "This fit has no control variables, so `predict` takes no `controls`."
            )
        if controls is not None:
            extra = aligned(table, self._new("controls", controls, "control"))
            mean += extra.values @ self.values("control_coefficients")
        return pd.DataFrame(mean, table.rows, self.coords["response"])

    def _new(self, name: str, data: Any, dim: str) -> Table:
        levels: Levels = {}
        for column, level in self.arrays.get(f"{dim}_levels", ((), ()))[1]:
            levels.setdefault(str(column), []).append(str(level))
        known = set(map(shown, self.coords[dim]))
        every = next((c for c, names in levels.items() if indicator(c, names[0]) in known), None)
        if levels and isinstance(data, pd.Series) and shown(data.name) not in levels:
            data = data.to_frame().T.infer_objects()  # one row
        data = with_indicators(name, as_frame(data), levels, every) if levels else data
        return with_columns(name, data, self.coords[dim])


def labelled(fit: RRRFit, given: Observations, part: Modelled) -> RRRFit:
    """The fit of what was modelled, as one of all that the user gave."""
    if given is part.observations and not given.levels:
        return fit
    arrays = dict(fit.arrays)
    for name, (dims, values) in fit.arrays.items():
        for axis, dim in enumerate(dims):
            if dim == "predictor" and part.varying is not None:
                whole = np.zeros((len(part.varying), *values.shape[1:]))
                whole[part.varying], values = values, whole
            elif dim.endswith("response") and part.total is not None:
                rest = part.total * (name == "intercept") - values.sum(axis, keepdims=True)
                values = np.concatenate([values, rest], axis)
        arrays[name] = dims, values
    if part.total is not None:
        arrays["noise_sd"] = ("response",), np.sqrt(arrays["noise_covariance"][1].diagonal())
    for dim, levels in given.levels.items():
        pairs = [(column, level) for column, names in levels.items() for level in names]
        arrays[f"{dim}_levels"] = (f"{dim}_level", "column_and_level"), np.array(pairs, object)
    return replace(fit, arrays=arrays, coords={**fit.coords, **labels(given.design, fit.rank)})


def of_modelled(fit: RRRFit, part: Modelled) -> dict[str, FloatArray]:
    """The inverse of `labelled`, as plain arrays."""
    kept: dict[str, Any] = {} if part.varying is None else {"predictor": part.varying}
    if part.total is not None:
        kept |= dict.fromkeys(("response", "other_response"), slice(-1))
    return {
        name: np.asarray(values)[tuple(kept.get(dim, slice(None)) for dim in dims)]
        for name, (dims, values) in fit.arrays.items()
    }


def fit_rank(regression: Regression, rank: int, loglik: float) -> RRRFit:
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
    return RRRFit(rank, loglik, design.n_params(rank), arrays, coords)


def coordinates(regression: Regression, rank: int) -> dict[str, Any]:
    """The labels of each dimension of a fit or a posterior."""
    return labels(regression.design, rank)


def labels(design: Design, rank: int) -> dict[str, Any]:
    """Those of a design."""
    return {
        "predictor": design.predictors,
        "response": design.responses,
        "other_response": design.responses,
        "control": design.controls,
        "component": components(rank),
    }
