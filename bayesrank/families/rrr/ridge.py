"""The reduced rank ridge fit (Mukherjee and Zhu 2011)."""

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.rrr.fit import RRRFit, labels
from bayesrank.families.rrr.gaps import Gaps
from bayesrank.families.rrr.observations import Observations, means
from bayesrank.families.rrr.spaces import net_of
from bayesrank.families.rrr.validation import Validation
from bayesrank.numerics.linalg import leading_signs

#: Rounds of filling in empty cells from the fit. Each shrinks their pull by the share of them.
_ROUNDS = 12


def ridge_fit(observations: Observations, validation: Validation, rank: int) -> RRRFit:
    """The ridge coefficients, projected on ``rank`` components. The noise is the held-out error."""
    design, data, n = observations.design, observations.data, len(observations.data)
    x, y, gaps = validation.x, validation.y, Gaps(observations.responses)
    noise = _noise(observations, validation.residuals(rank))
    to, back = validation.metric.to, validation.metric.back
    kept, shrunk = validation.components[:, :rank], x.axes / (x.values + validation.penalty)
    centre = means(data) * design.intercept
    given = observations.responses - centre[design.y]
    for remaining in range(_ROUNDS * bool(gaps.mask.any()), -1, -1):
        weights = x.scaled.T @ (shrunk @ (x.axes.T @ y @ to @ kept))
        scores = x.scaled @ weights
        fitted = y - net_of(y, x.fixed) + scores @ kept.T @ back
        if remaining:
            y = gaps.complete(given, fitted, noise).y
    root = np.linalg.qr(scores, mode="r")
    root *= leading_signs((root @ kept.T @ back).T)[:, None]
    left = (weights / x.scales[:, None]) @ np.linalg.pinv(root) * np.sqrt(n)
    right = root @ kept.T @ back / np.sqrt(n)
    coefficients = left @ right
    z, predictors = (data[:, part] - centre[part] for part in (design.z, design.x))
    rest = y - predictors @ coefficients
    sizes = np.linalg.norm(z, axis=0)
    controls = np.linalg.lstsq(z / sizes, rest)[0] / sizes[:, None]
    intercept = rest.mean(axis=0) * design.intercept + centre[design.y]
    intercept -= centre[design.x] @ coefficients + centre[design.z] @ controls
    variances = np.diagonal(noise) if design.full else np.full(len(intercept), noise)
    arrays: dict[str, tuple[tuple[str, ...], Any]] = {
        "coefficients": (("predictor", "response"), coefficients),
        "predictor_factor": (("predictor", "component"), left),
        "response_factor": (("component", "response"), right),
        "intercept": (("response",), intercept),
        "noise_sd": (("response",), np.sqrt(variances)),
        "penalty": ((), np.array(validation.penalty)),
    }
    if len(design.controls):
        arrays["control_coefficients"] = ("control", "response"), controls
    if design.full:
        arrays["noise_covariance"] = ("response", "other_response"), noise
    loglik = float(gaps.complete(given, fitted, noise).loglik)
    return RRRFit(rank, loglik, design.n_params(rank), arrays, labels(design, rank))


def _noise(observations: Observations, residuals: FloatArray) -> Any:
    """A covariance matrix that has an inverse even if the fit is exact, or one variance."""
    design, floor = observations.design, 1e-14 * np.nanvar(observations.responses, axis=0)
    if design.full:
        return residuals.T @ residuals / len(residuals) + np.diag(floor)
    return (design.known_sd or 0) ** 2 or float(np.mean(residuals**2) + floor.mean())
