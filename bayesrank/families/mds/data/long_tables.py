"""Tables with a row for each pair or each comparison, as lists of judgements."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesrank.core.arrays import IntArray
from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.labels import as_text, folded
from bayesrank.data.inputs import as_table, from_polars, refuse_file_name
from bayesrank.families.mds.data.judgements import Comparisons, Ratings, check_objects, tally
from bayesrank.families.mds.data.matrices import dissimilarities, merge_orders
from bayesrank.families.mds.geometry import pair_number

PAIR_COLUMNS = ("a", "b")
VALUE_NAMES = ("dissimilarity", "distance", "similarity", "rating", "value")
_SUBJECT_NAMES = ("participant", "respondent", "rater", "judge", "subj", "id")


def _columns(table: Any, positional: Mapping[int, str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A long table without its blank rows, and its columns by lower-case name."""
    refuse_file_name("`table`", table)
    try:
        frame = pd.DataFrame(from_polars(table)).dropna(how="all")
    except (TypeError, ValueError):
        raise InputError("`table` must be a table with a row for each judgement.") from None
    if list(frame.columns) == list(range(frame.shape[1])) and frame.shape[1] in positional:
        frame.columns = positional[frame.shape[1]].split()
    names = {str(column).strip().lower(): column for column in frame.columns}
    if frame.empty or len(names) < frame.shape[1]:
        raise InputError(
            "The table is empty."
            if frame.empty
            else "The table has two columns with the same name."
        )
    return frame, names


def _find(frame: pd.DataFrame, names: dict[str, Any], wanted: Any, role: str) -> Any:
    if str(wanted).strip().lower() not in names:
        raise InputError(
            f"The table has no column {listing([wanted])} for {role}. It has "
            f"{listing(frame.columns, 20)}."
        )
    return names[str(wanted).strip().lower()]


def _codes(frame: pd.DataFrame, what: str, optional: Any = None) -> tuple[IntArray, Any]:
    """Numbers for the labels in some columns: sorted if they are numbers, else as they appear."""
    required = frame.drop(columns=[] if optional is None else [optional])
    if required.isna().any(axis=None):
        raise InputError(
            f"{what} is missing in {named('row', frame.index[required.isna().any(axis=1)])}."
        )
    codes, labels = pd.factorize(frame.to_numpy(dtype=object).ravel())
    # The labels 1, 1.0 and "1" are one object: columns of one file often differ in type.
    texts = [as_text(label) for label in labels]
    merged, unique = pd.factorize(np.array(texts, dtype=object))
    index = pd.Index(unique)
    if not any(isinstance(label, str) for label in labels):
        index = (
            pd.Index(pd.to_numeric(unique))
            if pd.notna(pd.to_numeric(unique, errors="coerce")).all()
            else index
        )
        order = index.argsort()
        merged, index = np.argsort(order)[merged], index[order]
    codes = np.where(codes < 0, -1, merged[codes]).reshape(frame.shape)
    _refuse_respellings(codes, index)
    return codes, index


def _refuse_respellings(codes: IntArray, labels: pd.Index) -> None:
    """Labels that differ only in case or punctuation are two things only if they meet in a row."""
    first: dict[str, int] = {}
    for code, label in enumerate(labels):
        if not isinstance(label, str) or not any(map(str.isalpha, label)):
            continue
        other = first.setdefault(folded(label), code)
        if other != code and not ((codes == code).any(axis=1) & (codes == other).any(axis=1)).any():
            raise InputError(
                f"{listing([labels[other], label])} look like two spellings of one label. Make "
                "them the same or, if they are two things, more different."
            )


class PairColumns(NamedTuple):
    """A long table, the use of each of its columns, and notes on those that were guessed."""

    frame: pd.DataFrame
    ends: list[Any]
    value: Any
    subject: Any
    remarks: list[str]


def pair_columns(table: Any, a: Any, b: Any, value: Any, subject: Any) -> PairColumns:
    """Find the columns, in any letter case."""
    (frame, names), remarks = _columns(table, {3: "a b value"}), []
    ends = [_find(frame, names, name, "one object of the pair") for name in (a, b)]
    subject = (
        names.get("subject") if subject is None else _find(frame, names, subject, "the subject")
    )
    if value is None:
        known = [names[name] for name in VALUE_NAMES if name in names]
        others = [column for column in frame.columns if column not in (*ends, subject)]
        if len(options := known or others) != 1:
            raise InputError(
                "Say with `value` which column holds the dissimilarities. The table has "
                f"{listing(frame.columns, 20)}."
            )
        value = options[0]
        if any(frame[name].dtype.kind in "fiu" for name in others if name != value):
            remarks.append(f"Column {listing([value])} was analysed. `value` names another.")
    value = _find(frame, names, value, "the dissimilarities")
    people = [names[name] for name in _SUBJECT_NAMES if name in names]
    if subject is None and people and 1 < frame[people[0]].nunique() < len(frame) / 2:
        remarks.append(
            f"All judgements share one scale. To give each {listing(people[:1])} their own, "
            "name that column with `subject`."
        )
    return PairColumns(frame, ends, value, subject, remarks)


def from_pairs(columns: PairColumns, similarity: bool) -> Ratings:
    """A row for each judgement."""
    frame, ends, value, subject, remarks = columns
    if str(value).strip().lower() == "similarity" and not similarity:
        raise InputError(f"Column {listing([value])} holds similarities. Pass `similarity=True`.")
    values = as_table("The table", frame[[value]]).values.ravel()
    codes, objects = _codes(frame[ends], "An object")
    check_objects(len(objects), len(values))
    diagonal = values[codes[:, 0] == codes[:, 1]]
    used = (codes[:, 0] != codes[:, 1]) & ~np.isnan(values)
    if not used.any():
        raise InputError("There are no dissimilarities: every pair is empty.")
    who, subjects = (
        (np.zeros((used.sum(), 1), dtype=np.int64), [0])
        if subject is None
        else _codes(frame.loc[used, [subject]], "The subject")
    )
    # Line up the two orders of each pair, as they would stand in each subject's matrix.
    keys = pd.DataFrame(
        {
            "subject": who[:, 0],
            "pair": pair_number(*codes[used].T),
            "upper": np.less(*codes[used].T),
        }
    )
    keys["repeat"] = keys.groupby(list(keys)).cumcount()
    sides = keys.assign(value=values[used]).pivot(
        index=["subject", "repeat", "pair"], columns="upper", values="value"
    )
    where, merged, differing = merge_orders(*sides.reindex(columns=[False, True]).to_numpy().T)
    pair, by = (
        sides.index.get_level_values(level).to_numpy(np.int64)[where]
        for level in ("pair", "subject")
    )
    return dissimilarities(
        Ratings(objects, subjects, pair, by, merged, tuple(remarks)),
        diagonal,
        similarity,
        differing,
    )


def has_comparisons(table: pd.DataFrame) -> bool:
    """Whether a table has the columns of triads or tetrads."""
    return {"a", "b", "c", "response"} <= {str(name).strip().lower() for name in table}


class ComparisonColumns(NamedTuple):
    """The user's name for each column. The last three are optional, and found by their own."""

    a: Any = "a"
    b: Any = "b"
    c: Any = "c"
    response: Any = "response"
    d: Any = None
    trials: Any = None
    count: Any = None


def from_comparisons(table: Any, columns: ComparisonColumns) -> Comparisons:
    """A row for each trial, or for each comparison with a ``count`` or ``trials`` column."""
    frame, names = _columns(table, {4: "a b c response", 5: "a b c d response"})
    stimuli = [_find(frame, names, name, "a stimulus") for name in columns[:3]]
    response = _find(frame, names, columns.response, "the responses")
    spare = {key: name for key, name in names.items() if name not in (*stimuli, response)}
    fourth, totals, weights = (
        [_find(frame, names, name or role, f"`{role}`")] if name or role in spare else []
        for role, name in zip(columns._fields[4:], columns[4:], strict=True)
    )
    stimuli += fourth
    if len(set(uses := [*stimuli, response, *totals, *weights])) < len(uses):
        raise InputError(f"One column cannot have two uses, and these are {listing(uses)}.")
    if "frequency" in names and not (totals or weights):
        raise InputError(
            f"Column {listing([names['frequency']])} could count each row's trials, or describe "
            "its stimuli. If it counts them, call it 'count' or name it with `count`. If not, "
            "remove it."
        )
    numbers = as_table("The table", frame[[response, *totals, *weights]]).values
    bad = ~np.isfinite(numbers) | (numbers < 0) | (numbers != np.round(numbers))
    yes, trials = numbers[:, 0], numbers[:, 1] if totals else np.ones(len(frame))
    if (wrong := bad.any(axis=1) | (yes > trials)).any():
        raise InputError(
            f"The response is not valid in {named('row', frame.index[wrong])}. It must be 1 if the "
            "second pair was judged more different and otherwise 0 or, with a `trials` column, the "
            "number of 1s. Counts must be whole numbers. Drop trials that have no response."
        )
    if weights:
        yes, trials = yes * numbers[:, -1], trials * numbers[:, -1]
    codes, objects = _codes(frame[stimuli], "A stimulus", *fourth)
    check_objects(len(objects), int(trials.sum()))
    a, b, c = codes.T[:3]
    d = codes[:, 3] if len(stimuli) == 4 else np.full(len(codes), -1)
    c, d = np.where(d < 0, b, c), np.where(d < 0, c, d)  # a triad compares (a, b) with (b, c)
    first, second = pair_number(a, b), pair_number(c, d)
    if (void := (a == b) | (c == d) | (first == second)).any():
        raise InputError(
            f"In {named('row', frame.index[void])}, a stimulus is paired with itself, or a pair is "
            "compared with itself. Drop those trials."
        )
    if not (used := trials > 0).any():
        raise InputError("The table has no trials: every count is zero.")
    return tally(objects, first[used], second[used], yes[used], trials[used])
