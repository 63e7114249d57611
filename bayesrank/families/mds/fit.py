"""The maximum-likelihood map, as users read it."""

import numpy as np
import pandas as pd

from bayesrank.families.mds import checks
from bayesrank.families.mds.geometry import distances, square
from bayesrank.families.mds.labelling import working
from bayesrank.protocols.fit import Fit, Labelled, Plot

#: The columns of the tables of objects and of subjects.
_OF_OBJECTS = {"object_stress": "% of stress", "object_noise": "noise"}
_OF_SUBJECTS = {"subject_scale": "scale", "subject_stress": "% of stress", "subject_noise": "noise"}


class MDSFit(Fit):
    """A centred map. Its axes are the principal ones or, with weights, those that subjects use."""

    #: Objects × dimensions.
    coordinates = Labelled()
    variance_explained = Labelled()
    #: Ratings: Kruskal's stress-1, whose divisor is the sum of the squared distances; the same
    #: with the squared disparities as the divisor; and the sum of squared errors itself.
    stress_1 = Labelled()
    stress = Labelled()
    raw_stress = Labelled()
    #: Each object's and each subject's percentage of the raw stress.
    object_stress = Labelled()
    subject_stress = Labelled()
    #: Ratings: of one usual judgement; of its logarithm, with lognormal errors.
    noise_sd = Labelled()
    #: Where they differ: each object's and each subject's noise, relative to the median one's.
    object_noise = Labelled()
    subject_noise = Labelled()
    power = Labelled()
    #: How large each subject's ratings run. Their geometric mean is one.
    subject_scale = Labelled()
    #: Subjects × dimensions: the factors of the squared differences. Each column's mean is one.
    subject_weights = Labelled()
    #: Comparisons: the share of responses that chose the pair that is further apart in the map.
    agreement = Labelled()

    @property
    def distances(self) -> pd.DataFrame:
        """The distances in the map."""
        x, objects = np.ascontiguousarray(self.values("coordinates").T), self.coords["object"]
        return pd.DataFrame(square(distances(x, 0.0), len(objects)), objects, objects)

    @property
    def slips(self) -> pd.DataFrame:
        """The ratings that were taken for slips, the worst first, beside what the map expects."""
        if self.source is None or "noise_sd" not in self.arrays:
            raise AttributeError("This fit has no `slips`. They are found in ratings.")
        law = self.source().law
        table = checks.slips(law)
        expected = law.rated(working(law, self.plain()), np.zeros(law.n))
        return table.assign(expected=expected[table.index]).reset_index(drop=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"coordinates": self.coordinates}
        if "subject_weights" in self.arrays:
            tables["subject weights"] = self.subject_weights
        for title, columns in (("subjects", _OF_SUBJECTS), ("objects", _OF_OBJECTS)):
            if found := {head: self[name] for name, head in columns.items() if name in self.arrays}:
                tables[title] = pd.DataFrame(found)
        if self.source and "noise_sd" in self.arrays and len(slips := self.slips):
            tables["slips"] = slips.set_index(list(slips.columns[:-2]))
        return tables

    def plots(self) -> dict[str, Plot]:
        from bayesrank.families.mds import plots

        weights = {"weights": plots.weights} if "subject_weights" in self.arrays else {}
        return {"map": plots.configuration, **weights, "shepard": plots.shepard}
