"""The map with its posterior regions, and the Shepard diagram."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import BLUE
from bayesrank.core.deferred import xr
from bayesrank.core.figures import label_points, label_ticks, legend, panels
from bayesrank.families.mds.judgements import Solution
from bayesrank.families.mds.posterior import working
from bayesrank.protocols.fit import Fit

_LABELLED = 60
_LEVEL = 0.9


def configuration(figure: Figure, fit: Fit, posterior: xr.Dataset | None) -> None:
    """The first two dimensions and, where there is one, the third against the first."""
    x, labels = fit.values("coordinates"), list(fit.coords["object"])
    draws = None if posterior is None else posterior["coordinates"].values.reshape(-1, *x.shape)
    if fit.rank == 1:
        _line(
            panels(figure, 1, 1, (6.4, 1.6 + 0.2 * min(len(x), _LABELLED)))[0],
            x[:, 0],
            draws,
            labels,
        )
    views = [[0, second] for second in range(1, min(fit.rank, 3))]
    for ax, view in zip(
        panels(figure, 1, len(views), (5.6 * len(views), 5.2)) if views else [], views, strict=True
    ):
        for i in range(len(x)):
            if draws is not None:
                ax.add_patch(
                    Polygon(_region(draws[:, i, view]), facecolor=BLUE, alpha=0.2, linewidth=0)
                )
        if len(x) <= _LABELLED:
            label_points(ax, labels, x[:, view])
        ax.plot(*x[:, view].T, "o", ms=3, color="k")
        ax.margins(0.1)
        ax.set_aspect("equal", adjustable="datalim")
        ax.set(xlabel="dimension 1", ylabel=f"dimension {view[1] + 1}")
    regions = f", with {_LEVEL:.0%} posterior regions" * (draws is not None)
    figure.suptitle(f"Map in {fit.rank} dimension{'s' * (fit.rank > 1)}{regions}")


def _region(points: FloatArray) -> FloatArray:
    """The outline of the ellipse, shaped as their covariance, that holds most of the points."""
    centre, root = points.mean(axis=0), np.linalg.cholesky(np.cov(points.T) + 1e-18 * np.eye(2))
    radius = np.quantile(np.linalg.norm(np.linalg.solve(root, (points - centre).T), axis=0), _LEVEL)
    angles = np.linspace(0, 2 * np.pi, 60)
    return np.asarray(centre + radius * np.c_[np.cos(angles), np.sin(angles)] @ root.T)


def _line(ax: Axes, x: FloatArray, draws: FloatArray | None, labels: list[object]) -> None:
    order = np.argsort(x)
    if draws is not None:
        low, high = np.quantile(draws[:, order, 0], [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
        ax.hlines(range(len(x)), low, high, color=BLUE, alpha=0.5, linewidth=3)
    ax.plot(x[order], range(len(x)), "o", ms=3, color="k")
    label_ticks(ax.yaxis, [labels[i] for i in order], _LABELLED)
    ax.set_xlabel("dimension 1")


def shepard(figure: Figure, fit: Fit, posterior: xr.Dataset | None) -> None:
    """The judgements against the map's distances."""
    assert fit.source is not None
    data, (ax,) = fit.source().judgements, panels(figure, 1, 1, (5.6, 4.4))
    x = np.ascontiguousarray(fit.values("coordinates").T) / data.unit
    data.shepard(ax, Solution(x, working(data, fit.plain())[1], fit.loglik))
    ax.set_title(f"Shepard diagram: {fit['variance_explained']:.1%} of the variance explained")
    legend(ax)
