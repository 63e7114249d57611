"""The result of a comparison."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from bayesrank.core.compat import to_arviz
from bayesrank.core.errors import InputError, listing, whole
from bayesrank.protocols.fit import Fit
from bayesrank.selection.evaluation import recommended_rule
from bayesrank.selection.store import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_COLUMNS = (
    *("loglik", "n_params", "bic", "sbic", "sbic_prob", "wbic", "wbic_mcse"),
    *("evidence", "evidence_mcse", "lr_next", "p_next", "p_next_chi2"),
    *("lr_saturated", "df_saturated", "p_saturated"),
)


@dataclass(eq=False, repr=False)
class Result:
    """The criteria of every rank, their choices, and the fits and draws behind them."""

    table: pd.DataFrame  #: the criteria and tests, indexed by rank
    best: dict[str, Any]  #: criterion -> the rank it picks
    notes: list[str]  #: what to distrust here, and what to do about it
    details: pd.DataFrame  #: effect sizes, and the tests' corrected statistics and errors
    diagnostics: pd.DataFrame  #: convergence and learning coefficients, by rank
    temperatures: (
        pd.DataFrame
    )  #: the evidence's ladders; ``row`` is a position in ``settings["labels"]``
    settings: dict[str, Any]  #: options, priors, seed and library versions
    store: Store
    checks: dict[str, pd.DataFrame] = field(default_factory=dict)  #: what `diagnose` found

    RULES: ClassVar[dict[str, str]] = {
        "lrt": "calibrated test",
        "lrt_saturated": "saturated test",
        "evidence": "evidence",
        "wbic": "WBIC",
        "sbic": "sBIC",
        "bic": "BIC",
    }

    @property
    def rule(self) -> str:
        """The key in `best` of the criterion that gives `rank`."""
        return recommended_rule(self.best)

    @property
    def rank(self) -> Any:
        """The recommended rank. For a user's models, the label of the recommended one."""
        return self.best[self.rule]

    @property
    def all_rejected(self) -> bool:
        """Whether the test rejects even the largest rank tried, so that `rank` is too low."""
        alpha = self.settings["options"]["alpha"]
        return self.rule == "lrt" and bool(self.table.loc[self.rank, "p_next"] <= alpha)

    @property
    def noun(self) -> str:
        """What a row of the table is called: a rank or a model."""
        return str(self.settings["noun"])

    def key(self, rank: Hashable | None) -> int:
        """The store's number for a row of the table; by default for the recommended one."""
        rank = self.rank if rank is None else rank
        labels = self.settings["labels"]
        if isinstance(rank, bool) or rank not in labels:
            raise InputError(
                f"Rank {rank!r} was not compared. The table has {listing(labels, 30)}."
            )
        return int(self.settings["ranks"][labels.index(rank)])

    def fit(self, rank: Hashable | None = None) -> Any:
        """The maximum-likelihood `Fit` of a rank; by default of the recommended one."""
        fit: Fit = self.store.fit(self.key(rank))
        return fit

    def idata(
        self, rank: Hashable | None = None, tempered: bool = False, *, draws: int | None = None
    ) -> Any:
        """A rank's posterior, as the InferenceData that the installed ArviZ expects.

        It is sampled when first asked for, with 500 draws in each chain unless ``draws`` says
        otherwise. With ``tempered`` it is an evenly thinned subset of the draws behind WBIC.
        """
        key = self.key(rank)
        if not tempered:
            count = None if draws is None else whole("draws", draws, 8)
            return to_arviz(self.store.posterior(key, count))
        if draws is not None:
            raise InputError("`draws` applies to the ordinary posterior, not to the tempered one.")
        return to_arviz(self.store.tempered_posterior(key))

    def diagnose(self) -> dict[str, pd.DataFrame]:
        """Run the checks that need more sampling, and add their findings to `notes`.

        Returns the tables ``"posterior"`` (convergence), ``"loo"``, ``"predictive"`` and
        ``"prior_sensitivity"``, which also stay in `checks`.
        """
        from bayesrank.selection.checks import run_checks

        if not self.checks:
            self.checks, notes = run_checks(self)
            self.notes.extend(notes)
        return self.checks

    @property
    def plot_kinds(self) -> list[str]:
        """The plots that this result can draw."""
        from bayesrank.present.plots import available

        return list(available(self, None))

    def plot(self, kind: str = "criteria", rank: Hashable | None = None) -> Figure:
        """Draw one of `plot_kinds`. ``rank`` picks the fit, for the plots that show one."""
        from bayesrank.present.plots import draw

        return draw(self, kind, rank)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file that `load` reads. It holds the data too."""
        from bayesrank.storage.result_file import save

        save(self, path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from bayesrank.present.report import write_report

        write_report(self, path)

    def __repr__(self) -> str:
        from bayesrank.present.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from bayesrank.present.display import as_html

        return as_html(self)
