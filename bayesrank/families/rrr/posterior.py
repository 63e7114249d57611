"""The prior of a reduced rank regression, and its posterior in canonical coordinates."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from bayesrank.core.arrays import FloatArray
from bayesrank.core.deferred import xr
from bayesrank.core.errors import positive
from bayesrank.core.labels import distinct, storable
from bayesrank.families.rrr.data import Regression
from bayesrank.families.rrr.fit import coordinates
from bayesrank.families.rrr.gibbs import FULL, ISOTROPIC, KNOWN, N_CONTROLS, Canonical, sweep
from bayesrank.families.rrr.marginal import marginal
from bayesrank.families.rrr.observations import Design, Observations
from bayesrank.numerics.linalg import leading_signs, r_factor
from bayesrank.protocols.fit import labelled_draws
from bayesrank.protocols.sampling import Marginal, Posterior, Sweeps, Values


@dataclass(frozen=True)
class RRRPrior:
    """Independent normal priors on the entries of both factors, and a conjugate one on the noise.

    Parameters
    ----------
    scale
        The typical size of one component, as a canonical correlation: X and Y are whitened
        first, so that the prior does not depend on their units. For M predictors and N
        responses the default is 5.3 / (MN)^¼, and at least 1.5.
    factor_sd
        If given, the entries of both factors are N(0, factor_sd²) in the data's own units
        instead, and ``scale`` is not used.
    noise_weight
        The degrees of freedom of the Wishart prior on the noise precision, beyond its dimension.
        The prior's mean is the inverse residual covariance of the full-rank fit.
    """

    scale: float | None = None
    factor_sd: float | None = None
    noise_weight: float = 2.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name == "noise_weight":
                vars(self)[name] = positive(name, value)


def resolved(prior: RRRPrior, shape: tuple[int, int]) -> RRRPrior:
    """The prior with its default scale, which was chosen by hit rates (docs/criteria.md)."""
    return replace(prior, scale=prior.scale or max(5.3 / (shape[0] * shape[1]) ** 0.25, 1.5))


class Coordinates(NamedTuple):
    """The canonical model, and the maps back: coefficients = left · A · Bᵀ · right."""

    model: Canonical
    left: FloatArray
    right: FloatArray
    axes: Any  #: the singular value decomposition of cross / design, with every right vector


def canonical_form(regression: Regression, prior: RRRPrior) -> Coordinates:
    """Whiten the data or, for a prior in the data's units, only rotate them."""
    n, (m, q) = regression.n, regression.shape
    cross, residual = regression.cross, regression.residual
    right: FloatArray = np.eye(q)
    if prior.factor_sd is None and prior.scale is not None:
        design, sd = np.full(m, np.sqrt(n)), np.sqrt(prior.scale / np.sqrt(m * q))
        turn: FloatArray = np.eye(m)
        if regression.full:
            # Canonical variates. The model is then the same numbers whatever the data's units.
            turn, values, right = np.linalg.svd(regression.whitened)
            right = (
                np.sqrt((1 + np.pad(values**2, (0, q - len(values))))[:, None] / n)
                * right
                @ residual
            )
        else:
            right = right * np.linalg.norm(np.vstack([cross, residual])) / np.sqrt(n * q)
        left = regression.from_basis(turn * design)
    else:
        turn, design, left = np.linalg.svd(regression.root[regression.x, regression.x])
        left, sd = left.T, prior.factor_sd
        if regression.full:
            right = np.linalg.svd(residual)[2]
    inverse = np.linalg.inv(right)
    squares = ((residual @ inverse) ** 2).sum(axis=0)
    df = prior.noise_weight + (q if regression.full else 1)
    variances = df * squares / max(regression.dof, 1)
    if regression.full:
        noise, scale = FULL, variances
    elif regression.known_sd is None:
        noise, scale = ISOTROPIC, variances.mean(keepdims=True)
    else:
        noise, scale = KNOWN, (regression.known_sd * inverse[0, :1]) ** 2
    constant = -n * (q / 2 * np.log(2 * np.pi) + np.linalg.slogdet(right)[1])
    model = Canonical(
        design, turn.T @ cross @ inverse, squares, float(n), constant, sd, noise, df, scale
    )
    return Coordinates(model, left, right, np.linalg.svd(model.cross / design[:, None], m < q))


class RRRPosterior(Posterior):
    """Reads the values ``a``, ``b`` and ``precision`` of `Canonical`."""

    def __init__(self, regression: Regression, coordinates: Coordinates, rank: int) -> None:
        self._regression, self._coordinates, self._rank = regression, coordinates, rank
        m, q = regression.shape
        self._side = q if regression.full else 1
        self.collapsed = regression.n_nuisance * q
        self.size = (m + regression.n_nuisance) * q + self._side**2 + rank
        self.cost = 5000 + 3 * m * q * (rank + self._side) + self._side * (q**2 + rank**3 + 500)

    def _fitted(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """A, B and the noise variances, near the posterior's centre."""
        model, rank = self._coordinates.model, self._rank
        left, values, right = self._coordinates.axes
        sizes = np.sqrt(values[:rank]) * leading_signs(left[:, :rank])
        a, b = left[:, :rank] * sizes, right[:rank].T * sizes
        gap = model.cross - model.design[:, None] * (a @ b.T)
        variances = ((gap**2).sum(axis=0) + model.residual) / model.n
        if model.noise != FULL:
            variances = model.noise_scale if model.noise == KNOWN else variances.mean(keepdims=True)
        return a, b, variances

    def marginal(self) -> Marginal:
        model, _, _, (_, values, axes) = self._coordinates
        return marginal(model, values, axes.T, self._rank, self._fitted()[2])

    def log_prior(self, values: Values) -> Values:
        model, precision = self._coordinates.model, values["precision"]
        squares = (values["a"] ** 2).sum(axis=(-2, -1)) + (values["b"] ** 2).sum(axis=(-2, -1))
        parts = {"coefficients": -squares / (2 * model.prior_sd**2)}
        log_det = np.linalg.slogdet(precision)[1]
        if model.noise != KNOWN:
            trace = np.diagonal(precision, 0, -2, -1) @ model.noise_scale
            parts["noise"] = ((model.noise_df - self._side - 1) * log_det - trace) / 2
        if self.collapsed:
            squares = (values["shift"] ** 2).sum(axis=-1)
            parts["means"] = (self.collapsed / self._side * log_det - squares) / 2
        return parts

    def kernel(self, beta: float) -> Sweeps:
        model, rank = self._coordinates.model, self._rank
        (m, q), (a, b, variances) = model.cross.shape, self._fitted()

        def unpack(states: FloatArray) -> Values:
            a, b, precision = np.split(states, [m * rank, (m + q) * rank], axis=-1)
            shape = states.shape[:-1]
            return {
                "a": a.reshape(*shape, m, rank),
                "b": b.reshape(*shape, q, rank),
                "precision": precision.reshape(*shape, self._side, self._side),
            }

        start = np.concatenate([a.ravel(), b.ravel(), np.diag(1 / variances).ravel()])
        return Sweeps(sweep, (model, rank), start, N_CONTROLS, unpack)

    def summary(self, values: Values) -> Values:
        """The singular values are those of the fitted part of Y, whitened as for the prior."""
        model = self._coordinates.model
        scores = values["a"] * (model.design / np.sqrt(model.n))[:, None]
        core = r_factor(scores) @ r_factor(values["b"]).mT
        return {
            "singular_values": np.linalg.svd(core, compute_uv=False),
            "log_precision": np.log(np.diagonal(values["precision"], 0, -2, -1)).mean(axis=-1),
        }

    def label(self, values: Values, rng: np.random.Generator) -> xr.Dataset:
        regression, (_, left, right, _) = self._regression, self._coordinates
        coefficients = (left @ values["a"]) @ (values["b"].mT @ right)
        shape, q = coefficients.shape[:2], len(right)
        shift = values.get("shift", np.empty(0)).reshape(*shape, regression.n_nuisance, q)
        arrays = {
            "coefficients": (("predictor", "response"), coefficients),
            "singular_values": (("component",), self.summary(values)["singular_values"]),
        }
        if regression.full:
            root = np.linalg.solve(np.linalg.cholesky(values["precision"]), right)
            arrays["noise_covariance"] = ("response", "other_response"), root.mT @ root
            shift = shift @ root
        else:
            sd = right[0, 0] / np.sqrt(values["precision"])
            shift = shift * sd
            if regression.known_sd is None:
                arrays["noise_sd"] = (), sd[..., 0, 0]
        nuisance = regression.nuisance(coefficients, shift)
        arrays["control_coefficients"] = ("control", "response"), nuisance["control_coefficients"]
        if regression.design.intercept:
            arrays["intercept"] = ("response",), nuisance["intercept"]
        return labelled_draws(arrays, coordinates(regression, self._rank))

    def observed(self) -> xr.DataArray:
        regression, design = self._regression, self._regression.design
        coords = {"observation": distinct(design.rows), "response": storable(design.responses)}
        return xr.DataArray(regression.data[:, regression.y], coords, list(coords), name="Y")

    def pointwise(self, draw: Values) -> FloatArray:
        regression = self._regression
        gap = regression.data[:, regression.y] - regression.mean(draw)
        root = noise_root(regression.design, draw)
        if regression.full:
            white, log_det = (
                solve_triangular(root, gap.T, lower=True).T,
                np.log(root.diagonal()).sum(),
            )
        else:
            white, log_det = gap / root, gap.shape[1] * np.log(root)
        return np.asarray(
            -((white**2).sum(axis=1) + gap.shape[1] * np.log(2 * np.pi)) / 2 - log_det
        )

    def replicate(self, draw: Values, rng: np.random.Generator) -> FloatArray:
        return draw_responses(self._regression.observations, draw, rng)


def noise_root(design: Design, parameters: Values) -> FloatArray:
    """The Cholesky factor of the noise covariance, or the one standard deviation."""
    if design.full:
        covariance = parameters["noise_covariance"]
        return np.linalg.cholesky(covariance + 1e-14 * np.diag(covariance.diagonal()))
    return np.asarray(design.known_sd or parameters["noise_sd"].flat[0])


def draw_responses(
    observations: Observations,
    parameters: Values,
    rng: np.random.Generator,
    rows: object = slice(None),
) -> FloatArray:
    """Responses for the design's ``rows``."""
    mean = observations.mean(parameters, rows)
    return np.asarray(
        mean
        + np.dot(rng.standard_normal(mean.shape), noise_root(observations.design, parameters).T)
    )
