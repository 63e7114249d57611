"""The ends of a rating scale. A rating at an end says only that the pair is at least that extreme.

Taken as exact, such ratings flatten the large distances, and that looks like more dimensions.
"""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray

_SHARE = 0.04


class ScaleEnds(NamedTuple):
    """Each end's value, and the cut beyond which a rating becomes it; None for an open end."""

    bottom: float | None = None
    bottom_cut: float | None = None
    top: float | None = None
    top_cut: float | None = None

    def sides(self, values: FloatArray) -> FloatArray:
        """+1 at the top, −1 at the bottom, and 0 between."""
        return np.sign(values - self.to_cuts(values))

    def to_cuts(self, values: FloatArray) -> FloatArray:
        """Ratings at an end become its cut."""
        return np.clip(values, self.bottom_cut, self.top_cut) if self != OPEN else values

    def to_scale(self, values: FloatArray) -> FloatArray:
        """Values beyond a cut become its end."""
        if self == OPEN:
            return values
        return np.select(
            [self.sides(values) < 0, self.sides(values) > 0],
            [self.bottom or 0, self.top or 0],
            values,
        )


OPEN = ScaleEnds()


def find_ends(values: FloatArray) -> ScaleEnds:
    """An extreme value is an end if many ratings share it. Its cut is halfway to the next value."""
    distinct, counts = np.unique(values, return_counts=True)
    found: list[float | None] = []
    for end, neighbour in ((0, 1), (-1, -2)):
        piled = len(distinct) >= 5 and counts[end] >= max(_SHARE * len(values), 3)
        found += (
            [float(distinct[end]), float(distinct[[end, neighbour]].mean())]
            if piled
            else [None, None]
        )
    return ScaleEnds(*found)
