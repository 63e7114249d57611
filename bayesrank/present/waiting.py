"""What a user is told while a comparison runs."""

from bayesrank.core.progress import Job
from bayesrank.criteria import ranked
from bayesrank.criteria.base import Criterion, Run
from bayesrank.present.summary import major_headline

#: A criterion that samples takes roughly this many times as long as one that does not.
_SAMPLING_COST = 4


def announce(job: Job, run: Run, criterion: Criterion) -> None:
    """Move on to this criterion's share of the bar. After the first, the answer is known."""
    order = ranked(run.options.criteria)
    costs, at = [_SAMPLING_COST if each.sampled else 1 for each in order], order.index(criterion)
    job.stage(sum(costs[:at]) / sum(costs), sum(costs[: at + 1]) / sum(costs))
    if at == 1:
        job.news.append(f"{_answer(run, order[0])}. The other criteria follow.")
        job.advice = f'For that answer without the wait, use criteria=["{run.rule}"].'


def _answer(run: Run, rule: Criterion) -> str:
    if rule.name == "major":
        return major_headline(run.extras["major"])
    models, best = run.models, run.best[rule.name]
    more = " or more" * (best == run.ranks[-1] != models.ranks[-1])
    return (
        f"Recommended {models.noun}: {models.labels([best])[0]}{more}, by {rule.choices[0].label}"
    )
