"""The plots that any result can draw."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from bayesrank.core.colours import GREY
from bayesrank.core.errors import InputError, listing
from bayesrank.core.figures import LITERAL, legend, new_figure, panels
from bayesrank.criteria import CHOICES
from bayesrank.criteria.base import SCALE, Choice
from bayesrank.present import sampling_plots
from bayesrank.present.axes import rank_axis
from bayesrank.present.summary import choice, headline
from bayesrank.protocols.fit import Fit
from bayesrank.selection.comparison import Comparison


def available(
    result: Comparison, rank: Hashable | None, fit: Fit | None = None
) -> dict[str, Callable[[Figure], None]]:
    """The plots for which the result has the numbers. ``fit`` is another view of that rank."""
    key = result.key(rank)
    plots: dict[str, Callable[[Figure], None]] = {"criteria": partial(_criteria, result)}
    if result.has_fit:
        fit = result.store.fit(key) if fit is None else fit
        plots |= {name: partial(_own, result, key, fit, name) for name in fit.plots()}
    return plots | sampling_plots.available(result, rank)


def _own(result: Comparison, key: int, fit: Fit, name: str, figure: Figure) -> None:
    store = result.store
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


def _criteria(result: Comparison, figure: Figure) -> None:
    table = result.table
    names = [each.name for each in result.criteria if each.caption == SCALE]
    tests = [CHOICES[key] for key in result.best if CHOICES[key].legend]
    major = "major_prob" in table
    count = max(major + bool(names) + bool(tests), 1)
    every = panels(figure, 1, count, (min(5.2 * count, 12.6) + 0.6, 4.0))
    axes = every[major:]
    detectable = f", of {result.best['robust']} detectable" if major else ""
    figure.suptitle(headline(result) + detectable, **LITERAL)
    if major:
        every[0].bar(range(len(table)), table["major_prob"], color=CHOICES["major"].colour)
        every[0].set(ylim=(0, 1.02), ylabel="probability of being the major number")
    for name in names:
        colour, gap = CHOICES[name].colour, (table[name] - table[name].max()).to_numpy()
        errors = 2 * table[f"{name}_mcse"] if f"{name}_mcse" in table else None
        label = f"{CHOICES[name].label} picks {choice(result, name)}"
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
        rank_axis(result, ax)


def _p_values(result: Comparison, tests: list[Choice], ax: Axes) -> None:
    alpha, floor = result.setup.options.alpha, 1e-5
    lines = [
        (test.column, test.colour, f"{marker}-", f"{test.legend}: picks {choice(result, test.key)}")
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
