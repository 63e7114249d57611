"""What the families' simulators share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, positive


def signal_sizes(name: str, sizes: Sequence[float], most: int) -> FloatArray:
    """One positive number for each true dimension, of which there can be ``most``."""
    try:
        values = np.array(sizes, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        values = np.array([np.nan])
    if values.ndim != 1 or not all(0 < value < np.inf for value in values.tolist()):
        raise InputError(f"`{name}` must list one positive number for each dimension.")
    if len(values) > most:
        raise InputError(f"`{name}` lists {len(values)} dimensions, and this shape allows {most}.")
    return values


class Noise(NamedTuple):
    """Independent noise with a mean variance of ``sd²``."""

    sd: float
    df: float | None  #: Student's t with these degrees of freedom, and not normal
    ratio: float  #: the largest column's standard deviation over the smallest's

    def draw(self, rng: np.random.Generator, rows: int, columns: int) -> FloatArray:
        scale: FloatArray | float = positive("noise_sd", self.sd)
        if self.ratio != 1:
            sds = np.geomspace(1, positive("noise_ratio", self.ratio), columns)
            scale = scale * sds / np.sqrt(np.mean(sds**2))
        if self.df is None:
            return scale * rng.standard_normal((rows, columns))
        if positive("noise_df", self.df) <= 2:
            raise InputError(f"`noise_df` must exceed 2 for a finite variance, not {self.df}.")
        return scale * np.sqrt(1 - 2 / self.df) * rng.standard_t(self.df, (rows, columns))
