"""P-values from simulated null laws, with early stopping."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import checkpoint
from bayesrank.protocols.family import PivotalLaw

_BLOCK = 1000
_BLOCKS = 50
#: A count of draws settles the test if a p-value of α would give it this rarely.
_DECISIVE = 1e-3
#: So does a p-value this many times smaller than α, from a bound or a tail that errs upwards.
_FAR = 50
#: A large p-value rests on at least this many draws that reach the observed value.
_FEWEST = 10


class PValue(NamedTuple):
    """A p-value, its Monte Carlo error and the number of null draws behind it."""

    value: float
    mcse: float
    draws: int


def pivotal_p(observed: float, law: PivotalLaw, alpha: float) -> PValue:
    """The upper tail of a pivotal law.

    Its draws have their own fixed seeds, so the p-value depends on the data alone and a study
    draws each law once. Up to 50,000 are used where the p-value is close to α.
    """
    draws = _block(law, 0)
    for index in count(1):
        p = tail_p(observed, draws)
        if index >= max(_BLOCKS, 0.1 / alpha) or p.value < alpha / _FAR:
            break
        if abs(p.value - alpha) > 4 * p.mcse and p.mcse < max(0.05 * p.value, 0.001):
            break
        checkpoint()
        draws = np.concatenate([draws, _block(law, index)])
    return p


def bounded_p(observed: float, law: PivotalLaw, alpha: float) -> PValue | None:
    """The tail of a law that bounds the statistic's, if even that settles the test."""
    p = tail_p(observed, _block(law, 0))
    return p._replace(draws=0) if p.value < alpha / _FAR else None


@lru_cache(maxsize=4096)
def _block(law: PivotalLaw, index: int) -> FloatArray:
    return law.draw(np.random.default_rng(index), _BLOCK, *law.shape)


def default_resamples(alpha: float, brief: bool = False) -> int:
    """Enough for a few to lie beyond the critical value. A side issue is ``brief``."""
    return max(199 if brief else 399, int(np.ceil(4 / alpha)) - 1)


def resampled_p(
    observed: float,
    draw: Callable[[], float],
    alpha: float,
    resamples: int | None = None,
    brief: bool = False,
) -> PValue:
    """The sequential Monte Carlo p-value of Besag and Clifford (1991).

    Drawing stops once so many draws have reached ``observed`` that the test cannot reject, so
    the decision is that of all ``resamples``. It also stops once ``observed`` is far beyond all,
    or a p-value of α could hardly give so few or, unless ``resamples`` asks for precision, so many.
    """
    most = resamples or default_resamples(alpha, brief)
    enough = max(int(alpha * (most + 1)), _FEWEST)
    draws, reached = np.empty(most), 0
    for used in range(1, most + 1):
        checkpoint()
        draws[used - 1] = draw()
        reached += _reaches(draws[used - 1 : used], observed)
        many = not resamples and reached >= _FEWEST and bdtrc(reached - 1, used, alpha) < _DECISIVE
        if many or (reached == enough and enough / used > alpha):
            p = reached / used
            return PValue(p, float(np.sqrt(p * (1 - p) / used)), used)
        if bdtr(reached, used, alpha) < _DECISIVE:
            break
        settled = reached == 0 and used % 20 == 0
        if settled and tail_p(observed, draws[:used]).value < alpha / _FAR:
            break
    return tail_p(observed, draws[:used])


def _reaches(draws: FloatArray, observed: float) -> int:
    # A fit that gains nothing is common at a boundary, and such ties differ only by rounding.
    return int(np.count_nonzero(draws >= observed - 1e-6))


def tail_p(observed: float, draws: FloatArray) -> PValue:
    """The share of a null law's ``draws`` that reach the observed statistic."""
    reached = _reaches(draws, observed)
    p = (reached + 1) / (len(draws) + 1)
    if reached == 0:
        # Beyond every draw, continue with an exponential tail that is heavier than that of a χ²
        # or a largest root with this spread.
        p *= float(np.exp(-(observed - draws.max()) / max(draws.std(), 2.0)))
        return PValue(p, p, len(draws))
    return PValue(p, float(np.sqrt(p * (1 - p) / len(draws))), len(draws))
