"""Fit the MDS rule again: ``python -m training.rebuild_maps``. It needs ``.[train]``."""

import joblib
import numpy as np

from bayesrank.core.threads import serial_blas
from bayesrank.families.mds import count
from bayesrank.families.mds.count.features import features
from bayesrank.families.mds.count.survey import survey
from bayesrank.families.mds.count.verdict import MAX_DIMENSIONS, sketch_of
from bayesrank.families.mds.data.judgements import Ratings, tally
from training import judgements
from training.rebuild import train, write

MIXED, SETS = 13_000, 16_000


def example(index):
    """The features of one simulated data set, and the row of its major number."""
    rng = np.random.default_rng([3, index])
    if index % 4 == 3 and index < MIXED:
        m, *cells, rank = judgements.comparisons(rng)
        data = tally(range(m), *cells)
    else:
        draw = judgements.ratings if index < MIXED else judgements.plain_ratings
        m, pair, subject, values, rank = draw(rng)
        data = Ratings(range(m), range(subject.max() + 1), pair, subject, values)
    with serial_blas:
        rows = features(survey(sketch_of(data), min(m - 1, MAX_DIMENSIONS)))
    return rows.astype(np.float32), [rank - 1]


if __name__ == "__main__":
    jobs = (joblib.delayed(example)(index) for index in range(SETS))
    write("map", train(joblib.Parallel(-1, verbose=1)(jobs)), count)
