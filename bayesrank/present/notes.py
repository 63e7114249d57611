"""Plain sentences on what to distrust in a comparison, whatever the family."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesrank.bayes.trace import contenders
from bayesrank.core.errors import joined, listing, named

if TYPE_CHECKING:
    from bayesrank.api.result import Result

#: The sampled criteria, as the subject of a sentence.
SUBJECTS = {"wbic": "WBIC", "evidence": "The evidence"}
MAX_R_HAT = 1.05
MIN_ESS = 100
MAX_DIVERGENT_SHARE = 0.02
#: A ladder has dozens of short rungs, so its worst R-hat is larger by chance alone.
_MAX_LADDER_R_HAT = 1.3


def comparison_notes(result: Result, possible: range) -> Iterator[str]:
    """``possible`` are all the ranks that the data allow."""
    noun = result.noun
    tried, below = result.settings["ranks"], result.key(None) - 1
    yield from _edges(result, tried[-1] == possible[-1], noun)
    if below in possible and below not in tried and len(tried) > 1:
        yield (
            f"Rank {below} was not tried, so the rank may be lower than {result.rank}. Widen "
            "`ranks`."
        )
    if "p_next" in result.table:
        yield from _tests(result)
    for name in ("wbic", "evidence"):
        if name in result.table:
            yield from _separation(result, name, noun)
    if "wbic" in result.table:
        near = contenders(*result.table[["wbic", "wbic_mcse"]].to_numpy().T)
        # Stuck chains have a large error, so a rank whose run is broken counts as a contender.
        for check in _rows(result.diagnostics[near]):
            yield from sampling_notes(check, f"WBIC of {named(noun, [check['label']])}")
    if "evidence" in result.table:
        near = contenders(*result.table[["evidence", "evidence_mcse"]].to_numpy().T)
        for check in _rows(result.diagnostics[near]):
            yield from ladder_notes(check, f"The evidence of {named(noun, [check['label']])}")


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.assign(label=frame.index).to_dict("records"))


def _edges(result: Result, exhausted: bool, noun: str) -> Iterator[str]:
    ranks = result.table.index.tolist()
    at_top = [result.RULES[name] for name, rank in result.best.items() if rank == ranks[-1]]
    if len(ranks) == 1 and noun == "rank":
        reason = "these data allow no larger one" if exhausted else "`ranks` has no other"
        yield f"Rank {ranks[0]} had no rival: {reason}."
    if not at_top or len(ranks) == 1:
        return
    who = joined(at_top)
    if noun == "model":
        advice = "If the models grow in this order, add a larger one."
    elif exhausted:
        advice = "These data allow no larger one."
    else:
        advice = "A larger one may do better: pass more `ranks`."
    last = "last" if noun == "model" else "largest"
    yield f"The {last} {noun} tried, {listing(ranks[-1:])}, is the choice of: {who}. {advice}"


def _tests(result: Result) -> Iterator[str]:
    table, alpha = result.table, result.settings["options"]["alpha"]
    steps = table.join(result.details).loc[: result.best["lrt"]]
    for rank, p, error in steps[["p_next", "p_next_mcse"]].itertuples():
        if abs(p - alpha) < 2 * error and p > alpha / 3:
            yield (
                f"The test of rank {rank} against {rank + 1} is too close to call: p = {p:.3f} ± "
                f"{error:.3f} at α = {alpha:g}. Treat both ranks as plausible."
            )
    later = table["p_next"].loc[result.best["lrt"] :].iloc[1:]
    if len(later) and later.min() < alpha / (2 * len(later)):
        yield (
            f"The tests stopped at rank {result.best['lrt']}, but that of rank {later.idxmin()} "
            f"against the next rejects (p = {later.min():.1g}). Several dimensions of similar size "
            "can hide each other, so the rank may be higher."
        )
    if "lrt_saturated" in result.best and (table["p_saturated"] <= alpha).all():
        yield (
            "The saturated test rejects every rank tried, so no rank here describes the data "
            "exactly. Judge the larger ranks by how much they explain as well."
        )


def _separation(result: Result, name: str, noun: str) -> Iterator[str]:
    title = SUBJECTS[name]
    order = result.table.sort_values(name, ascending=False)
    values, errors = order[name].to_numpy(), order[f"{name}_mcse"].to_numpy()
    if len(order) > 1 and values[0] - values[1] < 2 * np.hypot(*errors[:2]):
        yield (
            f"{title} cannot separate {named(noun, order.index[:2])}: they differ by "
            f"{values[0] - values[1]:.2f} ± {np.hypot(*errors[:2]):.2f}. Lower `mcse` to draw more."
        )
    yield from target_notes(
        title, errors[contenders(values, errors)].max(), result.settings["options"]["mcse"]
    )


def target_notes(title: str, error: float, target: float | None) -> Iterator[str]:
    """A note if sampling ended short of the error that the user asked for."""
    if target is not None and error > target:
        yield (
            f"{title} stopped at an error of {error:.2g}, above `mcse`={target:g}: its chains are "
            "stuck or at their limit."
        )


def sampling_notes(check: dict[str, Any], what: str) -> Iterator[str]:
    """The findings in one run's diagnostics."""
    if check["separate_modes"]:
        yield (
            f"{what} is unreliable: its chains sit in different modes of the likelihood (R-hat "
            f"{check['r_hat']:.2f}). More draws will not mend that. Try more chains or other "
            "priors."
        )
    elif check["r_hat"] > MAX_R_HAT or check["ess"] < MIN_ESS:
        yield (
            f"{what} has not converged: R-hat is {check['r_hat']:.2f} and the effective sample "
            f"size {check['ess']:.0f}. Raise `draws`."
        )
    if check["divergences"] > MAX_DIVERGENT_SHARE * check["draws"]:
        yield (
            f"{what} may be biased: {check['divergences']:.0f} of its {check['draws']:.0f} draws "
            "ended in divergences. Try a narrower prior or another parametrisation."
        )


def ladder_notes(check: dict[str, Any], what: str) -> Iterator[str]:
    """The findings in one temperature ladder's diagnostics."""
    if check["ladder_r_hat"] > _MAX_LADDER_R_HAT:
        yield (
            f"{what} is unreliable: at some temperature its chains have not converged (R-hat "
            f"{check['ladder_r_hat']:.2f}). Raise `draws`."
        )
    if check["ladder_divergent_share"] > 2.5 * MAX_DIVERGENT_SHARE:
        yield (
            f"{what} may be biased: {check['ladder_divergent_share']:.0%} of its draws ended in "
            "divergences. Try a narrower prior or another parametrisation."
        )
