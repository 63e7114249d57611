"""A plain sentence for each kind of `Finding`: what to distrust, and what to try."""

from collections.abc import Callable, Iterable
from typing import Any

from bayesrank.core.errors import joined, listing
from bayesrank.protocols.outcome import Finding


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


def _misfit(what: str, statistic: str, observed: float, expected: float, count: int) -> str:
    others = f", and {count} statistics are off in all" * (count > 1)
    return (
        f"Data drawn from {what} do not look like yours: the {statistic} is {observed:.3g} against "
        f"{expected:.3g}{others}. Look for outliers, or transform the data."
    )


#: A template for the finding's facts, or a function of them.
SENTENCES: dict[str, str | Callable[..., str]] = {
    "no_rival": _no_rival,
    "at_the_top": _at_the_top,
    "untried_below": "Rank {below} was not tried, so the rank may be lower than {rank}. Widen "
    "`ranks`.",
    "too_close": "The test of rank {rank} against {above} is too close to call: p = {p:.3f} ± "
    "{error:.3f} at α = {alpha:g}. Treat both ranks as plausible.",
    "later_rejection": "The tests stopped at rank {rank}, but that of rank {later} against the "
    "next rejects (p = {p:.1g}). Several dimensions of similar size can hide each other, so the "
    "rank may be higher.",
    "saturated_rejects": "The saturated test rejects every rank tried, so no rank here describes "
    "the data exactly. Judge the larger ranks by how much they explain as well.",
    "inseparable": "{what} cannot separate {pair}: they differ by {gap:.2f} ± {error:.2f}. Lower "
    "`mcse` to draw more.",
    "short_of_target": "{what} stopped at an error of {error:.2g}, above `mcse`={target:g}: its "
    "chains are stuck or at their limit.",
    "separate_modes": "{what} is unreliable: its chains sit in different modes of the likelihood "
    "(R-hat {r_hat:.2f}). More draws will not mend that. Try more chains or other priors.",
    "not_converged": "{what} has not converged: R-hat is {r_hat:.2f} and the effective sample size "
    "{ess:.0f}. Raise `draws`.",
    "divergences": "{what} may be biased: {divergences:.0f} of its {draws:.0f} draws ended in "
    "divergences. Try a narrower prior or another parametrisation.",
    "ladder_not_converged": "{what} is unreliable: at some temperature its chains have not "
    "converged (R-hat {ladder_r_hat:.2f}). Raise `draws`.",
    "ladder_divergences": "{what} may be biased: {ladder_divergent_share:.0%} of its draws ended "
    "in divergences. Try a narrower prior or another parametrisation.",
    "no_loo": "LOO was not run: it needs the likelihood of each observation, within its size "
    "limit.",
    "loo_prefers": "LOO prefers {what} for prediction, by {gap:.1f} ± {error:.1f} nats.",
    "influential": "{count:.0f} of the observations have great influence on the fit (Pareto k "
    "above {limit}), so LOO is rough. Check them for errors.",
    "no_predictive": "Predictive checks were not run: they need raw data, and a model that can "
    "draw more.",
    "misfit": _misfit,
    "prior_matters": "{what} depends on the prior here: it picks {noun} {usual}. With a prior a "
    "third as wide it picks {narrow}, and with one three times as wide {wide}.",
}


def sentences(findings: Iterable[Finding]) -> list[str]:
    """The notes that tell of these findings."""
    forms = ((SENTENCES[kind], facts) for kind, facts in findings)
    return [(form if callable(form) else form.format)(**facts) for form, facts in forms]
