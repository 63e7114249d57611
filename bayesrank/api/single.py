"""WBIC and the evidence of one PyMC model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from bayesrank.bayes.evidence import Evidence
from bayesrank.bayes.ladder import temperature_curve
from bayesrank.bayes.trace import refine, target_findings
from bayesrank.bayes.wbic import WBIC
from bayesrank.core.arrays import Seed, resolve_seed, stream
from bayesrank.core.compat import to_arviz
from bayesrank.core.errors import InputError
from bayesrank.core.options import Options
from bayesrank.core.progress import progress_bar
from bayesrank.core.threads import Workers, count_cores, serial_blas
from bayesrank.core.version import library_versions
from bayesrank.families.user_models.inspection import (
    check_names,
    check_no_latents,
    likelihood_potentials,
    sample_size,
)
from bayesrank.families.user_models.sampler import ModelSampler
from bayesrank.present.findings import sentences
from bayesrank.protocols.outcome import Finding

_EVIDENCE_MCSE = 0.03


@dataclass(frozen=True, repr=False)
class WBICResult:
    """WBIC on the scale of the log marginal likelihood: the negative of Watanabe's."""

    value: float
    mcse: float
    learning_coefficient: float
    learning_coefficient_mcse: float
    diagnostics: dict[str, float]
    notes: list[str]
    settings: dict[str, Any]
    run: WBIC = field(compare=False)

    @cached_property
    def idata(self) -> Any:
        """The tempered draws."""
        return to_arviz(self.run.groups())

    def __repr__(self) -> str:
        lines = [
            f"WBIC {self.value:.2f} ± {self.mcse:.2f} (log marginal likelihood scale: higher is "
            "better)",
            f"Learning coefficient {self.learning_coefficient:.2f} ± "
            f"{self.learning_coefficient_mcse:.2f}",
        ]
        return "\n- ".join(["\n".join(lines), *self.notes])


@dataclass(frozen=True, repr=False, eq=False)
class EvidenceResult:
    """The log marginal likelihood."""

    value: float
    mcse: float
    diagnostics: dict[str, float]
    notes: list[str]
    settings: dict[str, Any]
    sampler: ModelSampler | None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The mean log-likelihood at each temperature. It is sampled when first asked for."""
        if self.sampler is None:
            raise InputError("The model was not pickled with this result. Ask for `curve` first.")
        with serial_blas:
            return temperature_curve(self.sampler, stream(self.settings["seed"], "temperatures"))

    def __getstate__(self) -> dict[str, Any]:
        """A compiled model cannot be pickled, and the numbers should be."""
        return vars(self) | {"sampler": None}

    def __repr__(self) -> str:
        return "\n- ".join([f"Log evidence {self.value:.3f} ± {self.mcse:.3f}", *self.notes])


def wbic(
    model: Any,
    n: int | None = None,
    seed: Seed = None,
    *,
    potentials: Mapping[str, str] | None = None,
    mcse: float | None = None,
    draws: int | None = None,
    chains: int = Options.chains,
    cores: int | None = None,
    identified: Sequence[str] = (),
    check_latent: bool = True,
    progress: bool = True,
) -> WBICResult:
    """WBIC and the learning coefficient of a PyMC model, which is not changed.

    A note says if WBIC is far from the evidence, which it only approximates.

    Parameters
    ----------
    n
        The number of independent observations. It is inferred only where that is unambiguous.
    potentials
        ``"likelihood"`` or ``"prior"``, for the name of each `pm.Potential`.
    mcse
        Go on sampling until this Monte Carlo error. By default there is one run.
    draws, chains
        The size of that run: 1000 draws in each chain by default.
    identified
        Variables whose convergence is checked, as well as that of the log-likelihood.
    check_latent
        Refuse a model that seems to have a latent variable for each observation.
    """
    seed, options = resolve_seed(seed), Options(mcse=mcse, draws=draws, chains=chains)
    terms = likelihood_potentials(model, potentials)
    identified = check_names([model], potentials, identified)
    n = sample_size(model, terms, n)
    if check_latent:
        check_no_latents(model, terms, n)
    sampler = ModelSampler(model, terms, n, options.chains, count_cores(cores), identified)
    with progress_bar("WBIC", 1, progress), serial_blas:
        run = WBIC(sampler, stream(seed, "wbic"), options.draws)
    if options.mcse is not None:
        refine([run], options.mcse, None, Workers(1, progress))
    with serial_blas:
        checks = run.diagnostics | {"wbic_gap": run.value - run.rough_evidence[0]}
    notes = _notes(run, options, run.trust(run.subject))
    settings = _settings(options, seed) | {"n": n}
    coefficient = checks["learning_coefficient"], checks["learning_coefficient_mcse"]
    return WBICResult(run.value, run.mcse, *coefficient, checks, notes, settings, run)


def evidence(
    model: Any,
    seed: Seed = None,
    *,
    potentials: Mapping[str, str] | None = None,
    mcse: float | None = None,
    draws: int | None = None,
    chains: int = Options.chains,
    cores: int | None = None,
    progress: bool = True,
) -> EvidenceResult:
    """The log marginal likelihood of a PyMC model, with its whole error.

    The prior is normalised, also where a Potential or an ordering restricts it. By default
    sampling aims for an error of 0.03, within a fixed number of draws. The options are those of
    `wbic`.
    """
    seed, options = resolve_seed(seed), Options(mcse=mcse, draws=draws, chains=chains)
    terms = likelihood_potentials(model, potentials)
    check_names([model], potentials)
    sampler = ModelSampler(model, terms, 0, options.chains, count_cores(cores))
    with progress_bar("Evidence", 1, progress), serial_blas:
        run = Evidence(sampler, stream(seed, "evidence"), options.draws)
    if options.target is not None:
        refine([run], options.mcse or _EVIDENCE_MCSE, None if mcse else 1.0, Workers(1, progress))
    notes, settings = _notes(run, options), _settings(options, seed)
    return EvidenceResult(run.value, run.mcse, run.diagnostics, notes, settings, sampler)


def _notes(run: WBIC | Evidence, options: Options, first: Iterable[Finding] = ()) -> list[str]:
    what = run.subject
    return sentences([*first, *run.findings(what), *target_findings(what, run.mcse, options.mcse)])


def _settings(options: Options, seed: int) -> dict[str, Any]:
    chosen = {"mcse": options.mcse, "draws": options.draws, "chains": options.chains}
    return {"seed": seed, **chosen, "versions": library_versions(with_pymc=True)}
