"""Users' labels: choosing, comparing and storing them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd


def pick(labels: Sequence[Any], mask: Any) -> list[Any]:
    """The labels where ``mask`` holds."""
    return [labels[i] for i in np.flatnonzero(mask).tolist()]


def shown(label: object) -> str:
    """A label as text. The levels of a MultiIndex are joined by commas."""
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def recordable(label: object) -> int | str:
    """A label as a finding's facts hold it: a whole number, and otherwise text."""
    return int(label) if isinstance(label, int | np.integer) else shown(label)


def storable(labels: Any) -> Any:
    """Labels as an array that netCDF can hold: numbers, naive times, and otherwise text."""
    index = pd.Index(labels)
    if isinstance(index.dtype, pd.CategoricalDtype) or (
        index.dtype.kind in "iuf" and not index.hasnans
    ):
        index = pd.Index(np.asarray(index))
    if isinstance(index.dtype, np.dtype) and index.dtype.kind in "iufM":
        return index.to_numpy()
    return np.array([shown(label) for label in index], dtype=object)


def distinct(labels: Any) -> Any:
    """`storable` labels for rows, or their positions if some repeat."""
    stored = storable(labels)
    return stored if pd.Index(stored).is_unique else np.arange(len(stored))


def folded(label: str) -> str:
    """A label without its letter case, spaces and punctuation, unless those are all that it has."""
    plain = unicodedata.normalize("NFKC", label).casefold()
    # Between two digits a separator tells P1_11 from P11_1.
    pieces = re.split(r"(?<=\d)[\W_]+(?=\d)", plain)
    return ".".join(re.sub(r"[\W_]", "", piece) for piece in pieces) or label


def as_text(label: object) -> str:
    """A label as it was typed: a column of whole numbers with a gap is read as floats."""
    return (
        f"{label:.15g}"
        if isinstance(label, float)
        else unicodedata.normalize("NFC", str(label)).strip()
    )


def width(text: str) -> int:
    """In Latin letters. A Chinese character is as wide as two."""
    return len(text) + sum(unicodedata.east_asian_width(each) in "WF" for each in text)


def shortened(labels: Iterable[object], longest: int = 44) -> list[str]:
    """Labels as text. Long ones lose the words that all share, and then their middle."""
    texts = [shown(label) for label in labels]
    if max(map(width, texts), default=0) <= longest:
        return texts
    words = [text.split(" ") for text in texts]
    spare = min(map(len, words)) - 1
    head = min(_shared(words), spare)
    tail = min(_shared([each[::-1] for each in words]), spare - head)
    # A word that all share is kept beside those that differ, which may be a bare number.
    head = max(head - 1, 0)
    cut = ("… " * (head > 0) + " ".join(w[head : len(w) - tail]) + " …" * (tail > 0) for w in words)
    return [_without_middle(text, longest) for text in cut]


def _without_middle(text: str, longest: int) -> str:
    half = (longest - 1) * len(text) // max(2 * width(text), 1)
    return text if width(text) <= longest else f"{text[:half]}…{text[-half:]}"


def _shared(words: list[list[str]]) -> int:
    """How many words all of them begin with."""
    return len(list(takewhile(lambda place: len(set(place)) == 1, zip(*words, strict=False))))
