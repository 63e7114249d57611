"""Figures, colours and text that stays text."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bayesrank.core.arrays import FloatArray
from bayesrank.core.labels import shown

#: Keyword arguments under which matplotlib shows a user's label as it was typed.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST = 44


class OnceFigure(Figure):
    """A figure that a notebook shows once, whether or not it is a cell's last value."""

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


def shortened(labels: Iterable[object]) -> list[str]:
    """Labels as text. Long ones lose the words that all share, and then their middle."""
    texts = [shown(label) for label in labels]
    if max(map(len, texts), default=0) <= _LONGEST:
        return texts
    words = [text.split(" ") for text in texts]
    spare = min(map(len, words)) - 1
    head = min(_shared(words), spare)
    tail = min(_shared([each[::-1] for each in words]), spare - head)
    # A word that all share is kept beside those that differ, which may be a bare number.
    head, half = max(head - 1, 0), _LONGEST // 2
    cut = ("… " * (head > 0) + " ".join(w[head : len(w) - tail]) + " …" * (tail > 0) for w in words)
    return [text if len(text) <= _LONGEST else f"{text[:half]}…{text[-half:]}" for text in cut]


def _shared(words: list[list[str]]) -> int:
    """How many words all of them begin with."""
    return len(list(takewhile(lambda place: len(set(place)) == 1, zip(*words, strict=False))))


def label_points(ax: Axes, labels: Iterable[object], points: FloatArray) -> None:
    """Write each label at the corner of its point where it covers the least."""
    places = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0).max(), 1e-300) * 260
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in places]  # roughly, in points
    for text, point, (x, y) in zip(shortened(labels), points, places, strict=True):
        width = 4.6 * len(text)
        boxes = {
            (across, up): Bbox.from_bounds(
                x + 3 * across - width * (across < 0), y + 3 * up - 8 * (up < 0), width, 8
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
    texts = shortened(labels)
    step = -(-len(texts) // most)
    axis.set_ticks(range(0, len(texts), step), texts[::step], **LITERAL)


def legend(ax: Axes, **options: Any) -> None:
    """A legend without a frame, whose entries stay text."""
    for text in ax.legend(frameon=False, fontsize="small", **options).get_texts():
        text.set(**LITERAL)
