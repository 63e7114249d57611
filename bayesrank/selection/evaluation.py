"""Running the criteria over the ranks. `compare` and `study` both build on this."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from bayesrank.core.errors import InputError
from bayesrank.core.options import Options
from bayesrank.core.threads import Workers
from bayesrank.criteria import CRITERIA, ranked
from bayesrank.criteria.base import Criterion, Run
from bayesrank.protocols.family import Candidates
from bayesrank.protocols.outcome import Finding


def served(models: Candidates, options: Options, asked: bool) -> Options:
    """The options without any criterion that the models cannot serve, unless it was ``asked``."""
    refusals = {}
    for name in options.criteria:
        try:
            CRITERIA[name].check(models)
            if not asked and (reason := models.discouraged(name)):
                raise InputError(reason)
        except InputError as refusal:
            refusals[name] = refusal
    names = tuple(name for name in options.criteria if name not in refusals)
    if refusals and (asked or not names):
        raise next(iter(refusals.values()))
    return replace(options, criteria=names) if refusals else options


def left_out(models: Candidates, options: Options, asked: bool) -> list[Finding]:
    """The family's objections to these criteria, which `served` drops: one for each reason."""
    labels: dict[str, list[str]] = {}
    for name in options.criteria:
        if reason := models.objection(name) or (not asked and models.discouraged(name)):
            labels.setdefault(reason, []).append(CRITERIA[name].choices[0].label)
    return [Finding("left_out", {"criteria": who, "reason": why}) for why, who in labels.items()]


def evaluate(
    models: Candidates,
    ranks: Any,
    options: Options,
    seed: int,
    workers: Workers,
    before: Callable[[Run, Criterion], None] = lambda run, criterion: None,
) -> Run:
    """Run the criteria on ``ranks``, or by default on as many as the recommending one wants.

    ``before`` is told of each criterion as its turn comes.
    """
    rule, *others = ranked(options.criteria)
    first = list(models.ranks[: models.first_ranks]) if ranks is None else _chosen(models, ranks)
    run = Run(models, options, seed, workers, first, rule.name)
    before(run, rule)
    rule.judge(run)
    while ranks is None and (wanted := list(models.ranks[: rule.extent(run)])) != run.ranks:
        run.ranks = wanted
        rule.judge(run)
    for criterion in others:
        before(run, criterion)
        criterion.judge(run)
    return run


def _chosen(models: Candidates, ranks: Any) -> list[int]:
    if not isinstance(ranks, Iterable) or isinstance(ranks, str):
        raise InputError(f"`ranks` must list the ranks to try, such as range(5), not {ranks!r}.")
    chosen = sorted({models.check_rank(rank) for rank in ranks})
    if not chosen:
        raise InputError("`ranks` is empty.")
    return chosen
