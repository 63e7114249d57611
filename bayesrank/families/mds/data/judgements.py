"""Checked judgements of pairs, which never change."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.core.errors import InputError, named
from bayesrank.families.mds.geometry import pair_ends, square, totals

MAX_OBJECTS = 2000
MAX_JUDGEMENTS = 50_000_000


class Copies(NamedTuple):
    """Every object that was given, and the place of each among the distinct ones."""

    labels: Any
    places: IntArray


@dataclass(frozen=True, eq=False)
class _OfObjects:
    objects: Any  #: labels

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @property
    def m(self) -> int:
        return len(self.objects)

    @property
    def pairs(self) -> int:
        """How many there are, judged or not."""
        return self.m * (self.m - 1) // 2

    @property
    def given(self) -> Copies:
        """The objects as a fit shows them."""
        return getattr(self, "copies", None) or Copies(self.objects, np.arange(self.m))

    def pair_labels(self, pairs: Any, first: str = "a", second: str = "b") -> dict[str, Any]:
        """The labels of both ends of each pair."""
        later, earlier = pair_ends(self.m)
        labels = np.asarray(self.objects)
        return {first: labels[earlier[pairs]], second: labels[later[pairs]]}


@dataclass(frozen=True, eq=False)
class Ratings(_OfObjects):
    """Rated or measured dissimilarities, with an entry for each judgement."""

    subjects: Any  #: labels
    pair: IntArray
    subject: IntArray
    values: FloatArray
    remarks: tuple[str, ...] = ()  #: notes on how the input was read
    copies: Copies | None = None

    @property
    def n(self) -> int:
        return len(self.values)

    def pair_counts(self) -> FloatArray:
        """The judgements that involve each pair."""
        return np.bincount(self.pair, minlength=self.pairs).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Comparisons(_OfObjects):
    """``yes`` of ``trials`` times, pair ``second`` was judged further apart than pair ``first``."""

    first: IntArray
    second: IntArray
    yes: FloatArray
    trials: FloatArray

    @property
    def n(self) -> int:
        return int(self.trials.sum())

    def _by_pair(self, as_first: FloatArray, as_second: FloatArray) -> FloatArray:
        return totals(self.first, as_first, self.pairs) + totals(self.second, as_second, self.pairs)

    def pair_counts(self) -> FloatArray:
        """The trials that involve each pair."""
        return self._by_pair(self.trials, self.trials)

    def rough_distances(self) -> FloatArray:
        """From how often each pair was judged the further one, in units of the noise."""
        lead = 2 * self.yes - self.trials
        return 2.2 + 2 * self._by_pair(-lead, lead) / (self.pair_counts() + 1)

    def each_trial(self) -> tuple[IntArray, Any]:
        """The comparison and the response of each trial."""
        counts = self.trials.astype(np.int64)
        cell = np.repeat(np.arange(len(counts)), counts)
        return cell, np.arange(self.n) - (counts.cumsum() - counts)[cell] < self.yes[cell]


Judgements = Ratings | Comparisons


def tally(
    objects: Any, first: IntArray, second: IntArray, yes: FloatArray, trials: FloatArray
) -> Comparisons:
    """Add up the trials of each comparison, in whichever order its two pairs were shown."""
    yes = np.where(first < second, yes, trials - yes)
    low, high = np.minimum(first, second), np.maximum(first, second)
    _, where, cell = np.unique(
        high * (high.max() + 1) + low, return_index=True, return_inverse=True
    )
    return Comparisons(objects, low[where], high[where], totals(cell, yes), totals(cell, trials))


def check_objects(count: int, judgements: int) -> None:
    """Refuse too few objects, and more data than the limits."""
    if count < 3:
        raise InputError(f"A map needs at least 3 objects, and there are {count}.")
    if count > MAX_OBJECTS:
        raise InputError(
            f"There are {count:,} objects, and the limit is {MAX_OBJECTS:,}. Map a subset."
        )
    if judgements > MAX_JUDGEMENTS:
        raise InputError(
            f"There are {judgements:,} judgements, and the limit is {MAX_JUDGEMENTS:,}. "
            "Average some replicates, or use fewer."
        )


def check_connected(data: Judgements) -> None:
    """Refuse pairs that leave a group of objects without a link to the others."""
    if (counts := data.pair_counts()).all():
        return
    from scipy.sparse.csgraph import connected_components

    count, group = connected_components(square(counts, data.m) > 0)
    if count > 1:
        apart = [data.objects[i] for i in np.flatnonzero(group == np.bincount(group).argmin())]
        raise InputError(
            f"No pair connects {named('object', apart)} to the rest, so there is no one map of "
            "them all. Add pairs that link them, or analyse the groups separately."
        )
