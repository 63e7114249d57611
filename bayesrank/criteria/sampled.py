"""What the criteria that sample a posterior share."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from bayesrank.bayes.trace import contenders, refine, target_findings
from bayesrank.core.arrays import FloatArray, stream
from bayesrank.core.errors import named
from bayesrank.core.threads import Workers
from bayesrank.criteria.base import Criterion, Run
from bayesrank.protocols.family import Bayesian, Likelihood
from bayesrank.protocols.outcome import Finding

#: The share of the default work that a criterion gets if another one recommends, and if moreover
#: its own race is among ranks that are not plausible, so that no winner would change the advice.
_SIDE_EFFORT, _REMOTE_EFFORT = 0.4, 0.12
#: Two values that differ by less than their error are a tie if that is below this many nats, and
#: more draws would not make either the clear choice.
_TIE = 0.5
#: An error beyond this many nats is that of a run which failed, and its value is a mere guess.
_GROSS = 20.0


class Sampled(Criterion):
    """Every rank gets a short run, and those that contend get more draws."""

    needs = Bayesian
    sampled = True
    estimator: ClassVar[Any]  #: makes an `Estimate` from a sampler, a generator and the draws

    def judge(self, run: Run) -> None:
        models, options, workers, top = run.models, run.options, run.workers, run.ranks[-1]
        if isinstance(models, Likelihood) and models.quick_fits:
            run.fit()
        if top not in run.samplers:
            run.samplers = {top: run.models.samplers(top, options, workers.cores)}
        if run.models.uses_pymc(options):
            workers = Workers(1, workers.progress)

        def first_run(rank: int) -> Any:
            rng = stream(run.seed, self.name, rank)
            return self.estimator(run.samplers[top](rank), rng, options.draws)

        # The largest go first, so that the threads finish together.
        done = run.kept.setdefault(self.name, {})
        due = [rank for rank in run.ranks[::-1] if rank not in done]
        done.update(zip(due, workers.map(first_run, due, self.estimator.subject), strict=True))
        estimates = [done[rank] for rank in run.ranks]
        if options.target is not None:
            effort = None if options.mcse else self._effort(run, estimates)
            refine(estimates, options.target, effort, workers)
        values, errors = np.array([(each.value, each.mcse) for each in estimates]).T
        run.columns |= {self.name: values, f"{self.name}_mcse": errors}
        run.best[self.name] = run.ranks[self.credited(run).argmax()]

    def credited(self, run: Run) -> FloatArray:
        """Its values. One whose error is gross counts as low as it may be, so it wins no fluke."""
        excess = np.maximum(run.columns[f"{self.name}_mcse"] - _GROSS, 0)
        return np.asarray(run.columns[self.name] - 3 * np.nan_to_num(excess, posinf=1e300))

    def _effort(self, run: Run, estimates: list[Any]) -> float:
        if run.rule == self.name:
            return 1.0
        plausible = run.extras.get(run.rule, {}).get("plausible", [run.best[run.rule]])
        near = contenders(*np.array([(each.value, each.mcse) for each in estimates]).T)
        distance = abs(
            np.subtract.outer(np.array(run.ranks)[np.flatnonzero(near)], plausible)
        ).min()
        return _SIDE_EFFORT if distance <= 1 else _REMOTE_EFFORT

    def diagnostics(self, run: Run, rank: int) -> dict[str, float]:
        estimate = run.kept[self.name][rank]
        return {f"{self.name}_mcse": estimate.mcse, **estimate.diagnostics}

    def findings(self, run: Run) -> Iterator[Finding]:
        values, errors = run.columns[self.name], run.columns[f"{self.name}_mcse"]
        near = sorted(np.flatnonzero(contenders(values, errors)), key=lambda i: -values[i])
        yield from target_findings(
            self.estimator.subject, float(errors[near].max()), run.options.mcse
        )
        # Stuck chains have a large error, so a rank whose run is broken counts as a contender.
        troubles = (
            finding
            for i in near
            for finding in run.kept[self.name][run.ranks[i]].findings(self.what(run, run.ranks[i]))
        )
        if run.rule == self.name:
            yield from self.closeness(run)
            yield from troubles
        elif run.options.draws or run.options.mcse:
            yield from islice(troubles, 1)
        elif len(near) > 1:
            # Its column shows each error, so only what makes that error misleading is told.
            yield from islice((f for f in troubles if f.kind != "not_converged"), 1)

    def closeness(self, run: Run) -> Iterator[Finding]:
        """Whether the two leaders are within Monte Carlo error of each other."""
        values, errors = run.columns[self.name], run.columns[f"{self.name}_mcse"]
        top = np.argsort(-self.credited(run))[:2]
        if len(top) > 1 and (gap := np.ptp(values[top])) < 2 * (error := np.hypot(*errors[top])):
            pair = named(run.models.noun, run.models.labels([run.ranks[i] for i in top]))
            facts = {"what": self.estimator.subject, "pair": pair, "gap": gap, "error": error}
            yield Finding("inseparable" if error > _TIE else "tied", facts)

    def what(self, run: Run, rank: int) -> str:
        """The subject of a sentence about one of its values."""
        return f"{self.estimator.subject} of {named(run.models.noun, run.models.labels([rank]))}"
