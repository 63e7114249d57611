"""The plots of a `Study`."""

import textwrap
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import chdtri

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import BLUE, GREY, PALETTE
from bayesrank.core.figures import LITERAL, label_ticks, legend, panels
from bayesrank.criteria import CHOICES


def _styles(study: Any) -> dict[str, dict[str, str]]:
    names = [str(name) for name in study.data["criterion"].values]
    known = {
        key: {"color": c.colour, "label": c.label} for key, c in CHOICES.items() if key in names
    }
    taken = {style["color"] for style in known.values()}
    spare = cycle([colour for colour in PALETTE[::-1] if colour not in taken] or PALETTE)
    return {name: known.get(name) or {"color": next(spare), "label": name} for name in names}


def _title(ax: Axes, text: str) -> None:
    ax.set_title(textwrap.fill(text, 44), fontsize="medium", **LITERAL)


def frequencies(study: Any, figure: Figure) -> None:
    """Bars of how often each rank is picked, with the true rank shaded."""
    shares, points, styles = study.frequencies(), study.points(), _styles(study)
    picked = shares["rank"].values[
        shares.max([dim for dim in shares.dims if dim != "rank"]).values > 0
    ]
    shares = shares.reindex(rank=range(picked.min(), picked.max() + 1), fill_value=0)
    columns = min(len(points), 3)
    rows = -(-len(points) // columns)
    axes = panels(figure, rows, columns, (max(3.8 * columns, 6), 2.6 * rows + 0.8), sharey=True)
    width, ranks = 0.85 / len(styles), shares["rank"].values
    for ax, (title, at) in zip(axes, points, strict=False):
        for i, (name, style) in enumerate(styles.items()):
            offset = (i + 0.5) * width - 0.425
            ax.bar(
                ranks + offset,
                shares.sel(at | {"criterion": name}),
                width,
                color=style["color"],
                label=style["label"],
            )
        for truth in study.data["true_rank"].sel(at).to_series().dropna().unique():
            ax.axvspan(truth - 0.5, truth + 0.5, color="0.92", zorder=0)
        ax.set_xticks(ranks[:: len(ranks) // 14 + 1])
        _title(ax, title)
    for ax in axes[len(points) :]:
        ax.set_visible(False)
    figure.supxlabel("rank picked (shaded: the true rank)", fontsize="medium")
    figure.supylabel("share of data sets", fontsize="medium")
    key = figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    for text in key.get_texts():
        text.set(**LITERAL)


def hit_rates(study: Any, figure: Figure) -> None:
    """Each rule's hit rate and its interval, at each point of the grid."""
    rates, points, styles = study.hit_rates(), study.points(), _styles(study)
    (ax,) = panels(figure, 1, 1, (7.5, max(3.0, 1.2 + 0.11 * len(points) * (len(styles) + 1))))
    for i, (name, style) in enumerate(styles.items()):
        own = [rates.sel(at | {"criterion": name}) for _, at in points]
        rate, low, high = np.array(
            [[float(row[part]) for row in own] for part in ("rate", "low", "high")]
        )
        places = np.arange(len(points)) + 0.7 * ((i + 0.5) / len(styles) - 0.5)
        ax.errorbar(
            rate,
            places,
            xerr=[rate - low, high - rate],
            fmt="o",
            ms=4,
            color=style["color"],
            label=style["label"],
        )
    label_ticks(ax.yaxis, [textwrap.fill(title, 36) for title, _ in points], 100)
    ax.set(
        xlim=(-0.03, 1.03),
        ylim=(len(points) - 0.5, -0.5),
        xlabel="share with the true rank, with 95% interval",
    )
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))


def _quantiles(ax: Axes, values: FloatArray, df: FloatArray | None, name: str) -> None:
    """Against χ² with ``df``, or against the uniform law."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) == 0 or (df is not None and not np.nanmedian(df) > 0):
        ax.text(0.5, 0.5, f"no {name}", ha="center", color=GREY, transform=ax.transAxes)
        ax.set(xticks=[], yticks=[])
        return
    levels = (np.arange(len(values)) + 0.5) / len(values)
    expected = levels if df is None else chdtri(np.nanmedian(df), 1 - levels)
    ax.plot(expected, values, ".", ms=4, color=BLUE)
    ax.axline((expected.mean(), expected.mean()), slope=1, color=GREY, linewidth=0.8)
    ax.set(xlabel="uniform" if df is None else f"χ² with {np.nanmedian(df):.0f} df", ylabel=name)


def qq(study: Any, figure: Figure) -> None:
    """At the true rank: both statistics against χ², and the calibrated p-value against uniform."""
    data, points = study.data, study.points()
    names = ["lr_next", "df_next", "lr_saturated", "df_saturated", "p_next"]
    null = data[names].where(data["rank"] == data["true_rank"]).sum("rank", min_count=1)
    axes = panels(figure, len(points), 3, (10.0, 2.7 * len(points) + 0.3))
    for row, (title, at) in enumerate(points):
        own = {name: array.values for name, array in null.sel(at).items()}
        _quantiles(axes[3 * row], own["lr_next"], own["df_next"], "lr_next")
        _quantiles(axes[3 * row + 1], own["lr_saturated"], own["df_saturated"], "lr_saturated")
        _quantiles(axes[3 * row + 2], own["p_next"], None, "p_next (calibrated)")
        _title(axes[3 * row + 1], title)


PLOTS = {"frequencies": frequencies, "hit_rates": hit_rates, "qq": qq}
