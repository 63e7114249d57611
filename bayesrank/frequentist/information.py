"""BIC and the singular BIC, on the scale of the log marginal likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, positive
from bayesrank.numerics.jit import jit


def bic(loglik: FloatArray, n_params: FloatArray, n: float) -> FloatArray:
    """Schwarz's (1978) criterion, on the log marginal likelihood scale."""
    return loglik - 0.5 * np.log(n) * n_params


def low_rank_coefficient(rows: int, rank: int, true_rank: int) -> float:
    """The learning coefficient of WWᵀ, for W of ``rows`` × ``rank``, when ``true_rank`` holds.

    Loadings and the coordinates of a map both enter their likelihoods in that form.
    """
    return (rows * rank + true_rank * (rows - rank + 1)) / 4


def sbic(
    loglik: ArrayLike,
    n: float,
    learning_coefficients: ArrayLike,
    multiplicities: ArrayLike | None = None,
) -> FloatArray:
    """The singular BIC of each model in a nested chain (Drton and Plummer 2017).

    Parameters
    ----------
    loglik
        Maximised log-likelihoods, smallest model first.
    n
        The sample size.
    learning_coefficients, multiplicities
        Entry ``[i][j]``, for j ≤ i, is that of model i when model j is true. Entries above the
        diagonal are ignored and may be left out. Multiplicities default to 1.
    """
    values = np.array(loglik, dtype=np.float64)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise InputError("`loglik` must hold one finite number for each model.")
    if positive("n", n) <= 1:
        raise InputError(f"`n` must be above 1, not {n}.")
    count = len(values)
    coefficients = lower_triangle("learning_coefficients", learning_coefficients, count, 0)
    orders = np.ones((count, count)) if multiplicities is None else multiplicities
    return solve_sbic(values, n, coefficients, lower_triangle("multiplicities", orders, count, 1))


def lower_triangle(name: str, rows: ArrayLike, count: int, least: float) -> FloatArray:
    """A square or ragged table of one row a model, as a checked square array."""
    table = np.full((count, count), float(least))
    try:
        given = np.asarray(rows) if hasattr(rows, "shape") else rows
        for i, row in zip(range(count), given, strict=True):  # type: ignore[arg-type]
            table[i, : i + 1] = np.asarray(row, dtype=np.float64)[: i + 1].reshape(i + 1)
    except (TypeError, ValueError, IndexError):
        raise InputError(
            f"`{name}` needs {count} rows, one for each model, with at least i + 1 entries in row "
            "i."
        ) from None
    bad = np.argwhere(~np.isfinite(table) | (table < least))
    if len(bad):
        raise InputError(f"`{name}`[{bad[0, 0]}, {bad[0, 1]}] must be finite and at least {least}.")
    return table


@jit
def solve_sbic(
    loglik: FloatArray, n: float, coefficients: FloatArray, multiplicities: FloatArray
) -> FloatArray:
    """Solve L_i Σ_j L_j = Σ_j L'_ij L_j for each log L_i in turn.

    That is L² + bL − c = 0 with b = Σ_{j<i} L_j − L'_ii and c = Σ_{j<i} L'_ij L_j. Everything
    stays in logs, and the root is taken in the form that does not cancel.
    """
    log_n, solution, below = np.log(n), np.empty(len(loglik)), -np.inf
    for i in range(len(loglik)):
        log_c, own = -np.inf, 0.0
        for j in range(i + 1):
            own = (
                loglik[i] - coefficients[i, j] * log_n + (multiplicities[i, j] - 1) * np.log(log_n)
            )
            if j < i:
                log_c = np.logaddexp(log_c, own + solution[j])
        log_b = max(below, own) + np.log(-np.expm1(-abs(below - own)))
        log_sum = np.logaddexp(log_b, 0.5 * np.logaddexp(2 * log_b, np.log(4.0) + log_c))
        solution[i] = np.log(2.0) + log_c - log_sum if below > own else log_sum - np.log(2.0)
        below = np.logaddexp(below, solution[i])
    return solution


def probabilities(log_marginal: FloatArray) -> FloatArray:
    """Posterior model probabilities under equal prior weights."""
    weights = np.exp(log_marginal - log_marginal.max())
    return weights / weights.sum()
