"""The options of a model of ratings, once none is left to the data."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.deferred import xr
from bayesrank.families.mds.laws.scale_ends import OPEN, ScaleEnds
from bayesrank.families.mds.noise_levels import NoiseLevels


class Form(NamedTuple):
    errors: str = "normal"
    response: str = "linear"
    subject_scales: bool = False
    subject_weights: bool = False
    knots: int | None = None
    ends: ScaleEnds = OPEN
    #: With robust errors: the unequal noise that was found, which is then held fixed.
    levels: NoiseLevels | None = None

    def settings(self) -> dict[str, Any]:
        """All but the ``levels``, as JSON can hold it."""
        names = self._fields[:5]
        return {name: getattr(self, name) for name in names} | {"scale_ends": list(self.ends)}

    def arrays(self) -> dict[str, tuple[str, Any]]:
        """The ``levels``, for a Dataset."""
        found = self.levels._asdict().items() if self.levels else ()
        return {
            name: (f"{name}_entry", each) for name, each in found if np.size(each) * np.ndim(each)
        }


def read_form(settings: dict[str, Any], data: xr.Dataset) -> Form:
    """The inverse of `Form.settings` and `Form.arrays`."""
    found: dict[str, Any] = {
        name: data[name].values for name in NoiseLevels._fields if name in data
    }
    levels = NoiseLevels(**found) if found else None
    options = {name: settings[name] for name in Form._fields[:5] if name in settings}
    return Form(**options, ends=ScaleEnds(*settings["scale_ends"]), levels=levels)
