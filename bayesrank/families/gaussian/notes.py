"""What to distrust in a sample that PPCA or factor analysis is given."""

from collections.abc import Iterator

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import listing, named
from bayesrank.core.options import Options
from bayesrank.data.codes import item_columns
from bayesrank.data.inputs import Table
from bayesrank.families.gaussian.sample import EXACT_NOISE, Sample
from bayesrank.families.gaussian.solver import Solver
from bayesrank.families.residuals import heavy_tail_notes, outlier_notes, sample_rows

#: Repeated rows are looked for in tables of up to this many rows, in this many columns.
_MOST_ROWS, _COLUMNS = 50_000, 200


def sample_notes(sample: Sample, rank: int) -> Iterator[str]:
    """The findings that need no fit, given the recommended rank."""
    if sample.empty_rows:
        yield f"X is empty in {named('row', sample.empty_rows)}, which n does not count."
    if sample.layout is not None:
        yield (
            f"Cells are empty in {sample.layout.missing.any(axis=1).sum():,} of the rows. All "
            "their other cells are used, which assumes that the cells are missing at random."
        )
    if copies := _copied_columns(sample):
        yield (
            f"Among {named('column', copies)}, some are copies of others. Drop the copies: "
            "they look like signal."
        )
    if sample.data is None:
        if 0.5 < sample.variances.min() <= sample.variances.max() < 0.995:
            yield (
                "The diagonal was taken as variances, but it is all between 0.5 and 1, as "
                "reliabilities are. If the other entries are correlations, put ones there."
            )
        return
    rows = sample_rows(sample.n)
    yield from outlier_notes(Table("X", sample.data, sample.rows, sample.columns, True), rows)
    if sample.n <= _MOST_ROWS:
        yield from _repeated_rows(sample.row_counts(_COLUMNS))
    if rank > 1:
        yield from _skewed_items(sample, sample.data[rows])


def _copied_columns(sample: Sample) -> list[object]:
    """Columns that equal another after centring and scaling."""
    probe = np.abs(np.cos(np.arange(len(sample.root)) ** 1.5 * np.c_[1:3]) @ sample.root)
    probe /= np.sqrt(sample.variances * sample.n)
    order = np.argsort(probe[0])
    same = np.abs(np.diff(probe[:, order], axis=1)).max(axis=0) < 1e-12
    return [sample.columns[j] for j in np.unique(np.r_[order[1:][same], order[:-1][same]])]


def _repeated_rows(counts: IntArray) -> Iterator[str]:
    """Rows that repeat by chance do so unevenly, so only a common count is a finding."""
    usual = np.bincount(counts).argmax()
    if usual > 1 and len(counts) >= 10 and np.mean(counts == usual) > 0.8:
        yield (
            f"Nearly every row of X occurs {usual} times, as after a repeated paste or merge. The "
            "copies count as new observations, which makes noise look like dimensions. Drop them."
        )


def _skewed_items(sample: Sample, data: FloatArray) -> Iterator[str]:
    items = item_columns(data)
    if not items:
        return
    z = (data[:, items] - sample.means[items]) / np.sqrt(sample.variances[items])
    skew = np.nanmean(z**3, axis=0)
    # Reversing an item changes nothing, so each is turned to agree with the first principal axis.
    filled = np.nan_to_num(z)
    turned = skew * np.sign(np.linalg.svd(filled, full_matrices=False)[2][0])
    if np.ptp(turned) > 1 + 6 * np.sqrt(6 / len(data)):
        high, low = (sample.columns[items[j]] for j in (turned.argmax(), turned.argmin()))
        yield (
            f"The items have few categories and are skewed differently, most of all "
            f"{listing([high, low])}. Items that are skewed alike then correlate more, which can "
            "add a dimension that means nothing else. See whether one separates the items that "
            "most people endorse from those that few do."
        )


def fit_notes(solver: Solver, rank: int, options: Options) -> list[str]:
    """`sample_notes`, and what the fit of the recommended rank adds."""
    sample = solver.sample
    if solver.solution(rank).psi.max() < 10 * EXACT_NOISE**2 or sample.exact_rank == rank:
        return [
            f"The fit of rank {rank} is exact: the data have no noise to speak of. Where there "
            f"is none, the likelihood is computed with noise of {EXACT_NOISE:g} times their "
            "spread."
        ]
    notes = list(sample_notes(sample, rank))
    if "lrt" in options.criteria and solver.saturated_test(rank) is None:
        notes.append(
            "There is no saturated test: an unrestricted covariance cannot be estimated from "
            f"{sample.n:,} rows of {sample.p:,} variables"
            + " with these empty cells" * (sample.layout is not None)
            + "."
        )
    if "sbic" in options.criteria and sample.p > sample.n / 2:
        notes.append(
            f"sBIC tends to pick too high a rank when the variables ({sample.p:,}) are many "
            f"for the rows ({sample.n:,}). Prefer the calibrated test."
        )
    if sample.data is not None:
        residuals = solver.residuals(solver.solution(rank), sample_rows(sample.n))[1]
        notes += heavy_tail_notes(residuals, options)
    return notes
