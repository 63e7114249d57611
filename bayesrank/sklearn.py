"""Estimators for scikit-learn that choose their own number of components."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from bayesrank.api.comparison import compare
from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import of_type, one_of, whole
from bayesrank.core.options import Options
from bayesrank.core.threads import serial_blas
from bayesrank.data.inputs import check_size, constant_columns
from bayesrank.families import builtin as families
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.numerics.linalg import leading_signs

try:
    from sklearn import base
    from sklearn.utils.validation import (
        check_array,
        check_is_fitted,
        check_random_state,
        validate_data,
    )
except ImportError as error:
    raise ImportError(
        "bayesrank.sklearn needs scikit-learn. Install it with: pip install 'bayesrank[sklearn]'"
    ) from error

__all__ = ["PCA", "FactorAnalysis", "ReducedRankRegression"]


def _by_position(groups: Any) -> Any:
    """Without an index: scikit-learn pairs rows by position."""
    return None if groups is None else np.asarray(groups)


def _dense(X: Any) -> FloatArray:
    if not issparse(X):
        return np.asarray(X)
    check_size("X", X.shape)
    return np.asarray(X.toarray())


class _Choosing(base.BaseEstimator):
    """What the three share: the comparison, and the fit of the rank that it gives."""

    n_components: int | str
    criterion: str
    alpha: float
    random_state: Any

    def _choose(self, family: Any, least: int = 0) -> Any:
        """Set ``result_`` and ``n_components_``, and return that rank's fit."""
        if isinstance(self.n_components, str):
            one_of("n_components", self.n_components, ["auto"])
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            result = compare(family, None, [self.criterion], self.alpha, seed, progress=False)
            rank = max(result.rank, min(least, family.ranks[-1]))
            if rank > result.rank:
                warnings.warn(
                    f"The recommended number of components is {result.rank}. {rank} were kept, for "
                    "`min_components`.",
                    stacklevel=2,
                )
        else:
            result, rank = None, family.check_rank(whole("n_components", self.n_components))
        self.result_, self.n_components_ = result, rank
        with serial_blas:
            return family.fit(rank)

    def _labelled(self, values: FloatArray) -> pd.DataFrame:
        """Under the features' names, which notes and errors then use."""
        return pd.DataFrame(values, columns=getattr(self, "feature_names_in_", None), copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Latent(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Choosing):
    """A normal model of the rows, whose cells may be empty."""

    min_components: int
    fit_: Any

    def _rows(self, X: Any, fitting: bool = False) -> FloatArray:
        if not fitting:
            check_is_fitted(self)
        least = {"ensure_min_samples": 3, "ensure_min_features": 2} if fitting else {}
        checks = {"ensure_all_finite": "allow-nan", "accept_sparse": "csr", **least}
        return _dense(validate_data(self, X, reset=fitting, dtype=np.float64, **checks))

    def _fit(self, family: Any) -> Any:
        fit = self._choose(family, whole("min_components", self.min_components))
        self.mean_, self.scale_ = fit.mean.to_numpy(), fit.scale.to_numpy()
        return fit

    def score_samples(self, X: Any) -> FloatArray:
        """The log-likelihood of the cells that each row has, but for constant features."""
        rows, fit = self._rows(X), self.fit_
        scale = fit.values("scale")
        rows = (fit.table(rows).values - fit.values("mean")) / scale
        loglik = by_row(rows, fit.values("loadings") @ fit.score_root, fit.noise)[0]
        return np.asarray(loglik - ~np.isnan(rows) @ np.log(scale))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> FloatArray:
        """The fitted covariance, in the features' units."""
        check_is_fitted(self)
        return np.asarray(self.fit_.covariance)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class PCA(_Latent):
    """Principal components, as many as are worth keeping. Cells may be NaN.

    Parameters
    ----------
    n_components
        ``"auto"``, or a number.
    standardize
        Divide each feature by its standard deviation first.
    whiten
        Give the transformed features unit variance.
    min_components
        The fewest that ``"auto"`` keeps, because the next step of a pipeline needs a column.
    criterion, alpha, random_state
        The criterion of `bayesrank.compare` that chooses, the level of its tests, and its seed.

    Attributes
    ----------
    n_components_, result_, fit_
        The number kept, the comparison behind it (None if it was given), and bayesrank's fit.
    components_, explained_variance_, explained_variance_ratio_, noise_variance_, mean_
        As in scikit-learn's PCA, of the features divided by ``scale_``.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        standardize: bool = False,
        whiten: bool = False,
        min_components: int = 1,
        criterion: str = "major",
        alpha: float = Options.alpha,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.min_components = n_components, min_components
        self.standardize, self.whiten = standardize, whiten
        self.criterion, self.alpha, self.random_state = criterion, alpha, random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Rows with one label in ``groups`` may be dependent."""
        of_type("whiten", self.whiten, bool)
        table = self._labelled(self._rows(X, fitting=True))
        family = families.PPCA(table, self.standardize, groups=_by_position(groups))
        fit = self.fit_ = self._fit(family)
        axes, sizes, _ = np.linalg.svd(fit.loadings.to_numpy(), full_matrices=False)
        self.components_ = (axes * leading_signs(axes)).T
        variances, n = sizes**2 + fit.noise_variance, family.n
        self.explained_variance_ratio_ = variances / (sizes @ sizes + fit.noise.sum())
        # scikit-learn's variances have the divisor n − 1.
        self.explained_variance_ = variances * n / (n - 1)
        self.noise_variance_ = fit.noise_variance * n / (n - 1)
        return self

    def _units(self) -> FloatArray | float:
        return np.sqrt(self.explained_variance_) if self.whiten else 1.0

    def transform(self, X: Any) -> FloatArray:
        """The rows' coordinates on the components. An empty cell counts as its expected value."""
        rows = self._rows(X)
        if (empty := np.isnan(rows)).any():
            expected = self.fit_.reconstruct(rows).to_numpy()
            rows = np.where(empty, np.where(np.isnan(expected), self.mean_, expected), rows)
        return np.asarray((rows - self.mean_) / self.scale_ @ self.components_.T / self._units())

    def inverse_transform(self, X: Any) -> FloatArray:
        """The rows that have these coordinates, and nothing beyond the components."""
        check_is_fitted(self)
        coordinates = check_array(X, ensure_min_features=0) * self._units()
        return np.asarray(coordinates @ self.components_ * self.scale_ + self.mean_)


class FactorAnalysis(_Latent):
    """Maximum-likelihood factor analysis, with as many factors as are major. Cells may be NaN.

    Two features identify a factor only if both have the same share of noise, so they are given it.

    Parameters
    ----------
    n_components, min_components, criterion, alpha, random_state
        As for `PCA`.
    rotation
        None, or a method of the fit's ``rotated``, such as ``"varimax"`` or ``"oblimin"``.

    Attributes
    ----------
    n_components_, result_, fit_
        As for `PCA`. ``fit_`` is rotated.
    components_, noise_variance_, mean_
        As in scikit-learn's FactorAnalysis: in the features' units.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        rotation: str | None = None,
        min_components: int = 1,
        criterion: str = "major",
        alpha: float = Options.alpha,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.min_components = n_components, min_components
        self.rotation = rotation
        self.criterion, self.alpha, self.random_state = criterion, alpha, random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Rows with one label in ``groups`` may be dependent."""
        table, groups = self._labelled(self._rows(X, fitting=True)), _by_position(groups)
        if table.shape[1] == 2:
            fit = self._fit(families.PPCA(table, standardize=True, groups=groups))
        else:
            fit = self._fit(families.FactorAnalysis(table, groups=groups))
        self.fit_ = fit.rotated(self.rotation) if self.rotation and table.shape[1] > 2 else fit
        self.components_ = self.fit_.loadings.to_numpy().T * self.scale_
        noise = pd.Series(fit.noise, fit.coords["column"]).reindex(table.columns, fill_value=0.0)
        self.noise_variance_ = noise.to_numpy() * self.scale_**2
        return self

    def transform(self, X: Any) -> FloatArray:
        """The expected factor scores, given the cells that each row has."""
        rows = self._rows(X)
        return np.asarray(self.fit_.scores(rows).fillna(0.0))

    def inverse_transform(self, X: Any) -> FloatArray:
        """The expected rows, given these scores."""
        check_is_fitted(self)
        return np.asarray(check_array(X, ensure_min_features=0) @ self.components_ + self.mean_)


class ReducedRankRegression(base.MultiOutputMixin, base.RegressorMixin, _Choosing):
    """A linear regression of several targets, through as few components as the data support.

    Parameters
    ----------
    n_components, criterion, alpha, random_state
        As for `PCA`. With no components it predicts the means.
    fit_intercept, noise, ridge
        As ``intercept``, ``noise`` and ``ridge`` of `bayesrank.RRR`.

    Attributes
    ----------
    n_components_, result_, fit_
        As for `PCA`.
    coef_, intercept_
        As in scikit-learn's LinearRegression. A constant feature has coefficients of zero.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        fit_intercept: bool = True,
        noise: str | float = "full",
        ridge: bool | float | None = None,
        criterion: str = "major",
        alpha: float = Options.alpha,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.fit_intercept = n_components, fit_intercept
        self.noise, self.ridge = noise, ridge
        self.criterion, self.alpha, self.random_state = criterion, alpha, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with one label in ``groups`` may be dependent."""
        names = getattr(y, "columns", None)
        checks = {"multi_output": True, "y_numeric": True, "ensure_min_samples": 3}
        X, y = validate_data(self, X, y, dtype=np.float64, accept_sparse="csr", **checks)
        X, y = _dense(X), _dense(y)
        # A rare category's indicator is often constant in one fold of a cross-validation.
        used = ~constant_columns(X) if self.fit_intercept else X.any(axis=0)
        family = families.RRR(
            self._labelled(X).loc[:, used | ~used.any()],
            pd.DataFrame(y, columns=names),
            self.noise,
            self.fit_intercept,
            groups=_by_position(groups),
            ridge=self.ridge,
        )
        self.fit_ = self._choose(family)
        weights = np.zeros((X.shape[1], *y.shape[1:]))
        weights[used] = self.fit_.values("coefficients").reshape(-1, *y.shape[1:])
        self.coef_ = weights.T
        self.intercept_ = self.fit_.values("intercept").reshape(y.shape[1:])[()]
        return self

    def predict(self, X: Any) -> FloatArray:
        """The expected targets."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64, accept_sparse="csr")
        return np.asarray(rows @ self.coef_.T + self.intercept_)
