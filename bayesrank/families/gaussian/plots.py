"""Scree, loading and score plots."""

from __future__ import annotations

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from bayesrank.core.arrays import FloatArray
from bayesrank.core.colours import BLUE, GREY, RED
from bayesrank.core.deferred import xr
from bayesrank.core.figures import LITERAL, label_points, label_ticks, legend, panels, text_width
from bayesrank.core.labels import shortened
from bayesrank.families.gaussian.fit import GaussianFit
from bayesrank.families.gaussian.likelihood import by_row
from bayesrank.families.residuals import sample_rows
from bayesrank.frequentist.eigenvalue_rules import eigenvalues, parallel_line
from bayesrank.protocols.fit import Plot

_LEVELS = (0.05, 0.95)
_DRAWS, _EIGENVALUES, _VARIABLES, _PANELS, _MARKED = 400, 30, 40, 8, 12


def available(fit: GaussianFit) -> dict[str, Plot]:
    """The plots that a fit has the numbers for."""
    kinds: dict[str, Plot] = {"scree": scree}
    if fit.rank:
        kinds["loadings"] = loadings
    if fit.rank and fit.source and fit.source().sample.data is not None:
        kinds["scores"] = scores
    # The posterior is that of independent rows, with the answers as numbers.
    if fit.latent or (fit.source and fit.source().sample.groups is not None):
        return {name: partial(_without_draws, plot) for name, plot in kinds.items()}
    return kinds


def _without_draws(plot: Plot, figure: Figure, fit: GaussianFit, _: xr.Dataset | None) -> None:
    plot(figure, fit, None)


def _spectrum(w: FloatArray, noise: FloatArray, count: int) -> FloatArray:
    if np.ptp(noise) > 0:
        return np.linalg.eigvalsh(w @ w.T + np.diag(noise))[::-1][:count]
    return np.r_[np.linalg.svd(w, compute_uv=False) ** 2, np.zeros(count)][:count] + noise[0]


def scree(figure: Figure, fit: GaussianFit, posterior: xr.Dataset | None) -> None:
    """The sample's eigenvalues beside the model's."""
    observed = fit.values("eigenvalues")[: max(_EIGENVALUES, fit.rank + 5)]
    count, sample = len(observed), fit.source().sample if fit.source else None
    # Parallel analysis reads correlations, so a fit in the data's units gets a panel for it.
    apart = sample is not None and not np.allclose(fit.values("scale") ** 2, sample.variances)
    ax, *others = panels(figure, 1, 1 + apart, (6.4 + 4.4 * apart, 4.0))
    steps = np.arange(1, count + 1)
    if posterior is not None:
        w, noise, _ = fit.draws(posterior, 100)
        band = np.quantile(
            [_spectrum(*draw, count) for draw in zip(w, noise, strict=True)], _LEVELS, axis=0
        )
        ax.fill_between(
            steps, *band, color=BLUE, alpha=0.25, linewidth=0, label="90% posterior interval"
        )
    fitted = _spectrum(fit.uncorrelated, fit.noise, count)
    ax.plot(steps, fitted, color=BLUE, label=f"model of rank {fit.rank}")
    ax.plot(steps, observed, "o", ms=4, color="k", label="sample")
    if sample is not None:
        line = parallel_line(sample.n, sample.p)[:count]
        for other in others:
            roots = eigenvalues(sample.standardised_root())[:count]
            other.plot(steps, roots, "o", ms=4, color="k", label="sample")
        (ax, *others)[-1].plot(steps[: len(line)], line, "--", color=RED, label="parallel analysis")
        for other in others:
            _eigenvalue_axes(other, roots, "Of the correlations", fit.noun)
    _eigenvalue_axes(ax, observed, "Scree plot", fit.noun)


def _eigenvalue_axes(ax: Axes, observed: FloatArray, title: str, noun: str) -> None:
    wide = observed[0] > 8 * observed[-1]
    ax.set(yscale="log" if wide else "linear", xlabel=noun, ylabel="eigenvalue", title=title)
    if wide:
        ax.yaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if observed[0] < 100 * observed[-1] else (1,))
        )
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(ax)


def loadings(figure: Figure, fit: GaussianFit, posterior: xr.Dataset | None) -> None:
    """One panel for each component. Of many variables, those with the largest loadings."""
    fit = fit.for_reading()
    w = fit.values("loadings")
    shown = np.sort(np.argsort(-np.abs(w).max(axis=1))[:_VARIABLES])
    count, places = min(fit.rank, _PANELS), np.arange(len(shown))
    names = shortened(np.array(fit.captions, dtype=object)[shown], 60)
    size = (max(1.4 + text_width(names) + 1.7 * count, 6.0), 1.6 + 0.2 * len(shown))
    axes = panels(figure, 1, count, size, sharey=True, sharex=True)
    title = fit.loadings_title.capitalize()
    if posterior is not None:
        draws = fit.read_like(*fit.draws(posterior, _DRAWS)[:2])[0][:, shown]
        low, high = np.quantile(draws, _LEVELS, axis=0)
        title += ", with 90% posterior intervals"
        for j, ax in enumerate(axes):
            ax.hlines(places, low[:, j], high[:, j], color=BLUE, alpha=0.5, linewidth=3)
    for j, ax in enumerate(axes):
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.plot(w[shown, j], places, "o", ms=3.5, color="k")
        ax.grid(axis="y", color="0.93")
        ax.set(axisbelow=True)
        ax.set_xlabel(_name(fit, j), **LITERAL)
    label_ticks(axes[0].yaxis, names, _VARIABLES)
    axes[0].set_ylim(len(shown) - 0.5, -0.5)
    if len(shown) < len(w) or count < fit.rank:
        title += f"\n{len(shown)} of {len(w):,} variables, {count} of {fit.rank} {fit.noun}s"
    figure.suptitle(title)


def scores(figure: Figure, fit: GaussianFit, posterior: xr.Dataset | None) -> None:
    """The first two scores, with intervals for a few rows spread over the cloud."""
    fit = fit.for_reading()
    table = fit.table()
    rows = sample_rows(len(table.values))
    rows = rows[~np.isnan(table.values[rows]).all(axis=1)]
    points = fit.scores(table.values[rows]).to_numpy()
    (ax,) = panels(figure, 1, 1, (6.0, 5.0))
    x, y = (points[:, 0], points[:, 1]) if fit.rank > 1 else (points[:, 0], rows)
    ax.plot(x, y, ".", color=GREY, alpha=0.5, ms=5, label="expected scores")
    marked = np.unique(np.argsort(x)[np.linspace(0, len(x) - 1, _MARKED).astype(int)])
    if posterior is not None:
        rng, samples = np.random.default_rng(0), []
        for w, noise, mean in zip(*fit.draws(posterior, _DRAWS), strict=True):
            # Perturbing the rows by a draw from the model turns expected scores into a draw of
            # them.
            z = rng.standard_normal((len(marked), fit.rank))
            gaps = (table.values[rows[marked]] - mean) / fit.values("scale")
            gaps -= z @ w.T + np.sqrt(noise) * rng.standard_normal(gaps.shape)
            samples.append((z + by_row(gaps, w, noise)[1]) @ fit.score_root.T)
        low, high = np.quantile(samples, _LEVELS, axis=0)
        ax.hlines(
            y[marked],
            low[:, 0],
            high[:, 0],
            color=RED,
            linewidth=1,
            label="90% posterior intervals",
        )
        if fit.rank > 1:
            ax.vlines(x[marked], low[:, 1], high[:, 1], color=RED, linewidth=1)
    label_points(ax, [table.rows[rows[i]] for i in marked], np.c_[x[marked], y[marked]])
    ax.set_xlabel(_name(fit, 0), **LITERAL)
    ax.set_ylabel(_name(fit, 1) if fit.rank > 1 else "row", **LITERAL)
    ax.set_title("Scores")
    legend(ax)


def _name(fit: GaussianFit, j: int) -> str:
    name = fit.coords["component"][j]
    return name if isinstance(name, str) else f"{fit.noun} {name}"
