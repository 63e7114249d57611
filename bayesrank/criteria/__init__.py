"""The rules for choosing a rank. A new one is a file here, and an entry in `CRITERIA`."""

from collections.abc import Iterable

from bayesrank.core.errors import InputError, one_of
from bayesrank.criteria import bic, ekc, evidence, lrt, major, map, parallel, sbic, wbic
from bayesrank.criteria.base import Criterion

#: In the order of the table's columns. Their choices are listed in the reverse order.
CRITERIA: dict[str, Criterion] = {
    criterion.name: criterion
    for criterion in (
        bic.BIC(),
        sbic.SingularBIC(),
        wbic.WBIC(),
        evidence.Evidence(),
        lrt.RatioTest(),
        map.MinimumPartial(),
        ekc.EmpiricalKaiser(),
        parallel.Parallel(),
        major.Major(),
    )
}
CHOICES = {choice.key: choice for each in CRITERIA.values() for choice in each.choices}
FORMATS = {"loglik": ".2f", "n_params": ".0f"} | {
    name: form for each in CRITERIA.values() for name, form in (each.columns | each.details).items()
}


def ranked(names: Iterable[str]) -> list[Criterion]:
    """These criteria in the order of preference. The first recommends."""
    return sorted((CRITERIA[name] for name in names), key=lambda each: -each.preference)


def checked_names(criteria: str | Iterable[str] | None, sampled: bool = True) -> tuple[str, ...]:
    """The names asked for, quick ones first. None is the defaults, ``sampled`` ones or not."""
    names = criteria.split(",") if isinstance(criteria, str) else criteria
    if names is None:
        names = [c.name for c in CRITERIA.values() if c.default and (sampled or not c.sampled)]
    if not isinstance(names, Iterable):
        raise InputError(f"`criteria` must be a list of names, not {criteria!r}.")
    asked = {one_of("criteria", str(name).strip().lower(), CRITERIA) for name in names}
    if not asked:
        raise InputError(f"`criteria` is empty. Choose from {', '.join(CRITERIA)}.")
    return tuple(sorted(filter(asked.__contains__, CRITERIA), key=lambda n: CRITERIA[n].sampled))
