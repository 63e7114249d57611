"""Which test counts a regression's components, and what the checks behind it found."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from bayesrank.core.arrays import FloatArray, stream
from bayesrank.core.labels import recordable
from bayesrank.core.options import Options
from bayesrank.core.threads import lazy
from bayesrank.families.rrr.counting import major
from bayesrank.families.rrr.counting.cleaning import Cleaning, clean
from bayesrank.families.rrr.counting.flips import FlipTests
from bayesrank.families.rrr.counting.rows import copies, plainly_clean
from bayesrank.families.rrr.gaps import filled
from bayesrank.families.rrr.null_laws import largest_root_p
from bayesrank.families.rrr.observations import Observations
from bayesrank.families.rrr.solvers import Complete, Incomplete
from bayesrank.families.rrr.spaces import Columns, split
from bayesrank.families.rrr.validation import Predictors, Validation, folds
from bayesrank.protocols.counting import Count
from bayesrank.protocols.outcome import Finding

#: Testing stops one rank after a p-value this large.
_HOPELESS = 0.25
#: Ranks beyond those are tested for the table, if one flip takes fewer multiply-adds than this.
_CHEAP = 2e6
#: Where flips are dear, a rank whose p-value is surely below this gets none of its own.
_BEYOND_DOUBT = 1e-8
#: Fewer rows than this cannot spare a fold.
_FEWEST_TO_HOLD_OUT = 30


class Evidence(NamedTuple):
    """The tests of a regression, with an entry for each component."""

    p_values: FloatArray  #: NaN where none was made
    gains: FloatArray
    shape: tuple[int, int, int] | None  #: predictors, responses and degrees of freedom, if tested
    tested: int  #: how many of the tests the answer rests on
    kind: str  #: ``"law"``, ``"flips"`` or ``"held_out"``

    @property
    def deciding(self) -> FloatArray:
        """The p-values that do not depend on how many ranks are shown."""
        return np.where(np.arange(len(self.p_values)) < self.tested, self.p_values, 1.0)

    @property
    def features(self) -> FloatArray:
        """What the probability of each rank is read from."""
        edges = np.full(len(self.gains), np.inf)
        if self.shape is not None:
            m, q = (np.sqrt(side - np.arange(len(edges))) for side in self.shape[:2])
            edges = (m + q) ** 2 / np.maximum(self.shape[2] - q**2, 1)
        return major.features(self.deciding, self.gains, edges)


class Counter:
    """Keeps the work that does not depend on the options. ``solver`` is None for a ridge fit."""

    def __init__(
        self, observations: Observations, solver: Complete | None, ridge: bool | float | None
    ) -> None:
        self._observations, self._solver, self._ridge = observations, solver, ridge
        self._design = observations.design
        self._penalty = None if isinstance(ridge, bool) else ridge

    @lazy
    def _columns(self) -> Columns:
        return filled(self._observations.columns(), self._design)

    @lazy
    def predictors(self) -> Predictors:
        """Of all rows, as they were given."""
        return Predictors.of(self._columns)

    @property
    def top(self) -> int:
        """The largest rank of a ridge fit."""
        return min(len(self.predictors.values), self._design.shape[1])

    @lazy
    def can_hold_out(self) -> bool:
        """Whether the other folds always have rows enough for maximum likelihood."""
        design, groups = self._design, self._observations.groups
        n = len(design.rows)
        fold = np.bincount(folds(n, groups, False)).max()
        spare = design.dof - design.shape[1] * design.full
        return bool(spare > fold)

    def r_squared(self, rank: int) -> float:
        """Held out, over the cells that were seen. NaN if no fold can be spared."""
        if self._solver and not self.can_hold_out:
            return np.nan
        return self.validation.r_squared(rank, ~np.isnan(self._observations.responses))

    @lazy
    def validation(self) -> Validation:
        """Of the family's own fits: ridge ones, or those of maximum likelihood."""
        observations, penalty = self._observations, 0.0 if self._solver else self._penalty
        labels = folds(len(observations.data), observations.groups, self.cleaning.ordered)
        if len(self._copies):  # a copy must not be predicted from its original
            same = np.unique(np.nan_to_num(observations.data), True, True, axis=0)
            labels = labels[same[1][same[2].ravel()]]
        return Validation(self.predictors, self._columns.y, labels, self._design.full, penalty)

    @lazy
    def by_validation(self) -> bool:
        """Whether too few rows are left over for a test of the canonical correlations."""
        design, (m, q) = self._design, self._design.shape
        if self._ridge or (self._solver is None and np.isnan(self._observations.responses).any()):
            return True
        m = m if self._solver else len(self.predictors.values)
        dof = len(design.rows) - design.n_nuisance - m
        spare = dof - (q if design.full else 1)
        return spare < 0 or (len(design.rows) >= _FEWEST_TO_HOLD_OUT and (m > 2 * dof or spare < 5))

    @lazy
    def _copies(self) -> Any:
        return copies(self._observations)

    @lazy
    def kept(self) -> Any:
        """The rows that are counted on."""
        n = len(self._observations.data)
        return np.delete(np.arange(n), self._copies) if len(self._copies) else slice(None)

    def _completed(self, rank: int) -> Columns:
        """Empty cells have what ``rank`` expects of them, and so are no evidence against it."""
        if isinstance(self._solver, Incomplete) and not self.by_validation:
            y = self._solver.completions(rank).y
            return self._observations.columns()._replace(y=y).rows(self.kept)
        return self._columns.rows(self.kept)

    @property
    def _plain(self) -> bool:
        """Whether the closed-form fit saw the very rows and cells that are counted on."""
        return type(self._solver) is Complete and not len(self._copies)

    @property
    def exact_rank(self) -> int | None:
        """The rank of the function, if Y is one of X."""
        solver = self._solver
        return solver.regression(0).exact_rank if solver and type(solver) is Complete else None

    @lazy
    def cleaning(self) -> Cleaning:
        """What the checks of the noise found, and the corrections for it."""
        groups, solver, n = self._observations.groups, self._solver, len(self._observations.data)
        quick = solver and groups is None and self._plain and not self.by_validation
        if self.exact_rank is not None or (
            solver and quick and plainly_clean(solver.regression(0))
        ):
            return Cleaning(np.arange(n))
        if groups is not None:
            groups = np.unique(groups[self.kept], return_inverse=True)[1]
        columns = self._completed(min(self._design.shape))
        if self.by_validation:
            return clean(columns._replace(x=columns.x[:, :0]), groups, columns.x)
        return clean(columns, groups)

    def evidence(self, top: int, options: Options, rng: np.random.Generator) -> Evidence:
        """The tests of all ranks that the answer needs, and up to ``top`` if they are cheap."""
        design, solver = self._design, self._solver
        if self.by_validation:
            return self._held_out()
        normal = design.full and not self.cleaning.found and not isinstance(solver, Incomplete)
        if normal and solver and self._plain:
            gains, (m, q, dof) = solver.regression(0).gains, (*design.shape, design.dof)
        else:
            tests = self._tests(min(design.shape))
            gains, (m, q, dof) = tests.gains, tests.shape
        if normal and dof > q + 1:  # the formula needs that room
            p_values = largest_root_p(gains, m, q, dof)
            return Evidence(p_values, gains, (m, q, dof), _needed(p_values, options.alpha), "law")
        seed = int(rng.integers(2**63))
        p_values, cheap = (
            np.full(len(gains), np.nan),
            len(design.rows) * np.prod(design.shape) < _CHEAP,
        )
        if not cheap and design.full and not isinstance(solver, Incomplete):
            bounds = self._shared_tests.bounds(stream(seed, "bounds"))
            p_values[bounds < _BEYOND_DOUBT] = bounds[bounds < _BEYOND_DOUBT]
        for rank in np.flatnonzero(np.isnan(p_values)).tolist():
            if rank >= _needed(p_values, options.alpha) and (rank > top or not cheap):
                break
            p_values[rank] = self._tests(rank).p_value(rank, options, stream(seed, "flips", rank))
        return Evidence(p_values, gains, (m, q, dof), _needed(p_values, options.alpha), "flips")

    def _tests(self, rank: int) -> FlipTests:
        return self._flips(rank) if isinstance(self._solver, Incomplete) else self._shared_tests

    @lazy
    def _shared_tests(self) -> FlipTests:
        return self._flips(0)

    def _flips(self, rank: int) -> FlipTests:
        cleaning = self.cleaning
        parts = split(cleaning(self._completed(rank)))
        return FlipTests(parts, cleaning.blocks, cleaning.ordered, self._design.full)

    def _held_out(self) -> Evidence:
        cleaning, blocks = self.cleaning, self.cleaning.blocks
        if self._solver is None and not cleaning.steps and not len(self._copies):
            validation = self.validation
        else:
            columns = cleaning(self._completed(0))
            labels = folds(
                len(blocks), blocks if "groups" in cleaning.found else None, cleaning.ordered
            )
            x = Predictors.of(columns)
            validation = Validation(x, columns.y, labels, self._design.full, self._penalty)
        scores, gains = (each[: len(validation.x.values)] for each in validation.scores(blocks))
        return Evidence(stdtr(blocks.max(), -scores), gains, None, len(scores), "held_out")

    def count(self, top: int, options: Options, rng: np.random.Generator) -> Count:
        """Both numbers."""
        if (exact := self.exact_rank) is not None:
            method = "The responses were an exact function of the predictors."
            return Count(np.zeros(exact), exact, np.eye(exact + 1)[exact], method)
        found = self.evidence(top, options, rng)
        detectable, minor = int(np.argmin(np.r_[found.deciding, 1] <= options.alpha)), None
        weights = major.HELD_OUT if found.kind == "held_out" else major.TESTED
        chances = major.chances(found.features, weights, detectable) if found.tested else np.ones(1)
        if detectable and found.kind != "held_out":
            sizes = np.sqrt(found.gains / (1 + found.gains))[:detectable]
            chances = major.without_minor(chances, sizes, len(self._design.rows))
            if (number := int(chances.argmax())) < detectable:
                facts = {"correlation": float(sizes[number]), "p": float(found.p_values[number])}
                small = sizes[number] < major.SMALL and found.p_values[number] < 1e-3
                minor = Finding("slight_component" if small else "doubtful_component", facts)
        elif (number := int(chances.argmax())) < detectable:
            minor = Finding("doubtful_component", {"p": float(found.p_values[number])})
        method = _method(found.kind, self.cleaning, options.alpha)
        return Count(found.p_values, detectable, chances, method, minor=minor)

    def findings(self) -> dict[str, dict[str, Any]]:
        """What is amiss with the rows, with the user's labels."""
        design, found = self._design, dict(self.cleaning.found)
        places = np.arange(len(design.rows))[self.kept] if "extreme" in found else ()

        def names(labels: Any, which: Any) -> dict[str, Any]:
            return {"labels": [recordable(labels[int(j)]) for j in which[:8]], "count": len(which)}

        if "extreme" in found:
            found["extreme"] = names(design.rows, np.take(places, found["extreme"]["rows"]))
        if len(self._copies):
            found["copies"] = names(design.rows, self._copies)
        for kind in {"integrated", "feedback"} & set(found):
            axes = {"x": design.predictors, "y": design.responses}
            found[kind] = {axis: names(axes[axis], at) for axis, at in found[kind].items()}
        return found


def _needed(p_values: FloatArray, alpha: float) -> int:
    hopeless = np.flatnonzero(p_values > max(alpha, _HOPELESS))
    return min(int(hopeless[0]) + 2, len(p_values)) if len(hopeless) else len(p_values)


_TESTS = {
    "law": "The residuals passed checks of normality, even variance and independence, so each "
    "canonical correlation was referred to the law of the largest root (Johnstone 2008).",
    "flips": "Each canonical correlation was referred to its law under random sign flips of {} "
    "(Hemerik, Goeman and Finos 2020).",
    "held_out": "Each component of a reduced rank ridge regression (Mukherjee and Zhu 2011) was "
    "tested by its covariance with its prediction, in 10-fold cross-validation over {}.",
}
_STEPS = {
    "groups": "Rows were decorrelated within groups.",
    "few_groups": "Each large group had its own means.",
    "differenced": "The series were differenced.",
    "serial": "Rows were filtered for autocorrelation.",
    "uneven": "Rows were weighted by their fitted noise level, and extreme ones down-weighted.",
    "tails": "Extreme rows were down-weighted.",
}


def _method(kind: str, cleaning: Cleaning, alpha: float) -> str:
    units = "blocks of adjacent rows" if cleaning.ordered else "rows"
    return " ".join(
        [
            *(sentence for step, sentence in _STEPS.items() if step in cleaning.found),
            _TESTS[kind].format("whole groups" if "groups" in cleaning.found else units),
            f"The detectable number is the first rank not rejected at α = {alpha:g}. The major "
            "number is the likeliest rank given these tests, by a rule fitted to simulated "
            "regressions, without components whose canonical correlation is slight.",
        ]
    )
