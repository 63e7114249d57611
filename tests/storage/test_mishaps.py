"""A full disk, Ctrl-C, termination and damage."""

import errno
import signal
import sys
import threading

import numpy as np
import pytest
import xarray as xr

import bayesrank as br
from bayesrank.core.files import replacing
from bayesrank.storage import netcdf
from tests.helpers import FILES, compare, python

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits and signals")


@pytest.fixture(scope="module")
def small():
    return compare(br.PPCA.simulated(seed=0), ["bic"], ranks=[1, 2])


@pytest.fixture
def old(tmp_path):
    """A file that the test must leave as it is, and alone in its folder."""
    (path := tmp_path / "run.nc").write_text("precious")
    yield path
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "precious")]


@posix
def test_a_full_disk_is_an_oserror_and_the_result_survives(small, old, tmp_path_factory):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, before[1]))
    try:
        with pytest.raises(OSError, match=r"run\.nc") as failure:
            small.save(old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert failure.value.errno == errno.EFBIG
    small.save(elsewhere := tmp_path_factory.mktemp("room") / "run.nc")
    assert repr(br.load(elsewhere)) == repr(small)


def test_ctrl_c_while_encoding_is_raised_at_once(small, old, monkeypatch):
    released = threading.Event()

    def encode(*args, **options):
        signal.raise_signal(signal.SIGINT)
        released.wait(30)
        released.set()

    monkeypatch.setattr(xr.DataTree, "to_netcdf", encode)
    with pytest.raises(KeyboardInterrupt):
        small.save(old)
    assert not released.is_set()
    released.set()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_that_a_finaliser_swallows_still_spares_the_old_file(old):
    class Swallowing:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), replacing(old) as temporary:
        temporary.write_text("new")
        Swallowing()


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_save_leaves_no_temporary_file(old, name):
    code = f"""
import signal
from bayesrank.core.files import replacing
signal.signal(signal.{name}, signal.SIG_DFL)
with replacing({str(old)!r}) as temporary:
    temporary.write_text("half")
    signal.raise_signal(signal.{name})
"""
    assert python(code, check=False).returncode == -getattr(signal, name)


def test_any_damage_to_a_file_is_called_so(small, tmp_path):
    small.save(path := tmp_path / "run.nc")
    whole, older = path.read_bytes(), (FILES / "format-1-fa.nc").read_bytes()
    places = np.linspace(0, len(whole) - 30, 40).astype(int)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (*flipped, b"", whole[:100], whole[:-100], older[: len(older) // 2]):
        path.write_bytes(content)
        with pytest.raises(br.InputError, match="damaged"):
            br.load(path)
    netcdf.write(path, "result", {}, {})
    with pytest.raises(br.InputError, match="damaged"):
        br.load(path)
