"""What the criteria that sample a posterior share."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from bayesrank.bayes.trace import contenders, refine, target_findings
from bayesrank.core.arrays import stream
from bayesrank.core.errors import named
from bayesrank.core.threads import Workers
from bayesrank.criteria.base import Criterion, Run
from bayesrank.protocols.family import Bayesian, Likelihood
from bayesrank.protocols.outcome import Finding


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
            refine(estimates, options.target, options.mcse is None, workers)
        run.pick_highest(self.name, np.array([estimate.value for estimate in estimates]))
        run.columns[f"{self.name}_mcse"] = np.array([estimate.mcse for estimate in estimates])

    def diagnostics(self, run: Run, rank: int) -> dict[str, float]:
        estimate = run.kept[self.name][rank]
        return {f"{self.name}_mcse": estimate.mcse, **estimate.diagnostics}

    def findings(self, run: Run) -> Iterator[Finding]:
        values, errors = run.columns[self.name], run.columns[f"{self.name}_mcse"]
        subject, noun, labels = (
            self.estimator.subject,
            run.models.noun,
            run.models.labels(run.ranks),
        )
        top = np.argsort(-values)[:2]
        if len(top) > 1 and (gap := np.ptp(values[top])) < 2 * (error := np.hypot(*errors[top])):
            pair = named(noun, [labels[i] for i in top])
            yield Finding(
                "inseparable", {"what": subject, "pair": pair, "gap": gap, "error": error}
            )
        near = np.flatnonzero(contenders(values, errors))
        yield from target_findings(subject, float(errors[near].max()), run.options.mcse)
        # Stuck chains have a large error, so a rank whose run is broken counts as a contender.
        for i in near:
            what = f"{subject} of {named(noun, [labels[i]])}"
            yield from run.kept[self.name][run.ranks[i]].findings(what)
