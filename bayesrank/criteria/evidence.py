"""The marginal likelihood itself."""

import pandas as pd

from bayesrank.bayes import evidence
from bayesrank.core.colours import BLACK
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.sampled import Sampled


class Evidence(Sampled):
    name = "evidence"
    choices = (Choice("evidence", "evidence", "evidence", BLACK),)
    preference = 40
    default = False
    estimator = evidence.Evidence
    columns = {"evidence": ".2f", "evidence_mcse": ""}
    citation = (
        "the marginal likelihood, by bridge sampling (Meng and Wong 1996) along a ladder of "
        "temperatures"
    )
    references = (
        "Meng, X.-L. and Wong, W. H. (1996). Simulating ratios of normalizing constants via a "
        "simple identity: a theoretical exploration. Statistica Sinica 6, 831–860.",
    )

    def tables(self, run: Run) -> dict[str, pd.DataFrame]:
        curves = (run.kept["evidence"][k].curve.assign(row=i) for i, k in enumerate(run.ranks))
        return {"temperatures": pd.concat(curves, ignore_index=True)}
