"""The detectable and the major number of a sample."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import joined
from bayesrank.core.labels import recordable, shown
from bayesrank.core.threads import lazy
from bayesrank.families.gaussian.counting import reasons, scales, spectra
from bayesrank.families.gaussian.counting.robust import Ladder
from bayesrank.families.gaussian.counting.tables import (
    correct_covariance,
    correct_table,
    holds_items,
)
from bayesrank.families.gaussian.sample import Sample, usual_repeats
from bayesrank.numerics import network
from bayesrank.protocols.counting import Count
from bayesrank.protocols.outcome import Finding

_TEST = (
    "The detectable number is the first rank whose next eigenvalue, in units of each variable's "
    "noise, did not stand out at α = {alpha:g} from the law of the largest root (Johnstone 2001)"
)
_CORRECTED = {
    "survey_weights": "weighting the rows and allowing for the variance that the weights add",
    "ordinal": "using polychoric correlations (Olsson 1979)",
    "careless_rows": "down-weighting answers that looked random",
    "counts": "choosing a linear or a logarithmic scale for the counts",
    "shares": "choosing a linear or a logarithmic scale for the shares",
    "copied_rows": "counting copied rows once",
    "unequal_rows": "equalising the rows' noise (after Landa and Kluger 2023)",
    "outlying_rows": "down-weighting outlying rows",
    "heavy_tails": "cutting back outlying cells",
    "groups": "allowing for dependence within groups",
    "ordered_rows": "allowing for dependence between neighbouring rows",
    "smooth_noise": "allowing for noise shared by neighbouring variables",
}
_RULE = (
    "The major number is the most probable one under bayesrank's rule for {kind}, a neural "
    "network that reads {inputs} at each rank and was fitted to simulations alone."
)
#: What the user may want to mend comes before what was only allowed for.
_FIRST = ("too_few_columns", "copied_rows", "outlying_cell", "outlying_rows", "careless_rows")
#: Where two dimensions stand out this far, the table is not noise, however smooth its spectrum.
_BEYOND_DOUBT = 1e-6
#: The probability of a plain rank: that of the test being right at its usual level.
_PLAIN = 0.95
#: Where the data follow PPCA exactly, the rule is too ready to call the last dimension minor. This
#: factor on its odds brings the stated probabilities to the hit rates on clean simulations.
_CLEAN_ODDS = 4.0
#: A broad or a narrow level is told if its number is this probable.
_LEVEL = 0.4


class _Work(NamedTuple):
    ladder: Ladder
    findings: list[Finding]
    structures: list[scales.Structure] | None  #: None where the rule for matrices applies
    probabilities: FloatArray  #: (rank, answer); the answers are major, then broad and narrow


class Counter:
    """``factors`` is true for factor analysis, and ``raw`` if the columns keep their units."""

    def __init__(self, sample: Sample, last: int, factors: bool, raw: bool) -> None:
        self._sample, self._last, self._factors, self._raw = sample, last, factors, raw

    @lazy
    def _work(self) -> _Work:
        sample, factors = self._sample, self._factors
        if sample.data is None:
            covariance = sample.root.T @ sample.root / sample.n
            table, findings = (
                correct_covariance(covariance, sample.n, factors=factors),
                list[Finding](),
            )
        else:
            items = not sample.fixed_sum and holds_items(sample.data, factors)
            kept, findings = _without_copies(sample, items)
            # Rescaling rows keeps the rank. Where they are few, heavy ones would look like
            # dimensions, so they are counted as they are.
            groups, weights = sample.groups, sample.weights if sample.n > sample.p else None
            table = correct_table(
                sample.data[kept] if findings else sample.data,
                None if groups is None else np.unique(groups[kept], return_inverse=True)[1],
                factors=factors,
                constraint=sample.constraint if sample.fixed_sum else None,
                survey=None if weights is None else weights[kept] / weights[kept].mean(),
            )
            findings += [_labelled(finding, sample, kept) for finding in table.findings]
            factors = factors or items
        # Columns of one variance were standardised, which leaves their noise unequal.
        ladder = Ladder(table, self._raw and np.ptp(np.log(sample.variances)) > 1e-3)
        if not factors:
            chances = network.probabilities("matrix", spectra.features(ladder), __package__)
            return _Work(ladder, findings, None, chances)
        found = scales.structures(ladder)
        chances = network.probabilities(
            "questionnaire", scales.features(ladder, found), __package__
        )
        return _Work(ladder, findings, found, chances)

    @property
    def likeliest(self) -> int:
        """The major number, near enough to foresee the cost of other criteria."""
        return self._sample.exact_rank or int(self._work.probabilities[:, 0].argmax())

    def count(self, top: int, alpha: float, noun: str) -> Count:
        """See `Counting.count`. ``noun`` is what one dimension is called."""
        if (exact := self._sample.exact_rank) is not None:
            method = "The data have no noise, so their rank is both major and detectable."
            return Count(np.zeros(exact), exact, np.eye(exact + 1)[exact], method)
        ladder, findings, structures, chances = self._work
        last = min(ladder.top, self._last)
        detectable = min(ladder.detectable(alpha), last)
        p_values = [ladder.step(k).test.p for k in range(min(max(top, detectable) + 1, last))]
        chances = chances[: last + 1].copy()
        if detectable > 1 and max(p_values[:2]) < _BEYOND_DOUBT:
            chances[0] = 0
        if detectable < len(chances) and _is_plain(ladder, detectable):
            chances *= (1 - _PLAIN) / chances.sum(axis=0)
            chances[detectable] += _PLAIN
        elif ladder.equal_noise and not findings and chances[:, 0].argmax() >= detectable - 1:
            chances[detectable : detectable + 1] *= _CLEAN_ODDS
        # What cannot be told from noise is not recommended, but it stays plausible.
        chances[detectable + 1 :] = chances[detectable + 1 :].clip(
            max=0.9 * chances[: detectable + 1].max(axis=0)
        )
        chances /= chances.sum(axis=0)
        major, *others = chances.argmax(axis=0).tolist()
        levels = {
            name: rank
            for name, sign, rank, own in zip(
                ("broad", "narrow"), (-1, 1), others, chances.T[1:], strict=False
            )
            if sign * (rank - major) > 0 and rank > 0 and own[rank] > _LEVEL
        }
        labels = [shown(label) for label in self._sample.columns]
        if structures is None:
            table, minor = reasons.components(ladder, major, labels, noun)
            title = f"{noun}s of the standardised columns" + ", as corrected" * bool(findings)
            rule = _RULE.format(kind="matrices", inputs="the spectrum")
        else:
            table, minor = reasons.factors(structures, major, labels, noun)
            title = f"{noun}s after a promax rotation"
            rule = _RULE.format(kind="questionnaires", inputs="the obliquely rotated loadings")
        steps = joined([_CORRECTED[kind] for kind, _ in findings if kind in _CORRECTED])
        if detectable < last and np.isnan(p_values[detectable]):
            findings = [Finding("too_few_columns", {"rank": detectable, "noun": noun}), *findings]
        return Count(
            np.array(p_values, dtype=np.float64),
            detectable,
            chances[:, 0],
            f"{_TEST.format(alpha=alpha)}{f', {steps}' * bool(steps)}. {rule}",
            sorted(findings, key=lambda finding: finding.kind not in _FIRST),
            minor if detectable > major else None,
            levels,
            {title: table} if len(table) else {},
        )


def _is_plain(ladder: Ladder, rank: int) -> bool:
    """Whether a rank that is too high for the learned rules is evidently the whole signal.

    Their simulators stop at a third of the columns. Beyond that, either the data follow PPCA with
    three or more eigenvalues of noise to show it, or the spectrum has its one great fall there.
    """
    roots = ladder.table.roots
    if not max(len(roots) / 3, 1) < rank < len(roots):
        return False
    if ladder.equal_noise and not ladder.table.findings and 3 < rank <= len(roots) - 3:
        return True
    falls = roots[:rank] / roots[1 : rank + 1].clip(1e-300)
    # The last eigenvalue of a few real measurements is often several times below the one before.
    return bool(falls[-1] > max(20 if rank == len(roots) - 1 else 3, falls[:-1].max()))


def _without_copies(sample: Sample, items: bool) -> tuple[IntArray, list[Finding]]:
    """The rows to use. Answers to items also repeat by chance, but then unevenly."""
    kinds = sample.row_kinds()
    counts, order = np.bincount(kinds), np.argsort(kinds, kind="stable")
    usual, occurrence = usual_repeats(counts), np.empty(len(kinds), dtype=np.int64)
    occurrence[order] = np.arange(len(kinds)) - np.repeat(counts.cumsum() - counts, counts)
    if usual > 1:
        copy = occurrence * usual >= counts[kinds]
    else:
        copy = (occurrence > 0) & (not items and len(counts) > max(len(kinds) / 2, 4))
    kept = np.flatnonzero(~copy)
    if not copy.any():
        return kept, []
    finding = Finding("copied_rows", {"rows": np.flatnonzero(copy).tolist()})
    return kept, [_labelled(finding, sample, np.arange(len(kinds)))]


def _labelled(finding: Finding, sample: Sample, kept: IntArray) -> Finding:
    """With the user's labels for the first few of its rows and columns, and their number."""
    facts: dict[str, Any] = dict(finding.facts)
    if "rows" in facts:
        facts["count"] = len(facts["rows"])
        facts["rows"] = [recordable(sample.rows[kept[i]]) for i in facts["rows"][:8]]
    if "columns" in facts:
        facts["columns"] = [recordable(sample.columns[j]) for j in facts["columns"]]
    return Finding(finding.kind, facts)
