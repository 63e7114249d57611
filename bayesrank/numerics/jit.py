"""Functions that are compiled when first called. Until then numba is not even imported."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_ENTRIES: dict[Any, tuple[Any, Any]] = {}
#: Stand-ins with their choosers, which numba has yet to be told of.
_CHOICES: list[tuple[Any, Any]] = []


def _compiler() -> Any:
    from bayesrank.numerics import compiler

    compiler.register(_CHOICES)
    return compiler


class Compiled:
    """A function in three forms, for calls from Python, from compiled code and through a pointer.

    Each is compiled only if it is used, and only with the wrapper that its callers need.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        # numba looks for these two names when it decides whether to inline a call.
        self.py_func, self.targetoptions = function, options
        update_wrapper(self, function)

    @cached_property
    def entry(self) -> Any:
        return _compiler().entry(self.py_func)

    @cached_property
    def callback(self) -> Any:
        return _compiler().callback(self.py_func)

    @cached_property
    def _inner(self) -> Any:
        return _compiler().inner(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        return self._inner._numba_type_

    def __call__(self, *args: Any) -> Any:
        return _interruptibly(self.entry, *args)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__


def _interruptibly(function: Callable[..., Any], *args: Any) -> Any:
    """Ctrl-C is noticed while numba wraps up the result, and numba reports a fault of its own."""
    try:
        return function(*args)
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__ or cause.__context__
        if cause is None or isinstance(cause, Exception):
            raise
        raise cause from None


def jit(function: F) -> F:
    """Compile on first use. The result releases the GIL, and divides by zero as NumPy does."""
    return cast(F, Compiled(function))


def inlined(function: F) -> F:
    """For a few lines in a hot loop, where passing arrays would cost more than the work."""
    return cast(F, Compiled(function, inline="always"))


def by_type(stand_in: Callable[..., Any]) -> Callable[[F], F]:
    """Mark a function that, from the arguments' types, chooses what ``stand_in`` compiles to."""

    def mark(chooser: F) -> F:
        _CHOICES.append((stand_in, chooser))
        return chooser

    return mark


def call_with(routine: Any, callback: Any, callback_args: tuple[Any, ...], *args: Any) -> Any:
    """Call the compiled ``routine(callback, *args)``, where ``callback`` is compiled too.

    numba cannot cache a routine that is specialised on another function. It can cache one that
    takes a function pointer, so the callback is passed as that. ``callback_args`` are values of
    the types that the routine will hand to it, which those of ``args`` determine.
    """
    key = routine, callback, _form(args)
    if key not in _ENTRIES:
        target = getattr(callback, "callback", callback)  # it may be numba's own already
        _ENTRIES[key] = _compiler().linked(routine.entry, target, callback_args, args)
    entry, pointer = _ENTRIES[key]
    return _interruptibly(entry, pointer, *args)


def _form(value: Any) -> Any:
    """What numba's type of a value depends on. Asking numba takes longer than a small fit."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous or (value.flags.f_contiguous,)
    return (type(value), *map(_form, value)) if isinstance(value, tuple) else type(value)
