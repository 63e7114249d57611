"""The heat map of the loadings, and how the factors split as the rank grows."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import BLUE, GREY, RED
from bayesrank.core.deferred import xr
from bayesrank.core.figures import LITERAL, label_ticks, panels, text_width
from bayesrank.core.labels import shortened, shown
from bayesrank.families.factor_analysis.indices import correlations
from bayesrank.families.factor_analysis.reliability import members
from bayesrank.families.factor_analysis.tables import reading_order
from bayesrank.families.gaussian import plots
from bayesrank.families.gaussian.counting.scales import SALIENT
from bayesrank.protocols.fit import Plot

#: The most rows that are named, levels that are drawn, and factors that fit across a page.
_NAMED, _LEVELS, _WIDEST = 70, 7, 12
#: A weaker correlation between factors of neighbouring ranks gets no line.
_LINKED = 0.5


def available(fit: Any) -> dict[str, Plot]:
    """The plots that a fit has the numbers for."""
    kinds: dict[str, Plot] = {}
    if fit.rank:
        kinds["heatmap"] = heatmap
    if 0 < fit.rank <= _WIDEST and fit.source and fit.family().ranks[-1] > 1:
        kinds["hierarchy"] = hierarchy
    return kinds | plots.available(fit)


def heatmap(figure: Figure, fit: Any, posterior: xr.Dataset | None) -> None:
    """The sorted loadings, with the salient ones written in."""
    fit = fit.for_reading()
    order = reading_order(fit.values("loadings"), fit.general)
    w, rows = fit.values("loadings")[order], min(len(order), _NAMED)
    names = shortened(np.array(fit.captions, dtype=object)[order], 60)
    size = (max(text_width(names) + 0.5 * fit.rank + 1.4, 4.2), max(1.1 + 0.19 * rows, 2.6))
    (ax,) = panels(figure, 1, 1, size)
    image = ax.imshow(w, "RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    for i, j in np.argwhere((np.abs(w) >= SALIENT) & (len(w) <= _NAMED)):
        colour = "white" if abs(w[i, j]) > 0.55 else "black"
        ax.text(j, i, _decimal(w[i, j]), ha="center", va="center", size=8, color=colour)
    label_ticks(ax.yaxis, names, _NAMED)
    label_ticks(ax.xaxis, fit.coords["component"])
    long = max(len(shown(name)) for name in fit.coords["component"]) > 4
    ax.tick_params(length=0, labelsize=9, labeltop=True, labelbottom=False)
    ax.tick_params(axis="x", labelrotation=90 * long)
    ax.spines[:].set_visible(False)
    figure.colorbar(image, ax=ax, shrink=min(12 / rows, 1), aspect=14, ticks=[-1, -0.5, 0, 0.5, 1])
    figure.suptitle(f"Sorted {fit.loadings_title}")


def _decimal(value: float) -> str:
    return f"{value:.2f}".replace("0.", ".").replace("-", "−")


def hierarchy(figure: Figure, fit: Any, posterior: xr.Dataset | None) -> None:
    """Goldberg's (2006) diagram: a row of factors for each rank, up to one past the fit's."""
    family, fit, observed = fit.family(), fit.for_reading(), fit.observed()
    top = min(fit.rank + 1, family.ranks[-1])
    ranks = range(max(top - _LEVELS, 0) + 1, top + 1)
    fits = [fit if k == fit.rank else _like(fit, family.fit(k)) for k in ranks]
    weights = [_score_weights(each) for each in fits]
    (ax,) = panels(figure, 1, 1, (max(1.15 * top + 0.9, 5.6), 1.1 * len(fits) + 0.8))
    places = [np.arange(ranks[0]) - (ranks[0] - 1) / 2]
    for k, (above, below) in zip(ranks, pairwise(weights), strict=False):
        both = np.c_[above, below]
        links = correlations(both.T @ observed @ both + 1e-12 * np.eye(2 * k + 1))[:k, k:]
        # Each factor goes under those that it comes from, so that few lines cross.
        centres = places[-1] @ (links**6 + 1e-12) / (links**6 + 1e-12).sum(axis=0)
        places.append(centres.argsort().argsort() - k / 2)
        for i, j in np.argwhere((np.abs(links) >= _LINKED) & _strongest(np.abs(links))):
            ends, size = np.array([places[-2][i], places[-1][j]]), abs(links[i, j])
            colour = BLUE if links[i, j] > 0 else RED
            ax.plot(ends, [k + 0.26, k + 0.74], color=colour, lw=3 * size**3, alpha=0.7, zorder=1)
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
            text = _decimal(links[i, j])
            ax.text(ends @ [0.42, 0.58], k + 0.54, text, size=7, ha="center", va="center", bbox=box)
    for each, across in zip(fits, places, strict=True):
        for j, text in enumerate(_box_texts(each)):
            fill = "#dcecf7" if each is fit else "white"
            box = {"boxstyle": "round", "facecolor": fill, "edgecolor": GREY}
            style = {"size": 7.5, "ha": "center", "va": "center", **LITERAL}
            ax.text(across[j], each.rank, text, bbox=box, **style)
    ax.set(xlim=(-top / 2, top / 2), ylim=(top + 0.4, ranks[0] - 0.4), xticks=[], yticks=ranks)
    ax.set(ylabel="number of factors")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    figure.suptitle("How the factors split as their number grows")
    ax.set_xlabel("Boxes name the strongest items. Lines are correlations of scores.", size=9)


def _like(fit: Any, other: Any) -> Any:
    """Another rank, from the same correlations and where possible with the same rotation."""
    other = other.polychoric() if fit.latent else other
    same = fit.rotation in ("varimax", "geomin", "promax") and other.rank < fit.rank
    return other.rotated(fit.rotation) if same else other.for_reading()


def _strongest(sizes: FloatArray) -> Any:
    """The strongest link of each factor, upwards and downwards."""
    return (sizes == sizes.max(axis=0)) | (sizes == sizes.max(axis=1, keepdims=True))


def _score_weights(fit: Any) -> FloatArray:
    w = fit.uncorrelated
    return np.asarray(np.linalg.solve(w @ w.T + np.diag(fit.noise), w @ fit.score_root.T))


def _box_texts(fit: Any) -> list[str]:
    pattern, names = fit.values("loadings"), shortened(fit.coords["column"], 14)
    own, texts = members(pattern, fit.general), []
    for j, count in enumerate(own.sum(axis=0)):
        first = np.argsort(-np.abs(pattern[:, j]) * own[:, j])[: min(count, 2)]
        size = f"{count or 'no'} item{'s' * int(count != 1)}"
        texts.append("\n".join([*(names[i] for i in first), size]))
    return texts
