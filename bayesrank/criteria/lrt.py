"""Likelihood-ratio tests in sequence, each under its real null law."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrank.core.colours import PURPLE, RED
from bayesrank.core.progress import progress_bar
from bayesrank.criteria.base import Choice, Criterion, Run
from bayesrank.frequentist.ratio_tests import RatioTests, first_not_rejected
from bayesrank.protocols.family import Candidates, Simulating
from bayesrank.protocols.outcome import Finding, Outcome


class RatioTest(Criterion):
    name = "lrt"
    choices = (
        Choice("lrt", "calibrated test", "p_next", RED, "against the next rank"),
        Choice("lrt_saturated", "saturated test", "p_saturated", PURPLE, "against saturated"),
    )
    preference = 50
    needs = Simulating
    columns = {"lr_next": ".2f", "p_next": "", "p_next_chi2": ""}
    columns |= {"lr_saturated": ".2f", "df_saturated": ".0f", "p_saturated": ""}
    details = {"df_next": ".0f", "p_next_mcse": "", "null_draws": ".0f", "chi2_saturated": ".2f"}
    caption = (
        "p_next tests a rank against the next under its real null law; p_next_chi2 is the naive χ² "
        "value, which is not valid here."
    )
    references = (
        "Besag, J. and Clifford, P. (1991). Sequential Monte Carlo p-values. Biometrika 78, "
        "301–304.",
        "Takane, Y. (undated). On likelihood ratio tests for dimensionality selection. Talk, "
        "McGill University.",
    )

    def judge(self, run: Run) -> None:
        models, options, done = run.models, run.options, run.kept.setdefault("lrt", {})
        aside = run.rule != self.name
        tests = RatioTests(models, options.test, options.alpha, options.resamples, run.seed, aside)
        run.fit()
        # The one fit that the tests add is made here, before the threads would race to make it.
        models.loglik(min(run.ranks[-1] + 1, models.ranks[-1]))
        due = [rank for rank in run.ranks if rank not in done]
        quick = run.workers.map(replace(tests, resample=False), due, "Tests")
        # Beside another rule, resamples go to the ranks up to one past its choice, and then as far
        # as the sequences of tests run. Those that reach the last rank end there in any case.
        last = run.best[run.rule] + 1 if aside else run.ranks[-1]
        with progress_bar("Resampling", len(due), run.workers.progress) as advance:
            for rank, row in zip(due, quick, strict=True):
                below = ([own.get(c.column, np.nan) for own in done.values()] for c in self.choices)
                undecided = any(np.all(np.less_equal(p, options.alpha)) for p in below)
                wanted = rank <= last or (undecided and rank < run.ranks[-1])
                lacking = any(np.isnan(row.get(c.column, 0)) for c in self.choices)
                done[rank] = tests(rank) if lacking and wanted else row
                advance(1)
        for name in self.columns | self.details:
            run.columns[name] = np.array([done[k].get(name, np.nan) for k in run.ranks], float)
        saturated = np.isfinite(run.columns["lr_saturated"]).any()
        for choice in self.choices if saturated else self.choices[:1]:
            position = first_not_rejected(run.columns[choice.column], options.alpha)
            run.best[choice.key] = run.ranks[position]

    def reach(self, models: Candidates) -> int:
        return len(models.ranks)

    def findings(self, run: Run) -> Iterator[Finding]:
        if run.rule != self.name:
            return
        table, alpha, best = (
            pd.DataFrame(run.columns, run.ranks),
            run.options.alpha,
            run.best["lrt"],
        )
        for rank, p, error in table.loc[:best, ["p_next", "p_next_mcse"]].itertuples():
            if abs(p - alpha) < 2 * error and p > alpha / 3:
                facts = {"rank": rank, "above": rank + 1, "p": p, "error": error, "alpha": alpha}
                yield Finding("too_close", facts)
        later = table["p_next"].loc[best:].iloc[1:]
        if len(later) and later.min() < alpha / (2 * len(later)):
            facts = {"rank": best, "later": int(later.idxmin()), "p": later.min()}
            yield Finding("later_rejection", facts)
        if (table["p_saturated"] <= alpha).all():
            yield Finding("saturated_rejects", {})

    def all_rejected(self, outcome: Outcome) -> bool:
        return bool(outcome.table.loc[outcome.best["lrt"], "p_next"] <= outcome.setup.options.alpha)

    def described(self, outcome: Outcome) -> str:
        return f"the calibrated sequential test at α = {outcome.setup.options.alpha:g}"

    def assurance(self, outcome: Outcome) -> str:
        p = outcome.table.loc[outcome.rank, "p_next"]
        return (
            f"Adding another gains no more than chance would (p = {p:.2g}), though a weaker one "
            "may go undetected."
        ) * bool(p > outcome.setup.options.alpha)

    def methods(self, outcome: Outcome) -> str:
        kind, most = outcome.setup.calibration, outcome.details["null_draws"].fillna(0).max()
        bounded = bool(outcome.details["null_draws"][outcome.table["p_next"].notna()].eq(0).any())
        law = "its own null law, by simulation"
        if kind == "wild":
            law = f"a wild bootstrap (the longest run had {most:.0f} samples)"
        elif kind != "law":
            law = (
                f"{'a permutation law' if kind == 'permutation' else 'a parametric bootstrap'} "
                f"with early stopping (Besag and Clifford 1991; the longest run had {most:.0f} "
                "samples)" + ", unless it was far beyond a conservative bound" * bounded
            )
        rejected = self.all_rejected(outcome)
        which = "Every rank tried was" if rejected else "We took the first rank that was not"
        return (
            "The likelihood-ratio statistic of one rank against the next need not be χ² (Takane, "
            f"undated), so each was referred to {law}. A statistic beyond every simulated one got "
            f"its p-value from an exponential tail. {which} rejected at α = "
            f"{outcome.setup.options.alpha:g}."
        )
