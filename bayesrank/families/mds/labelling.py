"""Between a map on the working scale and the arrays that users see, for a fit or for draws."""

from typing import Any

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.landscape import Solution
from bayesrank.families.mds.laws.law import Arrays, Law
from bayesrank.protocols.fit import components
from bayesrank.protocols.sampling import Values


def labelled(law: Law, points: FloatArray, stretches: FloatArray | None, v: FloatArray) -> Arrays:
    """``points`` end in objects × dimensions. A copy stands where its original does."""
    shown = law.unit * points[..., law.data.given.places, :]
    arrays: Arrays = {"coordinates": (("object", "dimension"), shown)}
    if stretches is not None:
        arrays["subject_weights"] = ("subject", "dimension"), stretches**2
    return arrays | law.parameters(v)


def coords(law: Law, rank: int) -> dict[str, Any]:
    """The labels of `labelled`'s dimensions."""
    subjects = {"subject": law.data.subjects} if law.has_noise else {}
    return {"object": law.data.given.labels, "dimension": components(rank), **subjects}


def working(law: Law, arrays: Values) -> Solution:
    """The inverse of `labelled`, for one fit or draw."""
    distinct = np.unique(law.data.given.places, return_index=True)[1]
    x = np.ascontiguousarray(arrays["coordinates"][distinct].T) / law.unit
    own = None if law.views is None else np.ascontiguousarray(np.sqrt(arrays["subject_weights"]))
    return Solution(x, law.read(arrays), np.nan, own)
