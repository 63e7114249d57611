"""The Bayesian ability of a family that has a PyMC model and a compiled kernel for it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

from bayesrank.bayes.kernels import KernelSampler
from bayesrank.core.deferred import pm
from bayesrank.core.errors import InputError
from bayesrank.core.options import Options
from bayesrank.protocols.family import Bayesian
from bayesrank.protocols.sampling import Density, Posterior, Sampler


class WithKernel(Bayesian):
    """The option ``sampler`` chooses between the two."""

    @abstractmethod
    def posterior(self, rank: int) -> Posterior:
        """The posterior that `model` defines."""

    @abstractmethod
    def model(self, rank: int) -> pm.Model:
        """The PyMC model, which defines the posterior.

        Its `pm.Data` named ``rank`` may be lowered without compiling again. The variables that
        `Posterior.label` reads have their names here, and any with an entry for each dimension
        has ``component`` as its last axis. The likelihood is the Potential ``loglik``.
        """

    def samplers(self, top: int, options: Options, cores: int) -> Callable[[int], Sampler]:
        if options.sampler == "nuts":
            from bayesrank.bayes.tuned import tuned_samplers

            return tuned_samplers(self.model(top), self.posterior, self.n, options.chains, cores)
        if options.sampler != "auto":
            own = "hmc" if isinstance(self.posterior(top).kernel(1.0), Density) else "gibbs"
            if options.sampler != own:
                raise InputError(
                    f"This family has no {options.sampler!r} sampler. Use {own!r} or 'nuts'."
                )
        return lambda rank: KernelSampler(self.posterior(rank), self.n, options.chains)
