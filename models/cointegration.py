"""A vector error-correction model as a textbook writes it: one period at a time."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def cointegration(Y, rank, lags=2, scale=1.0):
    """ΔY[t] = α (βᵀ Y[t − 1] + ρ) + Σ Γᵢ ΔY[t − i] + noise, with bayesrank's priors."""
    changes, p = np.diff(Y, axis=0), Y.shape[1]
    y = changes[lags - 1 :]
    n = len(y)
    past = np.hstack([y[:, :0], *(changes[lags - 1 - i : -i] for i in range(1, lags))])
    # The levels are centred and whitened by the changes, so that the prior has no units.
    spread = np.linalg.cholesky(np.cov(changes.T, bias=True).reshape(p, p)).T
    x = np.c_[(Y[lags - 1 : -1] - Y.mean(axis=0)) @ np.linalg.inv(spread), np.ones(n)]
    every = np.c_[past, x]
    residuals = y - every @ np.linalg.lstsq(every, y)[0]
    unexplained = residuals.T @ residuals / (n - every.shape[1])

    with pm.Model() as model:
        mean = pt.zeros((n, p))
        if rank:
            beta = pm.Normal("beta", 0, np.sqrt(scale / p), shape=(p + 1, rank))
            alpha = pm.Normal("alpha", 0, np.sqrt(scale / p), shape=(p, rank))
            mean = x @ beta @ alpha.T @ spread
        # An inverse Wishart covariance, by Bartlett's decomposition.
        below = np.tril_indices(p, -1)
        diagonal = pt.sqrt(pm.ChiSquared("diagonal", 3 + np.arange(p)))
        bartlett = pt.diag(diagonal)[below].set(pm.Normal("below", shape=len(below[0])))
        root = np.linalg.cholesky((p + 2) * unexplained) @ pt.linalg.solve_triangular(
            bartlett, np.eye(p), lower=True
        )
        if lags > 1:  # Γ is normal about its least-squares value, with the weight of one period
            basis = np.linalg.qr(past)[0]
            shift = pm.Normal("shift", shape=(past.shape[1], p)) @ root.T
            mean += basis @ (basis.T @ (y - mean) + np.sqrt(n) * shift)
        pm.MvNormal("change", mean, chol=root, observed=y)
    return model
