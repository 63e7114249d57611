"""How numba compiles what is marked @jit, so that a first run is short.

By itself numba optimises every function and turns it into machine code, and then does both again
inside each caller, and each caller's caller. Here that is done once, for the outermost function.
"""

import gc
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import codegen, compiler, compiler_lock
from numba.extending import overload

from bayesrank.core.interrupts import interruptible
from bayesrank.core.progress import compiling
from bayesrank.core.threads import checkpoint
from bayesrank.numerics.code_cache import CodeCache

# Sums may be reordered, and a division may become a product with the reciprocal. Comparisons and
# `isfinite` still see NaN and infinity, but arithmetic need not pass them on: (x + y) − y may be x.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


class _Library(codegen.JITCodeLibrary):
    """Code that Python cannot enter is only linked into other code, so it is left as it is."""

    _final_module: Any
    entered = False  #: set for the outermost function, which a pointer may lead to

    def _is_inner(self) -> bool:
        names = (function.name for function in self._final_module.functions)
        return not (self.entered or any(name.startswith("_ZN7cpython") for name in names))

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        checkpoint()
        if self._is_inner():
            return
        # Unrolling would take a sixth of the time and gain nothing. But without it `x ** 2` stays
        # a loop, so compiled code says `np.square(x)`.
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.loop_interleaving = True
        tuning.loop_unrolling = tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)

    def _finalize_final_module(self) -> None:
        whole = self._final_module
        if self._is_inner():
            # numba writes to a variable of each function, so those alone are emitted.
            variables = (each for each in whole.global_variables if "NumbaEnv" in each.name)
            self._final_module = llvm.parse_assembly("\n".join(map(str, variables)))
            self._final_module.data_layout = whole.data_layout
            self._final_module.triple = whole.triple
        super()._finalize_final_module()
        self._final_module = whole


class _Pipeline(compiler.Compiler):
    """Uses `_Library` for a function and for all that it calls, numba's own routines included."""

    def compile_extra(self, function: Any) -> Any:
        # numba compiles under a global lock, so no other code meets these settings.
        generator = self.state.targetctx.codegen()
        with ExitStack() as undo, compiling(), interruptible():
            undo.callback(setattr, generator, "_library_class", generator._library_class)
            generator._library_class = _Library
            if not (self.state.flags.no_cpython_wrapper and self.state.flags.no_cfunc_wrapper):
                library = self.state.library = generator.create_library(function.__qualname__)
                library.entered = True
                library.enable_object_caching()
            if gc.isenabled():  # it would search the compiler's many objects again and again
                undo.callback(gc.enable)
                gc.disable()
            return super().compile_extra(function)


def _dispatcher(function: Callable[..., Any], role: str | None, **wrappers: bool) -> Any:
    compiled = numba.njit(pipeline_class=_Pipeline, **_OPTIONS, **wrappers)(function)
    if role and not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # no folder can be written, so each process compiles
            compiled._cache = CodeCache(function, role)
    return compiled


def entry(function: Callable[..., Any]) -> Any:
    """The function as Python calls it."""
    return _dispatcher(function, "entry", no_cfunc_wrapper=True)


def callback(function: Callable[..., Any]) -> Any:
    """The function as a pointer leads to it. Python must not call this."""
    return _dispatcher(function, "callback", no_cpython_wrapper=True)


def inner(function: Callable[..., Any]) -> Any:
    """The function as compiled code calls it. It is cached as a part of its callers."""
    return _dispatcher(function, None, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def register(choices: list[tuple[Any, Any]]) -> None:
    """Tell numba of the stand-ins in this list, and empty it."""
    with compiler_lock.global_compiler_lock:
        while choices:
            stand_in, chooser = choices.pop()
            overload(stand_in, strict=False)(chooser)


def linked(routine: Any, target: Any, target_args: Any, args: Any) -> tuple[Any, Any]:
    """``routine`` compiled for a pointer to ``target`` and these arguments, and that pointer."""
    if numba.config.DISABLE_JIT:
        return routine, target
    target_types, types = (tuple(map(numba.typeof, each)) for each in (target_args, args))
    target.compile(target_types)
    pointer = numba.types.CompileResultWAP(target.overloads[target_types])
    return routine.compile((numba.typeof(pointer), *types)), pointer
