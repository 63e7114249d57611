import ast
import importlib.util
import os
import signal
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from numba.core import caching

import bayesrank as br
from bayesrank.numerics.jit import Compiled, jit
from tests.helpers import ROOT, python

SOURCE = """
from bayesrank.numerics.jit import jit

@jit
def twice(x):
    return 2 * x

@jit
def odd(x):
    return twice(x) + 1
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "kernels.py").write_text(SOURCE)
    return tmp_path / "cache"


@pytest.fixture
def fresh(cache, monkeypatch):
    """The function `odd`, as a new process would have it."""

    def load():
        spec = importlib.util.spec_from_file_location("kernels", cache.parent / "kernels.py")
        monkeypatch.setitem(sys.modules, "kernels", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["kernels"])
        return sys.modules["kernels"].odd

    return load


def hits(function):
    return sum(function.entry.stats.cache_hits.values())


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:500], lambda code: code[:900] + b"0000" + code[904:]],
    ids=["empty", "cut", "changed"],
)
def test_a_damaged_cache_is_compiled_again_and_mended(cache, fresh, damage):
    assert fresh()(3) == 7
    (file,) = cache.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    for expected in (0, 1):
        function = fresh()
        assert (function(3), hits(function)) == (7, expected)


def test_a_cache_that_cannot_be_written_stops_nothing(cache, fresh, monkeypatch):
    def full(*args):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert fresh()(3) == 7
    assert not [file for file in cache.rglob("*") if file.is_file()]
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", full)  # a read-only install
    assert fresh()(4) == 9


@pytest.mark.slow
def test_two_first_runs_at_once_each_keep_their_own_code(cache, fresh):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(cache.parent)}
    code = "import kernels; assert kernels.odd({0}) == 2 * {0} + 1"
    runs = [
        subprocess.Popen([sys.executable, "-c", code.format(x)], env=variables, cwd=ROOT)
        for x in (3, 0.25)
    ]
    assert [run.wait(200) for run in runs] == [0, 0]
    function = fresh()
    assert (function(3), function(0.25), hits(function)) == (7, 1.5, 2)


def test_a_function_that_others_have_compiled_in_can_still_be_called(fresh):
    assert fresh()(3) == 7
    assert sys.modules["kernels"].twice(3) == 6
    assert numba.njit(lambda n: np.zeros(n).sum())(3) == 0


@jit
def _slow(x, steps):
    x[0], value = steps, 0.0
    for _ in range(steps):
        value = np.sin(value) + 1
    return x, x + value


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_in_compiled_code_is_a_keyboard_interrupt():
    x = np.zeros(1)
    _slow(x, 0)

    def press():
        while x[0] == 0:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    def work():
        _slow(x, 10_000_000)
        presser.join()  # on a busy machine, the key may come late

    presser = threading.Thread(target=press)
    presser.start()
    with pytest.raises(KeyboardInterrupt):
        work()


def test_any_other_system_error_is_left_as_it_is():
    def broken():
        raise SystemError from ValueError()

    function = Compiled(broken)
    function.entry = broken
    with pytest.raises(SystemError):
        function()


@pytest.mark.slow
def test_every_family_gives_the_same_fit_without_compilation():
    code = """
import bayesrank as br
for family in (br.RRR.simulated(40, 3, 3, [1], seed=0), br.PPCA.simulated(40, 4, [3], seed=0),
               br.FactorAnalysis.simulated(60, 5, [0.8], seed=0), br.MDS.simulated(6, seed=0)):
    result = br.compare(family, [1], ["sbic", "wbic"], seed=0, draws=16, chains=2)
    print(result.table["sbic"].item())
"""
    plain, compiled = (python(code, NUMBA_DISABLE_JIT=flag).stdout.split() for flag in (1, 0))
    np.testing.assert_allclose(np.float64(plain), np.float64(compiled), atol=1e-4)


def test_pauses_for_ctrl_c_do_not_change_a_factor_fit(monkeypatch):
    whole = br.FactorAnalysis.simulated(seed=0).fit(3).loadings
    monkeypatch.setattr("bayesrank.families.factor_analysis.newton._BLOCK_WORK", 0)
    np.testing.assert_array_equal(br.FactorAnalysis.simulated(seed=0).fit(3).loadings, whole)


def test_no_kernel_squares_by_a_power():
    """`x ** 2` would stay a loop in compiled code, and be four times slower."""
    squares = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "bayesrank").rglob("*.py")
        for function in ast.walk(ast.parse(path.read_text("utf-8")))
        if {"jit", "inlined"} & set(map(ast.unparse, getattr(function, "decorator_list", ())))
        for node in ast.walk(function)
        if isinstance(getattr(node, "op", None), ast.Pow) and ast.unparse(node).endswith("** 2")
    ]
    assert not squares
