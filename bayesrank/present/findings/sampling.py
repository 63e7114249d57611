"""Sentences on sampling, and on the checks that read its draws."""

from collections.abc import Callable
from typing import Any


def _misfit(what: str, statistic: str, observed: float, expected: float, count: int) -> str:
    others = f", and {count} statistics are off in all" * (count > 1)
    return (
        f"Data drawn from {what} do not look like yours: the {statistic} is {observed:.3g} against "
        f"{expected:.3g}{others}. Look for outliers, or transform the data."
    )


def _far(what: str, gap: float, error: float, rough: bool) -> str:
    side, cause = (
        ("below", "tempering leaves the data too little weight against the prior")
        if gap < 0
        else ("above", "the prior is far wider than one observation's worth")
    )
    source = "a rough estimate of the evidence" if rough else "the evidence"
    return f"{what} is {abs(gap):.1f} ± {error:.1f} nats {side} {source}, as it is when {cause}."


def _wbic_far(**facts: Any) -> str:
    return f"{_far(**facts)} Use the evidence instead: more draws will not mend this."


def _wbic_misled(ours: str, theirs: str, **facts: Any) -> str:
    return (
        f"WBIC's choice of {ours} is unreliable, and the evidence picks {theirs}. {_far(**facts)}"
    )


SENTENCES: dict[str, str | Callable[..., str]] = {
    "inseparable": "{what} cannot separate {pair}: they differ by {gap:.2f} ± {error:.2f}. Lower "
    "`mcse` to draw more.",
    "tied": "{what} hardly tells {pair} apart: they differ by {gap:.2f} ± {error:.2f} nats. Treat "
    "both as plausible.",
    "wbic_far": _wbic_far,
    "wbic_misled": _wbic_misled,
    "wbic_unchecked": "{what} could not be checked against the evidence, from which it may be "
    "far. Run the evidence too.",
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
