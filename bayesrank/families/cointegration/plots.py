"""The long-run relations over time."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesrank.core.colours import BLUE, GREY
from bayesrank.core.figures import LITERAL, label_ticks, panels, shortened
from bayesrank.families.cointegration.series import CONSTANT

_MOST_PANELS, _MOST_TERMS = 12, 6


def relations(
    figure: Figure, values: pd.DataFrame, vectors: pd.DataFrame, errors: pd.DataFrame
) -> None:
    """A panel for each relation, under its formula. A sound one keeps crossing its mean."""
    count = min(values.shape[1], _MOST_PANELS)
    across = 1 + (count > 4)
    down = -(-count // across)
    axes = panels(figure, down, across, (2.4 + 4.8 * across, 0.8 + 1.9 * down), sharex=True)
    index = values.index
    times = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    labelled = times.dtype.kind not in "iufM"
    x = np.arange(len(times)) if labelled else times
    for ax, name in zip(axes, values.columns[:count], strict=False):
        mean = values[name].mean()
        ax.plot(x, values[name].to_numpy(), color=BLUE, linewidth=1.1)
        ax.axhline(mean, color=GREY, linewidth=0.8, linestyle="--")
        title = f"Relation {name}:  {_formula(vectors[name], errors[name])}"
        ax.set_title(textwrap.fill(title, 84), loc="left", fontsize="medium", **LITERAL)
        ax.margins(x=0.01)
    for ax in axes[count:]:
        ax.set_visible(False)
    if labelled:
        label_ticks(axes[0].xaxis, times, 7)
    more = f" (the first {count} of {values.shape[1]})" * (count < values.shape[1])
    figure.suptitle(f"Long-run relations and their means{more}")


def _formula(vector: pd.Series, errors: pd.Series) -> str:
    """The series that it is solved for, then the terms that stand out most, in their order."""
    weights, names = vector.to_numpy(), shortened(vector.index)
    used = np.flatnonzero(errors.to_numpy() > 0)
    clearest = used[np.argsort(-np.abs(weights[used]) / errors.to_numpy()[used])[:_MOST_TERMS]]
    words = [names[np.flatnonzero((errors == 0) & (vector == 1))[0]]]
    for j in sorted(clearest):
        name = f" {names[j]}" * (names[j] != CONSTANT)
        words.append(f"{'−' if weights[j] < 0 else '+'} {abs(weights[j]):.3g}{name}")
    return " ".join(words) + " + …" * (len(used) > len(clearest))
