"""Quick maps of every rank worth a look, with and without a curve."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.families.mds.count.sketches import Sketch
from bayesrank.families.mds.geometry import classical, completed, map_params, principal, square
from bayesrank.families.mds.landscape import Solution, best_of
from bayesrank.families.mds.ordering import best_line

#: Up to this many objects, fits are cheap and dimensions can hide each other, so the first
#: `_ALWAYS` ranks are fitted whatever they gain.
_FEW_OBJECTS, _ALWAYS = 30, 6
#: Noise seldom gives a further dimension a larger `Sketch.ratio` than this.
_PROMISING = 2.0
#: The rule was taught that no axis this much shorter than the first is major.
_FAINT = 0.14
#: Nats for each parameter of a wary fit. AIC's 1 is too few, since a spare axis can turn to suit.
_PENALTY = 1.25
#: A curve needs this many degrees of freedom left over, or it can be bent into an exact fit.
_CURVE_SPARE = 4


class Chain(NamedTuple):
    """One sketch's maps, from rank 1."""

    sketch: Sketch
    maps: list[Solution]

    @property
    def ratios(self) -> FloatArray:
        """The `Sketch.ratio` of each step up."""
        steps = zip(self.maps, self.maps[1:], strict=False)
        return np.array([self.sketch.ratio(*step) for step in steps])


class Survey(NamedTuple):
    """The curved chain may be the shorter, or empty."""

    straight: Chain
    curved: Chain
    scores: FloatArray  #: how well the wary fit of each rank would predict, from rank 1


def lifted(sketch: Sketch, below: Solution, count: int) -> Solution:
    """The best map of one more dimension that grows out of this one."""
    noise = sketch.misfit(below) * below.x.std() * np.sqrt(2 * len(below.x))
    starts = sketch.landscape.lifts(below, noise, count)
    return best_of(below.padded(), *(sketch.climb(x, below.v) for x in starts))


def survey(sketch: Sketch, most: int) -> Survey:
    """First find what to distrust, with fits that no slip can draw into a dimension of its own."""
    top = max(rank for rank in range(1, most + 1) if rank == 1 or sketch.spare(rank) >= 1)
    curved = replace(sketch, curved=True)
    bent_top = sum(curved.spare(rank) >= _CURVE_SPARE for rank in range(1, top + 1))
    starts = _starts(sketch, top)
    if bent_top >= min(top, 3):
        wary, maps, scores = _wary_chain(curved, starts, bent_top)
    else:
        wary, maps, scores = _wary_chain(sketch, starts, top)
    best = int(scores.argmax())
    sketch, solution = wary[best], maps[best]
    for _ in range(2):
        sketch = sketch.settled(solution)
        solution = sketch.climb(solution.x, solution.v)
    sketch = sketch.settled(solution)
    chains = [Chain(replace(sketch, curved=each), []) for each in (False, True)]
    for rank in range(1, top + 1):
        known = maps[rank - 1 : rank]
        for chain in chains[: 1 + (rank <= bent_top)]:
            _extend(chain, starts[0][:rank], known)
            known = [*known, chain.maps[-1]]
        enough = _ALWAYS if sketch.m <= _FEW_OBJECTS else 0
        chain = chains[rank <= bent_top]
        if rank >= max(enough, 3) and _faint(chain.maps[-1]):
            break
        if rank >= max(enough, best + 3) and chain.ratios[-2:].max() < _PROMISING:
            break
    for chain in chains:
        _descend(chain)
    return Survey(chains[0], chains[1], scores)


def _starts(sketch: Sketch, top: int) -> list[FloatArray]:
    """Classical scaling, and the same on paths over near pairs, which unrolls a horseshoe."""
    guess, m = sketch.guess, sketch.m
    starts = [classical(guess, m, top)[0]]
    near = guess <= np.quantile(guess, max(0.4, min(8 / m, 1)))
    # Where the far half of the pairs all look alike, the judgements have saturated.
    if np.quantile(guess, 0.95) < 1.3 * np.median(guess) and m <= 300:
        paths = completed(guess, near, m)
        if np.isfinite(paths).all():
            paths *= np.linalg.norm(guess) / np.linalg.norm(paths)
            starts.append(classical(paths, m, top)[0])
    return starts


def _wary_chain(
    sketch: Sketch, starts: list[FloatArray], top: int
) -> tuple[list[Sketch], list[Solution], FloatArray]:
    """Each rank inherits the distrust of the one below. It stops two ranks past the best."""
    sketches, maps, scores = list[Sketch](), list[Solution](), list[float]()
    for rank in range(1, top + 1):
        found = best_of(
            *(sketch.climb(x[:rank], sketch.start) for x in starts),
            *(lifted(sketch, below, 1) for below in maps[-1:]),
        )
        for _ in range(2):
            if (warier := sketch.wary(found)[0]) is not sketch:
                sketch, found = warier, warier.climb(found.x, found.v)
        sketches.append(sketch)
        maps.append(found)
        scores.append(sketch.wary(found)[1] - _PENALTY * map_params(sketch.m, rank))
        if rank >= max(_ALWAYS * (sketch.m <= _FEW_OBJECTS), 3) and (
            rank > np.argmax(scores) + 2 or _faint(found)
        ):
            break
    return sketches, maps, np.array(scores)


def _extend(chain: Chain, start: FloatArray, known: list[Solution]) -> None:
    sketch, maps = chain
    found = [
        sketch.climb(each.x, each.v if len(each.v) == len(sketch.start) else sketch.start)
        for each in known
        if sketch.curved or not len(each.v)
    ]
    if not sketch.curved:
        found.append(sketch.climb(start, sketch.start))
    if maps:
        found.append(lifted(sketch, maps[-1], 2 if sketch.m <= _FEW_OBJECTS else 1))
    elif sketch.m <= _FEW_OBJECTS:  # on a line points cannot pass each other
        order, rng = np.argsort(best_of(*found).x[0]), np.random.default_rng(0)
        line = best_line(square(sketch.guess, sketch.m), order, 4, rng)
        found.append(sketch.climb(line[None], sketch.start))
    maps.append(best_of(*found))


def _faint(solution: Solution) -> bool:
    """Whether its last two axes are both too short to be major."""
    spreads = principal(solution.x).std(axis=1)
    return bool(spreads[-2] < _FAINT * spreads[0])


def _descend(chain: Chain) -> None:
    """Flatten each map into the rank below, which often leads out of a local maximum."""
    sketch, maps = chain
    for rank in range(len(maps) - 1, 0, -1):
        above = maps[rank]
        maps[rank - 1] = best_of(maps[rank - 1], sketch.climb(principal(above.x)[:rank], above.v))
