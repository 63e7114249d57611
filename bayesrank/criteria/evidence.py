"""The marginal likelihood itself."""

from typing import Any

from bayesrank.bayes import evidence
from bayesrank.core.colours import BLACK
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.sampled import Sampled
from bayesrank.frequentist.information import probabilities
from bayesrank.protocols.outcome import Outcome

#: A model is plausible if its posterior probability is at least this share of the best one's.
_PLAUSIBLE = 1 / 20


class Evidence(Sampled):
    name = "evidence"
    choices = (Choice("evidence", "evidence", "evidence", BLACK),)
    preference = 40
    estimator = evidence.Evidence
    columns = {"evidence": ".2f", "evidence_mcse": "", "evidence_prob": ""}
    citation = "the marginal likelihood, by bridge sampling (Meng and Wong 1996)"
    references = (
        "Meng, X.-L. and Wong, W. H. (1996). Simulating ratios of normalizing constants via a "
        "simple identity: a theoretical exploration. Statistica Sinica 6, 831–860.",
    )

    def judge(self, run: Run) -> None:
        super().judge(run)
        run.columns["evidence_prob"] = probabilities(self.credited(run))

    def plausible(self, outcome: Outcome) -> list[Any]:
        table = outcome.table
        if "evidence_prob" not in table:  # a file of format 1
            table = table.assign(evidence_prob=probabilities(table["evidence"].to_numpy()))
        chances = table["evidence_prob"].sort_values(ascending=False, kind="stable")
        return list(chances.index[chances >= _PLAUSIBLE * chances.iloc[0]].tolist())
