"""From the tests of each rank to the probability that it is the major number.

The log odds of one more component are linear in a few features of the tests. The weights are the
maximum-likelihood ones over simulated regressions: ``python -m training.regression_odds``.
"""

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from bayesrank.core.arrays import FloatArray

#: For the columns of `features`: after the tests of canonical correlations, and held-out ones.
TESTED = (-0.13, 0.7, 1.06, -2.58, -1.88, 0.44, 0.9, 2.19)
HELD_OUT = (-1.53, 1.24, 1.15, -1.12, -0.9, 0.06, -0.63, 0.0)
#: How steeply components fall is a guess of the simulator's, so this much of that feature counts
#: against one that was detected. In full it cost 1.4 points on the clean grid of docs/criteria.md.
_FALL, _DOUBT = 4, 0.68
#: A component is minor if its canonical correlation is below Cohen's (1988) "small", and below
#: this share of the first: it then explains under 1% of its variate, and a ninth of what that does.
SMALL, _SHARE = 0.1, 1 / 3


def features(p_values: FloatArray, gains: FloatArray, edges: FloatArray) -> FloatArray:
    """A row for each component. ``p_values`` are 1 for those that were not tested.

    ``edges`` are the gains that clean noise would have. A few blocks cannot give a very small
    p-value, and a gain far beyond its edge makes up for that.
    """
    z, first = -ndtri(p_values.clip(1e-12, 0.98)), np.arange(len(p_values)) == 0
    logs = np.log(gains.clip(1e-300))
    # Components tend to be of a size, so a doubtful one after a much larger one is likely noise.
    fall = np.r_[0, -np.diff(logs)].clip(0, 2)
    excess = (logs - np.log(edges)).clip(0, 3) * (z / 2).clip(0, 1)
    after = np.r_[z[1:], 0].clip(0, 3)
    return np.c_[np.ones(len(z)), z, (z - 1.5).clip(0), first, fall, after, first[::-1], excess]


def chances(steps: FloatArray, weights: tuple[float, ...], detectable: int) -> FloatArray:
    """That each rank from 0 is that of the coefficients, from the `features` of the components."""
    terms = steps * weights
    terms[:detectable, _FALL] *= _DOUBT
    probabilities = softmax(np.r_[0, terms.sum(axis=1).cumsum()])
    # What is not detected at the user's α may be nearly as likely, and never the likeliest.
    most = 0.98 * probabilities[: detectable + 1].max()
    probabilities[detectable + 1 :] = probabilities[detectable + 1 :].clip(max=most)
    return np.asarray(probabilities / probabilities.sum())


def without_minor(probabilities: FloatArray, correlations: FloatArray, n: int) -> FloatArray:
    """Move each rank's probability down past those of the detected components that are minor."""
    minor = np.zeros(len(probabilities) - 1)
    limit = min(SMALL, _SHARE * correlations[0])
    minor[1 : len(correlations)] = ndtr((limit - correlations[1:]) * np.sqrt(n))
    beyond = probabilities[::-1].cumsum()[::-1][1:] * (1 - np.maximum.accumulate(minor))
    return np.asarray(-np.diff(np.r_[1, beyond, 0])).clip(0)
