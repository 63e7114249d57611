"""A result's fits and draws, which are computed when first asked for and then kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bayesrank.bayes.trace import ordinary_posterior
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

POSTERIOR_DRAWS = 500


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
    #: The data of a loaded result, as saved.
    data: xr.Dataset | None = None

    @cached_property
    def models(self) -> Candidates:
        """The family. A loaded result rebuilds it only if something new must be computed."""
        return self.build_models()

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
        """The ordinary posterior and its data groups. Of several runs, the longest is kept."""
        if draws is None and rank in self.posteriors:
            return self.posteriors[rank]
        rng = stream(self.setup.seed, "posterior", rank)
        with progress_bar("Posterior", 1, self.workers.progress), serial_blas:
            sampler = self.sampler(rank)
            trace = ordinary_posterior(sampler, draws or POSTERIOR_DRAWS, rng)
            groups = trace.groups(rng)
            checks = {name: float(value) for name, value in trace.convergence().items()}
            groups["sample_stats"].attrs.update(checks)
            groups |= sampler.data_groups(groups["posterior"], rng)
        kept = self.posteriors[rank]["posterior"].sizes["draw"] if rank in self.posteriors else 0
        if draws is None or draws >= max(kept, POSTERIOR_DRAWS):
            self.posteriors[rank] = groups
        return groups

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
                self.tempered[rank] = self.runs[rank].groups()
        return self.tempered[rank]
