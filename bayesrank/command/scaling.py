"""From files and the command's options to multidimensional scaling."""

from pathlib import Path
from typing import Any

from bayesrank.command.columns import without_codes
from bayesrank.core.errors import InputError
from bayesrank.data.files.matrices import as_matrix
from bayesrank.data.files.tables import Format, parse
from bayesrank.families.mds import MDS, MapPrior
from bayesrank.families.mds.long_tables import PAIR_COLUMNS, has_comparisons, pair_columns
from bayesrank.families.mds.matrices import is_long


def scaling(
    files: tuple[Path, ...],
    form: Format,
    notes: list[str],
    *,
    pair: Any = None,
    value: Any = None,
    subject: Any = None,
    prior_scale: float | None = None,
    **options: Any,
) -> MDS:
    """The kind of data is read from the columns. Several files are matrices of the same objects."""
    tables = {str(file): parse(file, form, notes) for file in files}
    if len(tables) < len(files):
        raise InputError("A file is named twice, and its judgements would count twice.")
    prior = None if prior_scale is None else MapPrior(prior_scale)
    table = tables[str(files[0])]
    if not (has_comparisons(table) or pair or value or is_long(table)):
        if len(table) > table.shape[1] + 1:
            raise InputError(
                f"The table is {len(table)} × {table.shape[1]}, so it is not a square matrix. For "
                "a row for each pair, name the objects' columns with --pair A B. Comparisons "
                "need the columns a, b, c, response and, for tetrads, d."
            )
        matrices = {
            name: without_codes(as_matrix(frame, diagonal_varies=False), form.missing, pooled=True)
            for name, frame in tables.items()
        }
        return MDS(matrices if len(files) > 1 else matrices[str(files[0])], prior=prior, **options)
    if len(files) > 1:
        raise InputError("Several files must all be square matrices. Put long tables in one file.")
    if has_comparisons(table):
        if options:
            raise InputError(
                "--similarity, --errors, --response and --subject-scales are for ratings, not "
                "comparisons."
            )
        return MDS.from_comparisons(table, prior=prior)
    a, b = pair or PAIR_COLUMNS
    judged = [pair_columns(table, a, b, value, subject).value]
    table[judged] = without_codes(table[judged], form.missing)
    return MDS.from_pairs(table, a=a, b=b, value=value, subject=subject, prior=prior, **options)
