"""`compare`: from a family, or from a user's models, to a result."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any

from bayesrank.api.result import Result
from bayesrank.core.arrays import Seed, resolve_seed
from bayesrank.core.errors import InputError
from bayesrank.core.interrupts import interruptible
from bayesrank.core.options import Options
from bayesrank.core.progress import whole_job
from bayesrank.core.threads import Workers, count_cores, serial_blas
from bayesrank.criteria import checked_names
from bayesrank.present.findings import sentences
from bayesrank.present.waiting import announce
from bayesrank.protocols.family import Candidates, Family
from bayesrank.selection.comparison import conclude
from bayesrank.selection.evaluation import evaluate, left_out, served


def compare(
    family: Family | Mapping[Hashable, Any],
    ranks: Iterable[int] | None = None,
    criteria: Iterable[str] | None = None,
    alpha: float = Options.alpha,
    seed: Seed = None,
    *,
    test: str = Options.test,
    resamples: int | None = None,
    sampler: str = Options.sampler,
    mcse: float | None = None,
    draws: int | None = None,
    chains: int = Options.chains,
    cores: int | None = None,
    progress: bool = True,
    **model_options: Any,
) -> Result:
    """Compare the ranks of a family, or a set of PyMC models.

    Parameters
    ----------
    family
        `RRR`, `PPCA`, `FactorAnalysis`, `Cointegration` or `MDS` with its data, or
        ``{label: pm.Model}``.
    ranks
        The ranks to show. By default all or, where there are many, enough to pass the answer.
    criteria
        Any of ``"major"``, ``"bic"``, ``"sbic"``, ``"lrt"``, ``"wbic"`` and ``"evidence"``, and
        for tables ``"parallel"``, ``"ekc"`` and ``"map"``. The default is those of the first six
        that the models can serve. ``["major"]`` is the quickest.
    alpha
        The level of each test in the sequence.
    seed
        The same seed gives the same numbers. Without one, a seed is drawn and recorded.
    test
        How rank r is tested against r + 1. ``"auto"`` uses the family's null law where it is
        known and otherwise ``"bootstrap"``. ``"permutation"`` does not assume normal noise.
    resamples
        The most bootstrap or permutation samples for one test. The default is 399, or 199 if
        another criterion recommends.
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
        If it takes over two seconds, show a bar on standard error, and the recommendation as soon
        as it is known.
    **model_options
        For PyMC models: ``n``, ``potentials``, ``identified`` and ``check_latent`` as in `wbic`,
        and for sBIC ``learning_coefficients`` and ``multiplicities`` as in `sbic`. Without those,
        the coefficients are estimated by sampling.
    """
    seed = resolve_seed(seed)
    if criteria is None and isinstance(family, Mapping):
        names = checked_names(("wbic", "evidence"))
    else:
        names = checked_names(criteria)
    options = Options(names, alpha, test, resamples, sampler, mcse, draws, chains)
    workers = Workers(count_cores(cores), progress)
    models: Candidates
    if isinstance(family, Mapping):
        from bayesrank.families.user_models.chain import ModelChain

        if ranks is not None:
            raise InputError("`ranks` does not apply to PyMC models: pass only those to compare.")
        models = ModelChain(family, options, seed, workers, **model_options)
    elif not isinstance(family, Candidates):
        raise InputError(
            "The first argument must be a family with its data, such as br.PPCA(X), or a dict of "
            f"PyMC models, not {getattr(family, '__name__', type(family).__name__)} alone."
        )
    elif model_options:
        raise InputError(f"`{next(iter(model_options))}` is not an option for a model family.")
    else:
        models = family
    with whole_job("Comparing", progress) as job, serial_blas, interruptible(), workers.lent():
        omitted = left_out(models, options, asked=criteria is not None)
        options = served(models, options, asked=criteria is not None)
        run = evaluate(models, ranks, options, seed, workers, partial(announce, job))
        result = Result(**vars(conclude(run)))
    result.findings.extend(omitted)
    result.notes.extend(sentences(result.findings))
    return result
