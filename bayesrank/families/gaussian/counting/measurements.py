"""The corrections for a table of measurements or counts.

Rows and columns are only rescaled and mixed, which keeps the rank. Nothing is done unless a check
calls for it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, cast

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.threads import each
from bayesrank.families.gaussian.counting.cleaning import CRITICAL, Cleaned, clean
from bayesrank.families.gaussian.counting.corrected import Corrected
from bayesrank.families.gaussian.counting.ladder import (
    Moments,
    Rung,
    decompose,
    pilot,
    residuals_of,
)
from bayesrank.frequentist import dependence
from bayesrank.protocols.outcome import Finding

#: A filter is estimated from residuals that the dependence itself has biased, so it is refined.
_ROUNDS = 4
_WORTH_A_THREAD = 500


def correct_measurements(
    data: FloatArray,
    discrete: Any,
    groups: IntArray | None,
    *,
    ordered_columns: bool,
    curved: bool = False,
    constraint: FloatArray | None = None,
    survey: FloatArray | None = None,
) -> Corrected:
    """``ordered_columns`` lets the noise of neighbouring columns be correlated.

    ``curved`` says that each column is only roughly linear in its signal. ``constraint`` is the
    direction in which each row was moved to give it a fixed sum. ``survey`` weights have mean 1.
    """
    known = int(constraint is not None)
    if constraint is not None:
        # A huge dimension along it absorbs those moves, and leaves the columns' noise independent.
        moves = np.random.default_rng(0).standard_normal((len(data), 1))
        data = data + moves * constraint * 30 * np.max(np.nanstd(data, axis=0) / constraint)
    cleaned, gaps = clean(data, discrete), np.nonzero(np.isnan(data))
    if survey is not None:
        cleaned = cleaned._replace(weights=cleaned.weights * np.sqrt(survey))
    findings, z, scales = _findings(cleaned), cleaned.centred(), cleaned.scales
    weights, unequal_rows, clipped = cleaned.weights[:, None], cleaned.unequal_rows, cleaned.clipped
    del cleaned, data
    (n, p), ones, lags = z.shape, weights, 0
    found: dict[str, float] = {}
    if len(gaps[0]):
        _fill(z, gaps, weights)
    for count in range(_ROUNDS + 1):
        moments = Moments.of(z, n - 1)
        rung = _decomposed(moments, with_roots=count == known == 0)
        if count == 0:
            spectrum, plain = rung.values[known:], moments
            if known:
                lead = z @ rung.vectors(1)
                plain = Moments.of(z - lead @ (lead.T @ z) / (lead.T @ lead), n - 1)
        # Many dimensions of a few columns could absorb the dependence that is looked for.
        rank, rung = pilot(
            moments, rung, known + (moments.side + 2) // 3 if ordered_columns else None
        )
        residuals, scores = residuals_of(z, rung, rank)
        left = rung.values[rank:]
        if count == _ROUNDS or len(left) < 3:
            break
        down = dependence.autocorrelation(
            residuals, np.c_[scores, ones / np.sqrt(ones.T @ ones)], left
        )
        across = dependence.autocorrelation(residuals.T, rung.vectors(rank), left)
        in_groups = groups is not None and "groups" not in found
        in_rows = down.score > (2 if "ordered_rows" in found else CRITICAL)
        in_columns = across.score > (1 if "smooth_noise" in found else CRITICAL) and ordered_columns
        if curved and rank > known:
            residuals *= np.sqrt(rung.psi)
            z -= _curvature(z, residuals, weights)
        elif in_groups and groups is not None:
            found["groups"] = shared = dependence.intraclass(residuals, groups)
            z, ones = (dependence.group_whitened(a, groups, shared) for a in (z, ones))
        elif in_rows:
            found.setdefault("ordered_rows", down.values[0])
            z, ones = (dependence.whitened(a, down.values) for a in (z, ones))
            lags = max(lags, len(down.values))
        elif not in_columns:
            break
        curved = False
        residuals = z  # frees a matrix of the data's size before the next is made
        if in_columns:
            found.setdefault("smooth_noise", across.values[0])
            z = dependence.whitened((z / np.sqrt(rung.psi)).T, across.values).T
        z -= ones * (ones.T @ z / (ones.T @ ones))
    findings += [Finding(kind, {"correlation": float(value)}) for kind, value in found.items()]
    findings += [Finding("survey_weights", {})] * (survey is not None)
    ratio = 1.0
    if not moments.wide:
        units = groups if groups is not None else dependence.batches(n, lags) if lags else None
        measured, error = dependence.dispersion(residuals, units)
        ratio = measured if measured > 1 + CRITICAL * error * (not findings) else 1.0
    # Weights and filled cells were fitted to the same noise, which widens its spectrum. The
    # allowances are those at which the test held its level in simulations.
    ratio *= (1 + 3 / unequal_rows if unequal_rows else 1) / np.sqrt(1 - len(gaps[0]) / z.size)
    ratio *= 1.0 if survey is None else dependence.weight_allowance(survey, p)
    # Heavy tails make equal variances differ by chance, more than the test for them allows.
    equal = None if "smooth_noise" in found or clipped else scales**-2
    roots, sizes = plain.roots[: len(spectrum)], np.sqrt(plain.variances)
    if lags or "groups" in found:
        sizes = sizes if known else np.sqrt(moments.variances)
    moments = replace(moments, dispersion=ratio, loose=ordered_columns)
    return Corrected(moments, rung, roots, spectrum, sizes, 1.0, equal, known, findings)


def _decomposed(moments: Moments, with_roots: bool) -> Rung:
    """At unit noise. A spare thread meanwhile finds the ``roots`` of a large matrix, for later."""
    job = partial(decompose, moments, np.ones(len(moments.variances)))
    if not with_roots or moments.side < _WORTH_A_THREAD:
        return job()
    jobs: list[Callable[[], Any]] = [job, lambda: moments.roots]
    return cast(Rung, each(call, jobs)[0])


def _fill(z: FloatArray, gaps: Any, weights: FloatArray) -> None:
    """Fill the gaps from the clear dimensions alone. A ridge's guesses also repeat the noise."""
    for _ in range(2):
        moments = Moments.of(z, len(z) - 1)
        rank, rung = pilot(moments, decompose(moments, np.ones(z.shape[1])))
        axes, sds = rung.vectors(rank), np.sqrt(rung.psi)
        shrunk = axes * (1 - 1 / rung.values[:rank]).clip(0)
        for _ in range(8):
            z[gaps] = (z @ (axes / sds[:, None]) @ (shrunk.T * sds))[gaps]
        z -= weights * (weights.T @ z / (weights.T @ weights))


def _curvature(z: FloatArray, residuals: FloatArray, weights: FloatArray) -> FloatArray:
    """The part of each column's residuals that is quadratic in its fitted values."""
    bends = z - residuals
    bends /= weights
    bends **= 2
    bends -= bends.mean(axis=0)
    bends *= weights
    bends *= np.einsum("ij,ij->j", bends, residuals) / (np.einsum("ij,ij->j", bends, bends) + 1e-12)
    return bends


def _findings(cleaned: Cleaned) -> list[Finding]:
    findings = [Finding("unequal_rows", {})] * bool(cleaned.unequal_rows)
    if cleaned.outlying_rows:
        findings.append(Finding("outlying_rows", {"rows": cleaned.outlying_rows}))
    if cleaned.clipped:
        findings.append(Finding("heavy_tails", {"cells": cleaned.clipped}))
    if cleaned.wildest:
        row, column = cleaned.wildest
        findings.append(Finding("outlying_cell", {"rows": [row], "columns": [column]}))
    return findings
