"""Schwarz's (1978) criterion."""

from bayesrank.core.colours import ORANGE
from bayesrank.criteria.base import Choice, Criterion, Run
from bayesrank.frequentist.information import bic


class BIC(Criterion):
    name = "bic"
    choices = (Choice("bic", "BIC", "bic", ORANGE),)
    preference = 10
    columns = {"bic": ".2f"}
    citation = "BIC (Schwarz 1978)"
    references = (
        "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics 6, 461–464.",
    )

    def judge(self, run: Run) -> None:
        run.fit()
        run.pick_highest("bic", bic(run.columns["loglik"], run.columns["n_params"], run.models.n))
