"""Every criterion for every rank, as plain arrays. `compare` and `study` both build on this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesrank.bayes.evidence import Evidence
from bayesrank.bayes.kernels import KernelSampler
from bayesrank.bayes.trace import refine
from bayesrank.bayes.wbic import WBIC
from bayesrank.core.arrays import FloatArray, stream
from bayesrank.core.errors import InputError
from bayesrank.core.progress import progress_bar
from bayesrank.core.threads import Workers
from bayesrank.frequentist.criteria import bic, probabilities, solve_sbic
from bayesrank.frequentist.ratio_tests import COLUMNS, RatioTests, first_not_rejected
from bayesrank.protocols.models import Candidates, Density, Family, Sampler
from bayesrank.protocols.options import Options

#: The recommended rank is the choice of the first of these that was run: the order is that of
#: their hit rates (docs/criteria.md).
PREFERENCE = ("lrt", "evidence", "sbic", "wbic", "bic")
#: More ranks are tried while the recommended one is this close to the largest tried.
_HEADROOM = 3


@dataclass
class Evaluation:
    """The numbers of one comparison."""

    ranks: list[int]
    columns: dict[str, FloatArray] = field(default_factory=dict)
    best: dict[str, int] = field(default_factory=dict)
    wbic: dict[int, WBIC] = field(default_factory=dict)
    evidence: dict[int, Evidence] = field(default_factory=dict)
    sampler: Callable[[int], Sampler] | None = None


def recommended_rule(run: Iterable[str]) -> str:
    """Which of the criteria that were run gives the recommended rank."""
    names = set(run)
    return next(name for name in PREFERENCE if name in names)


def evaluate(
    models: Candidates, ranks: Any, options: Options, seed: int, workers: Workers
) -> Evaluation:
    """Run the criteria on ``ranks``, or by default on as many as it takes to pass the answer."""
    fixed = ranks is not None
    out = Evaluation(_chosen(models, ranks) if fixed else list(models.ranks[: models.first_ranks]))
    rule = recommended_rule(options.criteria)
    tests: dict[int, dict[str, float]] = {}
    while True:
        with progress_bar("Fitting", 1, workers.progress):
            _likelihood_criteria(models, options, out)
        if "lrt" in options.criteria:
            _tests(models, options, seed, workers, tests, out)
        if rule in ("wbic", "evidence"):
            _sampled_criterion(rule, models, options, seed, workers, out)
        count = len(out.ranks)
        most = len(models.ranks) if rule == "lrt" else min(len(models.ranks), models.sound_ranks)
        if fixed or count >= most or out.best[rule] + _HEADROOM <= out.ranks[-1]:
            break
        out.ranks = list(models.ranks[: min(count + max(count // 2, _HEADROOM), most)])
    for name in ("wbic", "evidence"):
        if name in options.criteria and name != rule:
            _sampled_criterion(name, models, options, seed, workers, out)
    return out


def _chosen(models: Candidates, ranks: Any) -> list[int]:
    if not isinstance(ranks, Iterable) or isinstance(ranks, str):
        raise InputError(f"`ranks` must list the ranks to try, such as range(5), not {ranks!r}.")
    chosen = sorted({models.check_rank(rank) for rank in ranks})
    if not chosen:
        raise InputError("`ranks` is empty.")
    return chosen


def _record(out: Evaluation, name: str, values: FloatArray) -> None:
    out.columns[name] = values
    out.best[name] = out.ranks[values.argmax()]


def _likelihood_criteria(models: Candidates, options: Options, out: Evaluation) -> None:
    criteria = options.criteria
    if not isinstance(models, Family) and "bic" not in criteria and "sbic" not in criteria:
        return
    # sBIC's recursion needs every smaller model, whether or not it is shown.
    first = models.ranks[0]
    fitted = range(first, out.ranks[-1] + 1) if "sbic" in criteria else out.ranks
    shown = slice(None) if len(fitted) == len(out.ranks) else np.subtract(out.ranks, first)
    loglik = np.array([models.loglik(rank) for rank in fitted])
    n_params = np.array([models.n_params(rank) for rank in out.ranks])
    out.columns.update(loglik=loglik[shown], n_params=n_params)
    if "bic" in criteria:
        _record(out, "bic", bic(loglik[shown], n_params, models.n))
    if "sbic" in criteria:
        sbic = solve_sbic(loglik, float(models.n), *models.learning_table(len(fitted)))[shown]
        _record(out, "sbic", sbic)
        out.columns["sbic_prob"] = probabilities(sbic)


def _tests(
    models: Candidates,
    options: Options,
    seed: int,
    workers: Workers,
    done: dict[int, dict[str, float]],
    out: Evaluation,
) -> None:
    assert isinstance(models, Family)
    tests = RatioTests(models, options.test, options.alpha, options.resamples, seed)
    due = [rank for rank in out.ranks if rank not in done]
    # The one fit that the tests add is made here, before the threads would race to make it.
    models.loglik(min(out.ranks[-1] + 1, models.ranks[-1]))
    done.update(zip(due, workers.map(tests, due, "Tests"), strict=True))
    for name in COLUMNS:
        out.columns[name] = np.array([done[rank][name] for rank in out.ranks], dtype=np.float64)
    out.best["lrt"] = out.ranks[first_not_rejected(out.columns["p_next"], options.alpha)]
    if np.isfinite(out.columns["lr_saturated"]).any():
        position = first_not_rejected(out.columns["p_saturated"], options.alpha)
        out.best["lrt_saturated"] = out.ranks[position]


def _sampled_criterion(
    name: str, models: Candidates, options: Options, seed: int, workers: Workers, out: Evaluation
) -> None:
    estimates: dict[int, Any] = out.wbic if name == "wbic" else out.evidence
    estimator = WBIC if name == "wbic" else Evidence
    due: Sequence[int] = [rank for rank in out.ranks if rank not in estimates]
    if out.sampler is None or estimates:
        out.sampler = samplers(models, out.ranks[-1], options, workers.cores)
    sampler = out.sampler
    if options.sampler == "nuts" or not isinstance(models, Family):
        workers = Workers(1, workers.progress)  # nutpie runs its chains on threads of its own

    def first_run(rank: int) -> WBIC | Evidence:
        return estimator(sampler(rank), stream(seed, name, rank), options.draws)

    # The largest go first, so that the threads finish together.
    runs = workers.map(first_run, due[::-1], "WBIC" if name == "wbic" else "Evidence")
    estimates.update(zip(due, runs[::-1], strict=True))
    ordered = [estimates[rank] for rank in out.ranks]
    if options.target is not None:
        refine(ordered, options.target, options.mcse is None, workers)
    _record(out, name, np.array([estimate.value for estimate in ordered]))
    out.columns[f"{name}_mcse"] = np.array([estimate.mcse for estimate in ordered])


def samplers(
    models: Candidates, top: int, options: Options, cores: int
) -> Callable[[int], Sampler]:
    """A function from any rank up to ``top`` to its sampler."""
    if not isinstance(models, Family):
        return models.samplers()
    if options.sampler == "nuts":
        from bayesrank.bayes.tuned import tuned_samplers

        return tuned_samplers(models, top, options.chains, cores)
    if options.sampler != "auto":
        own = "hmc" if isinstance(models.posterior(top).kernel(1.0), Density) else "gibbs"
        if options.sampler != own:
            raise InputError(
                f"This family has no {options.sampler!r} sampler. Use {own!r} or 'nuts'."
            )
    return lambda rank: KernelSampler(models.posterior(rank), models.n, options.chains)
