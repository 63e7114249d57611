"""The singular BIC (Drton and Plummer 2017)."""

from collections.abc import Hashable

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import GREEN
from bayesrank.core.progress import progress_bar
from bayesrank.criteria.base import Choice, Criterion, Run
from bayesrank.frequentist.information import probabilities, solve_sbic
from bayesrank.protocols.family import Family, Singular
from bayesrank.protocols.outcome import Outcome

_TABLES: dict[Hashable, FloatArray] = {}


class SingularBIC(Criterion):
    name = "sbic"
    choices = (Choice("sbic", "sBIC", "sbic", GREEN),)
    preference = 30
    needs = Singular
    columns = {"sbic": ".2f", "sbic_prob": ""}
    citation = "the singular BIC (Drton and Plummer 2017)"
    references = (
        "Drton, M. and Plummer, M. (2017). A Bayesian information criterion for singular models. "
        "Journal of the Royal Statistical Society B 79, 323–380.",
    )

    def judge(self, run: Run) -> None:
        run.fit()
        # The recursion needs every smaller model, whether or not it is shown.
        models, chain = run.models, range(run.models.ranks[0], run.ranks[-1] + 1)
        with progress_bar("Fitting", 1, run.workers.progress):
            loglik = np.array([models.loglik(rank) for rank in chain])
            values = solve_sbic(loglik, float(models.n), *_learning_table(models, chain))
        run.pick_highest("sbic", values[np.subtract(run.ranks, chain[0])])
        run.columns["sbic_prob"] = probabilities(run.columns["sbic"])

    def methods(self, outcome: Outcome) -> str:
        given = outcome.setup.model.get("learning_coefficients_given")
        if given is None:
            return getattr(Family.registry.get(outcome.setup.family), "coefficients_source", "")
        return f"The learning coefficients were {'supplied' if given else 'estimated by sampling'}."


def _learning_table(models: Singular, chain: range) -> FloatArray:
    """Lower-triangular tables of λ and of its multiplicity. A study reuses small ones."""
    key = type(models), models.shape_key, chain
    if key in _TABLES:
        return _TABLES[key]
    table = np.ones((2, len(chain), len(chain)))
    for i, rank in enumerate(chain):
        for j, true_rank in enumerate(chain[: i + 1]):
            table[:, i, j] = models.learning_coefficient(rank, true_rank)
    if models.shape_key is not None and len(chain) < 50:
        _TABLES[key] = table
    return table
