"""The widely applicable BIC (Watanabe 2013)."""

from bayesrank.bayes import wbic
from bayesrank.core.colours import BLUE
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.sampled import Sampled
from bayesrank.protocols.family import Singular


class WBIC(Sampled):
    name = "wbic"
    choices = (Choice("wbic", "WBIC", "wbic", BLUE),)
    preference = 20
    estimator = wbic.WBIC
    columns = {"wbic": ".2f", "wbic_mcse": ""}
    citation = "WBIC (Watanabe 2013)"
    references = (
        "Watanabe, S. (2013). A widely applicable Bayesian information criterion. Journal of "
        "Machine Learning Research 14, 867–897.",
    )

    def judge(self, run: Run) -> None:
        super().judge(run)
        run.tempered = {rank: run.kept["wbic"][rank] for rank in run.ranks}

    def diagnostics(self, run: Run, rank: int) -> dict[str, float]:
        """The estimated learning coefficient gets d/2 and its theory beside it, where known."""
        row, models = super().diagnostics(run, rank), run.models
        if "n_params" in run.columns:
            row["half_n_params"] = models.n_params(rank) / 2
            if isinstance(models, Singular) and (models.quick_fits or "sbic" in run.columns):
                truth = min(rank, run.best[run.rule])
                row["learning_coefficient_theory"] = models.learning_coefficient(rank, truth)[0]
        return row
