"""The widely applicable BIC (Watanabe 2013)."""

from collections.abc import Iterator

from bayesrank.bayes import wbic
from bayesrank.core.colours import BLUE
from bayesrank.core.errors import named
from bayesrank.criteria.base import Choice, Run
from bayesrank.criteria.sampled import Sampled
from bayesrank.protocols.family import Singular
from bayesrank.protocols.outcome import Finding

#: Larger models are checked for as long as their evidence is within this many nats of its choice's.
_NEAR = 3.0


class WBIC(Sampled):
    name = "wbic"
    choices = (Choice("wbic", "WBIC", "wbic", BLUE),)
    preference = 20
    estimator = wbic.WBIC
    columns = {"wbic": ".2f", "wbic_mcse": ""}
    citation = "WBIC (Watanabe 2013)"
    references = (
        "Watanabe, S. (2013). A widely applicable Bayesian information criterion. Journal of "
        "Machine Learning Research 14, 867–897.",
    )

    def judge(self, run: Run) -> None:
        super().judge(run)
        run.tempered = {rank: run.kept["wbic"][rank] for rank in run.ranks}

    def diagnostics(self, run: Run, rank: int) -> dict[str, float]:
        """The estimated learning coefficient gets d/2 and its theory beside it, where known."""
        row, models = super().diagnostics(run, rank), run.models
        if "evidence" in run.columns:
            row["wbic_gap"] = run.kept["wbic"][rank].value - run.kept["evidence"][rank].value
        if "n_params" in run.columns:
            row["half_n_params"] = models.n_params(rank) / 2
            if isinstance(models, Singular) and (models.quick_fits or "sbic" in run.columns):
                truth = min(rank, run.best[run.rule])
                row["learning_coefficient_theory"] = models.learning_coefficient(rank, truth)[0]
        return row

    def findings(self, run: Run) -> Iterator[Finding]:
        """Where WBIC itself is the problem, more draws are no remedy, and none are advised."""
        distrust = self._distrust(run)
        yield from distrust
        far = any(finding.kind != "wbic_unchecked" for finding in distrust)
        yield from (
            f for f in super().findings(run) if not (far and f.kind in ("inseparable", "tied"))
        )

    def _distrust(self, run: Run) -> list[Finding]:
        """Its gap from the evidence, at its own choice and at one that the evidence prefers."""
        pick, runs = run.best["wbic"], run.kept["wbic"]
        if exact := run.kept.get("evidence"):
            # The table has both columns, so a gap that changes no choice needs no note.
            rival = run.best["evidence"]
            far = [
                finding
                for rank in (rival, pick) * (rival != pick)
                for finding in runs[rank].trust(
                    self.what(run, rank), (exact[rank].value, exact[rank].mcse)
                )
            ]
            if not far:
                return []
            worst = max(far, key=lambda finding: abs(finding.facts["gap"]))
            ours, theirs = (named(run.models.noun, run.models.labels([k])) for k in (pick, rival))
            return [Finding("wbic_misled", worst.facts | {"ours": ours, "theirs": theirs})]
        found = list(runs[pick].trust(self.what(run, pick)))
        # It errs low where the prior outweighs the tempered data, so a larger model may be better.
        for rank in run.ranks[run.ranks.index(pick) + 1 :]:
            if found or not runs[rank].rough_evidence[0] > runs[pick].rough_evidence[0] - _NEAR:
                break
            if runs[rank].rough_evidence[0] > runs[pick].rough_evidence[0]:
                found = list(runs[rank].trust(self.what(run, rank)))
        return found
