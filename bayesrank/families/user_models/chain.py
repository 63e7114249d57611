"""A set of users' PyMC models as candidates for `compare`."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from bayesrank.bayes.nuts import quiet_pymc
from bayesrank.core.arrays import stream
from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.options import Options
from bayesrank.core.threads import Workers
from bayesrank.families.user_models.coefficients import check_simulable, estimate, simulated_data
from bayesrank.families.user_models.inspection import (
    check_names,
    check_no_latents,
    check_terms,
    count_parameters,
    likelihood_potentials,
    sample_size,
)
from bayesrank.families.user_models.maximum import Maximum
from bayesrank.families.user_models.sampler import ModelSampler
from bayesrank.frequentist.information import lower_triangle
from bayesrank.protocols.family import Bayesian, Singular
from bayesrank.protocols.fit import Fit


class ModelChain(Singular, Bayesian):
    """The models are numbered from 0 in the order given, which for sBIC must be nested."""

    noun = "model"
    quick_fits = False

    def __init__(
        self,
        models: Mapping[Hashable, Any],
        options: Options,
        seed: int,
        workers: Workers,
        n: int | None = None,
        potentials: Mapping[str, str] | None = None,
        check_latent: bool = True,
        identified: Sequence[str] = (),
        learning_coefficients: Any = None,
        multiplicities: Any = None,
        **unknown: Any,
    ) -> None:
        if unknown or not models:
            raise InputError(
                f"`{next(iter(unknown))}` is not an option."
                if unknown
                else "There are no models to compare."
            )
        if options.sampler not in ("auto", "nuts"):
            raise InputError(f"PyMC models are sampled by NUTS, not by {options.sampler!r}.")
        self._labels = [
            label.item() if isinstance(label, np.generic) else label for label in models
        ]
        if not all(
            isinstance(label, str | Real) and type(label) is not bool for label in self._labels
        ):
            raise InputError("The models' labels must be text or numbers, not True or False.")
        self.ranks, self.first_ranks, self._seed = range(len(models)), len(models), seed
        self._workers = Workers()
        terms = [likelihood_potentials(model, potentials) for model in models.values()]
        identified = check_names(list(models.values()), potentials, identified)
        self._check_latent, self._no_size = check_latent, ""
        self.n = self._common_size(list(models.values()), terms, n)
        swap = "sbic" in options.criteria and learning_coefficients is None
        self._samplers = [
            ModelSampler(model, own, self.n, options.chains, workers.cores, identified, swap)
            for model, own in zip(models.values(), terms, strict=True)
        ]
        self._check_same_data()
        count = len(models)
        self._given = (
            None
            if learning_coefficients is None
            else lower_triangle("learning_coefficients", learning_coefficients, count, 0)
        )
        self._orders = (
            np.ones((count, count))
            if multiplicities is None
            else lower_triangle("multiplicities", multiplicities, count, 1)
        )
        self._maxima: dict[int, Maximum] = {}
        self._estimated: dict[tuple[int, int], float] = {}
        self._simulated: dict[int, Any] = {}
        self._objections = {name: self._objection(name) for name in options.criteria}

    def objection(self, criterion: str) -> str | None:
        return self._objections.get(criterion)

    def _objection(self, criterion: str) -> str | None:
        """All that can be known without sampling. The evidence asks for nothing more."""
        if criterion not in ("wbic", "bic", "sbic"):
            return None
        if self._no_size:
            return self._no_size
        try:
            for sampler in self._samplers:
                if self._check_latent:
                    check_no_latents(sampler.model, sampler.potentials, self.n)
                if criterion != "wbic" and sampler.model.discrete_value_vars:
                    return "It needs continuous parameters. Use 'evidence' or 'wbic'."
                if criterion != "wbic" and self._given is None:
                    check_terms(sampler.model, sampler.potentials)
            if criterion == "sbic" and self._given is None and len(self.ranks) > 1:
                check_simulable(self._samplers)
                self._check_order([count_parameters(each.model) for each in self._samplers])
        except InputError as refusal:
            return str(refusal)
        return None

    def _check_order(self, sizes: list[int]) -> None:
        if falls := np.flatnonzero(np.diff(sizes) < 0).tolist():
            first, second = (listing([self._labels[falls[0] + step]]) for step in (0, 1))
            raise InputError(
                f"sBIC needs nested models, smallest first, but model {first} has more parameters "
                f"than {second}. Reorder them."
            )

    def _common_size(self, models: list[Any], terms: list[list[str]], n: int | None) -> int:
        try:
            sizes = {sample_size(model, own, n) for model, own in zip(models, terms, strict=True)}
        except InputError as refusal:
            if n is not None:
                raise
            self._no_size = str(refusal)
            return 0  # the evidence does not depend on it
        if len(sizes) > 1:
            raise InputError(
                f"The models have {listing(sorted(sizes))} observations. They must be of the same "
                "data."
            )
        return sizes.pop()

    def _check_same_data(self) -> None:
        cells = {
            label: np.sort(
                np.concatenate([np.ravel(data) for data in sampler.forward.observed.values()])
            )
            for label, sampler in zip(self._labels, self._samplers, strict=True)
            if not sampler.potentials
        }
        first = next(iter(cells), None)
        for label, values in cells.items():
            if values.shape != cells[first].shape or not np.allclose(
                values, cells[first], 1e-6, 0, True
            ):
                raise InputError(
                    f"{named('Model', [first, label])} observe different values, so their "
                    "likelihoods cannot be compared. Put any transformation inside the model: "
                    "for example pm.LogNormal of y, not pm.Normal of log(y)."
                )

    @property
    def title(self) -> str:
        return f"{len(self.ranks)} PyMC models" + f" of {self.n:,} observations" * bool(self.n)

    def labels(self, ranks: Sequence[int]) -> list[Hashable]:
        return [self._labels[rank] for rank in ranks]

    def uses_pymc(self, options: Options) -> bool:
        return True

    def samplers(self, top: int, options: Options, cores: int) -> Callable[[int], ModelSampler]:
        return self._samplers.__getitem__

    def _maximum(self, rank: int) -> Maximum:
        if rank not in self._maxima:
            with quiet_pymc():
                self._maxima[rank] = Maximum(
                    self._samplers[rank], stream(self._seed, "maximum", rank)
                )
        return self._maxima[rank]

    def loglik(self, rank: int) -> float:
        return self._maximum(rank).loglik

    def n_params(self, rank: int) -> int:
        return (
            self._maximum(rank).dimension
            if self._given is None
            else round(2 * self._given[rank, rank])
        )

    def learning_coefficient(self, rank: int, true_rank: int) -> tuple[float, int]:
        """As given, or as in Imai's (2019) WsBIC: estimated on data drawn from the true model."""
        order = int(self._orders[rank, true_rank])
        if self._given is not None:
            return float(self._given[rank, true_rank]), order
        if rank == true_rank:
            return self.n_params(rank) / 2, order
        self._check_order([self.n_params(k) for k in self.ranks])
        if true_rank not in self._simulated:
            source, best = self._samplers[true_rank], self._maximum(true_rank).best_draw
            rng = stream(self._seed, "simulation", true_rank)
            self._simulated[true_rank] = simulated_data(source, best, rng)
        if (rank, true_rank) not in self._estimated:
            rng = stream(self._seed, "coefficient", rank, true_rank)
            runs = self._workers.map(
                lambda data: estimate(self._samplers[rank], data, rng),
                self._simulated[true_rank],
                "Learning coefficient",
            )
            # In theory it lies between half the dimensions of the two models.
            bounds = self.n_params(true_rank) / 2, self.n_params(rank) / 2
            self._estimated[rank, true_rank] = float(np.clip(np.mean(runs), *bounds))
        return self._estimated[rank, true_rank], order

    def fit(self, rank: int) -> Fit:
        """Only the height and the dimension: the parameters themselves are in the posterior."""
        if not self._maxima:
            raise InputError(
                "PyMC models have a fit only if 'bic' or 'sbic' was among the criteria."
            )
        return super().fit(rank)

    def with_prior_scaled(self, factor: float) -> Self:
        other = copy.copy(self)
        other._samplers = [sampler.stretched(factor) for sampler in self._samplers]
        return other

    def notes(self, rank: int, options: Options) -> list[str]:
        notes = []
        if "sbic" in options.criteria:
            origin = (
                "as given"
                if self._given is not None
                else "estimated by sampling (WsBIC), so small differences are noise"
            )
            notes.append(
                "sBIC assumes that each model contains those before it. Its learning "
                f"coefficients are {origin}."
            )
            heights = [self.loglik(k) for k in self.ranks]
            if lower := [k for k in self.ranks[1:] if heights[k] < heights[k - 1] - 0.5]:
                notes.append(
                    f"The likelihood of {named('model', self.labels(lower))} is below that of the "
                    "model before it. Either they are not nested, or its maximum was not found."
                )
        return notes

    def settings(self) -> dict[str, Any]:
        table = (
            [[self._estimated.get((i, j)) for j in range(i)] for i in self.ranks]
            if self._estimated
            else None
        )
        return {
            "models": {
                str(label): s.model.str_repr()
                for label, s in zip(self._labels, self._samplers, strict=True)
            },
            "likelihood_potentials": sorted(
                {name for s in self._samplers for name in s.potentials}
            ),
            "learning_coefficients_given": self._given is not None,
            "learning_coefficients": table if self._given is None else self._given.tolist(),
        }
