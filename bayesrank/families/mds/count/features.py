"""What a survey says for and against each rank, as the numbers that the classifier reads."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.count.sketches import CURVE_DF, RatingSketch
from bayesrank.families.mds.count.survey import Chain, Survey
from bayesrank.families.mds.geometry import map_params, principal

#: Larger designs look to the classifier like the largest that it was trained on.
_MOST_OBJECTS = 120


def features(survey: Survey) -> FloatArray:
    """A row for each rank of the straight chain. None depends on the data's units."""
    straight, curved, scores = survey
    sketch, count = straight.sketch, len(straight.maps)
    m, ranks = sketch.m, np.arange(1, count + 1)
    # Where the data are too few for a curve, the straight map stands in.
    bent = [*curved.maps, *straight.maps[len(curved.maps) :]]
    has_curve = ranks <= len(curved.maps)
    own = [_of_chain(straight), _of_chain(curved if curved.maps else straight)]
    own[1] = np.vstack([own[1], own[0][len(own[1]) :]])
    params = np.array([map_params(m, rank) for rank in ranks.tolist()])
    logliks = np.array([[each.loglik for each in maps] for maps in (straight.maps, bent)])
    sizes = np.array([params, params + CURVE_DF * has_curve])
    ratings = isinstance(sketch, RatingSketch)
    # A fitted variance shrinks as the degrees of freedom run out, whatever the fit is worth.
    logliks += ratings * sketch.size / 2 * np.log(np.maximum(1 - sizes / sketch.size, 0.01))
    columns = []
    for penalty in (0.4, 1.2):
        criterion = logliks - penalty * sizes
        columns += list(_squashed((criterion - criterion.max()) / m * 4))
    gain = logliks[1] - logliks[0]
    wary = np.r_[scores, np.full(count, scores.min())][:count]
    columns += [
        _squashed(gain / 2),
        _squashed((wary - wary.max()) / m * 4),
        ranks == scores.argmax() + 1,
        has_curve,
        np.log(np.minimum(ranks, 8)),
        params / sketch.size,
    ]
    whole = [np.log(min(m, _MOST_OBJECTS)), ratings, 0.0, 0.0]
    lack = np.zeros(count)
    if isinstance(sketch, RatingSketch):
        whole[2:] = np.std(np.log(sketch.trust)), sketch.pooled.error_df > 0
        if sketch.pooled.error_df:
            misfits = np.minimum(own[0][:, 0], own[1][:, 0])
            lack = np.clip(misfits - np.log(sketch.pooled.error + 1e-12) / 2, -1, 2)
    return np.column_stack([*own, *columns, lack, np.tile(whole, (count, 1))])


def _of_chain(chain: Chain) -> FloatArray:
    """The misfit, and the gain and the size of this dimension and of later ones."""
    sketch, maps = chain
    ranks, m = np.arange(1, len(maps) + 1), min(sketch.m, _MOST_OBJECTS)
    misfit = np.log(np.clip([sketch.misfit(each) for each in maps], 1e-3, 2))
    # Beyond the largest design, a gain is scaled back to what it would be there.
    ratios = np.where(chain.ratios > 1, 1 + (chain.ratios - 1) * m / sketch.m, chain.ratios)
    gains = np.r_[5, np.log(np.clip(ratios, 0.1, 1e3))]
    spare = np.maximum([sketch.spare(rank) for rank in ranks.tolist()], 1)
    z = _squashed(gains / np.sqrt(2 / np.maximum(m - ranks, 1) + 2 / spare))
    later = np.r_[np.maximum.accumulate(z[::-1])[::-1], -1, -1][2:]
    spreads = [principal(each.x).std(axis=1) + 1e-12 for each in maps]
    last, step = (
        np.log(np.clip([each[-1] / each[other][0] for each in spreads], 0.02, 1))
        for other in (slice(1), slice(-2, None))
    )
    fall = -np.diff(misfit, prepend=0)
    beyond = (_two_up(*each) for each in ((gains, 0), (last, np.log(0.02)), (step, 0)))
    return np.column_stack([misfit, fall, gains, z, later, last, step, *beyond])


def _two_up(values: FloatArray, beyond: float) -> FloatArray:
    """The network itself sees only the ranks next to each."""
    return np.r_[values, beyond, beyond][2:]


def _squashed(values: FloatArray) -> FloatArray:
    return np.clip(np.arcsinh(values), -5, 5)
