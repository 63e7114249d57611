"""Rows that are not observations: questions and units at the top, remarks and totals at the end."""

import re

import pandas as pd

from bayesrank.core.errors import listing, named
from bayesrank.data.exports import bookkeeping, is_fault
from bayesrank.data.files.numbers import MISSING, is_number

_CALLED = {"total", "totals", "grand total", "sum", "mean", "average", "sd", "std", "stdev"}
#: What a paper prints beside or below a correlation matrix, as `labels.folded` spells it.
DESCRIPTIVES = _CALLED | {"m", "n", "means", "sds", "alpha", "α", "ω", "skewness", "kurtosis"}
_STATISTICS = ("sum", "mean", "std", "var", "count", "min", "max", "median", "sem")
_MOST_SUMMARIES = 8
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")


def _all_words(cells: pd.Series) -> bool:
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    return len(texts) == len(cells) and not any(
        is_number(t) or is_fault(t) or t.lower() in MISSING for t in texts
    )


def _numbers(cells: pd.Series) -> int:
    return sum(not isinstance(cell, str) or is_number(cell.strip()) for cell in cells)


def _answers(body: pd.DataFrame, at: int) -> bool:
    """Whether all the cells of a row are found in other rows too, as answers in words are."""
    row = body.iloc[at].to_numpy()
    return all((body.iloc[:, j] == cell).sum() > 1 for j, cell in enumerate(row) if pd.notna(cell))


def without_questions(body: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Take out what Qualtrics puts under the header: the questions, and in CSV their IDs."""
    top = [body.iloc[i].dropna() for i in range(min(len(body), 2))]
    ids = [any(_IMPORT_ID.match(str(cell)) for cell in row) for row in top]
    worded = bool(top) and not ids[0] and not _numbers(top[0])
    if not (any(ids) or (worded and bookkeeping(top[0]))):
        return body, {}
    texts = {} if ids[0] else {name: " ".join(str(text).split()) for name, text in top[0].items()}
    return body.iloc[1 + ids[-1] :].infer_objects(), texts


def without_remarks(body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out a first line of units, and closing lines that hold nothing but a remark."""
    while len(body) > 1 and body.shape[1] > 2:
        first, last = body.iloc[0].dropna(), body.iloc[-1].dropna()
        if len(last) <= 2 and _all_words(last) and last.iloc[0].strip() not in body.columns:
            at, cells = -1, last
        elif _all_words(first) and _numbers(last[last.index.intersection(first.index)]) > 2:
            at, cells = 0, first
        else:
            break
        if _answers(body, at):
            break
        line = body.index[at]
        notes.append(f"Line {line} ({listing(cells, 3)}) has no numbers, and was left out.")
        body = body.drop(index=line)
    return body


def without_summaries(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out the closing rows that are totals, means or the like of the rows above them."""
    numbers, names = table.select_dtypes("number"), {name.lower() for name in table}
    tail = table.iloc[-_MOST_SUMMARIES:].to_numpy(dtype=object)[::-1]
    words = [[cell.strip(" :.").lower() for cell in row if isinstance(cell, str)] for row in tail]
    if numbers.shape[1] == 0:
        return table
    if any(_CALLED & set(row) for row in words):  # "Average" is also an answer, which recurs
        text = table.select_dtypes(exclude="number").iloc[:-_MOST_SUMMARIES].to_numpy(dtype=object)
        answers = {cell.lower() for cell in text.flat if isinstance(cell, str)} & {"average"}
        words = [[word for word in row if word not in answers] for row in words]
    square = any(names & set(row) for row in words)  # its column names are its labels
    for count in range(min(_MOST_SUMMARIES, len(table) - 3), 0, -1):
        above = numbers.iloc[:-count]
        # A closing block starts with a total or a mean, and each further row summarises too.
        rows = ((numbers.iloc[-i], words[i - 1], i == count) for i in range(count, 0, -1))
        if all(
            (DESCRIPTIVES - names) & set(label) if square else _summarises(row, above, label, opens)
            for row, label, opens in rows
        ):
            notes.append(
                f"The summaries of the data in {named('line', table.index[-count:])} were left out."
            )
            return table.iloc[:-count].infer_objects()
    return table


def _summarises(row: pd.Series, above: pd.DataFrame, label: list[str], opens: bool) -> bool:
    if _CALLED & set(label):
        return True
    spread = above.std()
    given = row.notna() & (spread > 0)
    # A real row can equal the minimum or the median, but hardly the sum, the mean or the count.
    statistics = ("sum", "mean", "count") if opens else _STATISTICS
    close = (
        (row - above.agg(name)).abs() < 2e-3 * spread + 0.005 * (not opens) for name in statistics
    )
    return bool(given.sum() > 1) and any(near[given].mean() > 0.7 for near in close)
