"""A finished comparison: its outcome, with the fits and draws behind it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bayesrank.core.threads import Workers
from bayesrank.core.version import library_versions
from bayesrank.criteria import CHOICES, CRITERIA, ranked
from bayesrank.criteria.base import Criterion, Run
from bayesrank.frequentist.ratio_tests import calibration
from bayesrank.protocols.family import Bayesian
from bayesrank.protocols.outcome import Finding, Outcome, Setup
from bayesrank.selection.store import Store


@dataclass(eq=False, repr=False)
class Comparison(Outcome):
    """All that storage and presentation know of a result."""

    store: Store

    @property
    def criteria(self) -> list[Criterion]:
        """Those that were run, in the order of the table."""
        return [each for each in CRITERIA.values() if each.name in self.setup.options.criteria]

    @property
    def sampled(self) -> list[str]:
        """The names of those that drew from a posterior."""
        return [each.name for each in self.criteria if each.sampled]

    @property
    def has_fit(self) -> bool:
        """Whether a fit is shown. A rule that needs none leaves it to be made when asked for."""
        return "loglik" in self.table or not CRITERIA[self.rule].model_based

    @property
    def temperatures(self) -> pd.DataFrame:
        """The mean log-likelihood at each β, if the evidence was run. It is sampled on first use.

        ``row`` is a position in ``settings["labels"]``.
        """
        known = self.setup.ranks if self.store.can_sample else sorted(self.store.curves)
        return self.store.temperatures(known if "evidence" in self.table else ())

    @property
    def plausible(self) -> list[Any]:
        """The ranks that a careful user should look at, most likely first."""
        return CRITERIA[self.rule].plausible(self)

    @property
    def all_rejected(self) -> bool:
        """Whether even the largest rank tried is rejected, so that `rank` is too low."""
        return CRITERIA[self.rule].all_rejected(self)


def conclude(run: Run) -> Comparison:
    """Put the user's labels on a run, and ask each criterion for the rest of its record."""
    models, options, ranks, rank = run.models, run.options, run.ranks, run.best[run.rule]
    criteria, labels = (
        [c for c in CRITERIA.values() if c.name in options.criteria],
        models.labels(ranks),
    )
    index, fitted = pd.Index(labels, name="rank", tupleize_cols=False), "loglik" in run.columns
    columns = pd.DataFrame(run.columns, index)
    shown = ["loglik", "n_params", *(name for each in criteria for name in each.columns)]
    table = columns[[name for name in dict.fromkeys(shown) if name in columns]]
    effects = pd.DataFrame([models.effect_sizes(k) if fitted else {} for k in ranks], index)
    rows = (run.workers if run.samplers else Workers()).map(
        lambda k: {name: v for c in criteria for name, v in c.diagnostics(run, k).items()},
        ranks,
        "Diagnostics",
    )
    keys = [c.key for each in criteria[::-1] for c in each.choices if c.key in run.best]
    best = {key: models.labels([run.best[key]])[0] for key in keys}
    setup = Setup(
        title=models.title,
        family=type(models).__name__,
        model=models.settings(),
        n=models.n,
        options=options,
        calibration=calibration(models, ranks[0], options.test),
        seed=run.seed,
        ranks=ranks,
        labels=labels,
        noun=models.noun,
        effect_sizes=list(effects.columns),
        versions=library_versions(isinstance(models, Bayesian) and models.uses_pymc(options)),
    )
    own = (finding for each in ranked(options.criteria) for finding in each.findings(run))
    return Comparison(
        setup,
        rank=best[run.rule],
        rule=run.rule,
        best=best,
        table=table,
        details=effects.join(columns.drop(columns=table.columns)),
        diagnostics=pd.DataFrame(rows, index),
        tables={name: frame for each in criteria for name, frame in each.tables(run).items()},
        extras=run.extras,
        checks={},
        findings=[*models.findings(rank, options), *_edges(run, keys), *own],
        notes=models.notes(rank, options) if fitted else models.data_notes(rank),
        store=Store(models.itself, setup, run.workers, run.samplers.get(ranks[-1]), run.tempered),
    )


def _edges(run: Run, keys: list[str]) -> Iterator[Finding]:
    """Choices at the ends of the ranks that were tried."""
    models, top, rank = run.models, run.ranks[-1], run.best[run.rule]
    facts = {"label": models.labels([top])[0], "exhausted": top == models.ranks[-1]}
    if len(run.ranks) == 1:
        yield from [Finding("no_rival", facts)] * (models.noun == "rank")
        return
    # Other rules count beyond the table, and the major one says itself if it lies there.
    unlimited = {c.key for each in CRITERIA.values() if not each.model_based for c in each.choices}
    limited = [key for key in keys if key not in unlimited or key == run.rule != "major"]
    if at_top := [CHOICES[key].label for key in limited if run.best[key] == top]:
        kind = "still_rising" if run.rule == "major" else "at_the_top"
        yield Finding(kind, facts | {"noun": models.noun, "criteria": at_top})
    if run.rule != "major" and rank - 1 in models.ranks and rank - 1 not in run.ranks:
        yield Finding("untried_below", {"below": rank - 1, "rank": rank})
