"""The plots of what was sampled."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from bayesrank.core.colours import BLUE, GREEN, GREY, ORANGE, PALETTE
from bayesrank.core.figures import LITERAL, label_ticks, legend, panels
from bayesrank.frequentist.information import probabilities
from bayesrank.present.axes import rank_axis
from bayesrank.selection.comparison import Comparison

_STYLES = ("o-", "s--", "^-.", "x:")


def available(result: Comparison, rank: Hashable | None) -> dict[str, Callable[[Figure], None]]:
    """Those for which the result has the numbers."""
    table, key, family = result.table, result.key(rank), result.noun == "rank"
    plots: dict[str, Callable[[Figure], None]] = {}
    if family and result.sampled and (key if rank is not None else table.index[-1]) > 0:
        plots["singular_values"] = partial(_singular_values, result, rank)
    if "wbic" in table:
        plots["learning_coefficients"] = partial(_learning_coefficients, result)
    if "wbic" in table and "sbic" in table:
        plots["wbic_sbic"] = partial(_wbic_against_sbic, result)
    if "evidence" in table:
        plots["probabilities"] = partial(_probabilities, result)
    if "evidence" in table and (result.store.can_sample or result.store.curves):
        plots["temperature"] = partial(_temperature, result)
    return plots


def _singular_values(result: Comparison, rank: Hashable | None, figure: Figure) -> None:
    """By default of a rank above the recommended one, whose surplus should hug zero."""
    ranks = result.setup.ranks
    key = max(ranks[: ranks.index(result.key(None)) + 3]) if rank is None else result.key(rank)
    draws = result.store.posterior(key)["posterior"]["singular_values"]
    values = draws.values.reshape(-1, key)
    (ax,) = panels(figure, 1, 1, (6.0, 4.0))
    parts: Any = ax.violinplot(values, range(key), showextrema=False, widths=0.8)
    for j, body in enumerate(parts["bodies"]):
        body.set(facecolor=BLUE if j < result.rank else GREY, alpha=0.45)
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    ax.errorbar(range(key), middle, [middle - low, high - middle], fmt="o", ms=4, color="k")
    label_ticks(ax.xaxis, range(1, key + 1))
    ax.set(
        xlabel="component (grey: beyond the recommended rank)",
        ylabel="singular value, with 90% interval",
    )
    ax.set(ylim=(0, None), title=f"Posterior singular values at rank {key}")


def _learning_coefficients(result: Comparison, figure: Figure) -> None:
    checks = result.diagnostics
    (ax,) = panels(figure, 1, 1, (6.0, 4.0))
    if "half_n_params" in checks:
        ax.plot(checks["half_n_params"].to_numpy(), "--", color=ORANGE, label="d/2, as BIC assumes")
    if "learning_coefficient_theory" in checks:
        theory = checks["learning_coefficient_theory"].to_numpy()
        ax.plot(theory, color=GREEN, label=f"theory, if {result.rank} is true")
    estimates, errors = checks["learning_coefficient"], checks["learning_coefficient_mcse"]
    ax.errorbar(
        range(len(checks)),
        estimates,
        2 * errors,
        fmt="o",
        ms=4,
        capsize=2,
        color=BLUE,
        label="estimated (± 2 MCSE)",
    )
    ax.set(ylabel="learning coefficient λ", title="Learning coefficients")
    rank_axis(result, ax)
    legend(ax)


def _wbic_against_sbic(result: Comparison, figure: Figure) -> None:
    table = result.table
    (ax,) = panels(figure, 1, 1, (5.6, 4.4))
    gaps = np.minimum(*(table[name].max() - table[name] for name in ("sbic", "wbic")))
    shown = table[gaps <= max(30, gaps.nsmallest(3).max())]
    ax.errorbar(
        shown["sbic"], shown["wbic"], 2 * shown["wbic_mcse"], fmt="o", ms=4, capsize=2, color=BLUE
    )
    for label, x, y in shown[["sbic", "wbic"]].itertuples():
        ax.annotate(str(label), (x, y), xytext=(5, -9), textcoords="offset points", **LITERAL)
    offset = (shown["wbic"] - shown["sbic"]).median()
    anchor = shown["sbic"].mean()
    ax.axline(
        (anchor, anchor + offset),
        slope=1,
        color=GREY,
        linewidth=0.8,
        label=f"WBIC = sBIC {offset:+.1f}",
    )
    ax.set(
        xlabel="sBIC",
        ylabel="WBIC (± 2 MCSE)",
        title=f"WBIC against sBIC, for the leading {result.noun}s",
    )
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(nbins=5)
    legend(ax)


def _probabilities(result: Comparison, figure: Figure) -> None:
    """The posterior over the rows of the table, which all have the same prior probability."""
    table, noun = result.table, result.noun
    (ax,) = panels(figure, 1, 1, (6.0, 4.0))
    values, errors = table["evidence"].to_numpy(), table["evidence_mcse"].to_numpy()
    chances, places = probabilities(values), np.arange(len(table))
    redrawn = np.random.default_rng(0).normal(values, errors, (2000, len(values)))
    low, high = np.quantile([probabilities(row) for row in redrawn], [0.025, 0.975], axis=0)
    ax.bar(places, chances, color=BLUE, label="from the evidence")
    ax.vlines(
        places, low, high, color="k", linewidth=1.2, label="the evidence's Monte Carlo error (95%)"
    )
    if "sbic_prob" in table:
        ax.plot(places + 0.2, table["sbic_prob"], "D", ms=5, color=ORANGE, label="from sBIC")
    ax.set(ylim=(0, 1.03), ylabel="posterior probability")
    ax.set_title(f"The posterior over {noun}s" + ", if the model is exact" * (noun == "rank"))
    rank_axis(result, ax)
    legend(ax)


def _temperature(result: Comparison, figure: Figure) -> None:
    """The leaders and WBIC's choice. A curve meets its evidence at the β that WBIC needed."""
    whole, near = panels(figure, 1, 2, (10.5, 4.0))
    store, setup, evidence = result.store, result.setup, result.table["evidence"].to_numpy()
    rows = [setup.labels.index(result.best.get("wbic", result.rank)), *np.argsort(-evidence)]
    rows = [i for i in dict.fromkeys(rows) if store.can_sample or setup.ranks[i] in store.curves]
    curves = store.temperatures(setup.ranks[row] for row in sorted(rows[: len(_STYLES)]))
    beta, top = 1 / np.log(setup.n or 100), max(curves["row"], key=evidence.__getitem__)
    best = curves[curves["row"] == top].set_index("beta")["loglik"]
    for (row, curve), colour, style in zip(curves.groupby("row"), PALETTE, _STYLES, strict=False):
        look: Any = {"color": colour, "ms": 4, "label": f"{result.noun} {setup.labels[row]}"}
        lead = (curve.set_index("beta")["loglik"] - best).dropna()
        whole.plot(lead.index, lead, style, **look)
        warm = curve[curve["beta"] > beta / 2]
        gap = warm["loglik"] - evidence[row]
        near.errorbar(warm["beta"], gap, 2 * warm["loglik_mcse"], fmt=style, **look)
    whole.set_yscale("symlog", linthresh=10)
    whole.yaxis.set_major_formatter("{x:,.0f}")
    whole.set(ylabel="mean log-likelihood, less the best one's")
    whole.set_title("WBIC picks the highest curve at its β")
    near.axhline(0, color="k", linewidth=0.8)
    near.set(ylabel="mean log-likelihood, less the evidence")
    near.set_title("WBIC's error is the height at its β")
    for ax in (whole, near):
        if setup.n:
            ax.axvline(beta, color=GREY, linewidth=2, alpha=0.6, label="WBIC's β = 1 / log n")
        ax.set(xscale="log", xlabel="inverse temperature β")
    near.xaxis.set_major_locator(FixedLocator([0.05, 0.1, 0.2, 0.5, 1]))
    near.xaxis.set(major_formatter="{x:g}", minor_locator=FixedLocator([]))
    legend(near)
