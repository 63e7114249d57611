"""Digests of users' functions and objects that are the same in every process.

`joblib.hash` of a whole object is not: it depends on the order of a set, on which parts are shared,
and on the state of any random generator inside, as in each of scipy.stats' distributions.
"""

import hashlib
import inspect
import random
from collections.abc import Mapping
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_GENERATORS = (np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random)
#: How many functions and objects deep to look.
_DEPTH = 3


def fingerprint(value: Any, contents: bool = True, depth: int = _DEPTH) -> str:
    """A function is known by its code and by the values that it refers to.

    Without ``contents``, arrays and other objects are known only by their type: running the
    function may change them.
    """

    def of(*parts: Any, deeper: int = 0) -> list[str]:
        return [fingerprint(part, contents, depth - deeper) for part in parts]

    kind, parts = type(value).__qualname__, []
    if isinstance(value, np.generic):
        return fingerprint(value.item())
    if isinstance(value, _PLAIN):
        parts = [repr(value)]
    elif isinstance(value, list | tuple):
        parts = of(*value)
    elif isinstance(value, set | frozenset):
        parts = sorted(of(*value))
    elif isinstance(value, Mapping):
        parts = sorted(of(*value.items()))
    elif isinstance(value, partial):
        parts = of(value.func, value.args, value.keywords)
    elif inspect.iscode(value):
        parts = of(value.co_code, value.co_names, value.co_consts)
    elif inspect.ismethod(value):
        parts = of(value.__func__, value.__self__)
    elif inspect.isfunction(value) and depth and not str(value.__module__).startswith("bayesrank."):
        scope = inspect.getclosurevars(value)
        defaults = value.__defaults__, value.__kwdefaults__
        parts = of(value.__code__, defaults, {**scope.globals, **scope.nonlocals}, deeper=1)
    elif inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        parts = [getattr(value, "__qualname__", getattr(value, "__name__", ""))]
    elif contents and isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index):
        array = np.ascontiguousarray(value)
        parts = of(array.tolist()) if array.dtype == object else [joblib.hash(array)]
    elif contents and depth and not isinstance(value, _GENERATORS):
        parts = of(getattr(value, "__dict__", None) or _text(value), deeper=1)
    return hashlib.sha256(repr((kind, parts)).encode()).hexdigest()[:32]


def _text(value: Any) -> str:
    """What a value without attributes, such as a path or a date, says of itself."""
    return repr(value).partition(" at 0x")[0]
