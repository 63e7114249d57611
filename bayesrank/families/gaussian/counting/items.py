"""The corrections for a table of ordinal or binary items."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.data.ordinal import Items, as_items, latent_correlations
from bayesrank.families.gaussian.counting.cleaning import CRITICAL
from bayesrank.families.gaussian.counting.corrected import Corrected
from bayesrank.families.gaussian.counting.ladder import Moments, decompose, pilot, residuals_of
from bayesrank.frequentist import dependence
from bayesrank.protocols.outcome import Finding

#: Newton's method squares its error, so this leaves a hundredth of a correlation's own.
_TOLERANCE = 0.01


def correct_items(
    data: FloatArray, groups: IntArray | None, survey: FloatArray | None = None
) -> Corrected:
    """The latent correlations, each shrunk by what its two items lose in being coarse.

    That keeps their rank, and weights each item by its precision. It is the matrix that the
    items' scores would have if they were linear in the normal variables behind them.
    """
    items = as_items(data)
    weights = attention = _attention(items)
    if survey is not None:
        weights = survey if attention is None else survey * attention
        means = weights @ items.scores / (weights @ items.seen)
        items = items._replace(scores=items.scores - items.seen * means)
    latent = latent_correlations(items, weights, _TOLERANCE)
    n, scale = len(data) if weights is None else weights.sum(), np.outer(*[latent.fidelity] * 2)
    matrix = latent.matrix * scale
    np.fill_diagonal(matrix, 1)
    excess = (latent.variances * scale**2 - (1 - matrix**2) ** 2 / n).clip(0, 1e6)
    moments = Moments(matrix, int(n) - 1, excess=excess)
    start = decompose(moments, np.maximum(moments.ceiling, 0.1))
    facts = {"items": int(items.ordinal.sum()), "others": int((~items.ordinal).sum())}
    findings = [Finding("ordinal", facts)]
    if latent.sparse_pairs:
        findings.append(Finding("sparse_tables", {"pairs": latent.sparse_pairs}))
    if attention is not None:
        careless = np.argsort(attention)[: max(round(len(data) - attention.sum()), 1)]
        findings.append(Finding("careless_rows", {"rows": careless.tolist()}))

    z = items.scores if weights is None else items.scores * np.sqrt(weights)[:, None]
    rank, rung = pilot(moments, start)
    residuals, scores = residuals_of(z, rung, rank)
    if groups is not None:
        findings.append(
            Finding("groups", {"correlation": dependence.intraclass(residuals, groups)})
        )
    elif len(rung.values) > rank + 2:
        basis = np.c_[scores, np.full(len(z), len(z) ** -0.5)]
        down = dependence.autocorrelation(residuals, basis, rung.values[rank:].clip(0))
        if down.score > CRITICAL:
            groups = dependence.batches(len(z), len(down.values))
            findings.append(Finding("ordered_rows", {"correlation": float(down.values[0])}))
    ratio = max(dependence.dispersion(residuals, groups)[0] * items.seen.mean() ** 2, 1)
    if survey is not None:
        findings.append(Finding("survey_weights", {}))
        ratio *= dependence.weight_allowance(survey, data.shape[1])
    moments = replace(moments, dispersion=ratio)
    roots, fidelity = np.linalg.eigvalsh(latent.matrix)[::-1], latent.fidelity
    return Corrected(
        moments, start, roots, start.values, fidelity, fidelity.mean(), findings=findings
    )


def _attention(items: Items) -> FloatArray | None:
    """Each row's chance of not being answers at random, or None if there is no sign of such rows.

    It is a mixture, fitted by EM. In one part every category is equally likely. The other has the
    items' own shares, joined by the normal copula of their scores.
    """
    codes, scores = items.codes[:, items.ordinal], items.scores[:, items.ordinal]
    (n, p), width = codes.shape, int(codes.max()) + 2
    sizes = codes.max(axis=0) + 1
    if np.median(sizes) < 4 or n < 4 * p:
        return None  # random answers to so few categories look like attentive ones
    cells, weights, share = codes + 1 + width * np.arange(p), np.ones(n), 0.03
    for count in range(6):
        counts = np.bincount(cells.ravel("F"), np.tile(weights, p), width * p).reshape(p, width)
        odds = np.log((counts + 0.5) * (sizes / (counts[:, 1:].sum(axis=1) + sizes / 2))[:, None])
        odds[:, 0] = 0
        z = np.where(codes < 0, 0, scores - weights @ scores / weights.sum())
        z /= np.sqrt(weights @ z**2 / weights.sum())
        correlation = 0.98 * (z.T * weights) @ z / weights.sum() + 0.02 * np.eye(p)
        precision = np.linalg.inv(correlation)
        z -= (codes < 0) * (z @ precision) / precision.diagonal()  # an empty cell's expected score
        distances = np.einsum("ij,ij->i", z @ (precision - np.eye(p)), z)
        evidence = (
            odds.ravel()[cells].sum(axis=1) - (distances + np.linalg.slogdet(correlation)[1]) / 2
        )
        for _ in range(5):
            weights = expit(evidence + np.log((1 - share) / share))
            share = float(np.clip(1 - weights.mean(), 1e-4, 0.2))
        if share < 0.01 and count:
            return None
    return np.maximum(weights, 1e-3)
