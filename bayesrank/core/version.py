"""The release number, and those of the libraries behind a result."""

import platform
import sys

__version__ = "0.4.0"

_LIBRARIES = ("numpy", "scipy", "pandas", "numba")
_PYMC_LIBRARIES = ("pymc", "pytensor", "nutpie")


def library_versions(with_pymc: bool) -> dict[str, str]:
    """The versions of everything that the numbers depend on."""
    names = (*_LIBRARIES, *(_PYMC_LIBRARIES if with_pymc else ()))
    loaded = {name: sys.modules[name].__version__ for name in names if name in sys.modules}
    return {"bayesrank": __version__, "python": platform.python_version(), **loaded}
