"""The major number, which is recommended, and the robust test's detectable number."""

from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.arrays import stream
from bayesrank.core.colours import BLACK, BLUE
from bayesrank.core.progress import progress_bar
from bayesrank.criteria.base import HEADROOM, Choice, Criterion, Run
from bayesrank.protocols.counting import Count, Counting
from bayesrank.protocols.outcome import Finding, Outcome

#: A rank is plausible from this probability, among no more than a user would look at. Of all
#: rules with one average number of ranks, a fixed threshold holds the true one most often.
_PLAUSIBLE, _MOST_PLAUSIBLE = 0.04, 5


class Major(Criterion):
    name = "major"
    choices = (
        Choice("major", "major", "major_prob", BLACK),
        Choice("robust", "robust test", "p_robust", BLUE, "robust test"),
    )
    preference = 100
    needs = Counting
    model_based = False
    columns = {"major_prob": ".3f", "p_robust": ""}
    caption = (
        "major_prob is the probability that a rank is the number worth keeping. p_robust tests "
        "whether anything beyond it stands out of the noise."
    )

    def judge(self, run: Run) -> None:
        models, rng = run.models, stream(run.seed, self.name)
        with progress_bar("Counting", 1, run.workers.progress):
            count: Count = models.count(run.ranks[-1], run.options, rng)
        first, run.kept[self.name] = models.ranks[0], count
        run.record({"major_prob": count.probabilities}, 0.0)
        run.record({"p_robust": count.p_values})
        order = np.argsort(-count.probabilities, kind="stable")[:_MOST_PLAUSIBLE]
        likely = order[: max(np.count_nonzero(count.probabilities >= _PLAUSIBLE), 1)] + first
        plausible = list(dict.fromkeys([*likely.tolist(), *count.levels.values()]))
        run.choose("major", plausible[0])
        run.choose("robust", count.detectable)
        run.extras[self.name] = {
            "plausible": plausible,
            "probability": float(count.probabilities.max()),
            "dimension": models.dimension,
            "levels": count.levels,
            "minor": count.minor and list(count.minor),
            "method": count.method,
            "tables": list(count.tables),
        }

    def extent(self, run: Run) -> int:
        """Alone it fits nothing, so it shows all that it tested. Other criteria pay for each."""
        count, plausible = run.kept[self.name], run.extras[self.name]["plausible"]
        top, fewest = plausible[0] + HEADROOM, len(run.ranks)
        if run.options.criteria == (self.name,):
            top = max(top, count.detectable, *plausible)
        elif len(run.models.ranks) > run.models.few_ranks:
            fewest = 1
        return max(fewest, top + 1 - run.models.ranks[0])

    def tables(self, run: Run) -> dict[str, pd.DataFrame]:
        return dict(run.kept[self.name].tables)

    def findings(self, run: Run) -> list[Finding]:
        return list(run.kept[self.name].findings)

    def plausible(self, outcome: Outcome) -> list[Any]:
        return list(outcome.extras[self.name]["plausible"])

    def all_rejected(self, outcome: Outcome) -> bool:
        return bool(self.plausible(outcome)[0] > outcome.setup.ranks[-1])

    def methods(self, outcome: Outcome) -> str:
        return str(outcome.extras[self.name]["method"])
