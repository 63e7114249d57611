"""`compare`: from a family, or from a user's models, to a result."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.api.result import TABLE_COLUMNS, Result
from bayesrank.core.arrays import Seed, resolve_seed
from bayesrank.core.errors import InputError
from bayesrank.core.threads import Workers, count_cores, serial_blas
from bayesrank.core.version import library_versions
from bayesrank.frequentist.ratio_tests import calibration
from bayesrank.present.notes import comparison_notes
from bayesrank.protocols.models import Candidates, Family
from bayesrank.protocols.options import DEFAULT_CRITERIA, Options
from bayesrank.selection.evaluation import Evaluation, evaluate, recommended_rule
from bayesrank.selection.store import Store


def compare(
    family: Family | Mapping[Hashable, Any],
    ranks: Iterable[int] | None = None,
    criteria: Iterable[str] | None = None,
    alpha: float = 0.05,
    seed: Seed = None,
    *,
    test: str = "auto",
    resamples: int | None = None,
    sampler: str = "auto",
    mcse: float | None = None,
    draws: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    progress: bool = True,
    **model_options: Any,
) -> Result:
    """Compare the ranks of a family, or a set of PyMC models.

    Parameters
    ----------
    family
        `RRR`, `PPCA`, `FactorAnalysis` or `MDS` with its data, or ``{label: pm.Model}``.
    ranks
        The ranks to show. By default all or, where there are many, enough to pass the answer.
    criteria
        Any of ``"bic"``, ``"sbic"``, ``"lrt"``, ``"wbic"`` and ``"evidence"``. The default is
        the first four for a family, and ``"wbic"`` for PyMC models.
    alpha
        The level of each test in the sequence.
    seed
        The same seed gives the same numbers. Without one, a seed is drawn and recorded.
    test
        How rank r is tested against r + 1. ``"auto"`` uses the family's null law where it is
        known and otherwise ``"bootstrap"``. ``"permutation"`` does not assume normal noise.
    resamples
        The most bootstrap or permutation samples for one test. The default is 399.
    sampler
        ``"auto"`` is the family's compiled kernel, and ``"nuts"`` its PyMC model under nutpie.
    mcse
        Sample until the ranks that contend have this Monte Carlo error. By default the aim is
        0.2, within a fixed amount of work.
    draws, chains
        The first run's draws in each chain. ``draws`` without ``mcse`` is the whole run.
    cores
        Threads to use; all by default. The numbers do not depend on it.
    progress
        Show a bar on standard error during long steps.
    **model_options
        For PyMC models: ``n``, ``potentials``, ``identified`` and ``check_latent`` as in `wbic`,
        and for sBIC ``learning_coefficients`` and ``multiplicities`` as in `sbic`. Without those,
        the coefficients are estimated by sampling.
    """
    seed = resolve_seed(seed)
    if criteria is None:
        criteria = ("wbic",) if isinstance(family, Mapping) else DEFAULT_CRITERIA
    options = Options(criteria, alpha, test, resamples, sampler, mcse, draws, chains)
    workers = Workers(count_cores(cores), progress)
    models: Candidates
    if isinstance(family, Mapping):
        from bayesrank.families.user_models.chain import ModelChain

        if ranks is not None:
            raise InputError("`ranks` does not apply to PyMC models: pass only those to compare.")
        models = ModelChain(family, options, seed, workers, **model_options)
    elif not isinstance(family, Family):
        raise InputError(
            "The first argument must be a family with its data, such as br.PPCA(X), or a dict of "
            f"PyMC models, not {getattr(family, '__name__', type(family).__name__)} alone."
        )
    elif model_options:
        raise InputError(f"`{next(iter(model_options))}` is not an option for a model family.")
    else:
        models = family
    with serial_blas:
        return _result(
            models, evaluate(models, ranks, options, seed, workers), options, seed, workers
        )


def _result(
    models: Candidates, out: Evaluation, options: Options, seed: int, workers: Workers
) -> Result:
    index = pd.Index(models.labels(out.ranks), name="rank", tupleize_cols=False)
    label = dict(zip(out.ranks, models.labels(out.ranks), strict=True))
    columns = pd.DataFrame(out.columns, index)
    table = columns[[name for name in TABLE_COLUMNS if name in columns]]
    effects = pd.DataFrame([models.effect_sizes(rank) for rank in out.ranks], index)
    details = effects.join(columns.drop(columns=table.columns))
    sampled = workers if options.sampled else Workers()
    rows = sampled.map(partial(_diagnostics, out), out.ranks, "Diagnostics")
    diagnostics = pd.DataFrame(rows, index)
    rule = recommended_rule(out.best)
    if out.wbic and "n_params" in table:
        diagnostics["half_n_params"] = table["n_params"] / 2
        if isinstance(models, Family) or "sbic" in table:
            truth = out.best[rule]
            theory = [models.learning_coefficient(k, min(k, truth))[0] for k in out.ranks]
            diagnostics["learning_coefficient_theory"] = theory
    curves = [
        estimate.curve.assign(row=out.ranks.index(rank)) for rank, estimate in out.evidence.items()
    ]
    settings = {
        "title": models.title,
        "family": type(models).__name__,
        "model": models.settings(),
        "n": models.n,
        "options": options.as_json(),
        "calibration": calibration(models, out.ranks[0], options.test)
        if isinstance(models, Family)
        else None,
        "seed": seed,
        "ranks": out.ranks,
        "labels": models.labels(out.ranks),
        "noun": models.noun,
        "effect_sizes": list(effects.columns),
        "versions": library_versions(options.sampler == "nuts" or not isinstance(models, Family)),
    }
    result = Result(
        table=table,
        best={name: label[out.best[name]] for name in Result.RULES if name in out.best},
        notes=[],
        details=details,
        diagnostics=diagnostics,
        temperatures=pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(),
        settings=settings,
        store=Store(models.itself, options, seed, workers, out.ranks[-1], out.sampler, out.wbic),
    )
    result.notes.extend(models.notes(out.best[rule], options.criteria, options.test))
    result.notes.extend(comparison_notes(result, models.ranks))
    return result


def _diagnostics(out: Evaluation, rank: int) -> dict[str, float]:
    row: dict[str, float] = {}
    if rank in out.wbic:
        row |= {"wbic_mcse": out.wbic[rank].mcse, **out.wbic[rank].diagnostics}
    if rank in out.evidence:
        row |= {"evidence_mcse": out.evidence[rank].mcse, **out.evidence[rank].diagnostics}
    return {
        name: value if isinstance(value, bool | int) else np.float64(value)
        for name, value in row.items()
    }
