"""Simulated series with a known number of relations."""

from collections.abc import Sequence

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, positive
from bayesrank.families.cointegration.paths import accumulate
from bayesrank.families.simulation import Noise, signal_sizes
from bayesrank.numerics.linalg import random_directions


def draw_series(
    rng: np.random.Generator,
    n: int,
    width: int,
    speeds: Sequence[float],
    short_run: float,
    drift: float,
    volatility_ratio: float,
    noise_df: float | None,
) -> tuple[FloatArray, int]:
    """Random mixtures of independent processes, and how many of those are stationary."""
    pulls = signal_sizes("speeds", speeds, width)
    if (pulls > 1).any():
        raise InputError("`speeds` are the shares of a gap that close in a period: at most 1.")
    if not -1 < short_run < 1 or (pulls >= 2 + 2 * short_run).any():
        raise InputError(f"`short_run`={short_run} would make the changes explode.")
    shocks = Noise(1.0, noise_df, 1.0).draw(rng, n, width)
    shocks[n - n // 5 :] *= positive("volatility_ratio", volatility_ratio)
    shocks[:, len(pulls) :] += drift * (1 - short_run)
    last = np.diag(1 + short_run - np.pad(pulls, (0, width - len(pulls))))
    path = np.vstack([np.zeros((2, width)), shocks])
    accumulate(np.hstack([-short_run * np.eye(width), last]), path.reshape(-1, 1))
    return path[2:] @ random_directions(rng, width, width), len(pulls)
