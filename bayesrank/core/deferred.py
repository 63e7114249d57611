"""Libraries that take longer to import than most comparisons take to run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Figure", "fft", "optimize", "pm", "xr"]


class _Module:
    """Imports the module when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr
    from matplotlib.figure import Figure
    from scipy import fft, optimize
else:
    fft, optimize = _Module("scipy.fft"), _Module("scipy.optimize")
    pm, xr, Figure = _Module("pymc"), _Module("xarray"), Any  # `Figure` is only for annotations
