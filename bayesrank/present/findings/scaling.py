"""Sentences on the data of multidimensional scaling."""

from collections.abc import Callable

from bayesrank.core.errors import counted

_MINOR = "dimension {rank} spreads the objects only {size:.0%} as far as the first"


def _unconfirmed(rank: int, tested: int, p: float | None) -> str:
    why = "too few judgements are left to test it" if p is None else f"p = {p:.2g}"
    return (
        f"The robust test alone does not show more than {tested} of the {rank} dimensions ({why}). "
        "More objects or more judgements would settle it."
    )


def _copies(groups: list[str], count: int) -> str:
    more = f"; and {count - len(groups)} more groups" * (count > len(groups))
    return (
        f"Some objects are copies of each other: {'; '.join(groups)}{more}. Each counts once, and "
        "its copies share its place in the map."
    )


def _slips(count: int, worst: list[str]) -> str:
    which = "" if count == len(worst) else "most of all "
    verb = "is far from the map and gets" if count == 1 else "are far from the map and get"
    return (
        f"{counted(count, 'judgement')} {verb} little weight: {which}{'; '.join(worst)}. Check for "
        "slips. `fit.slips` has the values."
    )


SENTENCES: dict[str, str | Callable[..., str]] = {
    "map_unconfirmed": _unconfirmed,
    "map_minor": _MINOR,
    "map_minor_at_least": _MINOR + ". Still smaller ones were not tested",
    "map_shuffled": "These dissimilarities show no more spatial structure than shuffled ones do "
    "(p = {p:.2g}). MDS has no rank 0, so the recommended map may be of noise alone.",
    "map_copies": _copies,
    "map_slips": _slips,
    "map_noisy": "The judgements of {who} are noisier than the rest, by a factor of up to "
    "{factor:.1f}, and get less weight. `fit.{noun}_noise` has every {noun}'s level.",
    "map_weights": "Each subject has a weight on each dimension (INDSCAL). Where the weights "
    "differ they fix the axes, so read the axes as they stand and do not rotate them.",
    "map_censored": "{share:.0%} of the ratings share an extreme value, as at an end of a scale. "
    "They are taken to mean at least that extreme.",
    "map_loose": "Too few pairs involve {objects} to fix a place in {rank} dimensions.",
    "map_rough_sbic": "sBIC is rough here: its theory holds as each pair is judged more often.",
    "map_incomplete": "sBIC's coefficients assume that every pair was judged, and some were not.",
    "map_exact": "The fit of rank {rank} is exact: the dissimilarities have no noise beyond "
    "rounding.",
    "map_separable": "The comparisons are perfectly separable: a map of rank {rank} agrees with "
    "every response. Its scale and details are not determined, and no larger rank can do better.",
    "map_runaway": "At rank {rank} the likelihood has no maximum: some comparisons are separable, "
    "and the map grows without limit. No test of this rank exists. Trust the posterior map, not "
    "the fitted coordinates.",
    "map_structureless": "The map explains only {share:.0%} of the variance. MDS has no rank 0, so "
    "the judgements may have no spatial structure at all. If they are similarities, pass "
    "`similarity=True`.",
    "map_small": "Significant is not large: rank {enough} explains {share:.2%} of the variance, "
    "against {whole:.2%} at rank {rank}. Precise data reveal small departures from a flat map, so "
    "rank {enough} may serve as well for a picture.",
    "map_unreplicated": "There is no saturated test: too few judgements were repeated with "
    "different results.",
}
