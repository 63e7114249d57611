"""Which judgements to trust less: slips, and those of vague objects and of careless subjects."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri, stdtr

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.mds.geometry import totals

#: The level at which each kind of unequal noise is accepted. A needless correction costs power.
_LEVEL = 0.005
#: And the deviance that it must gain for each judgement. Less changes no weight by much.
_WORTH = 0.01
#: The false discovery rate among slips.
_FALSE_SLIPS = 0.02
#: A squared residual counts for no more than this many variances, so a slip is no vague object.
_CAP = 9.0
#: Each estimated variance is drawn towards the common one, as by this many judgements.
_SHRINK = 2.0
#: The bands of distance between which the noise may differ.
_BANDS = 4


class NoiseLevels(NamedTuple):
    """A judgement's variance is the product of what its objects, subject and size contribute."""

    precisions: FloatArray  #: of each judgement, relative to a usual one's
    slips: IntArray = np.empty(0, np.int64)  #: their positions, the worst first
    vagueness: FloatArray | None = None  #: each object's variance; a pair has their mean
    carelessness: FloatArray | None = None  #: each subject's variance
    by_size: FloatArray | None = None  #: the variance in each band of distance

    @property
    def equal(self) -> bool:
        return not len(self.slips) and all(each is None for each in self[2:])


def deleted(residuals: FloatArray, weights: FloatArray, leverage: float) -> FloatArray:
    """Roughly what each residual would be without its own judgement, scaled to the noise.

    ``weights`` are those of the fit, and ``leverage`` is its parameters over its judgements.
    """
    odds = leverage / (1 - leverage)
    return residuals * (1 + odds * weights / weights.mean()) / np.sqrt(1 + odds)


def robust_variance(squares: FloatArray) -> float:
    """Of normal residuals, from their squares. A tenth of them may be wild."""
    variance = max(float(np.median(squares)) / 0.455, 1e-3 * float(squares.mean()), 1e-14)
    for _ in range(3):
        variance = max(float(np.minimum(squares, 6.25 * variance).mean()) / 0.978, 1e-14)
    return variance


def noise_levels(
    residuals: FloatArray,
    leverage: float,
    ends: tuple[IntArray, IntArray],
    fitted: FloatArray,
    subject: IntArray | None = None,
) -> NoiseLevels:
    """Test for each kind of unequal noise in turn, in `deleted` residuals of the pairs ``ends``."""
    n, squares = len(residuals), residuals**2
    variances, found = np.full(n, robust_variance(squares)), dict[str, Any]()
    band = np.argsort(np.argsort(fitted, kind="stable")) * _BANDS // n
    kinds = {"carelessness": (subject, subject), "by_size": (band, band), "vagueness": ends}
    for name, (a, b) in kinds.items():
        if a is None or b is None or not (a.any() or b.any()):
            continue
        levels, gain = _levels(squares / variances, a, b)
        # Residuals that share parameters are correlated, which inflates the gain.
        if gain * (1 - leverage / 2) > max(chdtri(len(levels) - 1, _LEVEL), _WORTH * n):
            found[name] = levels / np.median(levels)
            variances *= (levels[a] + levels[b]) / 2
    ratios = squares / variances
    ratios /= robust_variance(ratios)
    # Benjamini and Hochberg's rule. No more than a tenth can be told from the rest.
    worst = np.argsort(-ratios)[: n // 10]
    p = 2 * stdtr(n * (1 - leverage), -np.sqrt(ratios[worst]))
    passed = np.flatnonzero(p * n <= _FALSE_SLIPS * np.arange(1, len(p) + 1))
    slips = worst[: passed.max(initial=-1) + 1]
    precisions = np.exp(np.log(variances).mean()) / variances
    precisions[slips] /= ratios[slips]
    return NoiseLevels(precisions, slips, **found)


def _levels(ratios: FloatArray, a: IntArray, b: IntArray) -> tuple[FloatArray, float]:
    """Variances u for which ``ratios`` have the means (u[a] + u[b]) / 2, and twice their gain."""
    size = int(max(a.max(), b.max())) + 1
    levels, variances = np.ones(size), np.ones(len(ratios))
    for _ in range(8):
        share = levels[a] / (2 * variances)
        capped = np.minimum(ratios / variances, _CAP)
        seen = totals(a, share * capped, size) + totals(b, (1 - share) * capped, size)
        due = totals(a, share, size) + totals(b, 1 - share, size)
        levels = (levels * seen + _SHRINK) / (due + _SHRINK)
        variances = (levels[a] + levels[b]) / 2
    return levels, float(np.sum(_loss(ratios) - _loss(ratios / variances) - np.log(variances)))


def _loss(squares: FloatArray) -> FloatArray:
    """The deviance whose slope `_CAP` bounds."""
    return np.minimum(squares, _CAP) + _CAP * np.log(np.maximum(squares / _CAP, 1))
