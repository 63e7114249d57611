"""Fit the MDS rule again: ``python -m training.rebuild_maps``. It needs ``.[train]``."""

import joblib
import numpy as np

from bayesrank.core.threads import serial_blas
from bayesrank.families.mds import count
from bayesrank.families.mds.comparisons import tally
from bayesrank.families.mds.count.features import features
from bayesrank.families.mds.count.pooling import pool
from bayesrank.families.mds.count.sketches import ChoiceSketch, RatingSketch
from bayesrank.families.mds.count.survey import survey
from bayesrank.families.mds.count.verdict import MAX_DIMENSIONS
from training import judgements
from training.rebuild import train, write

SETS = 13_000


def example(index):
    """The features of one simulated data set, and the row of its major number."""
    rng = np.random.default_rng([3, index])
    if index % 4 == 3:
        m, *cells, rank = judgements.comparisons(rng)
        sketch = ChoiceSketch(m, False, tally(*cells))
    else:
        m, *records, rank = judgements.ratings(rng)
        sketch = RatingSketch(m, False, pool(*records, m * (m - 1) // 2))
    with serial_blas:
        return features(survey(sketch, min(m - 1, MAX_DIMENSIONS))).astype(np.float32), [rank - 1]


if __name__ == "__main__":
    jobs = (joblib.delayed(example)(index) for index in range(SETS))
    write("map", train(joblib.Parallel(-1, verbose=1)(jobs)), count)
