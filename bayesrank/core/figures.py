"""Figures, colours and text that stays text."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bayesrank.core.arrays import FloatArray
from bayesrank.core.fonts import set_fonts
from bayesrank.core.labels import shortened, width

#: Keyword arguments under which matplotlib shows a user's label as it was typed.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


class OnceFigure(Figure):
    """A figure that a notebook shows once, whether or not it is a cell's last value."""

    def draw(self, renderer: Any) -> None:
        set_fonts(self)
        super().draw(renderer)

    def _ipython_display_(self) -> None:
        from IPython import get_ipython
        from IPython.core.pylabtools import print_figure
        from IPython.display import display

        if hasattr(get_ipython(), "kernel"):
            display(
                {"image/png": print_figure(self, "png", base64=True), "text/plain": repr(self)},
                raw=True,
            )
            plt.close(self)
        else:
            print(repr(self))


def new_figure() -> Figure:
    """An empty figure that pyplot knows."""
    return plt.figure(figsize=(6.4, 4.0), layout="constrained", FigureClass=OnceFigure)


def panels(
    figure: Figure, rows: int, columns: int, size: tuple[float, float], **options: Any
) -> list[Axes]:
    """A grid of axes, in a figure of ``size`` inches."""
    figure.set_size_inches(size)
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def text_width(texts: Iterable[str]) -> float:
    """The inches that the widest of these tick labels takes, roughly."""
    return 0.075 * max(map(width, texts))


def label_points(ax: Axes, labels: Iterable[object], points: FloatArray) -> None:
    """Write each label at the corner of its point where it covers the least."""
    places = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0).max(), 1e-300) * 260
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in places]  # roughly, in points
    for text, point, (x, y) in zip(shortened(labels), points, places, strict=True):
        length = 4.6 * width(text)
        boxes = {
            (across, up): Bbox.from_bounds(
                x + 3 * across - length * (across < 0), y + 3 * up - 8 * (up < 0), length, 8
            )
            for across, up in ((1, 1), (1, -1), (-1, 1), (-1, -1))
        }
        across, up = min(boxes, key=lambda corner: boxes[corner].count_overlaps(taken))
        taken.append(boxes[across, up])
        ax.annotate(
            text,
            tuple(point),
            (3 * across, 3 * up),
            textcoords="offset points",
            ha="left" if across > 0 else "right",
            va="bottom" if up > 0 else "top",
            fontsize=8,
            **LITERAL,
        )


def label_ticks(axis: Axis, labels: Iterable[object], most: int = 25) -> None:
    """Put labels at 0, 1, 2, …, thinned to at most ``most``."""
    texts = shortened(labels, 60)
    step = -(-len(texts) // most)
    axis.set_ticks(range(0, len(texts), step), texts[::step], **LITERAL)


def legend(ax: Axes, **options: Any) -> None:
    """A legend without a frame, whose entries stay text."""
    for text in ax.legend(frameon=False, fontsize="small", **options).get_texts():
        text.set(**LITERAL)
