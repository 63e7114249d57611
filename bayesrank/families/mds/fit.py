"""The maximum-likelihood map, and its plots."""

import numpy as np
import pandas as pd

from bayesrank.families.mds.geometry import distances, square
from bayesrank.protocols.fit import Fit, Labelled, Plot


class MDSFit(Fit):
    """A map, centred and turned to its principal axes."""

    #: Objects × dimensions.
    coordinates = Labelled()
    variance_explained = Labelled()
    #: Ratings: Kruskal's stress-1, and the sum of squared errors over all judgements.
    stress = Labelled()
    raw_stress = Labelled()
    #: Ratings: of one judgement; of its logarithm, with lognormal errors.
    noise_sd = Labelled()
    power = Labelled()
    #: How large each subject's ratings run. Their geometric mean is one.
    subject_scale = Labelled()
    #: Comparisons: the share of responses that chose the pair that is further apart in the map.
    agreement = Labelled()

    @property
    def distances(self) -> pd.DataFrame:
        """The distances in the map."""
        x, objects = np.ascontiguousarray(self.values("coordinates").T), self.coords["object"]
        return pd.DataFrame(square(distances(x, 0.0), len(objects)), objects, objects)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"coordinates": self.coordinates}

    def plots(self) -> dict[str, Plot]:
        from bayesrank.families.mds import plots

        return {"map": plots.configuration, "shepard": plots.shepard}
