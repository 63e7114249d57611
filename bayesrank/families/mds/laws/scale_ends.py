"""What a rating says. At an end of its scale, it says only that the pair is at least that extreme.
On a short scale of whole numbers, it says only that the pair is nearest to that number.

Taken as exact, such ratings flatten the large distances, and that looks like more dimensions.
"""

from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray

#: An extreme value is an end if this share of the ratings have it.
_SHARE = 0.04
#: With more points than a scale from 0 to 10 has, rounding is small beside a judge's own noise.
#: With under five, a curve could not be told from the map.
_FEWEST_POINTS, _MOST_POINTS = 5, 11


class ScaleEnds(NamedTuple):
    """Each end's value, and the cut beyond which a rating becomes it; None for an open end."""

    bottom: float | None = None
    bottom_cut: float | None = None
    top: float | None = None
    top_cut: float | None = None
    step: float | None = None  #: between the points of a short scale

    def to_cuts(self, values: FloatArray) -> FloatArray:
        """Ratings at an end become its cut."""
        return np.clip(values, self.bottom_cut, self.top_cut) if self != OPEN else values

    def bounds(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The interval that each rating stands for. It has no width if the rating is exact."""
        cuts, half = self.to_cuts(values), (self.step or 0) / 2 * (self.to_cuts(values) == values)
        low, high = cuts - half, cuts + half
        return np.where(values < cuts, -np.inf, low), np.where(values > cuts, np.inf, high)

    def to_scale(self, values: FloatArray) -> FloatArray:
        """The ratings that these values would be given."""
        if self == OPEN:
            return values
        cuts, bottom = self.to_cuts(values), self.bottom or 0
        inner = (
            bottom + np.round((values - bottom) / self.step) * self.step if self.step else values
        )
        return np.select([values < cuts, values > cuts], [bottom, self.top or 0], inner)


OPEN = ScaleEnds()


def find_ends(values: FloatArray) -> ScaleEnds:
    """A cut is halfway from an end to the next value."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < _FEWEST_POINTS:
        return OPEN
    low, high = float(distinct[0]), float(distinct[-1])
    if len(distinct) <= _MOST_POINTS <= len(values) / 2 and (distinct == distinct.round()).all():
        step = float(np.gcd.reduce(np.diff(distinct).astype(np.int64)))
        if high - low < _MOST_POINTS * step:
            return ScaleEnds(low, low + step / 2, high, high - step / 2, step)
    found: list[float | None] = []
    for end, neighbour in ((0, 1), (-1, -2)):
        piled = counts[end] >= max(_SHARE * len(values), 3)
        cut = float(distinct[[end, neighbour]].mean())
        found += [float(distinct[end]), cut] if piled else [None, None]
    return ScaleEnds(*found)
