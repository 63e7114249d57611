"""What to distrust in a sample that PPCA or factor analysis is given."""

from collections.abc import Iterator

import numpy as np

from bayesrank.core.errors import named
from bayesrank.core.options import Options
from bayesrank.data.codes import code_notes, item_columns, off_scale_notes
from bayesrank.data.inputs import Table
from bayesrank.families.gaussian.sample import EXACT_NOISE, Sample, usual_repeats
from bayesrank.families.gaussian.solver import Solver
from bayesrank.families.residuals import extreme_notes, heavy_tail_notes, sample_rows

_EXACT = (
    "The fit of rank {rank} is exact: the data have no noise to speak of. Where there is none, the "
    f"likelihood is computed with noise of {EXACT_NOISE:g} times their spread."
)


def sample_notes(sample: Sample) -> Iterator[str]:
    """What a reader of any criterion should know, with what can change the rank first."""
    if sample.exact_rank is not None:
        yield _EXACT.format(rank=sample.exact_rank)
    if sample.data is not None:
        rows = sample_rows(sample.n_rows)
        table = Table("X", sample.data[rows], range(len(rows)), sample.columns, True)
        yield from code_notes(Table("X", sample.data, sample.rows, sample.columns, True), rows)
        yield from off_scale_notes(table)
    if sample.exact_rank is None and (copies := _copied_columns(sample)):
        yield (
            f"Among {named('column', copies)}, some are copies of others. Drop the copies: "
            "they look like signal."
        )
    if sample.data is None and 0.5 < sample.variances.min() <= sample.variances.max() < 0.995:
        yield (
            "The diagonal was taken as variances, but it is all between 0.5 and 1, as "
            "reliabilities are. If the other entries are correlations, put ones there."
        )
    if sample.constants is not None:
        yield (
            f"X is constant in {named('column', sample.constants.dropna().index)}, or all but so. "
            "Such a column is left out, and has loadings of zero in the fit."
        )
    if sample.fixed_sum:
        yield (
            "Every row has the same sum, so the ranks are those within that constraint. In the "
            "likelihood, the direction in which the rows cannot vary counts as noise."
        )
    if sample.empty_rows:
        where = named("row", (label for _, label in sample.empty_rows))
        weightless = " or has no weight" * (sample.weights is not None)
        yield f"X is empty{weightless} in {where}, which n does not count."
    if sample.layout is not None:
        yield (
            f"Cells are empty in {sample.layout.missing.any(axis=1).sum():,} of the rows. All "
            "their other cells are used, which assumes that the cells are missing at random."
        )


def _copied_columns(sample: Sample) -> list[object]:
    """Columns that equal another after centring and scaling."""
    probe = np.abs(np.cos(np.arange(len(sample.root)) ** 1.5 * np.c_[1:3]) @ sample.root)
    probe /= np.sqrt(sample.variances * sample.n)
    order = np.argsort(probe[0])
    same = np.abs(np.diff(probe[:, order], axis=1)).max(axis=0) < 1e-12
    return [sample.columns[j] for j in np.unique(np.r_[order[1:][same], order[:-1][same]])]


def model_notes(solver: Solver, rank: int, options: Options) -> Iterator[str]:
    """What misleads the model-based criteria, for when one of them recommends."""
    sample = solver.sample
    if solver.solution(rank).psi.max() < 10 * EXACT_NOISE**2 or sample.exact_rank == rank:
        yield from [_EXACT.format(rank=rank)] * (sample.exact_rank is None)
        return
    if "lrt" in options.criteria and solver.saturated_test(rank) is None:
        yield (
            "There is no saturated test: an unrestricted covariance cannot be estimated from "
            f"{sample.n:,} rows of {sample.p:,} variables"
            + " with these empty cells" * (sample.layout is not None)
            + "."
        )
    if "sbic" in options.criteria and sample.p > sample.n / 2:
        yield (
            f"sBIC tends to pick too high a rank when the variables ({sample.p:,}) are many "
            f"for the rows ({sample.n:,}). Prefer the calibrated test."
        )
    if sample.data is None:
        return
    rows = sample_rows(sample.n_rows)
    yield from extreme_notes(Table("X", sample.data, sample.rows, sample.columns, True), rows)
    if (usual := usual_repeats(np.bincount(sample.row_kinds()))) > 1:
        yield (
            f"Nearly every row of X occurs {usual} times, as after a repeated paste or merge. The "
            "copies count as new observations, which makes noise look like dimensions. Drop them."
        )
    if rank > 1 and item_columns(sample.data[rows]):
        yield (
            "The items have few categories. Those that are skewed alike then correlate more, "
            "which can add a dimension. The criterion 'major' allows for that."
        )
    yield from heavy_tail_notes(solver.residuals(solver.solution(rank), rows)[1], options)
