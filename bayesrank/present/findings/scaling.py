"""Sentences on the data of multidimensional scaling."""

from collections.abc import Callable


def _unconfirmed(rank: int, tested: int, p: float | None) -> str:
    why = "too few judgements are left to test it" if p is None else f"p = {p:.2g}"
    return (
        f"The robust test alone does not show more than {tested} of the {rank} dimensions ({why}). "
        "More objects or more judgements would settle it."
    )


SENTENCES: dict[str, str | Callable[..., str]] = {
    "map_unconfirmed": _unconfirmed,
    "map_minor": "dimension {rank} spreads the objects only {size:.0%} as far as the first",
}
