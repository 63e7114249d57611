"""The error that bad input raises, and the checks of scalar arguments that raise it."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Input that cannot be analysed. The message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Labels as a phrase for a message: ``'a', 'b' and 3 more``."""
    words = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return joined(words)


def joined(words: list[str]) -> str:
    """``a, b and c``."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """``1 row`` or ``2 rows``."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def named(noun: str, items: Iterable[object]) -> str:
    """``column 'a'`` or ``columns 'a' and 'b'``."""
    labels = list(items)
    return f"{noun}{'s' * (len(labels) != 1)} {listing(labels)}"


def positive(name: str, value: object) -> float:
    """``value`` as a finite float above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"`{name}` must be a positive number, not {value!r}.")
    return float(value)


def whole(name: str, value: object, least: int = 0) -> int:
    """``value`` as an int of at least ``least``."""
    if type(value) is int and value >= least:
        return value
    integral = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, Real) and integral and not isinstance(value, bool) and not value < least:
        return int(value)  # type: ignore[call-overload]
    raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")


def of_type(name: str, value: object, kind: type[T]) -> T:
    """``value``, if it is a ``kind``."""
    plain = bool(value) if type(value).__name__ == "bool" else value  # NumPy has one of its own
    if not isinstance(plain, kind):
        wanted = "True or False" if kind is bool else f"a {kind.__name__}"
        raise InputError(f"`{name}` must be {wanted}, not {value!r}.")
    return plain


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """``value``, if it is among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"`{name}` must be one of {listing(choices, 20)}, not {value!r}.")
    return value
