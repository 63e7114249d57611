"""The map with its posterior regions, the subjects' weights, and the Shepard diagram."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from scipy.special import ndtr

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import BLUE, GREY, RED
from bayesrank.core.deferred import xr
from bayesrank.core.figures import label_points, label_ticks, legend, panels
from bayesrank.core.labels import shortened
from bayesrank.families.mds.labelling import working
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.comparisons import ChoiceLaw
from bayesrank.families.mds.laws.ratings import RatingLaw
from bayesrank.families.residuals import sample_rows
from bayesrank.protocols.fit import Fit

#: The most that a reader can take in: of labels, of their letters, of panels and of slips.
_LABELLED, _LETTERS, _WEIGHT_PANELS, _MARKED = 60, 20, 4, 300
_LEVEL = 0.9


def configuration(figure: Figure, fit: Fit, posterior: xr.Dataset | None) -> None:
    """The first two dimensions and, where there is one, the third against the first."""
    x, labels = fit.values("coordinates"), shortened(fit.coords["object"], _LETTERS)
    draws = None if posterior is None else at_scale(posterior["coordinates"].values, x)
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
            for text in ax.texts:  # the layout would shrink the map to make room for them
                text.set_in_layout(False)
        ax.plot(*x[:, view].T, "o", ms=3, color="k")
        ax.margins(0.1 + 0.008 * max(map(len, labels)), 0.1)
        ax.set_aspect("equal", adjustable="datalim")
        ax.set(xlabel="dimension 1", ylabel=f"dimension {view[1] + 1}")
    regions = f", with {_LEVEL:.0%} posterior regions" * (draws is not None)
    figure.suptitle(f"Map in {fit.rank} dimension{'s' * (fit.rank > 1)}{regions}")


def at_scale(draws: FloatArray, x: FloatArray) -> FloatArray:
    """Each draw at the size of the map ``x``. Doubt about its size says nothing of its shape."""
    draws = draws.reshape(-1, *x.shape)
    return draws * (np.sum(x**2) / np.sum(draws * x, axis=(1, 2), keepdims=True))


def _intervals(ax: Axes, draws: FloatArray) -> None:
    low, high = np.quantile(draws, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
    ax.hlines(range(len(low)), low, high, color=BLUE, alpha=0.5, linewidth=3)


def _region(points: FloatArray) -> FloatArray:
    """The outline of the ellipse, shaped as their covariance, that holds most of the points."""
    centre, root = points.mean(axis=0), np.linalg.cholesky(np.cov(points.T) + 1e-18 * np.eye(2))
    radius = np.quantile(np.linalg.norm(np.linalg.solve(root, (points - centre).T), axis=0), _LEVEL)
    angles = np.linspace(0, 2 * np.pi, 60)
    return np.asarray(centre + radius * np.c_[np.cos(angles), np.sin(angles)] @ root.T)


def _line(ax: Axes, x: FloatArray, draws: FloatArray | None, labels: list[str]) -> None:
    order = np.argsort(x)
    if draws is not None:
        _intervals(ax, draws[:, order, 0])
    ax.plot(x[order], range(len(x)), "o", ms=3, color="k")
    label_ticks(ax.yaxis, [labels[i] for i in order], _LABELLED)
    ax.set_xlabel("dimension 1")


def weights(figure: Figure, fit: Fit, posterior: xr.Dataset | None) -> None:
    """A panel for each dimension, with a row for each subject."""
    found, shown = fit.values("subject_weights"), min(fit.rank, _WEIGHT_PANELS)
    rows, size = range(len(found)), (1.2 + 2.6 * shown, 1.6 + 0.2 * min(len(found), _LABELLED))
    axes = panels(figure, 1, shown, size, sharex=True, sharey=True)
    for axis, ax in enumerate(axes):
        ax.axvline(1, color=GREY, linewidth=0.8, linestyle=":")
        if posterior is not None:
            _intervals(ax, posterior["subject_weights"].values[..., axis].reshape(-1, len(found)))
        ax.plot(found[:, axis], rows, "o", ms=3, color="k")
        ax.set(xlabel=f"weight on dimension {axis + 1}")
    label_ticks(axes[0].yaxis, fit.coords["subject"], _LABELLED)
    axes[0].set(xlim=(0, None), ylim=(len(found) - 0.3, -0.7))
    intervals = f", with {_LEVEL:.0%} posterior intervals" * (posterior is not None)
    figure.suptitle(f"Subjects' weights{intervals}")


def shepard(figure: Figure, fit: Fit, posterior: xr.Dataset | None) -> None:
    """The judgements against the map's distances."""
    assert fit.source is not None
    law, (ax,) = fit.source().law, panels(figure, 1, 1, (5.6, 4.4))
    (_ratings if isinstance(law, RatingLaw) else _responses)(ax, law, working(law, fit.plain()))
    ax.set_title(f"Shepard diagram: {fit['variance_explained']:.1%} of the variance explained")
    legend(ax)


def _ratings(ax: Axes, law: RatingLaw, fit: Solution) -> None:
    values, fitted = law.data.values, law.unit * law.distances(fit)[law.cell]
    slips = law.form.levels.slips[:_MARKED] if law.form.levels else np.empty(0, np.int64)
    rows = np.setdiff1d(sample_rows(law.n), slips)
    ax.plot(values[rows], fitted[rows], ".", color=BLUE, alpha=0.5, ms=5, label="judgements")
    if len(slips):
        ax.plot(values[slips], fitted[slips], "x", color="k", ms=5, label="slips")
    grid, h = map(law.response.natural, law.response.on_grid(fit.v))
    # Noise can take a judgement below a distance of zero, but no distance is there.
    ax.plot(grid, np.maximum(h, 0), color=RED, label=f"{law.form.response} response")
    ax.set(xlabel="dissimilarity", ylabel="distance in the map")


def _responses(ax: Axes, law: ChoiceLaw, fit: Solution) -> None:
    data, z = law.data, law.differences(fit)
    right = np.where(z > 0, data.yes, data.trials - data.yes)
    bins = np.array_split(np.argsort(np.abs(z)), min(12, len(z)))
    sizes, chosen, counts = np.transpose(
        [(np.abs(z[b]).mean(), right[b].sum(), data.trials[b].sum()) for b in bins]
    )
    errors = 2 * np.sqrt(ndtr(sizes) * ndtr(-sizes) / counts)
    label = "responses, in bins (± 2 SE)"
    ax.errorbar(sizes, chosen / counts, errors, fmt="o", ms=4, color=BLUE, label=label)
    grid = np.linspace(0, sizes.max(), 200)
    ax.plot(grid, ndtr(grid), color=RED, label="probit model")
    ax.set(xlabel="difference of the two distances", ylabel="share that chose the larger")
