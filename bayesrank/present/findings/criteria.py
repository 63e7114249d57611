"""Sentences on the criteria's choices."""

from collections.abc import Callable
from typing import Any

from bayesrank.core.errors import joined, listing


def _no_rival(label: Any, exhausted: bool) -> str:
    reason = "these data allow no larger one" if exhausted else "`ranks` has no other"
    return f"Rank {label} had no rival: {reason}."


def _at_the_top(label: Any, exhausted: bool, noun: str, criteria: list[str]) -> str:
    last, advice = "largest", "A larger one may do better: pass more `ranks`."
    if noun == "model":
        last, advice = "last", "If the models grow in this order, add a larger one."
    elif exhausted:
        advice = "These data allow no larger one."
    who = joined(criteria)
    return f"The {last} {noun} tried, {listing([label])}, is the choice of: {who}. {advice}"


def _left_out(criteria: list[str], reason: str) -> str:
    return f"Left out: {joined(criteria)}. {reason}"


SENTENCES: dict[str, str | Callable[..., str]] = {
    "left_out": _left_out,
    "no_rival": _no_rival,
    "at_the_top": _at_the_top,
    "still_rising": "",  # the summary says "or more"
    "untried_below": "Rank {below} was not tried, so the rank may be lower than {rank}. Widen "
    "`ranks`.",
    "too_close": "The test of rank {rank} against {above} is too close to call: p = {p:.3f} ± "
    "{error:.3f} at α = {alpha:g}. Treat both ranks as plausible.",
    "later_rejection": "The tests stopped at rank {rank}, but that of rank {later} against the "
    "next rejects (p = {p:.1g}). Several dimensions of similar size can hide each other, so the "
    "rank may be higher.",
    "saturated_rejects": "The saturated test rejects every rank tried, so no rank here describes "
    "the data exactly. Judge the larger ranks by how much they explain as well.",
}
