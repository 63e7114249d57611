"""Files that know their columns' names and types: SPSS, Stata and Parquet."""

from collections import Counter
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from bayesrank.core.errors import InputError, listing, named
from bayesrank.data.answers import FEWEST_ITEMS, non_answers
from bayesrank.data.vocabulary import order_of, plain

Labels = dict[float, str]


def _library(name: str, path: Path) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"Reading {path.name} needs {name}. Install it with: pip install 'bayesrank[files]'"
        ) from None


def _parquet(path: Path, missing: Iterable[str], notes: list[str]) -> pd.DataFrame:
    pyarrow = _library("pyarrow", path)
    try:
        table = pd.read_parquet(path, engine="pyarrow")
    except (pyarrow.ArrowException, OSError):
        raise InputError(f"{path.name} is not a Parquet file, or it is damaged.") from None
    # Row labels become the first column, as in the other formats. Mere positions are dropped.
    positions = table.index.name is None and table.index.dtype.kind == "i"
    return table.reset_index(drop=positions, allow_duplicates=True).rename(columns=str)


def _labelled(path: Path, missing: Iterable[str], notes: list[str]) -> pd.DataFrame:
    """The codes, without those that are declared or labelled as missing."""
    reader, stata = _library("pyreadstat", path), path.suffix.lower() == ".dta"
    try:
        table, meta = (reader.read_dta if stata else reader.read_sav)(path)
    except (reader.ReadstatError, reader.PyreadstatError, UnicodeError) as error:
        kind = "a Stata" if stata else "an SPSS"
        raise InputError(f"{path.name} is not {kind} file, or it is damaged: {error}.") from None
    answers, emptied = dict[str, Labels](), dict[str, list[str]]()
    declared = set(map(plain, missing))
    for name, given in meta.variable_value_labels.items():
        if table[name].dtype.kind not in "fiu":
            table[name] = table[name].replace(given).infer_objects()
            continue
        labels = {float(code): text for code, text in given.items() if not isinstance(code, str)}
        used = {float(code): str(code) for code in table[name].dropna().unique()}
        absent = non_answers(used | labels)
        if unforeseen := [labels[code] for code in absent if code in used]:
            emptied[name] = unforeseen
        absent += [code for code, text in labels.items() if plain(text) in declared]
        table[name] = table[name].mask(table[name].isin(absent))
        answers[name] = {code: labels[code] for code in sorted(labels) if code not in absent}
    if emptied:
        words = dict.fromkeys(word for each in emptied.values() for word in each)
        notes.append(f"{listing(words)} counted as no answer in {named('column', emptied)}.")
    for name in _nominal(table, answers, meta.variable_measure):
        labels = answers.pop(name)
        table[name] = pd.Categorical(table[name].map(labels), list(dict.fromkeys(labels.values())))
    questions = {name: text for name, text in meta.column_names_to_labels.items() if text}
    table.attrs = {"questions": questions, "answers": {k: v for k, v in answers.items() if v}}
    return table


def _nominal(
    table: pd.DataFrame, answers: dict[str, Labels], measures: dict[str, str]
) -> list[str]:
    """The variables whose codes only name groups, as those of a region do.

    SPSS calls most items nominal too, and Stata does not say. But items have a usual scale, or
    share their labels with other items, or at least share their codes, as those of the BDI do.
    """
    shared = Counter(tuple(labels.items()) for labels in answers.values())
    own = {
        name: tuple(labels)
        for name, labels in answers.items()
        if measures.get(name) not in ("ordinal", "scale")
        and shared[tuple(labels.items())] < FEWEST_ITEMS
        and table[name].dropna().isin(labels).all()
        and not order_of([plain(text) for text in labels.values()])
    }
    alike = Counter(own.values())
    return [name for name, codes in own.items() if alike[codes] < FEWEST_ITEMS]


#: By the end of the file's name. Each takes the words that mean a missing value, and the notes.
READERS: dict[str, Callable[[Path, Iterable[str], list[str]], pd.DataFrame]] = {
    ".sav": _labelled,
    ".zsav": _labelled,
    ".dta": _labelled,
    ".parquet": _parquet,
    ".pq": _parquet,
}
