"""Compilation with numba, cached on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, but infinities and NaN keep their meaning.
_FAST = {"reassoc", "contract", "arcp", "nsz"}
_ENTRIES: dict[Any, tuple[Any, Any]] = {}


def jit(function: F) -> F:
    """Compile on first use. The result releases the GIL, and divides by zero as NumPy does."""
    # numba files its cache under the function's name, and checks only the function's own source.
    function.__qualname__ += f"_{_edition()}"
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST)(function)
    with suppress(RuntimeError):  # no folder can be written, so each process compiles
        compiled.enable_caching()
    return cast(F, compiled)


@cache
def _edition() -> str:
    """A digest of all compiled source: a function holds a copy of those that it calls."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{zlib.crc32(b''.join(source for source in sources if b'@jit' in source)):08x}"


def inlined(function: F) -> F:
    """For a few lines in a hot loop, where passing arrays would cost more than the work."""
    return cast(F, numba.njit(inline="always")(function))


def call_with(routine: Any, callback: Any, callback_args: tuple[Any, ...], *args: Any) -> Any:
    """Call the compiled ``routine(callback, *args)``, where ``callback`` is compiled too.

    numba cannot cache a routine that is specialised on another function. It can cache one that
    takes a function pointer, so the callback is passed as that. ``callback_args`` are values of
    the types that the routine will hand to it, which those of ``args`` determine.
    """
    key = routine, callback, _form(args)
    if key not in _ENTRIES:
        callback_types, types = (tuple(map(numba.typeof, each)) for each in (callback_args, args))
        callback.compile(callback_types)
        pointer = numba.types.CompileResultWAP(callback.overloads[callback_types])
        _ENTRIES[key] = routine.compile((numba.typeof(pointer), *types)), pointer
    entry, pointer = _ENTRIES[key]
    return entry(pointer, *args)


def _form(value: Any) -> Any:
    """What numba's type of a value depends on. Asking numba takes longer than a small fit."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous or (value.flags.f_contiguous,)
    return (type(value), *map(_form, value)) if isinstance(value, tuple) else type(value)
