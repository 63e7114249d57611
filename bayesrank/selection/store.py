"""A result's fits and draws, which are computed when first asked for and then kept."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from bayesrank.bayes.data_groups import MOST_CELLS, PER_DRAW, data_groups
from bayesrank.bayes.ladder import temperature_curve
from bayesrank.bayes.trace import POSTERIOR_DRAWS, ordinary_posterior
from bayesrank.bayes.wbic import WBIC
from bayesrank.core.arrays import stream
from bayesrank.core.deferred import xr
from bayesrank.core.errors import InputError
from bayesrank.core.progress import progress_bar
from bayesrank.core.threads import Workers, serial_blas
from bayesrank.protocols.family import Bayesian, Candidates, Likelihood
from bayesrank.protocols.fit import Fit
from bayesrank.protocols.outcome import Setup
from bayesrank.protocols.sampling import Sampler

Groups = dict[str, "xr.Dataset"]

#: The most numbers in a group of an InferenceData, unless the user sets its draws: 256 MB.
_IDATA_CELLS = 64_000_000
#: The same for each rank's tempered draws, all of which go into a saved result.
_TEMPERED_CELLS = 30_000


@dataclass
class Store:
    """Everything is keyed by the models' own rank numbers, not by the user's labels."""

    build_models: Callable[[], Candidates]
    setup: Setup
    workers: Workers
    sampler_of: Callable[[int], Sampler] | None = None
    runs: dict[int, WBIC] = field(default_factory=dict)
    fits: dict[int, Fit] = field(default_factory=dict)
    posteriors: dict[int, Groups] = field(default_factory=dict)
    tempered: dict[int, Groups] = field(default_factory=dict)
    curves: dict[int, pd.DataFrame] = field(default_factory=dict)
    #: The data of a loaded result, as saved.
    data: xr.Dataset | None = None

    @cached_property
    def models(self) -> Candidates:
        """The family. A loaded result rebuilds it only if something new must be computed."""
        return self.build_models()

    @property
    def can_sample(self) -> bool:
        """False for a loaded result whose models could not be saved."""
        return self.data is None or bool(self.data.variables)

    def sampler(self, rank: int) -> Sampler:
        if self.sampler_of is None:
            models, setup = Bayesian.of(self.models, "A posterior"), self.setup
            self.sampler_of = models.samplers(setup.ranks[-1], setup.options, self.workers.cores)
        return self.sampler_of(rank)

    def fit(self, rank: int) -> Fit:
        if rank not in self.fits:
            with serial_blas:
                self.fits[rank] = Likelihood.of(self.models, "A fit").fit(rank)
        return self.fits[rank]

    def posterior(self, rank: int, draws: int | None = None) -> Groups:
        """The draws of the ordinary posterior. Of several runs, the longest is kept."""
        if draws is None and rank in self.posteriors:
            return self.posteriors[rank]
        rng = stream(self.setup.seed, "posterior", rank)
        with progress_bar("Posterior", 1, self.workers.progress), serial_blas:
            trace = ordinary_posterior(self.sampler(rank), draws, rng)
            groups = trace.groups(rng)
            checks = {name: float(value) for name, value in trace.convergence().items()}
            groups["sample_stats"].attrs.update(checks)
        kept = self.posteriors[rank]["posterior"].sizes["draw"] if rank in self.posteriors else 0
        if draws is None or draws >= max(kept, POSTERIOR_DRAWS):
            self.posteriors[rank] = groups
        return groups

    def with_data(
        self,
        rank: int,
        run: Groups,
        cells: int,
        names: Collection[str] = PER_DRAW,
        fewest: int = 100,
    ) -> Groups:
        """A `posterior` with its `data_groups`, which are large and are not kept.

        A run that was loaded with replicated data, or without its models, stays as it was saved.
        """
        if "posterior_predictive" in run or not self.can_sample:
            return run
        rng = stream(self.setup.seed, "replicates", rank)
        with (
            progress_bar("Likelihood and replicates", 1, self.workers.progress),
            serial_blas,
            self.workers.lent(),
        ):
            return run | data_groups(
                self.sampler(rank), run["posterior"], rng, cells, names, fewest
            )

    def idata(self, rank: int, draws: int | None = None) -> Groups:
        """Every group, thinned alike if the data are large."""
        run = self.posterior(rank, draws)
        whole = self.with_data(rank, run, MOST_CELLS if draws else _IDATA_CELLS)
        if whole is run or "log_likelihood" not in whole:
            return whole
        kept = whole["log_likelihood"]["draw"].values
        return {
            name: group.sel(draw=kept).assign_coords(draw=range(len(kept)))
            if "draw" in group.dims and len(kept) < run["posterior"].sizes["draw"]
            else group
            for name, group in whole.items()
        }

    def temperatures(self, ranks: Iterable[int]) -> pd.DataFrame:
        """The ranks' `temperature_curve`; ``row`` is a position in the table."""

        def curve(rank: int) -> pd.DataFrame:
            if rank not in self.curves:
                rng = stream(self.setup.seed, "temperatures", rank)
                self.curves[rank] = temperature_curve(self.sampler(rank), rng)
            return self.curves[rank].assign(row=self.setup.ranks.index(rank))

        curves = Workers(1, self.workers.progress).map(curve, list(ranks), "Temperatures")
        return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()

    def family(self) -> Candidates:
        """For `Fit.source`."""
        return self.models

    def __getstate__(self) -> dict[str, Any]:
        """Running chains cannot be pickled, so their draws go instead."""
        for rank in self.runs:
            self.tempered_posterior(rank)
        return vars(self) | {"runs": {}, "sampler_of": None}

    def tempered_posterior(self, rank: int) -> Groups:
        if rank not in self.tempered:
            if rank not in self.runs:
                raise InputError("There are no tempered draws: 'wbic' was not among the criteria.")
            with serial_blas:
                self.tempered[rank] = self.runs[rank].groups(_TEMPERED_CELLS)
        return self.tempered[rank]
