"""Arrays, pandas and polars frames and xarray objects, as checked matrices with labels."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank.core.arrays import FloatArray
from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.labels import folded, pick, shown
from bayesrank.data import answers
from bayesrank.data.exports import NO_VALUE, bookkeeping, is_fault

#: The most numbers in one table: 4 GB as float64.
MAX_CELLS = 500_000_000
_ID_NAME = re.compile(
    r"(?i:id|.*[ ._]id|id[ ._].*|(subject|participant|respondent)[ ._]?(id|no\.?|num(ber)?|code)?)|"
    r".*[a-z]I[Dd]"
)
_ID_NAME_IF_DISTINCT = re.compile(
    r"(?i:unnamed: \d+|#|index|pid|no\.?|nr\.?|"
    r"(row|case|sample|obs|record|subj?|ppt?|person|patient|student)"
    r"[ ._]?(id|names?|no\.?|num(ber)?)?)"
)


class Table(NamedTuple):
    """A numeric matrix whose rows are observations. It may share the caller's memory."""

    name: str
    values: FloatArray
    rows: Any
    columns: Any
    labelled: bool  #: whether the labels are the user's, rather than positions
    indexed: bool = True  #: False if only the columns are labelled, as in a dict of arrays


def as_table(name: str, data: Any, *, new: bool = False) -> Table:
    """Read one argument. A vector is one column, and answers in words become their numbers.

    ``new`` rows are for a fit that was made on others.
    """
    given = data
    if type(data) is not np.ndarray:
        data = _unwrap(name, data)
    if data.ndim not in (1, 2):
        raise InputError(
            f"{name} has {data.ndim} dimensions. Pass a matrix with one row for each observation."
        )
    if data.size == 0:
        raise InputError(f"{name} is empty: its shape is {data.shape}.")
    check_size(name, data.shape)
    if isinstance(data, pd.DataFrame):
        if data.columns.has_duplicates:
            twice = data.columns[data.columns.duplicated()].unique()
            raise InputError(f"{name} has {named('column', twice)} more than once. Rename or drop.")
        values = _numbers(name, data, new)
        return Table(name, values, data.index, data.columns, True, _has_index(given))
    matrix = data.reshape(len(data), -1)
    if matrix.dtype.kind not in "fiub":
        matrix = _numbers(name, pd.DataFrame(matrix), new)
    values = matrix.astype(np.float64, copy=False)
    return Table(name, values, range(len(values)), range(values.shape[1]), False)


def check_size(name: str, shape: tuple[int, ...]) -> None:
    """Refuse a table that would not fit in memory, before any of it is read."""
    if (cells := math.prod(shape)) > MAX_CELLS:
        raise InputError(
            f"{name} has {cells:,} cells and the limit is {MAX_CELLS:,}. With these columns, "
            f"{MAX_CELLS * shape[0] // cells:,} rows would fit."
        )


def _has_index(data: Any) -> bool:
    if isinstance(data, dict):
        return any(map(_has_index, data.values()))
    if hasattr(data, "dims") and hasattr(data, "indexes"):
        return next(iter(data.dims)) in data.indexes
    return isinstance(data, pd.DataFrame | pd.Series)


def refuse_file_name(name: str, data: Any) -> None:
    """A family takes data, and `read_table` takes files."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError(f"{name} is a file name. Read the file first, with br.read_table.")


def _unwrap(name: str, data: Any) -> Any:
    refuse_file_name(name, data)
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.float64), np.nan)
    if hasattr(data, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if hasattr(data, "dims") and hasattr(data, "to_pandas") and len(data.dims) <= 2:
        data = data.to_pandas()
    data = from_polars(data)
    if isinstance(data, pd.Series):
        return data.to_frame()
    if isinstance(data, pd.DataFrame):
        return data
    try:
        if isinstance(data, dict):
            return pd.DataFrame(data)
        if hasattr(data, "column_names"):  # an Arrow table
            return data.to_pandas()
        if hasattr(data, "columns"):
            return pd.DataFrame({column: np.asarray(data[column]) for column in data.columns})
        return np.asarray(data)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular table: {error}") from None


def from_polars(data: Any) -> Any:
    """A polars frame or series as a pandas frame, without pyarrow. Anything else as it is."""
    if type(data).__module__.partition(".")[0] != "polars":
        return data
    frame = data.to_frame() if hasattr(data, "to_frame") else data.lazy().collect()
    return pd.DataFrame(
        {
            column.name: pd.Categorical(column.to_list(), list(column.dtype.categories), True)
            if type(column.dtype).__name__ == "Enum"
            else column.to_numpy()
            for column in frame.get_columns()
        }
    )


def _numbers(name: str, frame: pd.DataFrame, new: bool) -> FloatArray:
    other = [label for label, dtype in frame.dtypes.items() if dtype.kind not in "fiub"]
    if other:
        frame = frame.copy(deep=False)
        frame.attrs = {}  # pandas copies them with every column that is taken
        known = answers.codings(frame, new=new)
        if len(known) >= answers.FEWEST_ITEMS and (own := bookkeeping(frame.columns, True)):
            raise InputError(
                f"{name} has the survey platform's own {named('column', own)} beside the answers. "
                "Keep only the items, as br.read_table does."
            )
    for label in other:
        column = frame[label]
        frame[label] = (
            answers.coded(column, known[label]) if label in known else _parsed(name, frame, label)
        )
    return np.asarray(frame.to_numpy(dtype=np.float64, na_value=np.nan))


def _parsed(name: str, frame: pd.DataFrame, label: Any) -> pd.Series:
    """A column of objects as numbers, or the reason why it is not."""
    column, where = frame[label], f"{name} column {listing([label])}"
    if column.dtype.kind == "O" and len(faults := column[column.astype(object).map(is_fault)]):
        raise InputError(
            f"{where} holds {listing(faults.iloc[:1])} in row {listing(faults.index[:1])}. "
            + (
                "Open the workbook in a spreadsheet program and save it, which stores the values."
                if faults.iloc[0].endswith(NO_VALUE)
                else "That is a spreadsheet's error: correct the cell or make it empty."
            )
        )
    if column.dtype.kind == "O" and answers.has_few_words(column):
        raise answers.unknown_order(name, frame, label)
    if column.dtype.kind in "cmM" or isinstance(column.dtype, pd.CategoricalDtype):
        raise InputError(
            f"{where} has type {column.dtype}, not real numbers. Drop it, make it the index, or "
            "code it as numbers."
        )
    numbers = pd.to_numeric(column, errors="coerce")
    if len(text := column[numbers.isna() & column.notna()]):
        raise InputError(
            f"{where} holds text ({listing(text.iloc[:1])} in row {listing(text.index[:1])}). "
            "Correct that cell or, if the column is a label or a group, drop it or code it as "
            "numbers."
        )
    return numbers


def aligned(first: Table, second: Table) -> Table:
    """``second`` with its rows in the order of ``first``: by label, if both have labels."""
    if len(first.values) != len(second.values):
        flipped = len(first.values) == second.values.shape[1] or (
            first.values.shape[1] in second.values.shape
        )
        raise InputError(
            f"{first.name} has {len(first.values)} rows and {second.name} has "
            f"{len(second.values)}. Rows are observations, so they must agree."
            + " One of them may be transposed."
            * flipped
        )
    if not all(t.labelled and t.indexed for t in (first, second)) or first.rows.equals(second.rows):
        return second
    if first.rows.has_duplicates or second.rows.has_duplicates:
        problem = "repeat some labels, so rows cannot be matched"
    else:
        order = second.rows.get_indexer(first.rows)
        if order.min() >= 0:
            return second._replace(values=second.values[order], rows=first.rows)
        problem = f"{second.name} lacks {named('row', first.rows[order < 0])}"
    raise InputError(
        f"The indexes of {first.name} and {second.name} differ, and {problem}. "
        "Give both the same index, or pass arrays to pair rows by position."
    )


def with_columns(name: str, data: Any, columns: Any) -> Table:
    """New data for a fit that was made on ``columns``: matched by label, if both have labels."""
    wanted = [shown(label) for label in columns]
    if isinstance(data, pd.Series) and len(wanted) > 1:
        data = data.to_frame().T
    data, indexed = _unwrap(name, data), _has_index(data)
    positional = wanted == [str(j) for j in range(len(wanted))]
    if isinstance(data, pd.DataFrame):
        present = {shown(label): label for label in data.columns}
        absent = [label for label in wanted if label not in present]
        if not absent:
            data = data[[present[label] for label in wanted]]
        elif not positional:
            raise InputError(f"{name} lacks {named('column', absent)}, which the fit needs.")
    elif data.ndim == 1 and len(wanted) > 1:
        data = data[None]
    table = as_table(name, data, new=True)
    if table.values.shape[1] != len(wanted):
        raise InputError(f"{name} has {table.values.shape[1]} columns; the fit has {len(wanted)}.")
    return table._replace(indexed=indexed)


def check_cells(
    table: Table, *, empty: bool = False, constant: bool = False, trend: bool = False
) -> bool:
    """Refuse infinities and IDs and, unless allowed, empty cells, constants and row counters.

    Returns whether any cell is empty.
    """
    name, values = table.name, table.values
    # Most tables pass at a glance: their norm is modest, and each column moves in its first rows.
    cells = values.ravel("K")
    norm = np.vdot(cells, cells) ** 0.5
    least = max(_ROUNDING * norm, 2 / _LARGEST)
    plain = norm < _LARGEST and np.abs(values[:16] - values[0]).max(axis=0).min() > least
    has_empty = not plain and _check_each_column(table, empty, constant)
    ids = [] if trend else row_counters(table)
    if table.labelled:
        ids += [label for j, label in enumerate(table.columns) if is_id(label, values[:, j])]
    if ids:
        raise InputError(
            f"{name} column {listing(ids[:1])} looks like a row number or an ID, not a "
            "measurement. Drop it or make it the index."
        )
    return has_empty


_ROUNDING = 1e-14
_LARGEST = 1e100


def constant_columns(values: FloatArray) -> Any:
    """Which columns differ by no more than rounding."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return high - low <= _ROUNDING * np.maximum(-low, high)


def _check_each_column(table: Table, empty: bool, constant: bool) -> bool:
    name, values = table.name, table.values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    size = np.maximum(-low, high)
    if np.isinf(size).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{name} column {listing([table.columns[column]])} is infinite in row "
            f"{listing([table.rows[row]])}. Correct that cell or drop the row."
        )
    if has_empty := bool((gaps := np.isnan(values)).any()):
        if gaps.all(axis=0).any():
            where = named("column", pick(table.columns, gaps.all(axis=0)))
            raise InputError(f"{name} has no values in {where}. Drop what is empty.")
        if not empty:
            raise InputError(
                f"{name} has empty cells (NaN) in "
                f"{named('row', pick(table.rows, gaps.any(axis=1)))} "
                f"({named('column', pick(table.columns, gaps.any(axis=0)))}). This model needs "
                "complete rows: drop or fill them."
            )
    if not constant and (flat := constant_columns(values)).any():
        raise InputError(
            f"{name} is constant in {named('column', pick(table.columns, flat))}. A column "
            "with no variance cannot be analysed: drop it."
        )
    if extreme := pick(table.columns, (size > _LARGEST) | ((size < 1 / _LARGEST) & (size > 0))):
        raise InputError(
            f"The numbers in {name} {named('column', extreme)} are too large or too small to "
            "square. Change their units."
        )
    return has_empty


def is_id(label: object, column: FloatArray) -> bool:
    """Whether a column holds whole numbers under a name that an identifier has."""
    name = str(label).strip()
    surely = _ID_NAME.fullmatch(name)
    if not (surely or _ID_NAME_IF_DISTINCT.fullmatch(name)) or np.any(column != np.round(column)):
        return False
    # A rating may be called "id" or "VALID" too, but it has few values.
    return len(np.unique(column)) >= (min(12, len(column)) if surely else len(column))


def row_counters(table: Table) -> list[Any]:
    """The labels of the columns that go up by one in every row."""
    values = table.values
    if len(values) <= 5:
        return []
    # The first step rules out nearly every column, so the rest of it need not be read.
    begun = np.flatnonzero(values[1] - values[0] == 1).tolist()
    return [table.columns[j] for j in begun if (np.diff(values[:, j]) == 1).all()]


def as_square(name: str, data: Any) -> Table:
    """A square matrix whose rows and columns are the same things, in the order of its columns."""
    table = as_table(name, data)
    if table.values.shape[0] != table.values.shape[1]:
        raise InputError(
            f"{name} must be square, and it is {' × '.join(map(str, table.values.shape))}. If its "
            "first column holds the labels, make that the index."
        )
    if not table.labelled or table.rows.equals(table.columns):
        return table
    rows, columns = ([str(label).strip() for label in axis] for axis in (table.rows, table.columns))
    positions = [str(i) for i in range(len(rows))]
    # A header is often respelled: R turns "Den Haag" into "Den.Haag", and "434" into "X434".
    bare = [[re.sub(r"^x(?=\d)", "", folded(label)) for label in axis] for axis in (rows, columns)]
    for ours, theirs in ((rows, columns), bare):
        if sorted(ours) == sorted(theirs) and len(set(ours)) == len(ours):
            order = pd.Index(ours).get_indexer(pd.Index(theirs))
            return Table(name, table.values[order], table.rows[order], table.rows[order], True)
    if rows == positions:
        return table._replace(rows=table.columns)
    if columns == positions and table.rows.is_unique:
        return table._replace(columns=table.rows)
    raise InputError(
        f"The rows and columns of {name} must have the same labels. Only the rows have "
        f"{listing(sorted(set(rows) - set(columns))) or 'repeats'}, and only the columns have "
        f"{listing(sorted(set(columns) - set(rows)))}. If both are in the same order, copy one "
        "over the other."
    )


def blank_zero_triangle(values: FloatArray) -> FloatArray:
    """A square matrix in which a triangle of nothing but zeros is marked as empty."""
    nonzero, lower = (values > 0) | (values < 0), np.tri(len(values), k=-1, dtype=bool)
    above, below = (nonzero.T & lower).any(), (nonzero & lower).any()
    if above == below or len(values) < 3:
        return values
    return np.where(lower if above else lower.T, np.nan, values)
