"""The result that users hold."""

from __future__ import annotations

import os
from collections.abc import Hashable
from typing import Any

import pandas as pd

from bayesrank.core.compat import to_arviz
from bayesrank.core.deferred import Figure
from bayesrank.core.errors import InputError, whole
from bayesrank.core.printing import Printable
from bayesrank.present import display, fit_tables
from bayesrank.present.findings import sentences
from bayesrank.selection.checks import run_checks
from bayesrank.selection.comparison import Comparison


class Result(Comparison, Printable):
    """The criteria of every rank, their choices, and the fits and draws behind them."""

    def fit(self, rank: Hashable | None = None) -> Any:
        """The maximum-likelihood `Fit` of a rank; by default of the recommended one."""
        return self.store.fit(self.key(rank))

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
            return to_arviz(self.store.idata(key, count))
        if draws is not None:
            raise InputError("`draws` applies to the ordinary posterior, not to the tempered one.")
        return to_arviz(self.store.tempered_posterior(key))

    def diagnose(self) -> dict[str, pd.DataFrame]:
        """Run the checks that need more sampling, and add their findings to `notes`.

        Returns the tables ``"posterior"`` (convergence), ``"loo"``, ``"predictive"`` and
        ``"prior_sensitivity"``, which also stay in `checks`.
        """
        if not self.checks:
            self.checks, findings = run_checks(self)
            self.findings.extend(findings)
            self.notes.extend(sentences(findings))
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

    @property
    def indices(self) -> pd.DataFrame:
        """Fit indices by rank, such as RMSEA and CFI, if the family has any."""
        return fit_tables.indices(self)

    def export(
        self,
        path: str | os.PathLike[str],
        rank: Hashable | None = None,
        *,
        fit: Any = None,
        table: str | None = None,
    ) -> None:
        """Write the tables of a `report` as an ``.xlsx``, ``.tex`` or ``.csv`` file.

        ``table`` picks one by the start of its title. A CSV file holds one: by default the first.
        """
        from bayesrank.present.export import export

        export(self, path, rank, fit, table)

    def report(
        self, path: str | os.PathLike[str], rank: Hashable | None = None, *, fit: Any = None
    ) -> None:
        """Write one self-contained HTML page: the whole comparison, and the fit of ``rank``.

        ``fit`` shows a form of your own instead, such as ``result.fit(4).rotated("geomin")``.
        """
        from bayesrank.present.report import write_report

        write_report(self, path, rank, fit)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a `Result` or a `Study` that ``save`` wrote. Nothing is unpickled."""
    from bayesrank.storage import netcdf, result_file

    kind, meta, groups = netcdf.read(path)
    try:
        if kind == "study":
            from bayesrank.studies.results import Study

            return Study(groups["study"], meta)
        return Result(**vars(result_file.restored(meta, groups)))
    except (LookupError, TypeError) as error:  # a part is missing
        raise netcdf.damaged(path) from error
