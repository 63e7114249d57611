"""The plots that any result can draw."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from bayesrank.core.colours import BLUE, GREEN, GREY, ORANGE, PALETTE
from bayesrank.core.errors import InputError, listing
from bayesrank.core.figures import LITERAL, label_ticks, legend, new_figure, panels
from bayesrank.criteria import CHOICES
from bayesrank.criteria.base import SCALE, Choice
from bayesrank.present.summary import headline
from bayesrank.selection.comparison import Comparison


def available(result: Comparison, rank: Hashable | None) -> dict[str, Callable[[Figure], None]]:
    """The plots for which the result has the numbers."""
    table, key = result.table, result.key(rank)
    family = result.noun == "rank"
    plots: dict[str, Callable[[Figure], None]] = {"criteria": partial(_criteria, result)}
    if "loglik" in table:
        plots |= {name: partial(_own, result, key, name) for name in result.store.fit(key).plots()}
    if family and result.sampled and (key if rank is not None else table.index[-1]) > 0:
        plots["singular_values"] = partial(_singular_values, result, rank)
    if "wbic" in table:
        plots["learning_coefficients"] = partial(_learning_coefficients, result)
    if "wbic" in table and "sbic" in table:
        plots["wbic_sbic"] = partial(_wbic_against_sbic, result)
    if "evidence" in table:
        plots["temperature"] = partial(_temperature, result)
    return plots


def _own(result: Comparison, key: int, name: str, figure: Figure) -> None:
    store, fit = result.store, result.store.fit(key)
    sampled = result.sampled or key in store.posteriors
    fit.plots()[name](figure, fit, store.posterior(key)["posterior"] if sampled else None)


def draw(result: Comparison, kind: str, rank: Hashable | None) -> Figure:
    """A new figure with one plot."""
    plots = available(result, rank)
    if not isinstance(kind, str) or kind not in plots:
        raise InputError(
            f"There is no plot {kind!r} for this {result.noun} and these criteria. `kind` can be "
            f"{listing(plots, 20)}."
        )
    plot, figure = plots[kind], new_figure()
    plot(figure)
    return figure


def _rank_axis(result: Comparison, ax: Axes) -> None:
    label_ticks(ax.xaxis, result.table.index, 16)
    ax.set_xlabel(result.noun)
    ax.axvline(result.table.index.get_loc(result.rank), color="0.92", linewidth=14, zorder=0)


def _criteria(result: Comparison, figure: Figure) -> None:
    table = result.table
    names = [each.name for each in result.criteria if each.caption == SCALE]
    tests = [CHOICES[key] for key in result.best if CHOICES[key].legend]
    major = "major_prob" in table
    count = max(major + bool(names) + bool(tests), 1)
    every = panels(figure, 1, count, (min(5.2 * count, 12.6) + 0.6, 4.0))
    axes = every[major:]
    figure.suptitle(headline(result), **LITERAL)
    if major:
        every[0].bar(range(len(table)), table["major_prob"], color=CHOICES["major"].colour)
        every[0].set(ylim=(0, 1.02), ylabel="probability of being the major number")
    for name in names:
        colour, gap = CHOICES[name].colour, (table[name] - table[name].max()).to_numpy()
        errors = 2 * table[f"{name}_mcse"] if f"{name}_mcse" in table else None
        label = f"{CHOICES[name].label} picks {result.best[name]}"
        axes[0].errorbar(
            range(len(gap)), gap, errors, fmt="o-", ms=4, capsize=2, color=colour, label=label
        )
    if names:
        axes[0].set_yscale("symlog", linthresh=10, linscale=1.5)
        axes[0].yaxis.set_minor_locator(FixedLocator([-2, -4, -6, -8]))
        axes[0].yaxis.set_major_formatter("{x:,.0f}")
        axes[0].set_ylim(min(axes[0].get_ylim()[0], -10.5), 1.5)
        axes[0].set_ylabel(
            "nats from the criterion's best"
            + " (± 2 MCSE)" * bool(result.sampled)
            + "\nlog scale beyond −10"
        )
        legend(axes[0])
    if tests:
        _p_values(result, tests, axes[-1])
    for ax in every:
        _rank_axis(result, ax)


def _p_values(result: Comparison, tests: list[Choice], ax: Axes) -> None:
    alpha, floor = result.setup.options.alpha, 1e-5
    lines = [
        (test.column, test.colour, f"{marker}-", f"{test.legend}: picks {result.best[test.key]}")
        for test, marker in zip(tests, cycle("os^"))
    ]
    lines.append(("p_next_chi2", GREY, "x:", "naive χ², not valid"))
    for i, (name, colour, style, label) in enumerate(lines):
        if name in result.table and result.table[name].notna().any():
            p = result.table[name].clip(lower=floor).to_numpy()
            ax.plot(p, style, ms=4, color=colour, label=label, zorder=2 if i else 3)
    ax.axhline(alpha, color="0.3", linewidth=0.8, linestyle="--", label=f"α = {alpha:g}")
    ax.set(yscale="log", ylim=(floor / 2, 2), ylabel=f"p-value (floored at {floor:g})")
    legend(ax)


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
    _rank_axis(result, ax)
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


def _temperature(result: Comparison, figure: Figure) -> None:
    whole, near = panels(figure, 1, 2, (10.5, 4.0))
    labels = result.setup.labels
    evidence = result.table.loc[labels, "evidence"].to_numpy()
    leaders = np.sort(np.argsort(-evidence)[:4])
    beta = 1 / np.log(result.setup.n or 100)
    for row, colour in zip(leaders, PALETTE, strict=False):
        curve = result.temperatures[result.temperatures["row"] == row]
        label = f"{result.noun} {labels[row]}"
        whole.plot(
            curve["beta"],
            curve["loglik"] - result.temperatures["loglik"].max(),
            color=colour,
            label=label,
        )
        warm = curve[curve["beta"] > beta / 2]
        near.errorbar(warm["beta"], warm["loglik"], 2 * warm["loglik_mcse"], fmt=".-", color=colour)
        near.axhline(evidence[row], color=colour, linewidth=0.8, linestyle=":")
    whole.set(xscale="log", yscale="symlog", ylabel="mean log-likelihood, less its highest")
    whole.set_ylim(top=1)
    whole.set_title("The whole ladder")
    near.set(
        ylabel="mean log-likelihood", title="The evidence (dotted) is the area under each curve"
    )
    for ax in (whole, near):
        if result.setup.n:
            ax.axvline(
                beta, color=GREY, linestyle="--", linewidth=0.8, label="WBIC's β = 1 / log n"
            )
        ax.set_xlabel("inverse temperature β")
    legend(whole)
