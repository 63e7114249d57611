"""Velicer's minimum average partial correlation."""

from bayesrank.core.colours import GREY
from bayesrank.core.errors import InputError
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.classic import Classic
from bayesrank.frequentist import eigenvalue_rules as rules

#: Each component costs a pass over the matrix of all pairs.
_MOST_VARIABLES, _MOST_COMPONENTS = 5000, 100


class MinimumPartial(Classic):
    name = "map"
    choices = (Choice("map", "MAP", "map", GREY),)
    preference = 1
    columns = {"map": ".4f"}
    citation = "the minimum average partial correlation (Velicer 1976)"
    references = (
        "Velicer, W. F. (1976). Determining the number of components from the matrix of partial "
        "correlations. Psychometrika 41, 321–327.",
    )

    def judge(self, run: Run) -> None:
        root = run.models.standardised_root()
        if root.shape[1] > _MOST_VARIABLES:
            raise InputError(f"'map' is limited to {_MOST_VARIABLES:,} variables.")
        averages = rules.average_partials(root, max(run.ranks[-1], _MOST_COMPONENTS))
        run.record({"map": averages})
        run.choose(self.name, int(averages.argmin()))
