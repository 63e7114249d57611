"""What to distrust in a sample that PPCA or factor analysis is given."""

from collections.abc import Iterator

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import listing, named
from bayesrank.data.codes import item_columns
from bayesrank.data.inputs import Table
from bayesrank.families.gaussian.sample import Sample
from bayesrank.families.residuals import outlier_notes, sample_rows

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
        yield from _repeated_rows(sample.data[:, :_COLUMNS] / np.sqrt(sample.variances[:_COLUMNS]))
    if rank > 1:
        yield from _skewed_items(sample, sample.data[rows])


def _copied_columns(sample: Sample) -> list[object]:
    """Columns that equal another after centring and scaling."""
    probe = np.abs(np.cos(np.arange(len(sample.root)) ** 1.5 * np.c_[1:3]) @ sample.root)
    probe /= np.sqrt(sample.variances * sample.n)
    order = np.argsort(probe[0])
    same = np.abs(np.diff(probe[:, order], axis=1)).max(axis=0) < 1e-12
    return [sample.columns[j] for j in np.unique(np.r_[order[1:][same], order[:-1][same]])]


def _repeated_rows(data: FloatArray) -> Iterator[str]:
    """Rows that repeat by chance do so unevenly, so only a common count is a finding."""
    probe = (np.nan_to_num(data) * np.cos(np.arange(data.shape[1]) ** 1.5)).sum(axis=1)
    counts = np.unique(probe, return_counts=True)[1]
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
