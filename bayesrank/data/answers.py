"""Answers in words and ordered categoricals, as the numbers of their scales."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesrank.core.errors import InputError, listing, named
from bayesrank.core.labels import as_text
from bayesrank.data.vocabulary import BINARY, Order, is_no_answer, is_no_opinion, order_of, plain

#: A column's cells, each with its number. That of "prefer not to say" is NaN.
Coding = dict[Any, float]
#: This many columns with the same answers are the items of a questionnaire.
FEWEST_ITEMS = 3
#: Eleven points, and a few ways of not answering.
_MOST_WORDS = 15
#: Among this many answers, a word that nobody chose was hardly on offer.
_MANY_ANSWERS = 200
_NUMBERED = (
    re.compile(
        r"\(?(?P<n>[-+]?\d{1,2})(?:(?P<mark>\s*[-–=:.)(]+\s*)|\s+)(?P<word>[^\W\d].*)", re.S
    ),
    re.compile(r"(?P<word>[^\W\d].*?)(?:(?P<mark>\s*[=(]\s*)|\s+)(?P<n>[-+]?\d{1,2})\)?", re.S),
)


def coded(column: pd.Series, coding: Coding) -> pd.Series:
    """The column as numbers."""
    places, cells = pd.factorize(column)
    numbers = np.array([*(coding[cell] for cell in cells), np.nan])
    return pd.Series(numbers[places], column.index, name=column.name)


def codings(
    frame: pd.DataFrame, orders: Iterable[Sequence[Any]] = (), *, new: bool = False
) -> dict[Any, Coding]:
    """The coding of each column whose answers have a known order, or one of the user's ``orders``.

    Columns on one scale are coded together, so that a word which an item lacks leaves its gap.
    ``new`` rows must get the codes of earlier ones, so they must be enough to show the whole scale.
    """
    found, cells = dict[Any, Coding](), dict[Any, list[Any]]()
    given = [{_key(word): float(i) for i, word in enumerate(order, 1)} for order in orders]
    for label in (label for label, dtype in frame.dtypes.items() if dtype.kind == "O"):
        if getattr(frame[label].dtype, "ordered", False):
            found[label] = _declared(label, list(frame[label].cat.categories))
        elif any(map(_is_word, distinct := _distinct(frame[label]))):
            cells[label] = distinct
    words = {label: _words(distinct) for label, distinct in cells.items()}
    codes, ordered = dict[Any, dict[str, float]](), defaultdict[str, dict[Any, Order]](dict)
    for label, own in words.items():
        if numbers := _covering(given, own) or _numbered(own):
            codes[label] = numbers
        elif order := order_of(own):
            ordered[order.scale][label] = order
    for columns in ordered.values():
        answers = frame[list(columns)].count()
        if new and answers.sum() < _MANY_ANSWERS:
            raise InputError(
                f"The words in {named('column', columns)} are too few to show their whole scale, "
                "so they could be coded otherwise than for the fit. Make the columns ordered "
                "categoricals, both here and for the fit, or code them as numbers."
            )
        codes |= _on_one_scale(columns, answers)
    for label, own in words.items():
        if numbers := codes.get(label) or _covering(codes.values(), own):
            found[label] = {cell: numbers.get(_key(cell), np.nan) for cell in cells[label]}
    return found


def _distinct(column: pd.Series) -> list[Any]:
    """The different cells, if they are few enough to be answers on a scale."""
    try:
        cells = column.dropna().unique()
    except TypeError:  # lists and the like
        return []
    # A word may be spelled in more than one way.
    return list(cells) if len(cells) <= 3 * _MOST_WORDS else []


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell)) and not is_no_answer(plain(cell))


def _key(cell: Any) -> str:
    """A cell as it is looked up: a number keeps its sign."""
    text = as_text(cell)
    return text if re.fullmatch(r"[-+]?[\d.]*\d", text) else plain(text)


def _words(cells: Iterable[Any]) -> dict[str, str]:
    """The answers among the cells: as they are looked up, and as they were written."""
    return {_key(cell): as_text(cell) for cell in cells if not is_no_answer(_key(cell))}


def _covering(scales: Iterable[dict[str, float]], words: Iterable[str]) -> dict[str, float] | None:
    return next((scale for scale in scales if all(word in scale for word in words)), None)


def _on_one_scale(columns: dict[Any, Order], answers: pd.Series) -> dict[Any, dict[str, float]]:
    """Consecutive numbers for the places that the columns use between them.

    Five-point items may stand beside seven-point ones, and then each kind keeps its own points.
    """
    two_poles = any(min(order.places.values()) < 0 for order in columns.values())
    used = {}
    for label, order in columns.items():
        places = set(order.places.values())
        implied = {-place for place in places} if two_poles else {0} if order.has_zero else set()
        used[label] = frozenset(places | implied)

    def stands_alone(points: frozenset[int]) -> bool:
        users = [label for label in used if used[label] == points]
        extra = (other - points for other in set(used.values()) if other > points)
        gapped = [any(min(points) < place < max(points) for place in more) for more in extra]
        many = answers[users].sum() >= _MANY_ANSWERS
        return many and all(gapped) and (len(users) > 1 or not gapped)

    scales = [
        *filter(stands_alone, dict.fromkeys(used.values())),
        frozenset().union(*used.values()),
    ]
    codes = {}
    for label, order in columns.items():
        holding = [sorted(scale) for scale in scales if scale >= used[label]]
        points = min(holding, key=len)
        first = float(order.scale != BINARY)
        codes[label] = {word: first + points.index(at) for word, at in order.places.items()}
    return codes


def _numbered(words: dict[str, str]) -> dict[str, float] | None:
    """Answers that carry their numbers, as "1 - Never" does, or that label the ends of numbers."""
    bare = {word: float(word) for word in words if re.fullmatch(r"[-+]?\d{1,2}", word)}
    labels = [word for word in words if word not in bare]
    parts = {
        word: part for word in labels for form in _NUMBERED if (part := form.fullmatch(words[word]))
    }
    if labels and len(parts) == len(labels):
        names = {word: plain(part["word"]) for word, part in parts.items()}
        # "Wave 1" and "Wave 2" are no answers.
        marked = all(part["mark"] for part in parts.values())
        if len(set(names.values())) < len(names) or not (marked or order_of([*names.values()])):
            return None
        numbers = bare | {word: float(part["n"]) for word, part in parts.items()}
        if len(set(numbers.values())) < len(numbers):
            return None
        absent = non_answers({numbers[word]: names.get(word, word) for word in numbers})
        return {word: np.nan if code in absent else code for word, code in numbers.items()}
    if not bare or not (order := order_of(labels)):
        return None
    points = range(int(min(bare.values())) - 1, int(max(bare.values())) + 2)
    free = [float(point) for point in points if point not in bare.values()]
    if len(free) != len(labels) or free[0] not in (0, 1, -free[-1]):
        return None
    return bare | dict(zip(sorted(labels, key=order.places.__getitem__), free, strict=True))


def non_answers(labels: Mapping[float, Any]) -> list[float]:
    """The codes that mean no answer. "Don't know" does, unless it lies inside the scale."""
    words = {code: _key(label) for code, label in labels.items()}
    scale = [
        code for code, word in words.items() if not (is_no_answer(word) or is_no_opinion(word))
    ]
    low, high = min(scale, default=np.inf), max(scale, default=-np.inf)
    return [
        code
        for code, word in words.items()
        if (word and is_no_answer(word)) or (is_no_opinion(word) and not low < code < high)
    ]


def _declared(label: Any, categories: list[Any]) -> Coding:
    """An ordered categorical's own order. Rising numbers keep their values."""
    if (index := pd.Index(categories)).dtype.kind in "iuf" and index.is_monotonic_increasing:
        return {category: float(category) for category in categories}
    absent = non_answers(dict(enumerate(categories)))
    answers = [category for i, category in enumerate(categories) if i not in absent]
    if order := order_of(words := list(_words(answers))):
        steps = np.diff([order.places[word] for word in words])
        if words == sorted(words) and (steps > 0).any() and (steps < 0).any():
            raise InputError(
                f"The categories of column {listing([label])} are in alphabetical order "
                f"({listing(answers)}), which is not that of their scale. Reorder them."
            )
    return dict.fromkeys(categories, np.nan) | {word: i + 1.0 for i, word in enumerate(answers)}


def worded_items(frame: pd.DataFrame, known: Iterable[Any] = ()) -> list[Any]:
    """The text columns that mostly hold words which others hold too, or which are ``known``."""
    text = [label for label, dtype in frame.dtypes.items() if dtype.kind == "O"]
    words = {label: _words(filter(_is_word, _distinct(frame[label]))) for label in text}
    counts = Counter(word for own in words.values() for word in own)
    shared = {word for word, count in counts.items() if count >= FEWEST_ITEMS} | {*map(_key, known)}
    return [
        label
        for label, own in words.items()
        if 0 < len(own) <= _MOST_WORDS and 2 * len(shared & {*own}) >= len(own)
    ]


def unknown_order(name: str, frame: pd.DataFrame, label: Any) -> InputError:
    """The error for a column of a few words, which lists them."""
    counts = frame[label].value_counts()
    words = list(_words(counts.index[counts > 0]).values())
    odd = [word for word in words if order_of([plain(w) for w in words if w != word])]
    odd = [word for word in odd if is_no_opinion(plain(word))] or odd
    if len(odd) == 1 and len(words) > 3:
        row = frame.index[frame[label].map(as_text) == odd[0]][:1]
        return InputError(
            f"{name} column {listing([label])} has {listing(odd)} in row {listing(row)}, which has "
            f"no known place among {listing([word for word in words if word not in odd], 11)}. "
            f"Correct it or, if it is no answer, make those cells empty. If it is one, {_HOW}."
        )
    return InputError(
        f"{name} column {listing([label])} holds text whose order is not known: "
        f"{listing(words, _MOST_WORDS)}. If these are answers on a scale, {_HOW}, or code them as "
        "numbers. If the column is a label or a group, drop it."
    )


_HOW = (
    "give the order, lowest first, with pd.CategoricalDtype([...], ordered=True) or "
    "br.read_table(..., order=[...])"
)


def has_few_words(column: pd.Series) -> bool:
    """Whether a column is mostly words, which repeat as answers do."""
    cells = _distinct(column)
    words = _words(filter(_is_word, cells))
    return len(_words(cells)) / 2 < len(words) <= min(_MOST_WORDS, column.count() - 1)
